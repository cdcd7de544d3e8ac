package sqlserver_test

import (
	"database/sql/driver"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlserver"
	"github.com/levada-flow/levada/internal/table/value"
)

func connectToScript(t *testing.T) (*scripted.Server, dialect.Conn) {
	server := &scripted.Server{}
	server.Always("^SET", scripted.Reply{})
	server.Always("levada: session", scripted.Reply{Columns: []scripted.Column{{Name: "version"}}, Rows: [][]driver.Value{{"13.0.5026.0"}}})
	db, err := sqlserver.OpenOn(server)
	must(t, err)
	conn, err := db.Reader(t.Context())
	must(t, err)
	t.Cleanup(func() {
		conn.Release()
		must(t, db.Close())
	})
	return server, conn
}

// driverValues are of the Go types that the readers in the driver's types.go return.
var driverValues = []struct {
	scripted.Column
	cell    driver.Value
	sqlType string
	want    record.Value
}{
	{scripted.Column{Type: "BIT"}, true, "bit", value.Bool(true)},
	{scripted.Column{Type: "TINYINT"}, int64(255), "tinyint", integer(255)},
	{scripted.Column{Type: "BIGINT"}, int64(-1 << 63), "bigint", integer(-1 << 63)},
	{scripted.Column{Type: "REAL"}, float64(float32(0.1)), "real", value.Float32(0.1)},
	{scripted.Column{Type: "FLOAT"}, 0.1, "float", value.Float64(0.1)},
	{scripted.Column{Type: "MONEY"}, []byte("922337203685477.5807"), "money", decimal("922337203685477.5807")},
	{scripted.Column{Type: "DECIMAL", Precision: 30, Scale: 14}, []byte("-0.00000000000001"), "decimal(30,14)", decimal("-0.00000000000001")},
	{scripted.Column{Type: "DATE"}, time.Time{}, "date", moment(record.Date, "0001-01-01")},
	{scripted.Column{Type: "TIME", Scale: 7}, time.Date(1, 1, 1, 1, 2, 3, 100, time.UTC), "time(7)", text("01:02:03.0000001")},
	{scripted.Column{Type: "DATETIME"}, time.Date(1753, 1, 1, 0, 0, 0, 3e6, time.UTC), "datetime", timestamp("1753-01-01 00:00:00.003")},
	{scripted.Column{Type: "DATETIME2", Scale: 7}, time.Date(1, 1, 1, 0, 0, 0, 100, time.UTC), "datetime2(7)", text("0001-01-01 00:00:00.0000001")},
	{scripted.Column{Type: "DATETIMEOFFSET"}, time.Date(2021, 4, 5, 6, 7, 8, 0, time.FixedZone("", -1800)), "datetimeoffset(0)", text("2021-04-05 06:07:08-00:30[-00:30]")},
	{scripted.Column{Type: "CHAR", Length: 4}, " a  ", "char(4)", text(" a")},
	{scripted.Column{Type: "NCHAR", Length: 2}, "  ", "nchar(2)", text("")},
	{scripted.Column{Type: "NVARCHAR", Length: 1073741822}, "ж ", "nvarchar(max)", text("ж ")},
	{scripted.Column{Type: "TEXT", Length: 2147483647}, "é ", "text", text("é ")},
	{scripted.Column{Type: "XML", Length: 1073741822}, "<a>\uFFFD</a>", "xml", text("<a>\uFFFD</a>")},
	{scripted.Column{Type: "BINARY", Length: 2}, []byte{' ', 0}, "binary(2)", blob(" \x00")},
	{scripted.Column{Type: "UNIQUEIDENTIFIER"}, raw("ff19966f 868b 11d0 b42d 00c04fc964ff"), "uniqueidentifier", uuid("6f9619ff-8b86-d011-b42d-00c04fc964ff")},
	{scripted.Column{Type: "SQL_VARIANT"}, int64(7), "sql_variant", text("7")},
	{scripted.Column{Type: "POINT"}, []byte{1}, "point", blob("\x01")},
}

func TestTheDriversValuesAreReadExactlyAndCostNoAllocation(t *testing.T) {
	const count = 1000
	server, conn := connectToScript(t)
	var reply scripted.Reply
	var cells []driver.Value
	var want record.Row
	for _, c := range driverValues {
		reply.Columns, cells, want = append(reply.Columns, c.Column), append(cells, c.cell), append(want, c.want)
	}
	reply.Rows = slices.Repeat([][]driver.Value{cells}, count)
	server.Always("^SELECT", reply)
	rows, err := conn.Query(t.Context(), "SELECT")
	must(t, err)
	for i, field := range rows.Schema().Fields {
		equal(t, field.SQLType, driverValues[i].sqlType)
	}
	var row record.Row
	if allocations := testing.AllocsPerRun(count-1, func() { row, err = rows.Read() }); allocations > 0 {
		t.Errorf("a row takes %.0f allocations", allocations)
	}
	must(t, err)
	equal(t, row, want)
}

func TestAnErrorThatWrapsEOFIsNotTheEnd(t *testing.T) {
	server, conn := connectToScript(t)
	server.Always("^SELECT", scripted.Reply{Columns: []scripted.Column{{Type: "INT"}}, End: fmt.Errorf("read: %w", io.EOF)})
	_, err := readAll(t, conn, "SELECT")
	fails(t, err, dialect.Transient, "was lost")
}

func TestAResultThatIsCutAtAnyByteIsNotComplete(t *testing.T) {
	f := newFake(t)
	db := f.open(dialect.Options{})
	for kept, size := 0, 1; kept < size; kept++ {
		sizes := make(chan int, 1)
		f.always("^SELECT v", tds.Reply{
			Columns: []tds.Column{{Name: "v", Type: tds.TypeOf("varbinary(max)")}}, Rows: []tds.Row{{{1}}, {nil}},
			Cut: func(answer []byte) []byte {
				sizes <- len(answer)
				return answer[:kept]
			},
		})
		conn, err := db.Reader(t.Context())
		must(t, err)
		_, err = readAll(t, conn, "SELECT v")
		fails(t, err, dialect.Transient, "was lost")
		conn.Release()
		size = <-sizes
	}
}

func TestAResultThatFailsOrIsClosedLeavesTheConnectionGood(t *testing.T) {
	f := newFake(t, oneColumn("bigint", slices.Repeat([][]byte{bigint(1)}, 5000)...))
	failing := refusal(8134, "Divide by zero error encountered.")
	failing.Columns, failing.Rows = []tds.Column{{Type: tds.TypeOf("bigint")}}, []tds.Row{{bigint(1)}}
	f.always("1 / v", failing)
	conn := f.begin()
	for _, args := range [][]record.Value{nil, {integer(1)}} {
		_, err := readAll(t, conn, "SELECT 1 / v FROM t WHERE v > ?", args...)
		fails(t, err, dialect.BadData, "Divide by zero")
	}
	rows, err := conn.Query(t.Context(), "SELECT * FROM [t]")
	must(t, err)
	must(t, rows.Close())
	_, err = rows.Read()
	fails(t, err, dialect.BadStatement, "closed")
	must(t, conn.Commit(t.Context()))
}

func TestHalfOfASurrogatePairIsNeverTakenForUFFFD(t *testing.T) {
	const genuine, half = "fdff", "00d8"
	for wire, onServer := range map[string]int{genuine + genuine: 2, genuine + half: 1, half: 0} {
		f := newFake(t, oneColumn("nvarchar(9)", raw(wire)))
		f.set("recount", facts{"n0": onServer})
		f.always(`ORDER BY v\n\)`, refusal(1033, "The ORDER BY clause is invalid in views."))
		rows, err := readAll(t, f.connect(), "SELECT * FROM [t] ORDER BY v;")
		if wire != genuine+genuine {
			fails(t, err, dialect.BadData, "column v: it may hold half of a UTF-16 surrogate pair")
			continue
		}
		must(t, err)
		equal(t, rows, []record.Row{{text("\uFFFD\uFFFD")}})
	}
}

func TestVariantsAreReadAsTextOnceTheServerConfirmsTheirTypes(t *testing.T) {
	// Each is its type, the count of its properties, those, and its value.
	f := newFake(t, oneColumn("sql_variant", raw("38 00 07000000"), raw("6a 02 0902 01e2040000"), raw("a5 02 0900 00ff"),
		raw("24 00 0403020106050807090a0b0c0d0e0f10"), raw("29 01 00 3c0000"), raw("e7 07 0904d00034 1200 3604")))
	f.set("recount", facts{"n0": 1, "n1": 1, "n2": 1})
	conn := f.connect()
	rows, err := readAll(t, conn, "SELECT * FROM [t]")
	must(t, err)
	equal(t, slices.Concat(rows...), record.Row{text("7"), text("12.50"), text("0x00ff"), text("01020304-0506-0708-090a-0b0c0d0e0f10"), text("00:01:00"), text("ж")})
	f.amend("recount", facts{"n0": 0})
	_, err = readAll(t, conn, "SELECT * FROM [t]")
	fails(t, err, dialect.BadData, "does not tell the type")
}

func TestVarcharIsReadInItsOwnCodePage(t *testing.T) {
	f := newFake(t)
	conn := f.connect()
	for _, c := range []struct{ collation, wire, want string }{
		{"1904d00000", "e6", "ж"}, {"1104d00000", "82a0", "あ"}, {"0804d00000", "e1", "α"},
		{"0904d02400", "d0b6e2809d", "ж”"},                                                                           // UTF-8
		{"0904000023", "9b", "¢"}, {"090400002d", "9b9d", "øØ"}, {"0904d00078", "e1", "α"}, {"0904d00078", "d2", ""}, // which the driver takes for 1252
		{"1104d00000", "82", ""}, {"0804d00000", "d2", ""}, {"0904d02400", "d0", ""},
	} {
		typ := tds.TypeOf("varchar(9)")
		typ.Collation = [5]byte(raw(c.collation))
		f.always("^SELECT v", tds.Reply{Columns: []tds.Column{{Name: "v", Type: typ}}, Rows: []tds.Row{{raw(c.wire)}}})
		rows, err := readAll(t, conn, "SELECT v")
		if c.want == "" {
			fails(t, err, dialect.BadData, "cannot decode")
			continue
		}
		must(t, err)
		equal(t, rows, []record.Row{{text(c.want)}})
	}
}
