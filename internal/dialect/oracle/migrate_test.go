package oracle_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect/oracle"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/processors"
)

// move is a migration from the scripted driver to a real database, by the flow of levada migrate.
type move struct {
	*testing.T
	source *oracle.Fake
	target *dbtest.Database
	// from and to are URLs that take the place of those two.
	from, to string
	values   plan.Values
	repo     string
}

func newMove(t *testing.T, tables ...*oracle.FakeTable) *move {
	t.Parallel()
	m := &move{T: t, source: oracle.NewFake(t), target: dbtest.Postgres(t), values: plan.Values{}, repo: t.TempDir()}
	for _, table := range tables {
		m.source.Add(table)
	}
	return m
}

func (m *move) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *move) run(ctx context.Context) (*migration.Report, error) {
	m.Helper()
	if m.from == "" {
		m.from, m.to = m.source.URL, m.target.URL
	}
	request := migrate.Request{Source: migrate.End{URL: m.from}, Targets: []migrate.End{{URL: m.to}}, Values: m.values}
	definition, err := request.Definition(processors.Registry())
	m.must(err)
	engine, err := flow.Open(m.repo, definition, processors.Registry(), flow.Options{UntilIdle: true, Log: slog.New(slog.DiscardHandler)})
	m.must(err)
	failure := engine.Run(ctx)
	m.must(engine.Close())

	client, err := control.Connect(m.repo, false)
	m.must(err)
	defer client.Close()
	shared, err := client.Shared(m.Context())
	m.must(err)
	report, err := migration.ReportOf(shared.Values, shared.Counters)
	if err != nil {
		m.Fatal(errors.Join(failure, err))
	}
	return report, failure
}

func (m *move) succeeds() *migration.Report {
	m.Helper()
	report, err := m.run(m.Context())
	if err != nil || len(report.Problems) > 0 || report.Finished.IsZero() {
		m.Fatalf("%v: %+v", err, report)
	}
	return report
}

func (m *move) holds(sql string, want ...string) {
	m.Helper()
	if difference := cmp.Diff(want, m.target.Rows(m, sql)); difference != "" {
		m.Errorf("%s -want +got:\n%s", sql, difference)
	}
}

func rowsOf(count int, rest ...driver.Value) (rows [][]driver.Value) {
	for id := range count {
		rows = append(rows, append([]driver.Value{fmt.Sprint(id + 1)}, rest...))
	}
	return rows
}

func TestNumbersKeepTheirScale(t *testing.T) {
	m := newMove(t, &oracle.FakeTable{Name: "RATE", Columns: []string{"ID NUMBER(9) NOT NULL", "A NUMBER(11,7)", "B NUMBER"},
		Rows: append(rowsOf(5000, "1", "1"), []driver.Value{"5001", "0.0000042", ".1234567890123456789012345678"})})
	m.values["verify"] = []string{"true"}
	m.succeeds()
	m.holds("SELECT * FROM rate WHERE id > 4999 ORDER BY id", "5000|1.0000000|1", "5001|0.0000042|0.1234567890123456789012345678")
	m.holds("SELECT count(*) FROM rate", "5001")
}

func TestEmptyLobsAndZeroStayDistinctFromNull(t *testing.T) {
	m := newMove(t, &oracle.FakeTable{Name: "ATTACH", Columns: []string{"ID NUMBER(9) NOT NULL", "B BLOB NOT NULL", "C CLOB"},
		Rows: [][]driver.Value{{"1", []byte{}, "0"}, {"2", []byte{0}, ""}, {"3", []byte{}, nil}}})
	m.values["verify"] = []string{"true"}
	m.succeeds()
	m.holds("SELECT id, encode(b, 'hex'), c FROM attach ORDER BY id", "1||0", "2|00|", "3||NULL")
}

func TestClocksArriveExactlyOrAreSetAside(t *testing.T) {
	m := newMove(t, &oracle.FakeTable{Name: "TICK",
		Columns: []string{"ID NUMBER(9) NOT NULL", "D DATE", "T TIMESTAMP(9)", "Z TIMESTAMP(6) WITH TIME ZONE", "I INTERVAL DAY(9) TO SECOND(9)"},
		Rows: [][]driver.Value{
			{"1", "-0044-03-15 12:30:45", " 2020-01-02 03:04:05.123456000", " 2020-01-02 03:04:05.000000000 +00:00 UNKNOWN", "-000000001 02:03:04.500000000"},
			{"2", " 1500-02-29 00:00:00", nil, nil, nil},
			{"3", nil, " 2020-01-02 03:04:05.123456789", nil, nil},
			{"4", nil, nil, " 2020-01-02 03:04:05.000000000 +05:45 UNKNOWN", nil},
			{"5", nil, nil, nil, "+000000000 00:00:00.000000001"},
			{"6", nil, nil, nil, "+000000002 00:00:00.000000001"},
		}})
	report, err := m.run(m.Context())
	if m.must(err); report.Tables[0].SetAside != 5 {
		t.Errorf("%d rows were set aside", report.Tables[0].SetAside)
	}
	m.holds("SELECT id, d::text, t::text, (z AT TIME ZONE 'UTC')::text, i::text FROM tick",
		"1|0044-03-15 12:30:45 BC|2020-01-02 03:04:05.123456|2020-01-02 03:04:05|-26:03:04.5")
}

func TestASchemaArrivesInEveryEngine(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		m := &move{T: t, source: oracle.Shop(t), target: target, values: plan.Values{}, repo: t.TempDir()}
		m.source.Always(`FROM "APP"\.`, scripted.Reply{})
		m.source.On(`SELECT CAST\(COUNT`, func(scripted.Call) scripted.Reply {
			return scripted.Reply{Columns: []scripted.Column{{Name: "N", Type: "NUMBER(18)"}}, Rows: [][]driver.Value{{"0"}}}
		})
		m.succeeds()
		// The identity is a NUMBER with no size.
		target.Exec(t, "INSERT INTO customer (name) VALUES ('o''k')")
		m.holds("SELECT id, name, label FROM customer", "61|o'k|o'k")
	})
}

// churn is read in three chunks. Once the first has arrived, stop is called with the answer to the second.
func churn(t *testing.T, stop func(*scripted.Reply)) (m *move, table *oracle.FakeTable) {
	table = &oracle.FakeTable{Name: "CHURN", Columns: []string{"ID NUMBER(9) NOT NULL", "PAD VARCHAR2(400)"}, Rows: rowsOf(6000, "x")}
	var stopped atomic.Bool
	table.Reading = func(sql string, reply *scripted.Reply) {
		if strings.Contains(sql, `"ID" >= 2001`) && !stopped.Swap(true) {
			m.awaitFirstChunk()
			stop(reply)
		}
	}
	m = newMove(t, table)
	m.values["chunk-rows"], m.values["workers"], m.values["strategy"] = []string{"2000"}, []string{"2"}, []string{"chunk"}
	return m, table
}

func (m *move) awaitFirstChunk() {
	for range 2000 {
		if rows, _ := m.target.Query("SELECT id FROM churn WHERE id = 1"); len(rows) > 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	m.Error("the first chunk did not arrive")
}

func TestARestartGoesBackToItsSCN(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m, _ := churn(t, func(reply *scripted.Reply) {
		cancel()
		reply.Rows, reply.End = nil, driver.ErrBadConn
	})
	if report, _ := m.run(ctx); !report.Finished.IsZero() {
		t.Fatal("the run was not interrupted")
	}
	m.source.SCN.Store(2000)
	if report := m.succeeds(); report.Spanned {
		t.Error("one snapshot is reported as two")
	}
	m.holds("SELECT count(*), count(DISTINCT id) FROM churn", "6000|6000")
	if pages := m.source.Sent("levada page"); slices.ContainsFunc(pages, func(sql string) bool {
		return !strings.HasSuffix(sql, "AS OF SCN 1000") && !strings.HasSuffix(sql, "1 = 0")
	}) {
		t.Errorf("not every page was read at SCN 1000: %q", m.source.Sent("SCN 2000"))
	}
}

func TestSnapshotTooOldFailsTheRunAndANewerSCNIsReported(t *testing.T) {
	tooOld := oracle.Ora(1555, "snapshot too old")
	m, table := churn(t, func(reply *scripted.Reply) { reply.Rows, reply.End = reply.Rows[:1000], tooOld })
	m.source.On(`current_scn`, func(scripted.Call) scripted.Reply { return oracle.Texts(fmt.Sprint(m.source.SCN.Add(1000))) })
	report, err := m.run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "ORA-01555") || !report.Finished.IsZero() || len(m.source.Sent("current_scn")) != 1 {
		t.Fatalf("got %v, and %+v", err, report)
	}
	m.holds("SELECT count(*) FROM churn WHERE id > 2000 AND id <= 4000", "0")

	// The first chunk was read before this change.
	m.source.Always(`AS OF SCN 2000`, scripted.Reply{Err: tooOld})
	table.Rows[0][1] = "changed"
	report, _ = m.run(t.Context())
	if !report.Spanned || len(report.Problems) == 0 {
		t.Errorf("the break is not reported: %+v", report)
	}
	m.holds("SELECT count(*), count(DISTINCT id) FROM churn", "6000|6000")
}
