package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration/assess"
)

// badValues is a source, perhaps a target's table, and how many rows cannot get there.
type badValues struct {
	name, from, to, source, target string
	setAside                       int64
}

// TestScanAgreesWithMigrate also tries the flags that the scan offers.
func TestScanAgreesWithMigrate(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	const oddValues = `SET sql_mode = 'ALLOW_INVALID_DATES';
		CREATE TABLE permit (id int PRIMARY KEY, due date NOT NULL, body text);
		INSERT INTO permit VALUES (1, '2022-06-15', 'a'), (2, '0000-00-00', 'b'), (3, '2022-00-10', 'c\0'), (4, '2022-02-31', 'd'), (5, '2022-06-15', 'e\0')`
	for _, c := range []badValues{
		{"odd dates and NUL", "mysql", "postgres", oddValues, "", 4},
		{"one engine", "mysql", "mysql", oddValues, "", 0},
		{"beyond the calendar and the digits", "postgres", "mysql", `
			CREATE TABLE "it's, a.*" (k text PRIMARY KEY, "a:b" timestamp NOT NULL, f float8, n numeric);
			INSERT INTO "it's, a.*" VALUES ('a', '-infinity', 1, 1), ('b', '2020-01-01', 'NaN', 'NaN'), ('c', '12000-01-01', 'Infinity', 1),
				('d', '2020-01-01', 1, 1e-50), ('e', '2020-01-01', 1, 1e70), ('f', '2020-01-01', 1, 0.5)`, "", 5},
		{"values of any type, and no key", "sqlite", "postgres", `
			CREATE TABLE loose (n INTEGER, d DATE, s TEXT, j JSON);
			INSERT INTO loose VALUES (1, '2020-01-01', 'a', '{}'), ('one', NULL, NULL, NULL), (NULL, 'soon', NULL, NULL),
				(NULL, NULL, CAST(x'ff' AS TEXT), NULL), (NULL, NULL, NULL, '{')`, "", 4},
		{"a narrower table", "postgres", "mysql",
			`CREATE TABLE tag (k int PRIMARY KEY, v text, n int); INSERT INTO tag VALUES (1, 'abc', 1), (2, 'abcd', 1), (3, 'abcde', 1), (4, 'a', 300)`,
			`CREATE TABLE tag (k int PRIMARY KEY, v varchar(3), n tinyint)`, 3},
		{"a stricter table", "mysql", "postgres",
			`CREATE TABLE tag (k int PRIMARY KEY, v text, n int); INSERT INTO tag VALUES (1, 'a', 1), (2, 'z', 1), (3, 'a', NULL)`,
			`CREATE TYPE letter AS ENUM ('a'); CREATE TABLE tag (k int PRIMARY KEY, v letter, n int NOT NULL)`, 2},
		{"what MariaDB would change in silence", "postgres", "mysql",
			`CREATE TABLE tag (k int PRIMARY KEY, y int, f float8, old text, west text); INSERT INTO tag VALUES (1, 2000, 1.5, '注', '€'),
				(2, 69, 1, '', ''), (3, 0, 1.555, '', ''), (4, 0, 1, '😀', ''), (5, 0, 1, '', '注')`,
			`CREATE TABLE tag (k int PRIMARY KEY, y year, f double(9,2), old text CHARACTER SET utf8mb3, west text CHARACTER SET latin1)`, 4},
		{"what SQLite would change in silence", "postgres", "sqlite",
			`CREATE TABLE tag (k int PRIMARY KEY, code text, n numeric, f float8); INSERT INTO tag VALUES (1, '7', 0.5, 1), (2, '007', 1, 1),
				(3, 'a', 0.12345678901234567890123, 1), (4, '1-2', 1, 'NaN')`,
			`CREATE TABLE tag (k int PRIMARY KEY, code string, n numeric, f real)`, 3},
		{"deep JSON", "postgres", "mysql", `CREATE TABLE doc (j json); INSERT INTO doc VALUES (to_json('"' || repeat('[', 40))),
			((repeat('[', 31) || repeat(']', 31))::json), ((repeat('[', 101) || repeat(']', 101))::json)`, "", 1},
		{"heirs", "postgres", "mysql", `CREATE TABLE pet (id int PRIMARY KEY, d date); CREATE TABLE cat () INHERITS (pet);
			INSERT INTO pet VALUES (1, 'infinity'); INSERT INTO cat VALUES (1, 'infinity'), (2, NULL)`, "", 2},
		{"the blank of an enum", "mysql", "sqlite", `SET sql_mode = ''; CREATE TABLE t (e enum('a')); INSERT INTO t VALUES ('a'), ('z')`, "", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			source := freshDatabase(t, c.from)
			source.Exec(t, c.source)
			fixes := c.expect(t, source, "--chunk-rows 2", c.setAside)
			if c.setAside > 0 {
				c.expect(t, source, fixes, 0)
			}
		})
	}
}

// expect scans and migrates into a new target, and returns the flags that the scan offers.
func (c badValues) expect(t *testing.T, source *dbtest.Database, flags string, setAside int64) (fixes string) {
	target := freshDatabase(t, c.to)
	if c.target != "" {
		target.Exec(t, c.target)
	}
	levada := func(command string, result any) {
		var stderr bytes.Buffer
		// A shell reads the flags, as it would if they were pasted.
		shell := exec.CommandContext(t.Context(), "bash", "-c", "levada "+command+` "$0" "$1" --json `+flags, source.URL, target.URL)
		shell.Env, shell.Stderr = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0"), &stderr
		output, err := shell.Output()
		if shell.ProcessState.ExitCode() != exitSetAside*int(min(setAside, 1)) || json.Unmarshal(output, result) != nil {
			t.Fatalf("%s %s: %v\n%s%s", command, flags, err, output, &stderr)
		}
	}
	var report assess.Report
	var summary struct {
		Tables []struct {
			SetAside int64 `json:"set_aside"`
		}
	}
	levada("assess --scan", &report)
	levada("migrate", &summary)
	var migrated int64
	for _, table := range summary.Tables {
		migrated += table.SetAside
	}
	if report.Scan.SetAside != setAside || migrated != setAside {
		t.Errorf("with %s, migrate sets aside %d rows, want %d, and the scan found %+v", flags, migrated, setAside, report.Scan)
	}
	var offered []string
	for _, refusal := range report.Scan.Refusals {
		offered = append(offered, refusal.Fix)
	}
	return strings.Join(offered, " ")
}
