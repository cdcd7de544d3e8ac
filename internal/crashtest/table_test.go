package crashtest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

const (
	tableRows = 12000
	chunkRows = 1500
)

// table is the source, with its rows sorted by where they must end up.
type table struct {
	keyed     bool
	good, bad []string
}

func (t table) key() string {
	if t.keyed {
		return " PRIMARY KEY"
	}
	return ""
}

// target creates the table "copied". A row that is loaded twice shows there or,
// if it has a key, among the rejects.
func (t table) target() string {
	return "CREATE TABLE copied (id integer" + t.key() + ", grp integer, amount integer CHECK (amount >= 0), tag varchar(20) NOT NULL)"
}

// fillSource creates the table "original". Levada itself refuses its NULL tags,
// and the server its negative amounts. One chunk has more bad rows than one
// transaction takes. Without a key, some rows are identical, bad ones too.
func fillSource(t *testing.T, db *dbtest.Database, keyed bool) table {
	source := table{keyed: keyed}
	var tuples []string
	for i := range tableRows {
		if !keyed && i%5 < 3 {
			i -= i % 5
		}
		group, amount, tag := fmt.Sprint(i/40), i*7%1000, fmt.Sprintf("'row number %d'", i)
		if i%53 == 0 {
			group = "NULL"
		}
		if i%2111 == 0 {
			amount = -1
		}
		if i%997 == 0 && i > 0 || 3100 <= i && i < 4300 && i%40 != 3 {
			tag = "NULL"
		}
		tuples = append(tuples, fmt.Sprintf("(%d, %s, %d, %s)", i, group, amount, tag))
		line := fmt.Sprintf("%d|%s|%d|%s", i, group, amount, strings.Trim(tag, "'"))
		if amount < 0 || tag == "NULL" {
			source.bad = append(source.bad, line)
		} else {
			source.good = append(source.good, line)
		}
	}
	db.Exec(t, "CREATE TABLE original (id integer"+source.key()+", grp integer, amount integer, tag varchar(20));"+
		"INSERT INTO original VALUES "+strings.Join(tuples, ","))
	return source
}

// stage is what one firing finds: the rows with ids from first to before end.
type stage struct{ first, end int }

// stagesOf readies a filled source for a strategy. An incremental one gets its
// rows in three parts, from the table "pending".
func stagesOf(t *testing.T, source *dbtest.Database, strategy string) []stage {
	if strategy != incremental {
		return []stage{{0, tableRows}}
	}
	source.Exec(t, "CREATE TABLE pending AS SELECT * FROM original")
	const third = tableRows / 3
	return []stage{{0, third}, {third, 2 * third}, {2 * third, tableRows}}
}

// arrive makes the source end with the stage's rows.
func (s stage) arrive(t *testing.T, source *dbtest.Database) {
	if s.end-s.first < tableRows {
		source.Exec(t, fmt.Sprintf("DELETE FROM original WHERE id >= %[1]d; "+
			"INSERT INTO original SELECT * FROM pending WHERE id >= %[1]d AND id < %[2]d", s.first, s.end))
	}
}

// goodBelow counts the good rows with lesser ids.
func (t table) goodBelow(id int) (count int) {
	for _, line := range t.good {
		text, _, _ := strings.Cut(line, "|")
		if number, _ := strconv.Atoi(text); number < id {
			count++
		}
	}
	return count
}

// compare reports how two multisets differ.
func compare(t *testing.T, what string, got, want []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	var lost, extra []string
	for row, count := range surplus {
		if count < 0 {
			lost = append(lost, row)
		} else if count > 0 {
			extra = append(extra, row)
		}
	}
	if len(lost)+len(extra) > 0 {
		t.Errorf("%s: %d lost, such as %q; %d too many, such as %q",
			what, len(lost), lost[:min(len(lost), 3)], len(extra), extra[:min(len(extra), 3)])
	}
}
