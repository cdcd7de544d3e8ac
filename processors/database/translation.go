package database

import (
	"regexp"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

const (
	strategyProperty = "column_name_translation_strategy"
	patternProperty  = "column_name_translation_pattern"

	ignoreUnderscores = "remove_underscore"
	ignoreBoth        = "remove_underscore_and_space"
)

// translationProperties say how fields find their columns. The alias is NiFi's old key of the first.
func translationProperties(alias string) []flow.Property {
	return []flow.Property{
		{
			Name: "translate_field_names", Aliases: []string{"Translate Field Names", alias}, Type: flow.Boolean, Default: "true",
			Description: "Where no column has exactly a field's name, match it ignoring letter case, and then ignoring underscores and spaces too.",
		},
		{
			Name: strategyProperty, Type: flow.Choice, Default: ignoreBoth, NiFiDefault: ignoreUnderscores,
			Choices:     []string{ignoreUnderscores, "remove_space", ignoreBoth, "remove_all_special_char", "pattern"},
			Description: "What that last step ignores, in place of underscores and spaces.",
		},
		{Name: patternProperty, Description: "For the strategy `pattern`, a regular expression of what to ignore."},
	}
}

var ignoredInNames = map[string]*regexp.Regexp{
	ignoreUnderscores: regexp.MustCompile(`_`), "remove_space": regexp.MustCompile(` `),
	ignoreBoth: regexp.MustCompile(`[_ ]`), "remove_all_special_char": regexp.MustCompile(`[^\pL\pN]`),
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

// spellings returns the ways to compare names, from the strictest.
func (m *matcher) spellings() []func(string) string {
	ways := []func(string) string{func(name string) string { return name }}
	if !m.config.Bool("translate_field_names") {
		return ways
	}
	ways = append(ways, strings.ToLower)
	for _, strategy := range m.strategies() {
		ignored := ignoredInNames[strategy]
		if ignored == nil {
			ignored = regexp.MustCompile(m.config.Text(patternProperty)) // checkTranslation has compiled it
		}
		ways = append(ways, func(name string) string { return strings.ToLower(ignored.ReplaceAllString(name, "")) })
	}
	return ways
}

// strategies keeps the results of flows from before spaces were ignored. Those have
// no reader, and work with a field left over if it is ignored or is no key of a delete.
func (m *matcher) strategies() []string {
	switch strategy := m.config.Text(strategyProperty); {
	case strategy != ignoreBoth:
		return []string{strategy}
	case !m.config.IsSet(strategyProperty) && recordio.ReaderOf(m.config) == nil &&
		(m.statement == dialect.Delete || m.config.Text("unmatched_field_behavior") == "ignore"):
		return []string{ignoreUnderscores}
	}
	return []string{ignoreUnderscores, ignoreBoth}
}
