package conformance

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func init() { engines["sqlserver"] = &sqlServerEngine }

// These spell a value so that no two are alike.
const (
	sqlServerBytes = "CONVERT(varchar(max), CAST(@ AS varbinary(max)), 1)"
	sqlServerText  = "CONVERT(varchar(max), CAST(CAST(@ AS nvarchar(max)) AS varbinary(max)), 1)"
	sqlServerClock = "CONVERT(varchar(40), @, 121)"
)

func sqlServerHasUTF8(s schema.Server) bool { return s.Major >= 15 || s.Product != "SQL Server" }

var sqlServerEngine = engine{
	words: map[string]string{
		"TEXT": "nvarchar(max)", "BYTES": "varbinary(max)", "PHRASE": "nvarchar(200)", "OCTETS": "varbinary(200)", "SIZE": "DATALENGTH",
		"IDENTITY": "int IDENTITY PRIMARY KEY", "AREA": "AS (w * w) PERSISTED", "DEFERRED": "", "PAST_LOCKS": " WITH (READCOMMITTEDLOCK, READPAST)",
	},
	slow:    "WAITFOR DELAY '00:10:00' SELECT 1",
	brief:   "WAITFOR DELAY '00:00:01' SELECT 1",
	failing: "SELECT 1 / (900 - n) FROM {{numbers}}",
	denied:  "SELECT * FROM model.sys.objects",
	own: map[string]func(*suite){
		"rowversion": testRowversion, "swallowed rows": testSwallowedRows, "half a surrogate pair": testHalfPair,
		"sql_variant": testVariant, "synonym": testSynonym,
	},
	types: []typeCase{
		{sql: "bit", cells: []cell{{"1", value.Bool(true)}, {"0", value.Bool(false)}}},
		{sql: "tinyint", cells: []cell{{"0", integer(0)}, {"255", integer(255)}}},
		{sql: "smallint", cells: []cell{{"-32768", integer(math.MinInt16)}, {"32767", integer(math.MaxInt16)}}},
		{sql: "int", cells: []cell{{"-2147483648", integer(math.MinInt32)}, {"2147483647", integer(math.MaxInt32)}}},
		{sql: "bigint", cells: []cell{{"-9223372036854775808", integer(math.MinInt64)}, {"9223372036854775807", integer(math.MaxInt64)}}},
		{sql: "real", show: sqlServerBytes, cells: []cell{{"1.2345678e0", value.Float32(1.2345678)}, {"3.4028234663852886e38", value.Float32(math.MaxFloat32)}}},
		{sql: "float", show: sqlServerBytes, cells: []cell{
			{"0.30000000000000004e0", float(0.30000000000000004)}, {"-1.7976931348623157e308", float(-math.MaxFloat64)}, {"2.3e-308", float(2.3e-308)},
		}},
		{sql: "decimal(38,12)", cells: []cell{
			{"-99999999999999999999999999.999999999999", decimal("-99999999999999999999999999.999999999999")},
			{"-0.000000000001", decimal("-0.000000000001")}, {"0", decimal("0")},
		}},
		{sql: "numeric(2,2)", cells: []cell{{"0.99", decimal("0.99")}, {"-0.01", decimal("-0.01")}}},
		{sql: "money", cells: []cell{
			{"922337203685477.5807", decimal("922337203685477.5807")}, {"-922337203685477.5808", decimal("-922337203685477.5808")}, {"-0.0001", decimal("-0.0001")},
		}},
		{sql: "smallmoney", cells: []cell{{"214748.3647", decimal("214748.3647")}, {"-214748.3648", decimal("-214748.3648")}}},
		{sql: "date", show: sqlServerClock, cells: []cell{{"'0001-01-01'", date(1, 1, 1)}, {"'1582-10-10'", date(1582, 10, 10)}, {"'9999-12-31'", date(9999, 12, 31)}}},
		{sql: "time(0)", show: sqlServerClock, cells: []cell{{"'23:59:59'", clock(23, 59, 59, 0)}}},
		{sql: "time(7)", show: sqlServerClock, cells: []cell{{"'00:00:00'", clock(0, 0, 0, 0)}, {"'23:59:59.9999999'", text("23:59:59.9999999")}}},
		{sql: "smalldatetime", show: sqlServerClock, cells: []cell{
			{"'1900-01-01T00:00:00'", timestamp(1900, 1, 1, 0, 0, 0, 0)}, {"'2079-06-06T23:59:00'", timestamp(2079, 6, 6, 23, 59, 0, 0)},
		}},
		{sql: "datetime", show: sqlServerClock, cells: []cell{
			{"'1753-01-01T00:00:00.003'", timestamp(1753, 1, 1, 0, 0, 0, 3000)}, {"'9999-12-31T23:59:59.997'", timestamp(9999, 12, 31, 23, 59, 59, 997000)},
		}},
		{sql: "datetime2(3)", show: sqlServerClock, cells: []cell{{"'2023-03-26T02:30:00.001'", timestamp(2023, 3, 26, 2, 30, 0, 1000)}}},
		{sql: "datetime2(7)", show: sqlServerClock, cells: []cell{
			{"'0001-01-01T00:00:00'", timestamp(1, 1, 1, 0, 0, 0, 0)}, {"'9999-12-31T23:59:59.9999999'", text("9999-12-31 23:59:59.9999999")},
		}},
		{sql: "datetimeoffset(7)", show: sqlServerClock, cells: []cell{
			{"'2023-10-29T00:30:00.000001+00:00'", instant(2023, 10, 29, 0, 30, 0, 1)},
			{"'2021-04-05T06:07:08.1234561+05:45'", text("2021-04-05 06:07:08.1234561+05:45[+05:45]")},
			{"'0001-01-01T00:00:00-14:00'", text("0001-01-01 00:00:00-14:00[-14:00]")},
		}},
		{sql: "uniqueidentifier", show: sqlServerText, cells: []cell{{"'01020304-0506-0708-090A-0B0C0D0E0F10'", uuid("01020304-0506-0708-090a-0b0c0d0e0f10")}}},
		{sql: "nvarchar(max)", show: sqlServerText, cells: wideCells("a\x00b", "\\\n", "\ufffd")},
		{sql: "nvarchar(4)", show: sqlServerText, cells: []cell{{"N'😀é中'", text("😀é中")}, {"N'a  '", text("a  ")}}},
		{sql: "nchar(3)", show: sqlServerText, cells: []cell{{"N'жя'", text("жя")}, {"N''", text("")}}},
		{sql: "ntext", twin: true, show: sqlServerText, cells: []cell{{"N'ж '", text("ж ")}, {"N''", text("")}}},
		{sql: "varchar(max)", show: sqlServerText, cells: []cell{{"'a '", text("a ")}, {"''", text("")}}},
		{sql: "varchar(3) COLLATE Latin1_General_CI_AS", show: sqlServerBytes, cells: []cell{{"N'é€ÿ'", text("é€ÿ")}, {"NCHAR(157)", text("\u009d")}}},
		{sql: "char(3) COLLATE Cyrillic_General_CI_AS", show: sqlServerBytes, cells: []cell{{"N'ж'", text("ж")}, {"N''", text("")}}},
		{sql: "varchar(4) COLLATE Japanese_CI_AS", show: sqlServerBytes, cells: []cell{{"N'あ中'", text("あ中")}}},
		{sql: "varchar(9) COLLATE Latin1_General_100_CI_AS_SC_UTF8", on: sqlServerHasUTF8, show: sqlServerBytes, cells: []cell{{"N'😀é中'", text("😀é中")}}},
		{sql: "text COLLATE Latin1_General_CI_AS", twin: true, show: sqlServerText, cells: []cell{{"N'é '", text("é ")}, {"''", text("")}}},
		{sql: "binary(3)", show: sqlServerBytes, cells: []cell{{"0x01", blob("\x01\x00\x00")}, {"0x202020", blob("   ")}}},
		{sql: "varbinary(max)", show: sqlServerBytes, cells: []cell{{"0x", blob("")}, {"0x00ff00", blob("\x00\xff\x00")}}},
		{sql: "image", twin: true, show: sqlServerBytes, cells: []cell{{"0x", blob("")}, {"0x00ff00", blob("\x00\xff\x00")}}},
		{sql: "xml", respells: true, show: sqlServerText, cells: []cell{{`N'<a b="é">ж</a>'`, text(`<a b="é">ж</a>`)}, {"CONVERT(xml, N'<a> </a>', 1)", anyForm}}},
		{sql: "hierarchyid", respells: true, show: "@.ToString()", cells: []cell{{"'/'", blob("")}, {"'/1/'", blob("\x58")}}},
		{sql: "geometry", respells: true, show: "@.ToString()", cells: []cell{{"'LINESTRING (0 0, 1.5 -2)'", anyForm}}},
		{sql: "geography", respells: true, show: "@.ToString()", cells: []cell{{"'POINT (-16.9 32.7)'", anyForm}}},
	},
	refusals: []refusal{
		{"bit", integer(2)}, {"tinyint", integer(300)}, {"tinyint", integer(-1)}, {"int", decimal("1.5")},
		{"real", float(0.1234567890123)}, {"float", float(math.NaN())}, {"float", float(math.Inf(1))},
		{"decimal(5,2)", decimal("1.005")}, {"decimal(5,2)", decimal("1000")},
		{"money", decimal("922337203685477.5808")}, {"money", decimal("0.00005")}, {"smallmoney", decimal("214748.3648")},
		{"date", date(12000, 1, 1)}, {"time(0)", clock(1, 2, 3, 500000)}, {"time(7)", text("24:00:00")},
		{"smalldatetime", timestamp(2020, 1, 2, 3, 4, 5, 0)}, {"smalldatetime", timestamp(2079, 6, 7, 0, 0, 0, 0)},
		{"datetime", timestamp(2020, 1, 2, 3, 4, 5, 1000)}, {"datetime", timestamp(1752, 12, 31, 0, 0, 0, 0)},
		{"datetime2(7)", text("2021-04-05 06:07:08.12345611")}, {"datetimeoffset(7)", text("2021-04-05 06:07:08+15:00[+15:00]")},
		{"nvarchar(3)", text("abc ")}, {"nvarchar(3)", text("😀😀")}, {"nvarchar(max)", text("a\xffb")},
		{"varchar(3) COLLATE Latin1_General_CI_AS", text("ж")}, {"varchar(3) COLLATE Latin1_General_CI_AS", text("ā")},
		{"varchar(3) COLLATE Japanese_CI_AS", text("ああ")}, {"varchar(3) COLLATE Japanese_CI_AS", text("é")},
		{"binary(3)", blob("a")}, {"varbinary(3)", blob("abcd")}, {"uniqueidentifier", text("not one")}, {"xml", text("<a>")},
	},
	keys: []keyCase{
		{types: []string{"bigint"}, rows: integerKeys},
		{types: []string{"nvarchar(9) COLLATE Latin1_General_100_CI_AS_SC", "int"}, rows: national(wordKeys)},
		{types: []string{"nvarchar(9) COLLATE Latin1_General_100_BIN2", "int"}, rows: national(wordKeys)},
		// Under this collation a hyphen sorts otherwise in varchar than in nvarchar.
		{types: []string{"varchar(9) COLLATE SQL_Latin1_General_CP1_CI_AS"}, rows: []string{"'a-c'", "'ab'", "'a''d'", "N'é'", "'z'", "''"}},
		{types: []string{"char(3) COLLATE Greek_CI_AS"}, rows: []string{"N'ω'", "N'α'", "'a'"}},
		{types: []string{"nvarchar(9) COLLATE Latin1_General_BIN2"}, rows: []string{`N'a\'`, `N'a\' + NCHAR(10)`, "N'a'", "N'${x}'"}},
		{types: []string{"uniqueidentifier"}, rows: uuidKeys},
		{types: []string{"date"}, rows: dateKeys},
		{types: []string{"datetime"}, rows: []string{"'20231029 00:00:00.003'", "'20231029 00:00:00.007'", "'20231029'", "'17530101'"}},
		{types: []string{"datetime2(7)"}, rows: append([]string{"'2023-10-29 00:30:00.0000001'"}, timestampKeys...)},
		{types: []string{"datetimeoffset(7)"}, rows: append([]string{"'2023-10-29 06:00:00.0000001 +05:45'"}, timestampKeys...)},
		{types: []string{"decimal(38,12)"}, rows: decimalKeys},
		{types: []string{"money"}, rows: []string{"922337203685477.5807", "922337203685477.5806", "-0.0001", "0"}},
		{types: []string{"real"}, rows: floatKeys},
		{types: []string{"float"}, rows: floatKeys},
		{types: []string{"varbinary(9)"}, rows: []string{"0x", "0x0001", "0xff", "0x27"}},
		{types: []string{"hierarchyid"}, rows: []string{"'/'", "'/2/'", "'/1/'", "'/1/1/'"}},
		{types: []string{"int", "varchar(9)", "date"}, rows: compositeKeys},
	},
}

// wideCells are textCells in UTF-16.
func wideCells(more ...string) (cells []cell) {
	for _, s := range slices.Concat(awkwardTexts, more) {
		wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(s)))
		cells = append(cells, cell{"CAST(0x" + hex.EncodeToString(wide) + " AS nvarchar(max))", text(s)})
	}
	return cells
}

// national makes Unicode of the text that each row starts with.
func national(rows []string) []string {
	return strings.Split("N"+strings.Join(rows, "\nN"), "\n")
}

// testRowversion wants the ceiling to stay below a row that commits late, also in a snapshot that began before that.
func testRowversion(s *suite) {
	s.setUp("CREATE TABLE {{stamped}} (id int PRIMARY KEY, version rowversion); INSERT INTO {{stamped}} (id) VALUES (1)")
	conn := s.reader(s.db)
	table := s.describe(conn, "stamped")
	late := s.begin()
	s.exec(late, "INSERT INTO {{stamped}} (id) VALUES (2)")
	s.must(s.await(s.transact("INSERT INTO {{stamped}} (id) VALUES (3)")))
	// Another transaction of the database may hold the ceiling lower still.
	below := "SELECT id FROM {{stamped}} WHERE id = 3 AND version < " + table.Columns[1].Ceiling
	s.equal(lines(s.query(conn, below)))
	view, err := s.db.View(s.Context(), dialect.ViewRequest{Readers: 1, Tables: []schema.TableName{table.Name}, Weaker: true})
	s.must(err)
	s.Cleanup(func() { _ = view.Close() })
	if s.commit(late); view.Weakness() == "" {
		s.equal(lines(s.query(s.reader(view), below)))
	}
}

func testSwallowedRows(s *suite) {
	s.setUp(`CREATE TABLE {{lenient}} (k int PRIMARY KEY WITH (IGNORE_DUP_KEY = ON), v varchar(9));
		CREATE TABLE {{diverted}} (k int, v varchar(9)); CREATE TRIGGER %s ON {{diverted}} INSTEAD OF INSERT AS RETURN`, s.db.Quote(s.scratch.prefix+"divert"))
	s.fails(s.loadAlone("lenient", rowsOf(pair(1, "a"), pair(1, "b"))), dialect.Duplicate)
	conn := s.begin()
	_, err := s.tryLoad(conn, s.plan(conn, "lenient", dialect.Insert), rowsOf(pair(1, "a"), pair(1, "b")))
	s.fails(err, dialect.Duplicate)
	s.mentions(s.loadAlone("diverted", rowsOf(pair(1, "a"))), dialect.BadStatement, "INSTEAD OF")
}

func testHalfPair(s *suite) {
	conn := s.reader(s.db)
	s.equal(lines(s.query(conn, "SELECT CAST(0x6100fdff AS nvarchar(9)) AS v ORDER BY 1")), "a\ufffd")
	_, err := s.tryQuery(conn, "SELECT CAST(0xfdff00d8 AS nvarchar(9)) AS v")
	s.mentions(err, dialect.BadData, "surrogate")
}

func testVariant(s *suite) {
	s.setUp("CREATE TABLE {{varied}} (id int PRIMARY KEY, v sql_variant); %s",
		insert("varied", "1, 7", "2, 12.50", "3, N'ж'", "4, 0x00ff", "5, CAST('01:02:03' AS time)", "6, CAST('01020304-0506-0708-090a-0b0c0d0e0f10' AS uniqueidentifier)"))
	s.load("varied", dialect.Insert, nil, rowsOf(record.Row{integer(7), text("é")}))
	s.equal(lines(s.query(s.reader(s.db), "SELECT v FROM {{varied}} ORDER BY id")), "7", "12.50", "ж", "0x00ff", "01:02:03", "01020304-0506-0708-090a-0b0c0d0e0f10", "é")
}

func testSynonym(s *suite) {
	name := schema.TableName{Name: s.scratch.prefix + "alias"}
	s.setUp("CREATE TABLE {{aliased}} (k int PRIMARY KEY, version rowversion)")
	if err := s.trySetUp("CREATE SYNONYM " + s.db.QuoteTable(name) + " FOR {{aliased}}"); dialect.CauseOf(err) == dialect.Denied {
		s.Skipf("%v", err)
	} else {
		s.must(err)
	}
	// The sweep drops only tables and views.
	s.Cleanup(func() {
		s.must(dialect.Apply(context.WithoutCancel(s.Context()), s.db, dialect.Step{SQL: []string{"DROP SYNONYM " + s.db.QuoteTable(name)}}, false))
	})
	all, err := dialect.ReadCatalogue(s.Context(), s.db.Reader, nil)
	s.must(err)
	at := slices.IndexFunc(all.Tables, func(table *schema.Definition) bool { return table.Name.Name == name.Name })
	if at < 0 || len(all.Tables[at].Columns) != 2 || all.Tables[at].Columns[1].Ceiling == "" {
		s.Errorf("the catalogue lacks the synonym, or the ceiling of its rowversion")
	}
	table, err := s.reader(s.db).Describe(s.Context(), name)
	s.must(err)
	s.equal(table.PrimaryKey, "k")
}
