// Package golden keeps generated SQL in files, and puts it to sqlglot, a parser that owes nothing to ours.
package golden

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// separator is the line between the statements of a file.
const separator = "\n----\n"

// Check compares statements with the file testdata/golden/NAME.sql, which LEVADA_UPDATE=1 rewrites.
func Check(t testing.TB, name string, statements []string) {
	t.Helper()
	path, got := filepath.Join("testdata", "golden", name+".sql"), strings.Join(statements, separator)+"\n"
	if os.Getenv("LEVADA_UPDATE") != "" {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(got), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if difference := gocmp.Diff(string(want), got); err != nil || difference != "" {
		t.Errorf("%s differs, or is missing; LEVADA_UPDATE=1 rewrites it (-kept +generated):\n%.4000s", path, difference)
	}
}

// All returns the statements of every file of testdata/golden.
func All(t testing.TB) (statements []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", "golden", "*.sql"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		statements = append(statements, strings.Split(strings.TrimSuffix(string(text), "\n"), separator)...)
	}
	if len(statements) == 0 {
		t.Fatal("there are no golden statements")
	}
	return statements
}

//go:embed parse.py
var script string

// Parse returns sqlglot's complaint about each statement, or "" for one that it
// reads whole. Its language is "tsql" or "oracle". LEVADA_SQLGLOT names a Python that has sqlglot.
func Parse(t testing.TB, language string, statements []string) (complaints []string) {
	t.Helper()
	python := cmp.Or(os.Getenv("LEVADA_SQLGLOT"), "python3")
	input, _ := json.Marshal(statements)
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), python, "-c", script, language)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	absent := command.ProcessState == nil || strings.Contains(stderr.String(), "No module named 'sqlglot'")
	if absent && os.Getenv("CI") != "true" {
		t.Skip("install sqlglot, and name its Python in LEVADA_SQLGLOT")
	}
	if err = cmp.Or(err, json.Unmarshal(output, &complaints)); err != nil || len(complaints) != len(statements) {
		t.Fatalf("sqlglot: %v\n%s", err, &stderr)
	}
	return complaints
}
