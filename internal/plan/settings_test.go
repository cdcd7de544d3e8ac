package plan

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/spelling"
)

func TestDefaults(t *testing.T) {
	got, err := ParseSettings(nil)
	want := Settings{Strategy: "auto", Names: "keep", OnExisting: "refuse", OnRestart: "resume", Workers: 4, MaxRejects: 10000, ChunkBytes: 16 << 20}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEveryFaultAtOnce(t *testing.T) {
	_, err := ParseSettings(valuesOf("tables ", `exclude "a`, "rename-column a=b", "where id > 5", "query t=DELETE FROM t", "names snak",
		"type t.a=int, b int", "rule zero-dat=null", "schema-only true", "data-only yes", "chunk-size 16", "workers 0", "max-rate fast",
		"verify maybe", "watermark at", "worker 2"))
	wantRefusal(t, err, "--tables: the list is empty", "never closed", "names no table", `has no "="`, "only reads", `did you mean "snake"`,
		"not one type", `did you mean "zero-date"`, "less than 1KiB", "from 1 to 256", "not a rate", "true or false",
		`no setting "worker"; did you mean "workers"`, "leave nothing to do", "add --incremental")
}

func TestATypeIsOneType(t *testing.T) {
	for sql, valid := range map[string]bool{
		"numeric(10, 2)": true, "enum('a,b', 'c;)--')": true, `text COLLATE "C"`: true, "int[]": true,
		"int); DROP TABLE t": false, "int -- x": false, "varchar(9": false, "text, other text": false, "enum('a": false,
	} {
		if _, err := ParseSettings(valuesOf("type t.c=" + sql)); (err == nil) != valid {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestAnyNameCanBeWritten(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab.,=:%*\"'`[] \né")
	name := func() string {
		letters := make([]rune, random.IntN(5))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for range 2000 {
		table, column, renamed := name(), name(), name()
		text := spelling.Name(table) + "." + spelling.Name(column) + "=" + spelling.Name(renamed)
		s, err := ParseSettings(valuesOf("rename-column " + text + "," + text))
		if err != nil || len(s.renameColumns) != 2 {
			t.Fatalf("%q: %v", text, err)
		}
		got := s.renameColumns[1]
		if got.subject[0].text != table || got.subject[1].text != column || got.name[0].text != renamed || got.subject[0].isPattern() {
			t.Fatalf("%q was read as %+v", text, got)
		}
	}
}

func readFile(t *testing.T, text string) (Values, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadValues(path)
}

func TestFileForms(t *testing.T) {
	for text, want := range map[string][]string{
		"tables: [a, 'b*', 007]":                                 {"tables a", "tables b*", "tables 007"},
		"tables: a, b":                                           {"tables a, b"},
		"tables: {sales: [a, b]}":                                {"tables sales.a", "tables sales.b"},
		"exclude: []\nwhere:\nworkers: 2":                        {"workers 2"},
		"max_rejects: 5\nchunkSize: 1 MB\nno-recheck: yes":       {"max-rejects 5", "chunk-size 1 MB", "no-recheck yes"},
		"rename_tables: {a: b, 'x=y': z}":                        {"rename-table a=b", `rename-table "x=y"=z`},
		"rename-column: {t: {x.y: z}, s.t.a: b}":                 {`rename-column t."x.y"=z`, "rename-column s.t.a=b"},
		"exclude_columns: {t: [a, b], u: 'c, d'}":                {"exclude-columns t.a", "exclude-columns t.b", "exclude-columns u.c,u.d"},
		"where:\n- t: a = 1\n- u=b = 2":                          {"where t=a = 1", "where u=b = 2"},
		"types:\n  t:\n    a: numeric(9,2)":                      {"type t.a=numeric(9,2)"},
		"rules: {zero-date: null, t: {a: {nul: strip}}}":         {"rule zero-date=null", "rule t.a:nul=strip"},
		"rules: {t.a: [nan=null], u: 'nan=null, nul=strip'}":     {"rule t.a:nan=null", "rule u:nan=null,u:nul=strip"},
		"watermark: [at, {t: id}]":                               {"watermark at", "watermark t=id"},
		`{"rule": {"zero-date": null}, "verify": true}`:          {"rule zero-date=null", "verify true"},
		"x-recent: &r at > 5\nwhere: {a: *r, b: *r}":             {"where a=at > 5", "where b=at > 5"},
		"\ufeffquery:\r\n  t: |\r\n    SELECT 1\r\n    AS a\r\n": {"query t=SELECT 1\nAS a\n"},
	} {
		got, err := readFile(t, text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		wantEqual(t, text, got, valuesOf(want...))
	}
}

func TestFileFaultsHaveTheirLines(t *testing.T) {
	_, err := readFile(t, `wokers: 2
names: [lower]
rule:
  zero-date:
  nul: stirp
tables:
on_existing: apend
on-existing: append
where:
  t: {a: b}
source: postgres://ann:hunter2@db/shop
`)
	wantRefusal(t, err, `:1:1: error: unknown setting "wokers"; did you mean "workers"?`, ":2:8: error: names takes a single value",
		":4:13: error: rule: a value is missing", "write nul=strip", ":6:1: error: tables: the list is empty",
		`:7:14: error: on-existing: "apend" is not a choice; did you mean "append"?`, ":8:1: error: the setting on-existing is given twice",
		":10:10: error: where: this is nested too deeply", "on the command line")
	if strings.Contains(err.Error(), "hunter2") {
		t.Error("the password is shown")
	}
}

func TestUnreadableFiles(t *testing.T) {
	for text, want := range map[string]string{
		"": "the file is empty", "- a": `expected "setting: value"`, "tables: [*_log]": "in quotes", "tables:\n- %_log": "in quotes",
		"tables: a\n#" + strings.Repeat("x", 1<<20): "larger than the limit",
	} {
		_, err := readFile(t, text)
		wantRefusal(t, err, want)
	}
}

func TestTheManualsFileIsValid(t *testing.T) {
	manual, err := os.ReadFile("../../docs/selecting.md")
	if err != nil {
		t.Fatal(err)
	}
	values, err := readFile(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1])
	if err == nil {
		_, err = ParseSettings(values)
	}
	if err != nil || len(values) < 8 {
		t.Errorf("%v, %v", values, err)
	}
}
