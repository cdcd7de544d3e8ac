package oracle

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func rowsIn(call scripted.Call) int {
	if len(call.Args) == 0 {
		return 1
	}
	return reflect.ValueOf(call.Args[0].Value).Len()
}

// loading makes a fake that stores every row, and insists on what the driver does not check.
func loading(t *testing.T) *Fake {
	f := NewFake(t)
	f.On(`levada load`, func(call scripted.Call) scripted.Reply {
		var markers []string
		previous := ""
		for token := range tokens(call.SQL) {
			if previous == ":" {
				markers = append(markers, token.text)
			}
			previous = token.text
		}
		for i, arg := range call.Args {
			if n := reflect.ValueOf(arg.Value).Len(); n == 0 || n != rowsIn(call) || len(markers) != len(call.Args) || markers[i] != fmt.Sprint("p", i+1) {
				t.Errorf("parameter %d has %d elements, or is out of place, in %s", i+1, n, call.SQL)
			}
		}
		return scripted.Reply{Affected: int64(rowsIn(call))}
	})
	return f
}

// batches shows the arrays of each statement.
func (f *Fake) batches() (shown []string) {
	for _, call := range f.Calls() {
		if strings.HasPrefix(call.SQL, loadTag) {
			shown = append(shown, dialect.JoinWith(call.Args, " ", func(arg driver.NamedValue) string { return fmt.Sprintf("%.6v", arg.Value) }))
		}
	}
	return shown
}

func load(t *testing.T, conn dialect.Conn, statement dialect.Statement, keys []int, columns []schema.Column, rows ...record.Row) error {
	source := rowList(rows)
	read, err := conn.Load(t.Context(), dialect.Load{Table: tableT, Statement: statement, Columns: columns, Keys: keys}, &source)
	if err == nil && read != int64(len(rows)) {
		t.Errorf("it counted %d of %d rows", read, len(rows))
	}
	return err
}

func TestEveryTypeWithEveryStatement(t *testing.T) {
	f := loading(t)
	conn := begin(t, f.Database(t, ""))
	definitions, row := []string{"K CHAR(3)"}, record.Row{text("k")}
	for i, edge := range edges {
		if i == 0 || edges[i-1].sql != edge.sql {
			definitions, row = append(definitions, fmt.Sprint("C", i, " ", edge.sql)), append(row, edge.want)
		}
	}
	nulls := append(record.Row{text("n")}, make(record.Row, len(row)-1)...)
	must(t, load(t, conn, dialect.Insert, nil, columnsOf(definitions...), row, nulls))
	for _, statement := range []dialect.Statement{dialect.Upsert, dialect.InsertIgnore, dialect.Update, dialect.Delete} {
		must(t, load(t, conn, statement, []int{0}, columnsOf(definitions...), row, nulls))
		must(t, load(t, conn, statement, []int{0}, columnsOf("ID NUMBER(9)"), record.Row{integer(1)}))
		must(t, load(t, conn, statement, []int{0}, columnsOf("ID NUMBER(9)")))
	}
	golden.Check(t, "loads", distinct(f.Sent("levada load|SAVEPOINT")))
}

func TestLobsGoByValueByFunctionOrByLocator(t *testing.T) {
	f := loading(t)
	conn, large := begin(t, f.Database(t, "")), strings.Repeat("x", 4001)
	must(t, load(t, conn, dialect.Insert, nil, columnsOf("V CLOB"), record.Row{text("a")}, record.Row{null}))
	must(t, load(t, conn, dialect.Insert, nil, columnsOf("V CLOB"), record.Row{text(large)}, record.Row{null}))
	must(t, load(t, conn, dialect.Insert, nil, columnsOf("V CLOB"), record.Row{text("a")}, record.Row{text("")}, record.Row{text(large)}, record.Row{null}))
	must(t, load(t, conn, dialect.Insert, nil, columnsOf("V BLOB"), record.Row{blob("")}, record.Row{blob(large)}))
	equal(t, f.batches(), "[a ]", "[{[] xxxxxx true} {[]  false}]",
		"[000001 000002 000003 000000] [a   ] [{[]  false} {[]  false} {[] xxxxxx true} {[]  false}]",
		"[000002 000003] [[] []] [{[] [] false} {[] ["+strings.Repeat("000120 ", 4000)+"000120] true}]")
	golden.Check(t, "loads_of_lobs", distinct(f.Sent("levada load")))
}

func TestBatchesAreBounded(t *testing.T) {
	for _, c := range []struct {
		sql  string
		rows []record.Row
		want []int
	}{
		{"NUMBER(9)", slices.Repeat([]record.Row{{integer(1)}}, batchRows+1), []int{batchRows, 1}},
		{"RAW(2000)", slices.Repeat([]record.Row{{blob(strings.Repeat("x", 2000))}}, 2100), []int{2001, 99}},
		{"BLOB", slices.Repeat([]record.Row{{blob(strings.Repeat("x", 2001))}}, 130), []int{batchLocators, 2}},
		{"LONG", []record.Row{{text("a")}, {text("b")}, {text(strings.Repeat("x", 40_000))}, {text("c")}}, []int{2, 1, 1}},
	} {
		f := loading(t)
		must(t, load(t, begin(t, f.Database(t, "")), dialect.Insert, nil, columnsOf("V "+c.sql), c.rows...))
		var sizes []int
		for _, call := range f.Calls() {
			if strings.HasPrefix(call.SQL, loadTag) {
				sizes = append(sizes, rowsIn(call))
			}
		}
		equal(t, sizes, c.want...)
	}
}

func TestNullKeysMatchNullInOrder(t *testing.T) {
	f := loading(t)
	row := func(v string, k record.Value) record.Row { return record.Row{text(v), k} }
	must(t, load(t, begin(t, f.Database(t, "")), dialect.Update, []int{1}, columnsOf("V VARCHAR2(9)", "K VARCHAR2(9)"),
		row("a", text("1")), row("b", text("2")), row("c", null), row("d", text("1"))))
	equal(t, f.batches(), "[a b] [1 2]", "[c]", "[d] [1]")
	equal(t, f.Sent("IS NULL$"), loadTag+`UPDATE "APP"."T" SET "V" = :p1 WHERE "K" IS NULL`)
}

func TestInsertIgnoreSkipsDuplicatesOfAnyKeyAndNothingElse(t *testing.T) {
	f := NewFake(t)
	var stored []string
	f.On(`levada load`, func(call scripted.Call) scripted.Reply {
		switch values := call.Args[0].Value.([]string); {
		case slices.Contains(values, "twin"):
			return scripted.Reply{Err: Ora(1, "unique constraint (APP.U) violated")}
		case slices.Contains(values, "bad"):
			return scripted.Reply{Err: Ora(2290, "check constraint (APP.C) violated")}
		default:
			stored = append(stored, values...)
			return scripted.Reply{}
		}
	})
	conn, columns := begin(t, f.Database(t, "")), columnsOf("V VARCHAR2(9)")
	must(t, load(t, conn, dialect.InsertIgnore, nil, columns, record.Row{text("a")}, record.Row{text("twin")}, record.Row{text("b")}))
	equal(t, stored, "a", "b")
	equal(t, f.Sent("SAVEPOINT"), "SAVEPOINT levada_1", "ROLLBACK TO SAVEPOINT levada_1")
	fails(t, load(t, conn, dialect.InsertIgnore, nil, columns, record.Row{text("twin")}, record.Row{text("bad")}), dialect.BadData, "ORA-02290")
}

func TestWhatTheServerWouldChangeIsRefusedBeforeItIsSent(t *testing.T) {
	for _, c := range []struct {
		sql, charsets string
		v             record.Value
		words         string
	}{
		{"NUMBER", "", decimal("0." + strings.Repeat("7", 41)), "would round it to 40"},
		{"NUMBER", "", decimal("7." + strings.Repeat("7", 39)), "would round it to 39"},
		{"NUMBER", "", decimal("0." + strings.Repeat("0", 130) + "1"), "magnitude"},
		{"NUMBER", "", decimal("1" + strings.Repeat("0", 126)), "magnitude"},
		{"NUMBER", "", text("NaN"), "not a finite number"},
		{"FLOAT(10)", "", decimal("1.23456"), "would round it to 4"},
		{"BINARY_DOUBLE", "", value.Float64(math.Copysign(0, -1)), "negative zero"},
		{"DATE", "", parsed(record.Timestamp, "1582-10-05 00:00:00"), "1582"},
		{"DATE", "", parsed(record.Timestamp, "0000-02-29 00:00:00"), "February 29"},
		{"DATE", "", parsed(record.Timestamp, "2020-01-02 03:04:05.5"), "holds exactly"},
		{"TIMESTAMP WITH TIME ZONE", "", text("2021-04-05 06:07:08+15:00[+15:00]"), "offsets"},
		{"INTERVAL DAY(1) TO SECOND(0)", "", text("240:00:00"), "holds exactly"},
		{"INTERVAL YEAR TO MONTH", "", text("1 year"), "years and months"},
		{"JSON", "", text(`[1e400]`), "its number 1e400"},
		{"JSON", "", text(`{a:1}`), "not JSON"},
		{"VARCHAR2(9)", "WE8MSWIN1252|AL16UTF16", text("ж"), "WE8MSWIN1252, the database's character set, lacks"},
		{"VARCHAR2(4 BYTE)", "UTF8|AL16UTF16", text("😀"), "6 bytes in UTF8"},
	} {
		f := loading(t)
		target := syntax{}.Typical("")
		if c.charsets != "" {
			f.facts("19.0|"+c.charsets, "")
			target.Charset, _, _ = strings.Cut(c.charsets, "|")
		}
		columns := columnsOf("V " + c.sql)
		err := load(t, begin(t, f.Database(t, "")), dialect.Insert, nil, columns, record.Row{c.v})
		if fails(t, err, dialect.BadData, c.words); len(f.batches()) > 0 {
			t.Errorf("%s was sent", show(c.v))
		}
		if screen := (syntax{}).Screen(dialect.Passage{Target: target, To: columns[0]}); screen == nil || screen(c.v) == nil {
			t.Errorf("%s passes the screen of %s", show(c.v), c.sql)
		}
	}
	f := loading(t)
	f.facts("19.0|AL32UTF8|UTF8", "")
	conn := begin(t, f.Database(t, ""))
	fails(t, load(t, conn, dialect.Insert, nil, columnsOf("V VARCHAR2(9)"), record.Row{text("")}), dialect.BadData, "NULL of an empty value")
	fails(t, load(t, conn, dialect.Insert, nil, columnsOf("V CLOB"), record.Row{text(strings.Repeat("x", 5000))}), dialect.BadData, "national character set")
}

func TestFaultsOfALoad(t *testing.T) {
	for _, c := range []struct {
		reply         scripted.Reply
		noData        bool
		cause         dialect.Cause
		words, column string
	}{
		{scripted.Reply{Affected: 1}, false, dialect.BadData, "stored 1 of 2 rows", ""},
		{scripted.Reply{Affected: 2}, true, dialect.BadData, "ORA-01403", ""},
		{scripted.Reply{Err: Ora(1400, `cannot insert NULL into ("APP"."T"."a b")`)}, false, dialect.BadData, "cannot insert NULL", "a b"},
		{scripted.Reply{Err: Ora(20001, "no\nORA-04088: error during execution of trigger")}, false, dialect.BadData, "no; ORA-04088", ""},
		{scripted.Reply{Err: Ora(32795, "cannot insert into a generated always identity column")}, false, dialect.BadStatement, "GENERATED BY DEFAULT AS IDENTITY", ""},
		{scripted.Reply{Err: Ora(1031, "insufficient privileges")}, false, dialect.Denied, "GRANT INSERT", ""},
		{scripted.Reply{Err: Ora(1950, "no privileges on tablespace 'USERS'")}, false, dialect.Denied, "QUOTA", ""},
		{scripted.Reply{Err: Ora(60, "deadlock detected")}, false, dialect.Transient, "transaction was lost", ""},
		{scripted.Reply{Err: Ora(1555, "snapshot too old")}, false, dialect.Transient, "transaction was lost", ""},
	} {
		f := NewFake(t)
		f.On(`levada load`, func(scripted.Call) scripted.Reply {
			f.noData.Store(c.noData)
			return c.reply
		})
		conn := begin(t, f.Database(t, ""))
		err := conn.Attempt(t.Context(), func() error {
			return load(t, conn, dialect.Insert, nil, columnsOf("V NUMBER(9)"), record.Row{integer(1)}, record.Row{integer(2)})
		})
		fails(t, err, c.cause, c.words)
		if failure, _ := errors.AsType[*dialect.Error](err); failure == nil || failure.Column != c.column {
			t.Errorf("%v does not blame column %q", err, c.column)
		}
		if lost := c.cause == dialect.Transient; (conn.Commit(t.Context()) != nil) != lost || (len(f.Sent("^COMMIT")) == 0) != lost {
			t.Errorf("after %v the commit went the wrong way", err)
		}
	}
}
