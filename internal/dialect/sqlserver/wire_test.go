package sqlserver_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// cell is a value and its bytes on the wire, which were worked out from
// [MS-TDS] 2.2.5.5.1 with neither the driver nor our calendar.
type cell struct {
	value record.Value
	wire  string
}

var edges = []struct {
	typ   string
	cells []cell
}{
	{"bit", []cell{{value.Bool(true), "01"}, {value.Bool(false), "00"}}},
	{"tinyint", []cell{{integer(0), "00"}, {integer(255), "ff"}}},
	{"smallint", []cell{{integer(math.MinInt16), "0080"}, {integer(math.MaxInt16), "ff7f"}}},
	{"int", []cell{{integer(math.MinInt32), "00000080"}, {integer(math.MaxInt32), "ffffff7f"}}},
	{"bigint", []cell{{integer(math.MinInt64), "0000000000000080"}, {integer(math.MaxInt64), "ffffffffffffff7f"}}},
	{"real", []cell{{value.Float32(math.MaxFloat32), "ffff7f7f"}, {value.Float32(1.2345678), "51069e3f"}}},
	{"float", []cell{{value.Float64(-math.MaxFloat64), "ffffffffffffefff"}, {value.Float64(0.30000000000000004), "343333333333d33f"}}},
	{"decimal(9,2)", []cell{
		{decimal("-9999999.99"), "00 ffc99a3b"},
		{decimal("0.00"), "01 00000000"},
		{decimal("0.01"), "01 01000000"},
	}},
	{"numeric(19,0)", []cell{{decimal("9999999999999999999"), "01 ffffe7890423c78a"}}},
	{"decimal(28,28)", []cell{{decimal("0.0000000000000000000000000001"), "01 010000000000000000000000"}}},
	{"decimal(38,14)", []cell{
		{decimal("-999999999999999999999999.99999999999999"), "00 ffffffff3f228a097ac4865aa84c3b4b"},
		{decimal("1234567890123456.00000000000001"), "01 010030ae2b9973c3f60fe98e01000000"},
	}},
	{"money", []cell{
		{decimal("922337203685477.5807"), "ffffff7f ffffffff"},
		{decimal("-922337203685477.5808"), "00000080 00000000"},
		{decimal("8123456.7891"), "12000000 d322f5e9"},
		{decimal("-0.0001"), "ffffffff ffffffff"},
	}},
	{"smallmoney", []cell{{decimal("214748.3647"), "ffffff7f"}, {decimal("-214748.3648"), "00000080"}}},
	{"date", []cell{
		{moment(record.Date, "0001-01-01"), "000000"},
		{moment(record.Date, "1582-10-10"), "c2d008"},
		{moment(record.Date, "1969-12-31"), "39f90a"},
		{moment(record.Date, "9999-12-31"), "dab937"},
	}},
	{"time(0)", []cell{{moment(record.Time, "23:59:59"), "7f5101"}}},
	{"time(1)", []cell{{moment(record.Time, "23:59:59.9"), "ff2e0d"}}},
	{"time(2)", []cell{{moment(record.Time, "23:59:59.99"), "ffd583"}}},
	{"time(3)", []cell{{moment(record.Time, "23:59:59.999"), "ff5b2605"}}},
	{"time(4)", []cell{{moment(record.Time, "23:59:59.9999"), "ff977f33"}}},
	{"time(5)", []cell{{moment(record.Time, "23:59:59.99999"), "ffeffb0202"}}},
	{"time(6)", []cell{{moment(record.Time, "23:59:59.999999"), "ff5fd71d14"}}},
	{"time(7)", []cell{{moment(record.Time, "00:00:00"), "0000000000"}, {text("23:59:59.9999999"), "ffbf692ac9"}}},
	{"datetime2(0)", []cell{{timestamp("0001-01-01 00:00:00"), "000000 000000"}, {timestamp("2023-03-26 02:30:00"), "282300 2c450b"}}},
	{"datetime2(7)", []cell{
		{text("9999-12-31 23:59:59.9999999"), "ffbf692ac9 dab937"},
		{text("1969-12-31 23:59:59.0000001"), "8129d129c9 39f90a"},
		{timestamp("1969-12-31 23:59:59.999999"), "f6bf692ac9 39f90a"},
	}},
	{"datetimeoffset(7)", []cell{
		{moment(record.Instant, "2023-10-29 00:30:00.000001"), "0a34e23004 05460b 0000"},
		{text("2021-04-05 06:07:08.1234561+00:00"), "81e4c84933 5c420b 0000"},
		{text("2021-04-05 06:07:08+05:45[+05:45]"), "00b88c1703 5c420b 5901"},
		{text("0001-01-01 00:00:00-14:00[-14:00]"), "00b0bd5875 000000 b8fc"},
	}},
	{"datetimeoffset(0)", []cell{{text("2021-01-01 00:00:00+00:30[+00:30]"), "784a01 fd410b 1e00"}}},
	{"datetime", []cell{
		{timestamp("1753-01-01 00:00:00"), "462effff 00000000"},
		{timestamp("1899-12-31 00:00:00.003"), "ffffffff 01000000"},
		{timestamp("2020-01-02 00:00:01.007"), "36ab0000 2e010000"},
		{timestamp("9999-12-31 23:59:59.997"), "7f242d00 ff818b01"},
	}},
	{"smalldatetime", []cell{{timestamp("1900-01-01 00:00:00"), "0000 0000"}, {timestamp("2079-06-06 23:59:00"), "ffff 9f05"}}},
	{"uniqueidentifier", []cell{{uuid("01020304-0506-0708-090a-0b0c0d0e0f10"), "0403020106050807090a0b0c0d0e0f10"}}},
	{"nvarchar(4)", []cell{
		{text("é中😀"), "e9002d4e3dd800de"},
		{text(""), ""},
		{text("a  "), "610020002000"},
	}},
	{"nchar(2)", []cell{{text("жя"), "36044f04"}}},
	{"nvarchar(max)", []cell{{text(""), ""}, {text("a\x00\uFEFF"), "6100 0000 fffe"}}},
	{"ntext", []cell{{text(""), ""}, {text("ж"), "3604"}}},
	{"varchar(3)", []cell{
		{text("é€ÿ"), "e980ff"},
		{text(""), ""},
		{text("\u0081\u009d"), "819d"},
	}},
	{"char(2)", []cell{{text("Œa"), "8c61"}}},
	{"varchar(max)", []cell{{text(""), ""}, {text("ß"), "df"}}},
	{"binary(3)", []cell{{blob("\x00 \xff"), "0020ff"}}},
	{"varbinary(3)", []cell{{blob(""), ""}, {blob("\x00\xff"), "00ff"}}},
	{"varbinary(max)", []cell{{blob(""), ""}, {blob("\x00\xff"), "00ff"}}},
	{"image", []cell{{blob(""), ""}, {blob("\x00\xff"), "00ff"}}},
	{"xml", []cell{{text("<é/>"), "3c00e9002f003e00"}}},
	{"hierarchyid", []cell{{blob(""), ""}, {blob("\x58"), "58"}}},
	{"geography", []cell{{blob("\xe6\x10"), "e610"}}},
}

// TestEveryTypeCrossesTheWireExactly reads and loads each, in a column that may be NULL and in one that
// may not, which has another form. Inside an Attempt a load takes its other path.
func TestEveryTypeCrossesTheWireExactly(t *testing.T) {
	f := newFake(t)
	var values [][]record.Row
	for _, edge := range edges {
		made := &table{name: edge.typ, columns: []column{{name: "a", typ: edge.typ}, {name: "b", typ: edge.typ, notNull: true}}}
		var rows []record.Row
		for _, c := range edge.cells {
			made.rows = append(made.rows, tds.Row{raw(c.wire), raw(c.wire)}, tds.Row{nil, raw(c.wire)})
			rows = append(rows, record.Row{c.value, c.value}, record.Row{null, c.value})
		}
		f.tables, values = append(f.tables, made), append(values, rows)
	}
	conn := f.begin()
	for i, made := range f.tables {
		t.Run(made.name, func(t *testing.T) {
			got, err := readAll(t, conn, "SELECT * FROM "+quote(made.name))
			must(t, err)
			equal(t, got, values[i])

			plan := planOf(t, conn, made.name, dialect.Insert)
			load := func() error {
				count, err := conn.Load(t.Context(), plan, rowsOf(values[i]...))
				equal(t, count, int64(len(values[i])))
				return err
			}
			must(t, load())
			must(t, conn.Attempt(t.Context(), load))
			copies := f.seen("^ROWS OF")
			for path, sent := range copies[len(copies)-2:] {
				staged := strings.Contains(sent.SQL, "#levada_stage")
				if want := path == 1 || slices.Contains([]string{"ntext", "image", "xml", "hierarchyid", "geography"}, made.name); staged != want {
					t.Errorf("the rows went by %s", sent.SQL)
				}
				equal(t, len(sent.Rows), len(made.rows))
				for n, row := range sent.Rows {
					want := made.rows[n]
					if staged && values[i][n][1].Kind == record.String && tds.TypeOf(made.name).IsText() {
						want = tds.Row{nil, tds.UTF16(string(values[i][n][1].Bytes))}
						if n%2 == 0 {
							want[0] = want[1]
						}
					}
					if staged {
						want = append(slices.Clone(want), bigint(n+1))
					}
					// An empty value is not NULL.
					if !slices.EqualFunc(row, want, func(a, b []byte) bool { return string(a) == string(b) && (a == nil) == (b == nil) }) {
						t.Errorf("%s sent %#v, want %#v", sent.SQL, row, want)
					}
				}
			}
		})
	}
}

// TestWhatTheDriverWouldAlterIsRefused offers values as if no Fitter had seen them.
func TestWhatTheDriverWouldAlterIsRefused(t *testing.T) {
	refusals := map[string][]record.Value{
		"tinyint":           {integer(300), integer(-1), value.Float64(1.5)},
		"int":               {integer(1 << 31), null},
		"float":             {value.Float64(math.NaN()), value.Float64(math.Inf(1))},
		"real":              {value.Float64(0.1)},
		"decimal(5,2)":      {decimal("1000"), decimal("1.005"), integer(1)},
		"money":             {decimal("922337203685477.5808"), decimal("-922337203685477.5809"), decimal("1000000000000000")},
		"smallmoney":        {decimal("214748.3648"), decimal("-214749")},
		"date":              {moment(record.Date, "0000-12-31"), text("infinity")},
		"time(3)":           {moment(record.Time, "00:00:00.0001"), {Kind: record.Time, Int: value.Day}},
		"datetime":          {timestamp("1752-12-31 23:59:59"), timestamp("2020-01-02 03:04:05.001"), timestamp("9999-12-31 23:59:59.999")},
		"smalldatetime":     {timestamp("2020-01-02 03:04:05"), timestamp("2079-06-07 00:00:00"), timestamp("1899-12-31 23:59:00")},
		"datetime2(7)":      {text("2020-01-02 03:04:05.12345678"), text("2020-01-02 03:04:05+01:00[+01:00]"), text("10000-01-01 00:00:00")},
		"datetimeoffset(7)": {text("2020-01-02 03:04:05+15:00[+15:00]"), text("2020-01-02 03:04:05+00:00:30[+00:00:30]"), text("2020-01-02 03:04:05+00:00[Europe/Lisbon]"), text("0001-01-01 00:00:00+01:00[+01:00]")},
		"uniqueidentifier":  {uuid("short")},
		"varchar(3)":        {text("ж"), text("abcd"), text("\xe9")},
		"nvarchar(3)":       {text("😀😀"), text("\xed\xa0\x80")},
		"binary(2)":         {blob("a"), blob("abc")},
	}
	f := newFake(t)
	for typ := range refusals {
		f.tables = append(f.tables, &table{name: typ, columns: []column{{name: "v", typ: typ, notNull: true}}})
	}
	conn := f.begin()
	for typ, values := range refusals {
		for _, v := range values {
			for statement, keys := range map[dialect.Statement][]int{dialect.Insert: nil, dialect.Upsert: {0}} {
				_, err := conn.Load(t.Context(), planOf(t, conn, typ, statement, keys...), rowsOf(record.Row{v}))
				fails(t, err, dialect.BadData, "column v: ")
			}
		}
	}
	equal(t, spellAll(f.seen("^ROWS OF|^MERGE")), nil)
}
