package delivery

import (
	"reflect"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/table/rules"
)

func TestRulesCountOnlyInLoadedRowsAndSurviveAReplay(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, v varchar(3), d decimal(3,1), n integer NOT NULL CHECK (n >= 0))")
		ledger := openLedger(t, db.URL)
		cut := rules.Rule{Column: "v", Name: "long-text", Action: "truncate"}
		clean := rules.Rule{Column: "v", Name: "bad-utf8", Action: "replace"}
		round := rules.Rule{Column: "d", Name: "decimals", Action: "round"}
		lines := []string{"1|abcd|1.25|0", "2|a\xffbcd|1.5|0", "3|abcd|1.25|NULL", "4|abcd|100|0", "5|abc|2|0"}
		// The second time the server refuses a row too, so they are loaded in batches.
		for key, refused := range map[string][]string{"one pass": nil, "batches": {"6|abcd|1.25|-1"}} {
			db.Exec(t, "DELETE FROM t")
			job := jobFor(t, ledger, append(lines, refused...)...)
			job.Key, job.Plan.Rules = key, []rules.Rule{cut, clean, {Name: "decimals", Action: "round"}}
			first := deliver(t, job)
			wantRejects(t, first, []int64{2, 3, 5}[:2+len(refused)]...)
			if want := (map[rules.Rule]int64{cut: 2, clean: 1, round: 1}); !reflect.DeepEqual(first.Mended, want) {
				t.Errorf("%s: counted %v, want %v", key, first.Mended, want)
			}
			job.Plan.Rules = nil
			if again := deliver(t, job); !reflect.DeepEqual(again, first) {
				t.Errorf("%s: the replay gave %+v, not %+v", key, again, first)
			}
			wantRows(t, db, "SELECT id, v, d FROM t ORDER BY id", "1|abc|1.3", "2|a\uFFFDb|1.5", "5|abc|2.0")
		}
	})
}
