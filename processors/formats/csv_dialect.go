package formats

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/csvfile"
)

// csvPresets are NiFi's named formats.
var csvPresets = map[string]struct {
	csvfile.Dialect
	lineEnd string
}{
	"rfc_4180":            {csvfile.Dialect{Separator: ",", Quote: `"`}, "\r\n"},
	"excel":               {csvfile.Dialect{Separator: ",", Quote: `"`}, "\r\n"},
	"tdf":                 {csvfile.Dialect{Separator: "\t", Quote: `"`}, "\r\n"},
	"mysql":               {csvfile.Dialect{Separator: "\t", Escape: `\`, Null: `\N`}, "\n"},
	"informix_unload":     {csvfile.Dialect{Separator: "|", Quote: `"`, Escape: `\`}, "\n"},
	"informix_unload_csv": {csvfile.Dialect{Separator: ",", Quote: `"`}, "\n"},
}

// dialectProperties are those of CSV, both ways.
func dialectProperties(separator, lineEnd string) []flow.Property {
	return append([]flow.Property{
		{
			Name: "csv_format", Type: flow.Choice, Default: "custom",
			Choices:     []string{"custom", "rfc_4180", "excel", "tdf", "mysql", "informix_unload", "informix_unload_csv"},
			Description: "A named format takes the place of the settings for separators, quotes, escapes, comments, NULL and trimming.",
		},
		{Name: "value_separator", NiFiDefault: ",", Expression: true, Description: `One character; \t is a tab. ` + separator},
		{Name: "record_separator", Default: `\n`, Description: lineEnd},
		{Name: "quote_character", Default: `"`, Expression: true, Description: "One character, or none. Inside a value it is doubled."},
		{Name: "escape_character", NiFiDefault: `\`, Expression: true, Description: "A character that takes the meaning from the next one. Without it, a backslash is data."},
		{Name: "comment_marker", Expression: true, Description: "The character that starts a line which is no row."},
		{Name: "null_string", Description: `The spelling of NULL, outside quotes. Without it, NULL is nothing at all, and the empty string is "".`},
		{
			Name: "empty_string_is_null", Type: flow.Boolean, NiFiDefault: "true",
			Description: `Whether to give up telling the empty string from NULL. Without it, "" is read as NULL only in a file that has every name and value in quotes.`,
		},
		{Name: "trim_fields", Type: flow.Boolean, Default: "false", NiFiDefault: "true", Description: "Whether blanks at the ends of each value are dropped."},
		{Name: "character_set", Aliases: []string{"csvutils-character-set"}, Default: "UTF-8", Description: "An IANA name, such as windows-1252 or UTF-16. It is never guessed, but a reader obeys a byte-order mark."},
		{Name: "decimal_separator", Description: `"." or ",": the mark before a number's fraction.`},
	}, clockProperties...)
}

// unescape reads \t and its like, as NiFi does in these settings. \N stays as it is.
func unescape(text string) string {
	if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
		return plain
	}
	return text
}

// csvDialect reads the settings. Until the config is for a flowfile, it leaves out those with expressions.
func csvDialect(config flow.Config, evaluated bool) (d csvfile.Dialect, lineEnd string, err error) {
	if preset, named := csvPresets[config.Text("csv_format")]; named {
		d, lineEnd = preset.Dialect, preset.lineEnd
	} else if d, lineEnd, err = customDialect(config, evaluated); err != nil {
		return d, "", err
	}
	d.EmptyIsNull = config.Bool("empty_string_is_null")
	if d.Charset, err = csvfile.LookupCharset(config.Text("character_set")); err != nil {
		return d, "", settingError{"character_set", err}
	}
	if d.Spelling, err = clocksOf(config); err != nil {
		return d, "", err
	}
	d.Spelling.Point, err = numberMark(config, "decimal_separator", ".,")
	return d, lineEnd, err
}

func customDialect(config flow.Config, evaluated bool) (d csvfile.Dialect, lineEnd string, err error) {
	var taken []string
	names := []string{"value_separator", "quote_character", "escape_character", "comment_marker"}
	for i, character := range []*string{&d.Separator, &d.Quote, &d.Escape, &d.Comment} {
		switch text := unescape(config.Text(names[i])); {
		case !evaluated && isComputed(config, names[i]), text == "", i > 0 && text == "none":
		case character == &d.Escape && text == d.Quote: // that is doubling
		case utf8.RuneCountInString(text) != 1 || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n"):
			return d, "", badSetting(names[i], `%.20q must be one character, and not a line ending; write a tab as \t`, text)
		case slices.Contains(taken, text):
			return d, "", badSetting(names[i], "%q has another meaning already", text)
		default:
			*character, taken = text, append(taken, text)
		}
	}
	d.Null, d.Trim = unescape(config.Text("null_string")), config.Bool("trim_fields")
	if strings.ContainsAny(d.Null, "\r\n"+d.Quote+cmp.Or(d.Separator, ",")) {
		return d, "", badSetting("null_string", "it must not hold a separator or a quote")
	}
	if lineEnd = unescape(config.Text("record_separator")); lineEnd != "\n" && lineEnd != "\r\n" && lineEnd != "\r" {
		return d, "", badSetting("record_separator", `it must be \n, \r\n or \r`)
	}
	return d, lineEnd, nil
}

func numberMark(config flow.Config, name, allowed string) (byte, error) {
	switch text := config.Text(name); {
	case text == "":
		return 0, nil
	case len(text) == 1 && strings.Contains(allowed, text):
		return text[0], nil
	}
	return 0, badSetting(name, "it must be one of %q", strings.Split(allowed, ""))
}

// checkPreset warns of settings that a named format overrides. NiFi's exports spell out their defaults.
func checkPreset(config flow.Config) (findings []flow.Finding) {
	format := config.Text("csv_format")
	for _, p := range dialectProperties("", "")[1:] {
		overridden := slices.Contains([]string{"value_separator", "record_separator", "quote_character", "escape_character", "comment_marker", "null_string"}, p.Name)
		if overridden && format != "custom" && config.IsSet(p.Name) && config.Source(p.Name) != cmp.Or(p.NiFiDefault, p.Default) {
			findings = append(findings, flow.Finding{Property: p.Name, Warning: true, Message: p.Name + " has no effect with csv_format: " + format + "; remove one"})
		}
	}
	return findings
}
