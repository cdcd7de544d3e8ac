package spelling

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var plainWord = regexp.MustCompile(`^[\w./][\w./,:=-]*$`)

// steers reports that a character ends a line, moves the cursor or turns the text round.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Printable escapes whatever in a name could end a line or steer a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if steers(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// ShellWord quotes text for a command that the user may paste.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	// No terminal or page would show this text as it is.
	escaped := []byte("$'")
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			escaped = fmt.Appendf(escaped, `\%03o`, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(append(escaped, '\''))
}

// Flag spells a flag and its value for a shell.
func Flag(name, value string) string { return "--" + name + " " + ShellWord(value) }

// Name spells a schema, a table or a column so that a migration's settings take
// it for neither a pattern nor several names.
func Name(name string) string {
	if name == "" || strings.ContainsAny(name[:1], "\"`[") || strings.ContainsAny(name, ".,=:%*") || name != strings.TrimSpace(name) {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

// Table is Name for a table, with its schema unless that is the default one.
func Table(schema, name, defaultSchema string) string {
	if schema == defaultSchema || schema == "" {
		return Name(name)
	}
	return Name(schema) + "." + Name(name)
}
