package expression

import (
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("CET", 3600)
	os.Exit(m.Run())
}

type attributes map[string]string

func (a attributes) Attribute(name string) (string, bool) { value, ok := a[name]; return value, ok }
func (attributes) Size() int64                            { return 2048 }
func (attributes) Entered() time.Time                     { return time.UnixMilli(1709251198123) }

func (a attributes) Attributes() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, name := range slices.Sorted(maps.Keys(a)) {
			if !yield(name, a[name]) {
				return
			}
		}
	}
}

var sample = attributes{
	"name": "Orders.csv", "n": "42", "path": "a/b/c", "empty": "", "blank": " \t", "yes": " TRUE ", "größe": "ü😀ß",
	"fragment.index": "3", "mime-type": "text", "two words": "yes", "pointer": "name", "template": "${name}",
}

func evaluate(source string, file FlowFile) (string, error) {
	template, err := Compile(source)
	if err != nil {
		return "", err
	}
	return template.Evaluate(file)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// TestCases runs testdata/*.txt; grammar.txt explains the form.
func TestCases(t *testing.T) {
	t.Setenv("LEVADA_TEST_VARIABLE", "an expression must not see this")
	paths, _ := filepath.Glob("testdata/*.txt")
	var tested strings.Builder
	for _, path := range paths {
		for i, line := range strings.Split(read(t, path), "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			source, want, _ := strings.Cut(line, " => ")
			tested.WriteString(source)
			got, err := evaluate(source, sample)
			if part, fails := strings.CutPrefix(want, "error: "); fails {
				if err == nil || !strings.Contains(err.Error(), part) {
					t.Errorf("%s:%d: got %q, %v; want an error with %q", path, i+1, got, err, part)
				}
			} else if err != nil || got != want && "["+got+"]" != want {
				t.Errorf("%s:%d: got %q, %v; want %q", path, i+1, got, err, want)
			}
		}
	}
	manual := read(t, "../../../docs/reference/expression-language.md")
	for _, name := range slices.Concat(slices.Collect(maps.Keys(functions)), slices.Collect(maps.Keys(starters)), slices.Collect(maps.Keys(selectors))) {
		if !strings.Contains(tested.String(), ":"+name+"(") && !strings.Contains(tested.String(), "{"+name+"(") {
			t.Errorf("%s has no case in testdata", name)
		}
		if !strings.Contains(manual, "`"+name+"(") {
			t.Errorf("%s is not in docs/reference/expression-language.md", name)
		}
	}
}

func TestLinesAndComments(t *testing.T) {
	if got, err := evaluate("${name # it's }\n\t:toLower()\r\n} # text", sample); got != "orders.csv # text" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := evaluate("${literal('a\nb')}", sample); err == nil {
		t.Errorf("a string ran past its line: %q", got)
	}
}

func TestWithoutAFlowFile(t *testing.T) {
	if got, err := evaluate("${fileSize:isNull()} ${name:replaceNull('none')}", nil); got != "true none" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLimits(t *testing.T) {
	nested := func(open, end string, depth int) string {
		return strings.Repeat(open, depth) + "${n}" + strings.Repeat(end, depth)
	}
	if got, err := evaluate(nested("${literal(", ")}", maxDepth-1), sample); got != "42" {
		t.Errorf("at the limit of nesting: got %q, %v", got, err)
	}
	file := attributes{"big": strings.Repeat("a", 1<<20), "a": "a"}
	for name, c := range map[string]struct{ source, want string }{
		"nested arguments": {nested("${literal(", ")}", maxDepth), "nest at most 64 deep"},
		"nested subjects":  {nested("${", "}", 300_000), "nest at most 64 deep"},
		"nested in string": {"${literal('" + nested("${", "}", maxDepth) + "')}", "nest at most 64 deep"},
		"long source":      {strings.Repeat("${a}", 300_000), "at most 1 MiB"},
		"long pattern":     {"${now():format('" + strings.Repeat("y", 300) + "')}", "1 to 256 bytes"},
		"joined":           {strings.Repeat("${big}", 1000), "longer than 16 MiB"},
		"append":           {"${a" + strings.Repeat(":append(${big})", 1000) + "}", "longer than 16 MiB"},
		"replace":          {"${big:replace('a', ${big})}", "longer than 16 MiB"},
		"replaceAll":       {"${big:substring(0, 100):replaceAll('', ${big})}", "longer than 16 MiB"},
	} {
		if _, err := evaluate(c.source, file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

func TestNoTextCausesAPanic(t *testing.T) {
	tokens := []string{
		"${", "${", "}", "$", ":", "(", ")", ",", "'", `"`, `\`, "#", "\n", " ", "name", "1", "é", "\xff",
		"${name:substring(", "${now():format('", "${name:toDate('", "${name:replaceAll('", "yyyy", "')}", "','",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		var source string
		for range random.IntN(12) {
			source += tokens[random.IntN(len(tokens))]
		}
		if got, err := evaluate(source, sample); !strings.Contains(source, "${") && (got != source || err != nil) {
			t.Fatalf("the plain text %q became %q, %v", source, got, err)
		}
	}
}

func TestASplicedValueStaysOneValue(t *testing.T) {
	for _, value := range []string{"", "name", "a b", `it's "x" \`, "'):toUpper():append('", "})#", "two\nlines"} {
		for _, around := range [][2]string{
			{"", ""}, {"${missing}", "${missing}"}, {"${", "}"}, {"${ ", ":append('')}"}, {"${literal(", ")}"},
			{"${literal('", "')}"}, {`${literal("`, `")}`}, {"${missing # it's\n:replaceNull(", ")}"},
		} {
			var splicer Splicer
			splicer.Source(around[0])
			splicer.Value(value)
			splicer.Source(around[1])
			if got, err := evaluate(splicer.String(), sample); got != value || err != nil {
				t.Errorf("%q gives %q, %v; want %q", splicer.String(), got, err, value)
			}
		}
	}
}

func TestAttributesThatATemplateReads(t *testing.T) {
	template, err := Compile("$${no} ${b:append(${'a a'}):plus(${b})} ${${pointer}} ${anyAttribute('c', ${d}):isNull():or(${e})} ${literal('f')}")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := template.Attributes(), []string{"a a", "b", "c", "d", "e", "pointer"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// anyRow has a decimal for each name.
type anyRow struct{ attributes }

func (anyRow) Field(string) *record.Value {
	return &record.Value{Kind: record.Decimal, Bytes: []byte("-7.50")}
}

func FuzzEvaluate(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		for line := range strings.Lines(string(content)) {
			if source, _, found := strings.Cut(line, " => "); found && !strings.Contains(line, "longer than") {
				f.Add(source)
			}
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		template, err := Compile(source)
		if err != nil {
			return
		}
		_, _ = template.Evaluate(sample)
		template.Outcomes(func(string) []Outcome { return nil })
		if _, err := template.EvaluateRow(anyRow{}); err != nil && strings.Contains(err.Error(), "7.50") && !strings.Contains(source, "7.50") {
			t.Errorf("the error quotes a value: %v", err)
		}
	})
}
