package oracle_test

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect/oracle"
	"github.com/levada-flow/levada/internal/migration/plan"
)

// receiving is an Oracle that gets one table, and keeps a ledger for one run.
func receiving(t *testing.T, table *oracle.FakeTable) *oracle.Fake {
	f := oracle.NewFake(t)
	var mu sync.Mutex
	made, entered := false, false
	locked := func(answer func(scripted.Call) scripted.Reply) func(scripted.Call) scripted.Reply {
		return func(call scripted.Call) scripted.Reply {
			mu.Lock()
			defer mu.Unlock()
			return answer(call)
		}
	}
	ledger := locked(func(call scripted.Call) scripted.Reply {
		reply := scripted.Reply{Affected: 1, Columns: []scripted.Column{{Name: "N", Type: "NUMBER(9)"}}}
		switch verb := strings.Fields(call.SQL)[0]; {
		case !made:
			reply.Err = oracle.Ora(942, "table or view does not exist")
		case verb == "INSERT" || verb == "DELETE":
			entered = verb == "INSERT"
		case entered:
			reply.Rows = [][]driver.Value{{"1"}}
		}
		return reply
	})
	f.Always(`^(ALTER TABLE|CREATE INDEX|/\* levada \*/)`, scripted.Reply{})
	f.On(`"levada_ledger"`, ledger)
	f.On(`CREATE TABLE "levada_ledger"`, locked(func(scripted.Call) scripted.Reply {
		made = true
		f.Add(&oracle.FakeTable{Name: "levada_ledger", Columns: []string{"RUN VARCHAR2(64)"}})
		f.On(`"levada_ledger"`, ledger)
		return scripted.Reply{}
	}))
	f.On(`^CREATE TABLE`, func(scripted.Call) scripted.Reply {
		f.Add(table)
		return scripted.Reply{}
	})
	f.On(`levada load`, locked(func(call scripted.Call) scripted.Reply {
		ids := call.Args[0].Value.([]sql.NullInt64)
		for i, id := range ids {
			row := []driver.Value{fmt.Sprint(id.Int64)}
			for _, arg := range call.Args[1:] {
				if row = append(row, nil); arg.Value.([]string)[i] != "" {
					row[len(row)-1] = arg.Value.([]string)[i]
				}
			}
			table.Rows = append(table.Rows, row)
		}
		return scripted.Reply{Affected: int64(len(ids))}
	}))
	return f
}

func TestEmptyTextReachesOracleOnlyByARule(t *testing.T) {
	t.Parallel()
	source := dbtest.Postgres(t)
	source.Exec(t, `CREATE TABLE order_line (id int PRIMARY KEY, note varchar(9), price numeric(5,2), due date);
		INSERT INTO order_line VALUES (1, 'a', 1.50, '2020-01-02'), (2, '', NULL, NULL)`)
	for rule, want := range map[string]string{
		"":            "[[1 a 1.50 2020-01-02 00:00:00]]",
		"empty=null":  "[[1 a 1.50 2020-01-02 00:00:00] [2 <nil> <nil> <nil>]]",
		"empty=space": "[[1 a 1.50 2020-01-02 00:00:00] [2   <nil> <nil>]]",
	} {
		table := &oracle.FakeTable{Name: "ORDER_LINE", Columns: []string{"ID NUMBER(10) NOT NULL", "NOTE VARCHAR2(9)", "PRICE NUMBER(5,2)", "DUE DATE"}}
		target := receiving(t, table)
		m := &move{T: t, from: source.URL, to: target.URL, values: plan.Values{}, repo: t.TempDir()}
		if rule != "" {
			m.values["rule"], m.values["verify"] = []string{rule}, []string{"true"}
		}
		report, err := m.run(t.Context())
		m.must(err)
		if got := fmt.Sprint(table.Rows); got != want || len(report.Problems) > 0 || report.Tables[0].SetAside != int64(2-len(table.Rows)) {
			t.Errorf("with the rule %q the target has %s: %+v", rule, got, report)
		}
		if len(target.Sent(`^CREATE TABLE "APP"."ORDER_LINE"|^ALTER TABLE .* PRIMARY KEY \("ID"\)`)) != 2 {
			t.Errorf("the DDL is %q", target.Sent("^(CREATE|ALTER) TABLE"))
		}
	}
}
