package database

import (
	"regexp"
	"strings"

	"github.com/levada-flow/levada/flow"
)

const (
	strategyProperty = "column_name_translation_strategy"
	patternProperty  = "column_name_translation_pattern"
)

// translationProperties say how fields find their columns. The alias is NiFi's old key of the first.
func translationProperties(alias string) []flow.Property {
	return []flow.Property{
		{
			Name: "translate_field_names", Aliases: []string{"Translate Field Names", alias}, Type: flow.Boolean, Default: "true",
			Description: "Where no column has exactly a field's name, match it ignoring letter case, and then ignoring underscores too.",
		},
		{
			Name: strategyProperty, Type: flow.Choice, Default: "remove_underscore",
			Choices:     []string{"remove_underscore", "remove_space", "remove_underscore_and_space", "remove_all_special_char", "pattern"},
			Description: "What that last step ignores, in place of underscores.",
		},
		{Name: patternProperty, Description: "For the strategy `pattern`, a regular expression of what to ignore."},
	}
}

var ignoredInNames = map[string]*regexp.Regexp{
	"remove_underscore": regexp.MustCompile(`_`), "remove_space": regexp.MustCompile(` `),
	"remove_underscore_and_space": regexp.MustCompile(`[_ ]`), "remove_all_special_char": regexp.MustCompile(`[^\pL\pN]`),
}

func checkTranslation(config flow.Config) []flow.Finding {
	if config.Text(strategyProperty) != "pattern" {
		return nil
	}
	if !config.IsSet(patternProperty) {
		return []flow.Finding{{Property: strategyProperty, Message: "set " + patternProperty + " too"}}
	}
	if _, err := regexp.Compile(config.Text(patternProperty)); err != nil {
		return []flow.Finding{{Property: patternProperty, Message: err.Error()}}
	}
	return nil
}

// spellingsOf returns the ways to compare names, from the strictest.
func spellingsOf(config flow.Config) []func(string) string {
	exact := func(name string) string { return name }
	if !config.Bool("translate_field_names") {
		return []func(string) string{exact}
	}
	ignored := ignoredInNames[config.Text(strategyProperty)]
	if ignored == nil {
		ignored = regexp.MustCompile(config.Text(patternProperty)) // checkTranslation has compiled it
	}
	return []func(string) string{exact, strings.ToLower, func(name string) string {
		return strings.ToLower(ignored.ReplaceAllString(name, ""))
	}}
}
