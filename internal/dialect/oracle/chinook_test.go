package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

var (
	createdTable  = regexp.MustCompile(`(?s)CREATE TABLE (\w+)\s*\((.*?)\n\)`)
	createdColumn = regexp.MustCompile(`(?m)^\s+(\w+) ([A-Z0-9]+(?:\([^)]*\))?)( NOT NULL)?`)
	primaryKey    = regexp.MustCompile(`PRIMARY KEY\s+\(([^)]*)\)`)
	addedKey      = regexp.MustCompile(`ALTER TABLE (\w+) ADD CONSTRAINT \w+\s+(PRIMARY KEY \([^)]*\)|FOREIGN KEY \(\w+\) REFERENCES \w+ \(\w+\))`)
)

// factsOf reads DDL into types by column, and keys. Names lose their quotes, case and underscores.
func factsOf(ddl string) (types map[string]string, keys []string) {
	ddl = strings.NewReplacer(`"public".`, "", `"`, "", "_", "", "\r", "").Replace(ddl)
	types = map[string]string{}
	for _, table := range createdTable.FindAllStringSubmatch(ddl, -1) {
		for _, column := range createdColumn.FindAllStringSubmatch(table[2], -1) {
			if column[1] != "CONSTRAINT" {
				types[strings.ToUpper(table[1]+"."+column[1])] = column[2] + column[3]
			}
		}
		if key := primaryKey.FindStringSubmatch(table[2]); key != nil {
			keys = append(keys, strings.ToUpper(fmt.Sprintf("%s PRIMARY KEY (%s)", table[1], key[1])))
		}
	}
	for _, key := range addedKey.FindAllStringSubmatch(ddl, -1) {
		keys = append(keys, strings.ToUpper(key[1]+" "+key[2]))
	}
	slices.Sort(keys)
	return types, keys
}

// toTheAuthors has each way in which our types differ from the author's, with the reason.
var toTheAuthors = strings.NewReplacer(
	// The source's integers have 32 bits. With a size they stay integers for whoever reads them next.
	"NUMBER(10)", "NUMBER",
	// PostgreSQL's lengths count characters, and the author's count bytes by default.
	" CHAR)", ")",
	// The source's timestamps may have microseconds, which a DATE would lose.
	"TIMESTAMP(6)", "DATE",
)

func TestChinookAgreesWithItsAuthorsPort(t *testing.T) {
	scripts := map[string]string{}
	for _, name := range []string{"postgres.sql", "oracle.sql"} {
		script, err := os.ReadFile(filepath.Join(os.Getenv("LEVADA_SAMPLES"), "chinook", name))
		if err != nil {
			t.Skipf("set LEVADA_SAMPLES to a directory that has chinook/%s", name)
		}
		ddl, _, _ := strings.Cut(string(script), "INSERT INTO")
		scripts[name] = ddl[strings.Index(ddl, "CREATE TABLE "+map[string]string{"postgres.sql": "album", "oracle.sql": "Album"}[name]):]
	}
	db := dbtest.Postgres(t)
	db.Exec(t, scripts["postgres.sql"])
	statements, _ := scriptOf(t, syntax{}.Design(fromPostgres(t, db), syntax{}.Typical("")))
	ours, ourKeys := factsOf(strings.Join(statements, "\n"))
	theirs, theirKeys := factsOf(scripts["oracle.sql"])
	if len(ours) != 64 || len(theirs) != 64 || len(theirKeys) != 22 {
		t.Fatalf("%d and %d columns, and %d keys, were found", len(ours), len(theirs), len(theirKeys))
	}
	equal(t, ourKeys, theirKeys...)
	for column, want := range theirs {
		if got := toTheAuthors.Replace(ours[column]); got != want {
			t.Errorf("%s is %s, and the author's is %s", column, ours[column], want)
		}
	}
}
