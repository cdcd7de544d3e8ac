package definition

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheFirstSourceWithAValueWins(t *testing.T) {
	path := write(t, "flow.yaml", step+"      text: '#{p}'\nparameters: {p: {env: LEVADA_TEST_P, file: p.txt, default: default}}\n")
	options := Options{Registry: registry}
	expect := func(want string) {
		t.Helper()
		definition, diagnostics := Load(path, options)
		if definition == nil {
			t.Fatal(diagnostics)
		}
		if got := definition.Processors[0].Properties["text"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	t.Setenv("LEVADA_TEST_P", "")
	expect("default")
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "p.txt"), []byte("\ufeff file \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(" file ")
	t.Setenv("LEVADA_TEST_P", "environment")
	expect("environment")
	options.Parameters = map[string]string{"p": ""}
	expect("")
}

func TestReferences(t *testing.T) {
	for source, want := range map[string]string{
		"#{a}#{ a }-#{'two words'}": "11-2", "##{a} ###{a} # #a": "#{a} #1 # #a", "#{again}": "#{a}", "#{yaml}": "x\nname: y",
	} {
		definition := mustLoad(t, step+`      text: "`+source+`"`+"\n"+`parameters: {a: 1, two words: 2, again: "#{a}", yaml: "x\nname: y"}`)
		if got := definition.Processors[0].Properties["text"]; got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func TestParameterMistakes(t *testing.T) {
	for name, c := range map[string]struct{ property, declaration, at, part string }{
		"unknown":     {`rows: "#{tabel}"`, "table: 1", "6:13", `did you mean "table"?`},
		"not closed":  {`rows: "#{table"`, "table: 1", "6:13", "write ##{ for a plain #{"},
		"no value":    {`rows: "#{p}"`, "p: {env: LEVADA_TEST_UNSET}", "7:14", "set the environment variable LEVADA_TEST_UNSET, or give it with --param"},
		"secret":      {`text: "#{p}"`, "p: {default: hunter2, secret: true}", "6:13", "only a secret property may use it"},
		"bad file":    {`rows: "#{p}"`, "p: {file: ., default: 1}", "7:14", "read "},
		"wrong value": {`rows: "#{p}"`, "p: many", "6:13", `"many" must be a whole number`},
	} {
		t.Run(name, func(t *testing.T) {
			wantOneError(t, step+"      "+c.property+"\nparameters: {"+c.declaration+"}\n", c.at, c.part)
		})
	}
}

func TestDiagnosticsHoldNoSecret(t *testing.T) {
	const pool = "services:\n  pool:\n    type: Pool\n    properties:\n"
	for name, content := range map[string]string{
		"beside a mistake":         "services: {pool: {type: Pool, properties: {url: hunter2, size: 1}}}\n",
		"under an unknown type":    "services: {pool: {type: Other, properties: {url: hunter2}}}\n",
		"under a misspelt key":     pool + "      ulr: hunter2\n",
		"in a list":                pool + "      url:\n        - hunter2\n",
		"with a comma":             pool + "      {url: a,hunter2}\n",
		"with a syntax error":      pool + "      Connection URL: a: hunter2\n",
		"taken for an alias":       pool + "      url: *hunter2\n",
		"taken for a tag":          pool + "      url: !hunter2\n",
		"in the wrong property":    "connections: {from: 'mysql://u:hunter2@h/d', to: a}\n",
		"as a key":                 pool + "      mysql://u:hunter2@h/d: a\n",
		"in a misspelt parameter":  "parameters:\n  p: {default: hunter2, secrt: true}\n",
		"in a broken parameter":    "parameters:\n  p: 'hunter2\n",
		"equal to a known secret":  "parameters: {p: {default: hunter2, secret: true}}\nrepository: {zstd_level: hunter2}\n",
		"as a parameter's setting": "parameters:\n  p: {default: 'hunter2', secret: maybe}\n",
	} {
		_, diagnostics := Load(write(t, "flow.yaml", content+step), Options{Registry: registry})
		if diagnostics.Errors() == 0 || strings.Contains(diagnostics.Error(), "hunter2") {
			t.Errorf("%s: want an error without the secret, got:\n%v", name, diagnostics)
		}
	}
}

func TestParameterFiles(t *testing.T) {
	want := map[string]string{"table": "007", "where": "a = 'x' # y", "url": "db://u:p#w=@h", "empty": ""}
	for name, content := range map[string]string{
		"p.env":  "\ufeff# note\r\n\r\nexport table = 007 \r\nwhere=\"a = 'x' # y\"  # note\r\nurl=db://u:p#w=@h\r\nempty=",
		"p.YML":  "table: 007 # note\nwhere: \"a = 'x' # y\"\nurl: db://u:p#w=@h\nempty: ''\n",
		"p.json": `{"table": "007", "where": "a = 'x' # y", "url": "db://u:p#w=@h", "empty": ""}`,
	} {
		got, err := ReadParameters(write(t, name, content))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestParameterFileMistakes(t *testing.T) {
	for _, c := range []struct{ name, content, part string }{
		{"p.env", "a=1\nb=hunter2 # note\n", ":2:1: error: the # on this line may start a comment"},
		{"p.env", "a=hunter2\na=hunter2\n", ":2:1: error: a is given twice"},
		{"p.env", "a: hunter2\n", ":1:1: error: expected NAME=VALUE"},
		{"p.env", "\n", "the file is empty; give it a parameter"},
		{"p.yaml", "", "the file is empty; give it a parameter"},
		{"p.yaml", "a:\n", ":1:1: error: a: has no value"},
		{"p.yaml", "a: [hunter2]\n", ":1:4: error: a: expected a single value"},
		{"p.yaml", "a=hunter2\n", `expected "key: value" pairs`},
	} {
		_, err := ReadParameters(write(t, c.name, c.content))
		if err == nil || !strings.Contains(err.Error(), c.part) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q and no value", c.content, err, c.part)
		}
	}
}
