package settingsfile

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/internal/migration/plan"
)

func readFile(t *testing.T, text string) (plan.Values, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

// wantRefusal expects a reason for each text, in order, that holds it.
func wantRefusal(t *testing.T, err error, texts ...string) {
	t.Helper()
	if refusal, ok := errors.AsType[*plan.Refusal](err); !ok || !slices.EqualFunc(refusal.Reasons, texts, strings.Contains) {
		t.Errorf("got: %v\nwant a refusal with: %q", err, texts)
	}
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
		values := plan.Values{}
		for _, flag := range want {
			name, value, _ := strings.Cut(flag, " ")
			values[name] = append(values[name], value)
		}
		if diff := cmp.Diff(values, got); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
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
	manual, err := os.ReadFile("../../../docs/reference/selecting.md")
	if err != nil {
		t.Fatal(err)
	}
	values, err := readFile(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1])
	if err == nil {
		_, err = plan.ParseSettings(values)
	}
	if err != nil || len(values) < 8 {
		t.Errorf("%v, %v", values, err)
	}
}
