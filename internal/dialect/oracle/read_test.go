package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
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

// edges has what the server or the driver gives for a value, what we read, and what we bind to write it again.
var edges = []struct {
	sql   string
	given driver.Value
	want  record.Value
	bound string
}{
	{"NUMBER(18)", "-999999999999999999", integer(-999999999999999999), "-999999999999999999"},
	{"NUMBER(19)", "9999999999999999999", decimal("9999999999999999999"), "9999999999999999999"},
	{"NUMBER(11,7)", "0.0000042", decimal("0.0000042"), "0.0000042"},
	{"NUMBER(5,-2)", "1200", decimal("1200"), "1200"},
	{"NUMBER(2,5)", "-0.00099", decimal("-0.00099"), "-0.00099"},
	{"NUMBER", "-.5", decimal("-0.5"), "-0.5"},
	{"NUMBER", "0", decimal("0"), "0"},
	{"NUMBER", "." + strings.Repeat("3", 40), decimal("0." + strings.Repeat("3", 40)), "3." + strings.Repeat("3", 39) + "E-1"},
	{"NUMBER", "1.000000000000000000000000000000E-130", decimal("0." + strings.Repeat("0", 129) + "1"), "1.0E-130"},
	{"NUMBER", "-9.99E+125", decimal("-999" + strings.Repeat("0", 123)), "-9.99E125"},
	{"BINARY_FLOAT", float32(0.1), value.Float32(0.1), "1.00000001E-01"},
	{"BINARY_DOUBLE", math.SmallestNonzeroFloat64, value.Float64(math.SmallestNonzeroFloat64), "4.9406564584124654E-324"},
	{"BINARY_DOUBLE", math.Inf(-1), value.Float64(math.Inf(-1)), "-INF"},
	{"BOOLEAN", "1", value.Bool(true), "1"},
	{"DATE", " 9999-12-31 23:59:59", parsed(record.Timestamp, "9999-12-31 23:59:59"), "9999-12-31 23:59:59"},
	{"DATE", "-4712-01-01 00:00:00", parsed(record.Timestamp, "-4711-01-01 00:00:00"), "-4712-01-01 00:00:00"},
	{"DATE", "-0001-12-31 00:00:01", parsed(record.Timestamp, "0000-12-31 00:00:01"), "-0001-12-31 00:00:01"},
	{"DATE", " 1500-02-29 01:02:03", text("1500-02-29 01:02:03"), "1500-02-29 01:02:03"},
	{"DATE", "-0004-02-29 00:00:00", text("-0003-02-29 00:00:00"), "-0004-02-29 00:00:00"},
	{"TIMESTAMP(9)", " 1969-12-31 23:59:59.999999000", parsed(record.Timestamp, "1969-12-31 23:59:59.999999"), "1969-12-31 23:59:59.999999000"},
	{"TIMESTAMP(9)", " 1969-12-31 23:59:59.000000010", text("1969-12-31 23:59:59.00000001"), "1969-12-31 23:59:59.000000010"},
	{"TIMESTAMP(6) WITH LOCAL TIME ZONE", " 2021-04-05 04:07:08.000001000", parsed(record.Instant, "2021-04-05 04:07:08.000001Z"), "2021-04-05 04:07:08.000001000"},
	{"TIMESTAMP(0) WITH TIME ZONE", " 2021-04-05 06:07:08.000000000 +00:00 UNKNOWN", parsed(record.Instant, "2021-04-05 06:07:08Z"), "2021-04-05 06:07:08.000000000 +00:00"},
	{"TIMESTAMP(9) WITH TIME ZONE", " 2021-04-05 00:07:08.123456789 -00:30 UNKNOWN", text("2021-04-04 23:37:08.123456789-00:30[-00:30]"), "2021-04-05 00:07:08.123456789 -00:30"},
	{"TIMESTAMP(6) WITH TIME ZONE", " 2021-10-31 01:30:00.000000000 +00:00 Europe/Lisbon", text("2021-10-31 01:30:00+00:00[Europe/Lisbon]"), "2021-10-31 01:30:00.000000000 Europe/Lisbon"},
	{"INTERVAL DAY(2) TO SECOND(9)", "+00 23:59:59.999999000", parsed(record.Time, "23:59:59.999999"), "0 23:59:59.999999000"},
	{"INTERVAL DAY(2) TO SECOND(9)", "-01 02:03:04.000000005", text("-26:03:04.000000005"), "-1 02:03:04.000000005"},
	{"INTERVAL DAY(9) TO SECOND(9)", "+999999999 23:00:00.000000000", text("23999999999:00:00"), "999999999 23:00:00.000000000"},
	{"INTERVAL YEAR(2) TO MONTH", "-00-01", text("-00-01"), "-00-01"},
	{"VARCHAR2(9)", "a \x00é ", text("a \x00é "), "a \x00é "},
	{"NVARCHAR2(9)", "😀", text("😀"), "😀"},
	{"CHAR(4)", " a  ", text(" a"), " a"},
	{"NCHAR(2)", "  ", text(""), " "},
	{"RAW(2)", []byte{0, 0xff}, blob("\x00\xff"), "\x00\xff"},
	{"LONG", "long", text("long"), "long"},
	{"LONG RAW", []byte{0}, blob("\x00"), "\x00"},
	{"CLOB", "0", text("0"), "0"},
	{"CLOB", "", text(""), ""},
	{"NCLOB", "", text(""), ""},
	{"BLOB", []byte{}, blob(""), ""},
	{"ROWID", "AAAR3sAAEAAAACXAAA", text("AAAR3sAAEAAAACXAAA"), "AAAR3sAAEAAAACXAAA"},
	{"UROWID", "*BAEAB8wCwQL+", text("*BAEAB8wCwQL+"), "*BAEAB8wCwQL+"},
	{"XMLTYPE", "<a/>", text("<a/>"), "<a/>"},
	{"JSON", `{"a":1}`, text(`{"a":1}`), `{"a":1}`},
}

func TestEdgesAreReadAndWrittenExactly(t *testing.T) {
	var statements []string
	for _, edge := range edges {
		f := NewFake(t)
		f.facts("23.0|AL32UTF8|AL16UTF16", "")
		f.Add(&FakeTable{Name: "T", Columns: []string{"V " + edge.sql}, Rows: [][]driver.Value{{edge.given}, {nil}}})
		conn := lease(t, f.Database(t, "").Reader)
		got, err := readAll(t, conn, `SELECT * FROM "APP"."T"`)
		must(t, err)
		equal(t, got, show(edge.want), show(null))
		statements = append(statements, f.Sent(`"T"`)...)

		table, err := conn.Describe(t.Context(), tableT)
		must(t, err)
		v := edge.want
		must(t, schema.NewFitter(table.Columns[0]).Fit(&v))
		bound, zone, err := encoder{parseShape(table.Columns[0].Type.SQL), standardUTF8}.spell(v)
		must(t, err)
		equal(t, []string{edge.sql, words(bound, zone)}, edge.sql, edge.bound)
	}
	golden.Check(t, "reads", distinct(statements))
}

func TestABlobOfJSONKeepsItsBytes(t *testing.T) {
	f := NewFake(t)
	f.facts("23.0|AL32UTF8|AL16UTF16", "")
	f.Add(&FakeTable{Name: "T", Columns: []string{"V BLOB IS JSON"}, Rows: [][]driver.Value{{[]byte("[ 1 ]")}}})
	got, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT * FROM "T"`)
	must(t, err)
	equal(t, got, show(blob("[ 1 ]")))
}

func TestBooleansAreToldFromNumbers(t *testing.T) {
	f := NewFake(t)
	f.facts("23.0|AL32UTF8|AL16UTF16", "")
	f.Add(&FakeTable{Name: "T", Columns: []string{"A NUMBER(9)", "B NUMBER", "C BOOLEAN", "D NUMBER(1)"}, Rows: [][]driver.Value{{"1", "1", "1", "1"}}})
	conn := lease(t, f.Database(t, "").Reader)
	got, err := readAll(t, conn, `SELECT * FROM "T"`)
	must(t, err)
	equal(t, got, "integer 1", "decimal 1", show(value.Bool(true)), "integer 1")

	f.Always(`DUMP`, scripted.Reply{Err: Ora(997, "illegal use of LONG datatype")})
	got, err = readAll(t, conn, `SELECT "B" FROM "T"`)
	must(t, err)
	equal(t, got, "decimal 1")
}

func TestValuesThatNoColumnWasMeantFor(t *testing.T) {
	for _, c := range []struct{ sql, given, want string }{
		{"DATE", " 0000-00-00 00:00:00", "0000-00-00 00:00:00"},
		{"DATE", " 0000-01-01 00:00:00", "0000-01-01 00:00:00 (no such year)"},
		{"NUMBER", "-~", "-Infinity"},
		{"NUMBER(38)", "1" + strings.Repeat("0", 38), "1" + strings.Repeat("0", 38)},
	} {
		f := NewFake(t)
		f.Add(&FakeTable{Name: "T", Columns: []string{"V " + c.sql}, Rows: [][]driver.Value{{c.given}}})
		got, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT * FROM "T"`)
		must(t, err)
		equal(t, got, show(text(c.want)))
	}
}

func TestReadsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		sql   string
		given driver.Value
		cause dialect.Cause
		words string
	}{
		{"BFILE", nil, dialect.BadStatement, "column V is of type BFILE"},
		{"SDO_GEOMETRY", nil, dialect.BadStatement, "SDO_GEOMETRY, which Levada cannot move; leave it out with --exclude-columns"},
		{"VARCHAR2(9)", "caf\xe9", dialect.BadData, "no text in its character set"},
		{"DATE", "05-APR-21", dialect.BadData, "which is no DATE"},
	} {
		f := NewFake(t)
		f.Add(&FakeTable{Name: "T", Columns: []string{"V " + c.sql}, Rows: [][]driver.Value{{c.given}}})
		_, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT * FROM "T"`)
		fails(t, err, c.cause, c.words)
	}
}

func numbered(count int) *FakeTable {
	table := &FakeTable{Name: "T", Columns: []string{"ID NUMBER(9) NOT NULL"}}
	for i := range count {
		table.Rows = append(table.Rows, []driver.Value{fmt.Sprint(i)})
	}
	return table
}

func TestAResultThatBreaksOffIsNeverItsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		end   error
		cause dialect.Cause
	}{
		"cut":            {driver.ErrBadConn, dialect.Transient},
		"wrapped EOF":    {fmt.Errorf("read: %w", io.EOF), dialect.Transient},
		"bare EOF":       {nil, dialect.Transient},
		"killed":         {Ora(28, "your session has been killed"), dialect.Transient},
		"malformed":      {Ora(3146, "invalid buffer length for TTC field"), dialect.Transient},
		"too old":        {Ora(1555, "snapshot too old"), dialect.ViewLost},
		"a bad quotient": {Ora(1476, "divisor is equal to zero"), dialect.BadData},
	} {
		t.Run(name, func(t *testing.T) {
			f, table := NewFake(t), numbered(3)
			table.Reading = func(_ string, reply *scripted.Reply) {
				reply.End = c.end
				f.cutShort.Store(c.end == nil)
			}
			f.Add(table)
			db := f.Database(t, "")
			conn := lease(t, db.Reader)
			_, err := readAll(t, conn, `SELECT * FROM "T"`)
			fails(t, err, c.cause, "")
			conn.Release()
			f.cutShort.Store(false)
			lease(t, db.Reader)
			if logins, lost := len(f.Sent("product_component_version")), c.cause == dialect.Transient; (logins == 2) != lost {
				t.Errorf("there were %d logins", logins)
			}
		})
	}
}

func TestAPanicInTheDriverIsAnError(t *testing.T) {
	f := NewFake(t)
	f.On(`"T"`, func(scripted.Call) scripted.Reply { panic("index out of range") })
	_, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT * FROM "T"`)
	fails(t, err, dialect.BadStatement, "the driver failed: index out of range")
}

func TestACancelledResultGivesTheContextsError(t *testing.T) {
	f := NewFake(t)
	f.Add(numbered(3))
	conn := lease(t, f.Database(t, "").Reader).(*conn)
	ctx, cancel := context.WithCancel(t.Context())
	result, err := conn.Query(ctx, `SELECT * FROM "T"`)
	must(t, err)
	cancel()
	conn.link.abandon() // as the context is about to
	if _, err := result.Read(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFetchesAreSizedByTheLongestValue(t *testing.T) {
	for _, c := range []struct {
		sql   string
		given driver.Value
		want  int
	}{
		{"NUMBER(9)", "1", fetchRows}, {"BLOB", []byte{1}, fetchRows}, {"BLOB", make([]byte, 1<<20), 7},
		{"LONG", "a", 31}, {"LONG RAW", make([]byte, 9<<20), 1},
	} {
		f := NewFake(t)
		f.Add(&FakeTable{Name: "T", Columns: []string{"V " + c.sql}, Rows: [][]driver.Value{{c.given}}})
		_, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT * FROM "T"`)
		must(t, err)
		equal(t, f.fetches[len(f.fetches)-1:], c.want)
	}

	f := NewFake(t)
	f.Add(&FakeTable{Name: "T", Columns: []string{"V BLOB"}})
	f.Always(`MAX\(LENGTH`, Texts(fmt.Sprint(dialect.MaxValueBytes+1)))
	_, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT * FROM "T"`)
	fails(t, err, dialect.BadData, "column V: it has more than")
	equal(t, f.Sent("IS NOT NULL THEN 1"))
}

func TestAQueryThatCannotBeASubquery(t *testing.T) {
	f := NewFake(t)
	conn := lease(t, f.Database(t, "").Reader)
	for sql, want := range map[string]string{"NUMBER(9)": "integer 7", "NUMBER": "decimal 7", "DATE": ""} {
		f.Always(`^SELECT a.v`, scripted.Reply{Columns: slices.Repeat([]scripted.Column{{Name: "V", Type: sql}}, 2), Rows: [][]driver.Value{{"7", "7"}}})
		f.Always(`1 = 0`, scripted.Reply{Err: Ora(918, "column ambiguously defined")})
		if got, err := readAll(t, conn, "SELECT a.v, b.v FROM a, b"); want == "" {
			fails(t, err, dialect.BadStatement, "give each column a name of its own")
		} else {
			equal(t, got, want, want)
		}
	}
}

func TestColumnsThatCannotBeNamedGoByPosition(t *testing.T) {
	f := NewFake(t)
	f.Always(`1 = 0`, scripted.Reply{Columns: []scripted.Column{{Name: `MAX("D")`, Type: "DATE"}}})
	f.Always(`^WITH levada_result \(c1\)`, Texts(" 2020-01-02 03:04:05"))
	got, err := readAll(t, lease(t, f.Database(t, "").Reader), `SELECT MAX("D") FROM t -- the last`)
	must(t, err)
	equal(t, got, "timestamp 2020-01-02 03:04:05")
	golden.Check(t, "reads_by_position", f.Sent("^WITH"))
}

func TestPoliciesRefuseARead(t *testing.T) {
	for _, c := range []struct {
		more, privileges, sql string
		refused               bool
	}{
		{"", "", `SELECT * FROM "APP"."T"`, true}, {"", "", "SELECT 1 FROM u JOIN t ON 1 = 1", true}, {"", "", "SELECT t FROM other.t", false},
		{"?policies=accept", "", `SELECT * FROM "T"`, false}, {"", "EXEMPT ACCESS POLICY", `SELECT * FROM "T"`, false},
	} {
		f := NewFake(t)
		f.Always(`FROM (\(|"|other)`, scripted.Reply{})
		f.facts("19.0|AL32UTF8|AL16UTF16", c.privileges)
		f.Always(`all_policies`, Texts("APP|T"))
		if _, err := readAll(t, lease(t, f.Database(t, c.more).Reader), c.sql); c.refused {
			fails(t, err, dialect.Denied, "GRANT EXEMPT ACCESS POLICY TO APP")
		} else {
			must(t, err)
		}
	}
}
