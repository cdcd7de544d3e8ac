package nifi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/text/redact"
)

const passwordWords = `password|passwd|pwd|passphrase|secret|(?:secret|api|access|private|account)[-_. ]?key|token|authorization`

var (
	// passwordName fits the name of a property or a parameter that should have been sensitive.
	passwordName = regexp.MustCompile(`(?i)(?:` + passwordWords + `|(?:^|[-_. ])(?:pass|pw))$`)

	// In each pattern, the group that matched is the password.
	passwordsInValues = []*regexp.Regexp{
		regexp.MustCompile(`(enc\{[^}]*\}?)`),
		regexp.MustCompile(`(?i)jdbc:[\w:]+//[^\s:/@;]*:([^\s=]+)@`),
		regexp.MustCompile(`://[^\s:/@;]*:([^\s/?;"']+)@`),
		regexp.MustCompile(`(?i)jdbc:oracle:\w+:[^\s/@]*/("[^"]*"|\S+)@`),
		regexp.MustCompile(`(?i)(?:\?|&|&amp;)[\w.-]*(?:` + passwordWords + `|sig|signature)=([^\s&"']+)`),
		regexp.MustCompile(`(?i);[\w.-]*(?:password|pwd|secret|accountkey|accesstoken)=(\{(?:[^}]|\}\})*\}|[^;\n"']+)`),
	}
	// noPassword fits what stands in a password's place and must stay whole: the start of
	// an expression with arguments, a regular expression that finds one, or a mask.
	noPassword = regexp.MustCompile(`^\$\{[^}]*[(:]$|^\(?(\[\^|\.[*+]|\\[wS][*+])|^\*+$`)
	// These would spoil a query, so they are only for text that does not run here.
	passwordsInProse = append(slices.Clone(passwordsInValues),
		regexp.MustCompile(`(?i)(?:`+passwordWords+`)["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)')`),
		regexp.MustCompile(`(?im)(?:password|passwd|pwd)[ \t]*[=:][ \t]*([^\s"'();&]+)(?:[\s;&"']|$)`),
	)
)

// replacePasswords goes from left to right, and takes passwords that overlap for one.
func replacePasswords(text string, patterns []*regexp.Regexp, replace func(password string) string) string {
	var spans [][]int
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			for span := range slices.Chunk(match[2:], 2) {
				if span[0] >= 0 && !noPassword.MatchString(text[span[0]:span[1]]) {
					spans = append(spans, span)
				}
			}
		}
	}
	slices.SortFunc(spans, slices.Compare)
	var result strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		start, end := spans[i][0], spans[i][1]
		for i++; i < len(spans) && spans[i][0] <= end; i++ {
			end = max(end, spans[i][1])
		}
		result.WriteString(text[done:start] + replace(text[start:end]))
		done = end
	}
	return result.String() + text[done:]
}

func hidePasswords(text string) string {
	return replacePasswords(text, passwordsInProse, func(string) string { return redact.Mask })
}

// holdsPassword does not count a reference to one.
func holdsPassword(value string) (found bool) {
	replacePasswords(value, passwordsInValues, func(password string) string {
		found = found || !onlyReferences.MatchString(password)
		return ""
	})
	return found
}

// onlyReferences fits text that says where a value is, and is not the value.
var onlyReferences = regexp.MustCompile(`(?s)^\s*(?:(?i:bearer|basic|token) )?[#$]\{.*\}\s*$`)

// isPassword judges a property that NiFi did not call sensitive by its name. A
// RecordPath or a JsonPath to a field of that name is none.
func isPassword(key, value string) bool {
	value = strings.ToLower(strings.TrimSpace(value))
	return passwordName.MatchString(key) && !strings.HasPrefix(key, "/") && !strings.HasPrefix(value, "$.") && !strings.HasPrefix(value, "$[") &&
		!slices.Contains([]string{"", "true", "false"}, value)
}
