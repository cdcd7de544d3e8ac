package redact

import (
	"regexp"
	"strings"
)

// password finds one in user:password@host or in password=value.
var password = regexp.MustCompile(`(?i)(://[^\s:/@]*:|[^\s:/@"]+:)[^\s]+(@)|((?:password|passwd|pwd)=)[^\s&;"]+`)

// HasPassword reports whether text seems to hold a connection's password.
func HasPassword(text string) bool { return password.MatchString(text) }

// Passwords masks what looks like one, in text that nobody declared secret.
// It leaves the placeholder of a message that shows the form of a URL.
func Passwords(text string) string {
	return password.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasSuffix(found, "://USER:PASSWORD@") && strings.Count(found, ":") == 2 {
			return found
		}
		return password.ReplaceAllString(found, "${1}${3}"+mask+"${2}")
	})
}
