// Package spelling matches the names that people type with those that exist.
package spelling

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/levada-flow/levada/internal/text/redact"
)

// Fold drops what spellings of one name differ in: case, "-", "_" and " ".
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Snake returns the snake_case of a name such as "Max Rows (Total)".
func Snake(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ToLower(strings.Join(words, "_"))
}

// Matches reports whether key spells name, an alias or an alias's snake_case.
func Matches(key, name string, aliases []string) bool {
	key = Fold(key)
	return key == Fold(name) || slices.ContainsFunc(aliases, func(alias string) bool {
		return key == Fold(alias) || key == Fold(Snake(alias))
	})
}

// Fits reports whether key fits a pattern in which one * stands for any text.
func Fits(key, pattern string) bool {
	prefix, suffix, _ := strings.Cut(pattern, "*")
	return len(key) > len(prefix)+len(suffix) && strings.HasPrefix(key, prefix) && strings.HasSuffix(key, suffix)
}

// Distance counts the edits between two folded names. Swapping two neighbours,
// the commonest slip, is one edit.
func Distance(a, b string) int {
	a, b = Fold(a), Fold(b)
	// Names this far apart in length are never close, and may be huge.
	if gap := max(len(a)-len(b), len(b)-len(a)); gap > 32 {
		return gap
	}
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
				return 1
			}
			break
		}
	}
	return levenshtein.ComputeDistance(a, b)
}

// Closest returns the candidate that was probably meant, or "".
func Closest(typed string, candidates []string) string {
	if len(typed) > 256 {
		return ""
	}
	folded := Fold(typed)
	best, least := "", max(1, len(folded)/3)+1
	// A file may hold thousands of unknown names, so the work for each is bounded.
	if len(typed)*len(candidates) <= 2000 {
		for _, candidate := range candidates {
			if distance := Distance(typed, candidate); distance < least {
				best, least = candidate, distance
			}
		}
	}
	if best != "" || len(folded) < 4 || len(candidates) > 200 {
		return best
	}
	for _, candidate := range candidates {
		other := Fold(candidate)
		if len(other) >= 4 && (strings.HasPrefix(other, folded) || strings.HasPrefix(folded, other) || strings.HasSuffix(folded, other)) {
			return candidate
		}
	}
	return ""
}

// Quote quotes what a user typed, for a message. It hides a password before it
// shortens the text, which could make one unrecognizable.
func Quote(text string) string {
	text = redact.Passwords(text)
	if characters := []rune(text); len(characters) > 80 {
		text = string(characters[:80]) + "..."
	}
	return strconv.Quote(text)
}

// Hint ends a message about an unknown name: with the closest candidate, or
// with all of them if they are few.
func Hint(typed string, candidates []string) string {
	if closest := Closest(typed, candidates); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	if len(candidates) == 0 || len(candidates) > 30 {
		return ""
	}
	return "; choose from " + strings.Join(candidates, ", ")
}
