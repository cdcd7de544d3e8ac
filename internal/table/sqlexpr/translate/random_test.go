package translate_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// productions make SQL that all three engines take. I, B and T stand for an
// integer, a condition and text. The first line of each needs no other.
var productions = map[string][2]string{
	"I": {
		"a|b|id|3|-2|0",
		"(I + I)|(I - I)|(I % 5 * I)|(I % 7)|(- I)|abs(I)|coalesce(I, I)|nullif(I, I)|length(T)|CASE WHEN B THEN I ELSE I END|(I QUOTIENT -3)",
	},
	"B": {
		"ok|(a > b)|(s IS NULL)|(p >= 9.99)|(f < 1.5)|(u LIKE '%*%')|(s = '')",
		"(B AND B)|(B OR B)|(NOT B)|(I = I)|(I <> I)|(I < I)|(I IN (I, 7))|(I NOT BETWEEN I AND I)|(I IS NOT NULL)|(B IS TRUE)|(B = B)|(B IS NULL)",
	},
	"T": {
		"s|u|'a b'|''",
		"trim(T)|ltrim(T)|substr(T, 2)|replace(s, 'e', 'ee')|coalesce(T, T)|CASE WHEN B THEN T ELSE T END|CONCAT",
	},
}

var placeholder = regexp.MustCompile(`\b[IBT]\b`)

func produce(random *rand.Rand, own *strings.Replacer, symbol string, depth int) string {
	choices := strings.Split(productions[symbol][min(depth, random.IntN(6), 1)], "|")
	return placeholder.ReplaceAllStringFunc(own.Replace(choices[random.IntN(len(choices))]), func(symbol string) string {
		return produce(random, own, symbol, depth-1)
	})
}

// The catalogues drop brackets and respell operators, so this tests our reading of them too.
func TestRandomExpressionsGiveTheSameValues(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(1, 2)), map[string][]example{}
	for _, engine := range []string{"postgres", "mariadb", "sqlite"} {
		own := strings.NewReplacer("QUOTIENT", "/", "CONCAT", "(T || T)")
		if engine == "mariadb" {
			own = strings.NewReplacer("QUOTIENT", "DIV", "CONCAT", "concat(T, T)")
		}
		for range 20 {
			for _, kind := range [][2]string{{"I", "bigint"}, {"B", "boolean"}, {"T", "text"}} {
				cases[engine] = append(cases[engine], example{sql: kind[1] + ": " + produce(random, own, kind[0], 3)})
			}
		}
	}
	compareGenerated(t, cases)
}
