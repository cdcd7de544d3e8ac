package assess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const permits = `SET sql_mode = 'ALLOW_INVALID_DATES';
	CREATE TABLE permit (id int PRIMARY KEY, n int, due date NOT NULL, body text, raw blob);
	INSERT INTO permit VALUES (1, 1, '2022-06-15', 'a', x'00'), (2, 2, '0000-00-00', 'b', NULL), (3, 3, '2022-00-10', 'c\0', NULL),
		(4, 4, '2022-02-31', 'd', NULL), (5, 5, '2022-06-15', 'e\0', NULL);
	CREATE TABLE safe (id int PRIMARY KEY); INSERT INTO safe VALUES (1)`

func TestScanCountsByColumnAndReason(t *testing.T) {
	source := dbtest.MariaDB(t)
	source.Exec(t, permits)
	dates := Refusal{"permit", "due", "it is not a valid date", 3, "id=2", `"0000-00-00"`, "--rule permit.due:zero-date=null"}
	texts := Refusal{"permit", "body", "it holds the character U+0000", 2, "id=3", `"c\x00"`, "--rule permit.body:nul=strip"}
	filtered := dates
	filtered.Rows = 1
	scanned := func(rows, setAside int64, changes []Change, refusals ...Refusal) *Scan {
		return &Scan{rows, setAside, []ScannedTable{{"permit", []string{"due", "body"}, rows, setAside}}, append([]Refusal{}, refusals...), changes, []Unread{}}
	}
	for flags, want := range map[string]*Scan{
		"":                                    scanned(5, 4, []Change{}, dates, texts),
		"--chunk-rows 1":                      scanned(5, 4, []Change{}, dates, texts),
		"--chunk-rows 1 --where 'permit=n<3'": scanned(2, 1, []Change{}, filtered),
		"--rule nul=strip --workers 1":        scanned(5, 3, []Change{{"permit", "body", "nul=strip", 1}}, dates),
	} {
		report := run(t, Request{Settings: settingsOf(t, flags), Source: opened(t, source), Target: engine("postgres"), Scan: true})
		if diff := cmp.Diff(want, report.Scan); diff != "" {
			t.Errorf("%s: %s", flags, diff)
		}
	}
}

func TestScanJudgesATypeThatTheUserNames(t *testing.T) {
	source := dbtest.SQLite(t)
	source.Exec(t, `CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('1'), ('1.25'), ('40000'), ('2020-01-02 03:04:05.678'), (NULL)`)
	for _, c := range []struct {
		target, sql string
		setAside    int64
	}{
		{"postgres", "SMALLINT", 3}, {"postgres", "numeric(6, 1)", 2}, {"postgres", "character varying(4)", 2}, {"postgres", "char", 3},
		{"postgres", "timestamp(3) with time zone", 3}, {"postgres", "timestamp(2)", 4}, {"postgres", "inet", 0},
		{"mysql", "SMALLINT UNSIGNED", 2}, {"mysql", "numeric(6, 1)", 2}, {"sqlite", "INTEGER", 0},
	} {
		report := run(t, Request{Settings: settingsOf(t, "--type 't.v="+c.sql+"'"), Source: opened(t, source), Target: engine(c.target), Scan: true})
		unjudged := slices.ContainsFunc(report.Findings, func(note schema.Note) bool { return strings.HasPrefix(note.Text, "was not scanned") })
		if report.Scan.SetAside != c.setAside || unjudged != (c.sql == "inet") {
			t.Errorf("%+v: the scan found %+v, with %+v", c, report.Scan, report.Findings)
		}
	}
}

func TestTheCatalogueShowsWhichRulesMayBeNeeded(t *testing.T) {
	source := dbtest.MariaDB(t)
	source.Exec(t, permits)
	for _, c := range []struct {
		target, flags string
		want          []string
	}{
		{"postgres", "", []string{"column due --rule zero-date=null", "column body --rule nul=strip"}},
		{"postgres", "--rule permit.due:zero-date=null", []string{"column body --rule nul=strip"}},
		{"mariadb", "", nil},
	} {
		var got []string
		for _, note := range run(t, Request{Settings: settingsOf(t, c.flags), Source: opened(t, source), Target: engine(c.target)}).findingsOf(schema.AtRisk) {
			got = append(got, note.Subject+" "+note.Fix)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestScanGoesOnPastATableThatItMayNotRead(t *testing.T) {
	source := dbtest.Postgres(t)
	source.Exec(t, `CREATE TABLE a (d date); CREATE TABLE b (d date); INSERT INTO b VALUES ('infinity'); REVOKE SELECT ON a FROM CURRENT_USER`)
	report := run(t, Request{Settings: settingsOf(t, "--max-rejects 0"), Source: opened(t, source), Target: engine("mysql"), Scan: true})
	if scan := report.Scan; scan.SetAside != 1 || len(scan.Unread) != 1 || scan.Unread[0].Table != "a" {
		t.Errorf("the scan found %+v", scan)
	}
	if !slices.ContainsFunc(report.Findings, func(note schema.Note) bool { return note.Fix == "--max-rejects unlimited" }) {
		t.Errorf("no finding says that the run would stop: %+v", report.Findings)
	}
}

// flakySource loses its connection once, in place of the third row of a scan.
type flakySource struct {
	dialect.Database
	read atomic.Int64
}

type flakyConn struct {
	dialect.Conn
	source *flakySource
}

type flakyRows struct {
	dialect.Rows
	source *flakySource
}

func (s *flakySource) Reader(ctx context.Context) (dialect.Conn, error) {
	conn, err := s.Database.Reader(ctx)
	return flakyConn{conn, s}, err
}

func (c flakyConn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	rows, err := c.Conn.Query(ctx, sql, args...)
	if strings.Contains(sql, "1 = 0") {
		return rows, err
	}
	return flakyRows{rows, c.source}, err
}

func (r flakyRows) Read() (record.Row, error) {
	if r.source.read.Add(1) == 3 {
		return nil, fmt.Errorf("connection lost: %w", io.EOF)
	}
	return r.Rows.Read()
}

func badNumbers(t *testing.T) Request {
	source := dbtest.SQLite(t)
	source.Exec(t, `CREATE TABLE t (n INTEGER); INSERT INTO t VALUES ('a'), ('b'), ('c'), ('d')`)
	return Request{Settings: settingsOf(t, ""), Source: opened(t, source), Target: engine("postgres"), Scan: true}
}

func TestAPageThatIsReadAgainCountsOnce(t *testing.T) {
	request := badNumbers(t)
	source := &flakySource{Database: request.Source}
	request.Source = source
	if scan := run(t, request).Scan; scan.Rows != 4 || scan.SetAside != 4 || source.read.Load() != 8 {
		t.Errorf("after %d reads the scan found %+v", source.read.Load(), scan)
	}
}

func TestAScanThatIsStoppedGivesNoReport(t *testing.T) {
	request := badNumbers(t)
	request.Settings = settingsOf(t, "--max-rate 1B") // its four bytes take three seconds
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if report, err := Run(ctx, request); report != nil || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %+v and %v", report, err)
	}
}
