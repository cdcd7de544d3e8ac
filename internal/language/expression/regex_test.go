package expression

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// marked has a pattern, a text, and what Java 17 makes of replaceAll(pattern, "<$0>").
var marked = [][3]string{
	{`[a-z&&[^b]]+`, "abc&", "<a>b<c>&"},
	{`[a[bc]]`, "b]", "<b>]"},
	{`[^a[bc]]`, "abd", "ab<d>"},
	{`[]a-]`, "]-b", "<]><->b"},
	{`\h|\s`, "\u00a0\v", "<\u00a0><\v>"},
	{`\v`, "\n", "<\n>"},
	{`\R`, "\r\n\r", "<\r\n><\r>"},
	{`\u00e9\0101\cJ\e\Q.*\E`, "éA\n\x1b.*", "<éA\n\x1b.*>"},
	{`\p{Alpha}+`, "aéb", "<a>é<b>"},
	{`\p{IsLatin}\P{Lu}`, "ÉÉé", "É<Éé>"},
	{`(?i)é|k`, "ÉK\u212a", "É<K>\u212a"},
	{`(?iu)[é]`, "É", "<É>"},
	{`(?i:a)a|((?i)b)b`, "AA Aa BB Bb", "AA <Aa> BB <Bb>"},
	{"(?x) a b # c\n d", "abd", "<abd>"},
	{`.+`, "a\rb\u2028c", "<a>\r<b>\u2028<c>"},
	{`(?s).+`, "a\rb", "<a\rb>"},
	{`b$`, "ab\r\n", "a<b>\r\n"},
	{`b\Z|a\z`, "ab\n", "a<b>\n"},
	{`b$`, "b\n\n", "b\n\n"},
	{`$`, "a\n", "a<>\n<>"},
	{`(?m)^.*$`, "a\r\nb\r\n", "<a>\r\n<b>\r\n"},
	{`(?m)^`, "a\n", "<>a\n"},
	{`a*`, "aé", "<a><>é<>"},
}

func TestPatternsMatchAsInJava(t *testing.T) {
	for _, c := range marked {
		pattern, err := CompileJavaPattern(c[0])
		if err != nil {
			t.Fatal(err)
		}
		got, _ := pattern.replace(c[1], []piece{{"<", 0}, {">", -1}}, true)
		if got.text != c[2] || pattern.MatchString(c[1]) != (c[1] != c[2]) {
			t.Errorf("%s gives %q, want %q", c[0], got.text, c[2])
		}
	}
	if pattern, _ := CompileJavaPattern(`(a$)|(a)\n`); !pattern.MatchWhole("a\n") || pattern.MatchWhole("a\r") ||
		!reflect.DeepEqual(slices.Collect(pattern.Matches("a\nb")), [][]int{{0, 2, -1, -1, 0, 1}}) {
		t.Error("a $ changes the numbers of groups, or whole matches")
	}
}

func TestPatternsThatAreRefused(t *testing.T) {
	for _, source := range []string{
		`a++`, `a{2}+`, `(?>a)`, `(?<!a)`, `(a)\1`, `\12`, `\k<a>`, `\G`, `\X`, `(?U)a`, `(?d)a`, `[[:alpha:]]`, `[&&a]`, `[b-a]`, `[a`, `a)(b`,
		`\p{InGreek}`, `\uD83D`, `\R{2}`, `a{1001}`, `a\`, strings.Repeat("(", 100) + strings.Repeat(")", 100), strings.Repeat(`\pL`, 20_000),
	} {
		if _, err := CompileJavaPattern(source); err == nil {
			t.Errorf("%.40s compiles", source)
		}
	}
}

// Where Java and Go agree, our machine finds what Go's package does.
func FuzzPattern(f *testing.F) {
	for _, c := range marked {
		f.Add(c[0], c[1])
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		for _, compile := range []func(string) (*Pattern, error){CompilePattern, CompileJavaPattern} {
			pattern, err := compile(source)
			if err != nil || pattern.differs(text) {
				continue
			}
			search := pattern.machine().start(text)
			if got, want := pattern.MatchWhole(text), search.find(0, true) != nil; got != want {
				t.Errorf("a whole match is %v, want %v", got, want)
			}
			var got [][]int
			for match := search.after(nil); match != nil; match = search.after(match) {
				got = append(got, match[:2])
			}
			want := pattern.plain.FindAllStringIndex(text, -1)
			if pattern.nullable && want != nil {
				got, want = got[:1], want[:1]
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}
