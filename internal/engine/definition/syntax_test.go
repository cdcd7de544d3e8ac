package definition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = step + "      text: Größe 😀/\n      query: |\n        one\n        two\n"
	const inJSON = "{\n\t\"processors\": {\"a\":{\"type\":\"Step\",\"terminate\":[\"success\"],\n\t\t\"properties\":" +
		`{"text":"Gr\u00f6\u00DFe \ud83d\ude00\/","query":"one\ntwo\n"}}}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := mustLoad(t, clean)
	for name, content := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"BOM": "\ufeff" + clean, "UTF-16": utf16, "document marks": "---\n" + clean + "---\n",
		"JSON": inJSON, "JSON with a BOM": "\ufeff" + inJSON,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustLoad(t, content)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestJSONStringsAreExact(t *testing.T) {
	definition := mustLoad(t, `{"processors": {"a": {"type": "Step", "terminate": "success", "properties": {"text": "`+
		"a \u2028 b \u0085 c\x7f"+`\\ud83d\\ude00"}}}}`)
	if got, want := definition.Processors[0].Properties["text"], "a \u2028 b \u0085 c\x7f"+`\ud83d\ude00`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSyntaxErrorsNameTheCause(t *testing.T) {
	for name, c := range map[string]struct{ content, at, part string }{
		"empty":                {"# nothing\n", "", "the file is empty"},
		"Latin-1":              {step + "      text: Gr\xf6\xdfe\n", "6:15", "save the file as UTF-8"},
		"tab":                  {step + "\ttext: a\n", "6:1", "indent with spaces, not tabs"},
		"no-break space":       {"name:\u00a0a\n" + step, "2", "not no-break spaces"},
		"code fence":           {"```yaml\n" + step + "```\n", "1:1", "remove the lines of ```"},
		"comment in JSON":      {"{\n  // why\n  \"name\": \"a\"\n}\n", "2:3", "// and /* start no comment"},
		"comment with a colon": {"{\n  // why: this\n  \"name\": \"a\"\n}\n", "3", "// and /* start no comment"},
		"comment above JSON":   {"// why\n{\n  \"name\": \"a\"\n}\n", "3", "// and /* start no comment"},
		"colon in a value":     {step + "      text: a: b\n", "6:14", "put a value that holds \": \" in quotes"},
		"Windows path":         {step + `      text: "C:\data"` + "\n", "6", `write \\ for a backslash`},
		"bare expression":      {step + "      {query: ${a}}\n", "6", "put the value in quotes"},
		"comma in braces":      {step + "      {columns: a, b}\n", "6:20", "put a value that holds a comma in quotes"},
		"tag":                  {step + "      text: !env A\n", "6:13", "tags are not supported"},
		"two documents":        {step + "---\n" + step, "6:1", "a second YAML document"},
	} {
		t.Run(name, func(t *testing.T) { wantOneError(t, c.content, c.at, c.part) })
	}
}

func TestAParameterTakenForACommentIsRefused(t *testing.T) {
	for name, value := range map[string]string{
		"alone": " #{last}", "after text": " id > #{last}", "on the next line": "\n        #{last}",
		"on the last of several": " id\n        >\n        #{last}", "in a list": "\n        - #{last}",
	} {
		t.Run(name, func(t *testing.T) {
			wantOneError(t, step+"      columns:"+value+"\nparameters: {last: 7}\n", "", "put the whole value in quotes")
		})
	}
	for _, value := range []string{` "id > #{last}" # not #{first}`, " >-\n        id >\n        #{last}"} {
		definition := mustLoad(t, step+"      text:"+value+"\nparameters: {last: 7}\n")
		if got := definition.Processors[0].Properties["text"]; got != "id > 7" {
			t.Errorf("%q gives %q", value, got)
		}
	}
}

func TestLimits(t *testing.T) {
	// Each level names the one before it ten times.
	bomb := func(first, format string) string {
		text := "x-0: &a0 " + first + "\n"
		for level := 1; level < 12; level++ {
			text += fmt.Sprintf("x-%d: &a%[1]d "+format+"\n", level, strings.Repeat(fmt.Sprintf("*a%d,", level-1), 10))
		}
		return text + step
	}
	large := strings.Repeat("a", 500_000)
	for name, c := range map[string]struct{ content, part string }{
		"size":              {step + "#" + strings.Repeat(large, 3), "larger than the limit of 1 MiB"},
		"alias bomb":        {bomb("x", "[%[2]s]"), "with its aliases written out"},
		"merge bomb":        {bomb("{k: v}", "{<<: [%[2]s]}"), "with its aliases written out"},
		"long aliases":      {bomb(large, "[%[2]s]"), "with its aliases written out"},
		"alias in itself":   {"x-a: &a [*a]\n" + step, "an alias contains itself"},
		"nested lists":      {strings.Repeat("- ", 40) + "a", "nests more than 32 levels"},
		"very nested YAML":  {strings.Repeat("- ", 400_000) + "a", "nests more than 32 levels"},
		"very nested JSON":  {strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000), "nests more than 32 levels"},
		"long list":         {step + "      columns: [" + strings.Repeat("a,", 2001) + "]\n", "more than 2000 entries"},
		"parameter bomb":    {step + `      text: "` + strings.Repeat("#{p}", 100_000) + "\"\nparameters: {p: " + large + "}\n", "exceeds 16 MiB"},
		"nested expression": {step + `      query: "` + strings.Repeat("${", 100_000) + "\"\n", "nest at most 64 deep"},
	} {
		t.Run(name, func(t *testing.T) { wantOneError(t, c.content, "", c.part) })
	}
}
