package crashtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration/verify"
)

// depot has the number of rows in each table of the source. Orders have a key, parts one of two
// columns, events an index with many equal values and NULL, and notes nothing. The last two have twin rows.
var depot = map[string]int{"orders": 12000, "parts": 10000, "events": 10000, "notes": 500, "kinds": 7}

// A negative amount is what a strict target refuses.
const badAmount = "amount < 0"

// fillDepot gives one table long values, which puts it first.
func fillDepot(t *testing.T, db *dbtest.Database, first string) {
	for name, shape := range map[string]struct{ key, id, group string }{
		"orders": {", PRIMARY KEY (id)", "seq", "seq % 7"},
		"parts":  {", PRIMARY KEY (grp, id)", "seq", "seq % 7"},
		"events": {"", "seq - seq % 2", "CASE WHEN seq % 80 > 0 THEN seq - seq % 130 END"},
		"notes":  {"", "seq % 200", "NULL"},
		"kinds":  {", PRIMARY KEY (id)", "seq", "1"},
	} {
		width := map[bool]int{false: 1, true: 150}[name == first]
		db.Exec(t, fmt.Sprintf("CREATE TABLE %s (id integer, grp integer, amount integer, tag varchar(200)%s); "+
			"INSERT INTO %[1]s SELECT %[3]s, %[4]s, (%[3]s + 5) %% 701 - 1, concat(%[3]s, repeat('x', %[5]d)) FROM %[6]s",
			name, shape.key, shape.id, shape.group, width, dbtest.Series(depot[name])))
	}
	db.Exec(t, "CREATE INDEX by_group ON events (grp)")
	db.Exec(t, map[string]string{"postgres": "ANALYZE", "mysql": "ANALYZE TABLE orders, parts, events"}[db.Engine])
}

// strictTables have no key on the target, so a row that is loaded twice stays there.
var strictTables = []string{"orders", "events"}

func makeStrict(t *testing.T, target *dbtest.Database) {
	for _, name := range strictTables {
		target.Exec(t, "CREATE TABLE "+name+" (id integer, grp integer, amount integer CHECK (NOT ("+badAmount+")), tag varchar(200))")
	}
}

// checkDepot holds the target, the summary, the rows set aside and levada verify to the source.
func (c *crew) checkDepot(s summary, strict bool) {
	t := c.t
	var counts, wantCounts, differences, wantDifferences, wantAside []string
	for _, name := range slices.Sorted(maps.Keys(depot)) {
		refused := "1 = 0"
		if strict && slices.Contains(strictTables, name) {
			refused = badAmount
		}
		query := "SELECT id, grp, amount, tag FROM " + name
		good, bad := c.source.Rows(t, query+" WHERE NOT ("+refused+")"), c.source.Rows(t, query+" WHERE "+refused)
		if len(good)+len(bad) != depot[name] || refused == badAmount && len(bad) == 0 {
			t.Fatalf("the source's %s has %d good rows and %d bad", name, len(good), len(bad))
		}
		compare(t, name, c.target.Rows(t, query), good)
		wantCounts = append(wantCounts, fmt.Sprintf("%s: %d written, %d set aside", name, len(good), len(bad)))
		wantDifferences = append(wantDifferences, fmt.Sprintf("%s: %d missing, 0 extra, 0 different", name, len(bad)))
		for _, row := range bad {
			wantAside = append(wantAside, name+"|"+row)
		}
	}
	for _, table := range s.Tables {
		counts = append(counts, fmt.Sprintf("%s: %d written, %d set aside", table.Name, table.Written, table.SetAside))
	}
	compare(t, "the summary", counts, wantCounts)
	compare(t, "the rows set aside", c.setAside(), wantAside)

	var verified struct {
		Tables []struct {
			Table string
			verify.Result
		}
	}
	verifier := c.start("verify", c.urls(), "verify", "env:SOURCE_URL", "env:TARGET_URL", "--json")
	if status := c.end(verifier, syscall.Signal(0)); status != statusIf(strict) {
		t.Errorf("verify has exit status %d", status)
	}
	verifier.decodeInto(t, &verified)
	for _, table := range verified.Tables {
		differences = append(differences, fmt.Sprintf("%s: %d missing, %d extra, %d different", table.Table, table.Missing, table.Extra, table.Different))
	}
	compare(t, "verify", differences, wantDifferences)
}

func statusIf(strict bool) int { return map[bool]int{true: exitHeld}[strict] }

func (c *crew) setAside() (lines []string) {
	output, err := exec.Command(binary, "queue", "export", "write.failure", "--repo", c.repository).Output()
	must(c.t, err)
	decoder := json.NewDecoder(bytes.NewReader(output))
	for decoder.UseNumber(); decoder.More(); {
		var held struct {
			Table string
			Row   map[string]any
		}
		must(c.t, decoder.Decode(&held))
		line := fmt.Sprintf("%s|%v|%v|%v|%v", held.Table, held.Row["id"], held.Row["grp"], held.Row["amount"], held.Row["tag"])
		lines = append(lines, strings.ReplaceAll(line, "<nil>", "NULL"))
	}
	return lines
}
