package redact

import "regexp"

// password finds one in user:password@host or in password=value.
var password = regexp.MustCompile(`(?i)(?:(://[^\s:/@]*:)\S+|([^\s:/@"]+:)/?[^\s/]\S*)(@)|((?:password|passwd|pwd)=)[^\s&;"]+`)

// HasPassword reports whether text seems to hold a connection's password.
func HasPassword(text string) bool { return password.MatchString(text) }

// Passwords masks what looks like one, in text that nobody declared secret.
// It leaves the placeholder of a message that shows the form of a URL.
func Passwords(text string) string {
	return password.ReplaceAllStringFunc(text, func(found string) string {
		if found == "://USER:PASSWORD@" {
			return found
		}
		return password.ReplaceAllString(found, "${1}${2}${4}"+Mask+"${3}")
	})
}
