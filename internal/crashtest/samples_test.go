package crashtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

// ownDatabase matches the lines by which a public script makes and enters a database of its own.
var ownDatabase = regexp.MustCompile(`(?im)^(DROP (SCHEMA|DATABASE)|CREATE (SCHEMA|DATABASE)|USE |\\c ).*$|\bsakila\.`)

// loadSample runs scripts from the directory that LEVADA_SAMPLES names.
func loadSample(t *testing.T, db *dbtest.Database, files ...string) {
	for _, file := range files {
		script, err := os.ReadFile(filepath.Join(os.Getenv("LEVADA_SAMPLES"), file))
		if err != nil {
			t.Skipf("set LEVADA_SAMPLES to a directory that has %s", file)
		}
		client := db.Client()
		client.Stdin = bytes.NewReader(ownDatabase.ReplaceAll(script, nil))
		if output, err := client.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", file, err, output)
		}
	}
}

// keysOf spells the keys and the ordered indexes in terms that every engine shares.
func keysOf(t *testing.T, db *dbtest.Database) (lines []string) {
	for _, table := range watch(t, db).tables() {
		for _, index := range table.Indexes {
			if index.Method == "" {
				lines = append(lines, fmt.Sprint(table.Name.Name, " index ", index.Parts, index.Primary, index.Unique))
			}
		}
		for _, key := range table.ForeignKeys {
			lines = append(lines, fmt.Sprint(table.Name.Name, " key ", key.Columns, key.Parent.Name, key.ParentColumns, key.Unvalidated))
		}
	}
	return lines
}

func TestSakila(t *testing.T) {
	t.Parallel()
	source, target := dbtest.MariaDB(t), dbtest.Postgres(t)
	loadSample(t, source.Admin(), "sakila/schema.mysql.sql", "sakila/data.mysql.sql")
	newMove(t, source, target, "--verify").finish(0)
	compare(t, "keys", keysOf(t, target), keysOf(t, source))
	const payments = "SELECT count(*), sum(amount) FROM payment"
	compare(t, "payments", target.Rows(t, payments), source.Rows(t, payments))
}

func TestChinookComesBack(t *testing.T) {
	t.Parallel()
	stops := []*dbtest.Database{dbtest.Postgres(t), dbtest.MariaDB(t), dbtest.SQLite(t), dbtest.Postgres(t)}
	loadSample(t, stops[0], "chinook/postgres.sql")
	for i, stop := range stops[1:] {
		newMove(t, stops[i], stop, "--verify").finish(0)
		compare(t, "keys in "+stop.Engine, keysOf(t, stop), keysOf(t, stops[0]))
	}
	compare(t, "the round trip", outline(t, stops[3]), outline(t, stops[0]))
}
