package spelling

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// password finds one in user:password@host or in password=value.
var password = regexp.MustCompile(`(?i)(://[^\s:/@]*:|[^\s:/@"]+:)[^\s]+(@)|((?:password|passwd|pwd)=)[^\s&;"]+`)

// HasPassword reports whether text seems to hold a connection's password.
func HasPassword(text string) bool { return password.MatchString(text) }

// Mask hides the secrets in a message, quoted or not, and any password.
func Mask(message string, secrets []string) string {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range longestFirst {
		if secret != "" {
			quoted := strconv.Quote(secret)
			message = strings.NewReplacer(quoted[1:len(quoted)-1], "***", secret, "***").Replace(message)
		}
	}
	return password.ReplaceAllString(message, "$1$3***$2")
}

// Quote quotes what a user typed, for a message. It hides a password before it
// shortens the text, which could make one unrecognizable.
func Quote(text string) string {
	if characters := []rune(Mask(text, nil)); len(characters) > 80 {
		return strconv.Quote(string(characters[:80]) + "...")
	}
	return strconv.Quote(Mask(text, nil))
}
