package conformance

import (
	"math"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func init() { engines["postgres"] = &postgresEngine }

var postgresEngine = engine{
	words:         map[string]string{"BYTES": "bytea", "OCTETS": "bytea", "IDENTITY": "int GENERATED ALWAYS AS IDENTITY PRIMARY KEY"},
	hex:           "upper(encode(convert_to(@, 'UTF8'), 'hex'))",
	slow:          "SELECT 1 FROM pg_sleep(600)",
	brief:         "SELECT 1 FROM pg_sleep(1)",
	failing:       "SELECT 1 / (900 - n) FROM {{numbers}}",
	denied:        "SELECT * FROM pg_authid",
	oneConnection: "ALTER ROLE @ CONNECTION LIMIT 1",
	cipher:        "SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
	lazyCommits:   map[string]string{"synchronous_commit": "off", "wal_writer_delay": "10s"},
	types: []typeCase{
		{sql: "boolean", cells: []cell{{"true", value.Bool(true)}, {"false", value.Bool(false)}}},
		{sql: "smallint", cells: []cell{{"-32768", integer(math.MinInt16)}, {"32767", integer(math.MaxInt16)}}},
		{sql: "integer", cells: []cell{{"-2147483648", integer(math.MinInt32)}, {"2147483647", integer(math.MaxInt32)}, {"0", integer(0)}}},
		{sql: "bigint", cells: []cell{{"-9223372036854775808", integer(math.MinInt64)}, {"9223372036854775807", integer(math.MaxInt64)}}},
		{sql: "real", cells: []cell{
			{"1.2345678", value.Float32(1.2345678)}, {"'3.4028235e38'", value.Float32(math.MaxFloat32)},
			{"'1e-45'", value.Float32(math.SmallestNonzeroFloat32)}, {"'NaN'", value.Float32(float32(math.NaN()))},
			{"'-Infinity'", value.Float32(float32(math.Inf(-1)))},
		}},
		{sql: "double precision", cells: []cell{
			{"0.30000000000000004", float(0.30000000000000004)}, {"'1.7976931348623157e308'", float(math.MaxFloat64)},
			{"'5e-324'", float(math.SmallestNonzeroFloat64)}, {"'-0'", float(math.Copysign(0, -1))},
			{"'NaN'", float(math.NaN())}, {"'Infinity'", float(math.Inf(1))},
		}},
		{sql: "numeric(38,12)", cells: []cell{
			{"12345678901234567890123456.000000000001", decimal("12345678901234567890123456.000000000001")},
			{"-99999999999999999999999999.999999999999", decimal("-99999999999999999999999999.999999999999")},
			{"-0.000000000001", decimal("-0.000000000001")}, {"0", decimal("0")}, {"10000", decimal("10000")}, {"'NaN'", text("NaN")},
		}},
		{sql: "numeric(2,2)", cells: []cell{{"0.99", decimal("0.99")}, {"-0.01", decimal("-0.01")}}},
		{sql: "numeric", cells: []cell{
			{"0.5", decimal("0.5")}, {"1.500", decimal("1.500")}, {"1e40", decimal("10000000000000000000000000000000000000000")},
			{"1e-40", decimal("0.0000000000000000000000000000000000000001")}, {"'NaN'", text("NaN")},
		}},
		{sql: "decimal", twin: true, on: func(server schema.Server) bool { return server.Major >= 14 }, cells: []cell{{"'-Infinity'", text("-Infinity")}}},
		{sql: "text", cells: textCells("convert_from('\\x", "', 'UTF8')")},
		{sql: "varchar(3)", cells: []cell{{"'😀é中'", text("😀é中")}, {"'a  '", text("a  ")}}},
		{sql: "char(3)", cells: []cell{{"'abc'", text("abc")}, {"'a'", anyForm}, {"''", anyForm}}},
		{sql: "bytea", cells: []cell{{"''", blob("")}, {`'\x00ff5c4e0a09'`, blob("\x00\xff\\N\n\t")}, {`'\x5c783030'`, blob(`\x00`)}}},
		{sql: "date", cells: []cell{
			{"'0001-01-01'", date(1, 1, 1)}, {"'1969-12-31'", date(1969, 12, 31)}, {"'1582-10-10'", date(1582, 10, 10)},
			{"'2024-02-29'", date(2024, 2, 29)}, {"'4713-01-01 BC'", date(-4712, 1, 1)}, {"'5874897-12-31'", date(5874897, 12, 31)},
			{"'infinity'", text("infinity")}, {"'-infinity'", text("-infinity")},
		}},
		{sql: "time", cells: []cell{{"'00:00'", clock(0, 0, 0, 0)}, {"'23:59:59.999999'", clock(23, 59, 59, 999999)}, {"'24:00'", text("24:00:00")}}},
		{sql: "timestamp", cells: []cell{
			{"'1969-12-31 23:59:59.999999'", timestamp(1969, 12, 31, 23, 59, 59, 999999)}, {"'0001-01-01'", timestamp(1, 1, 1, 0, 0, 0, 0)},
			{"'2023-03-26 02:30:00'", timestamp(2023, 3, 26, 2, 30, 0, 0)}, {"'0100-05-05 BC'", timestamp(-99, 5, 5, 0, 0, 0, 0)},
			{"'12000-01-01'", timestamp(12000, 1, 1, 0, 0, 0, 0)}, {"'294276-12-31 23:59:59.999999'", anyForm}, {"'-infinity'", text("-infinity")},
		}},
		{sql: "timestamp(0)", cells: []cell{{"'2020-01-02 03:04:05'", timestamp(2020, 1, 2, 3, 4, 5, 0)}}},
		{sql: "timestamptz", cells: []cell{
			{"'2023-10-29 02:30+02'", instant(2023, 10, 29, 0, 30, 0, 0)}, {"'2023-10-29 02:30+01'", instant(2023, 10, 29, 1, 30, 0, 0)},
			{"'1800-01-01 05:45:00.000001+05:45'", instant(1800, 1, 1, 0, 0, 0, 1)}, {"'294276-12-31 23:59:59.999999+00'", anyForm},
			{"'infinity'", text("infinity")},
		}},
		{sql: "uuid", cells: []cell{{"'01020304-0506-0708-090A-0B0C0D0E0F10'", uuid("01020304-0506-0708-090a-0b0c0d0e0f10")}}},
		{sql: "json", cells: []cell{{"'null'", text("null")}, {`'{"b":1,  "b":1.0}'`, text(`{"b":1,  "b":1.0}`)}}},
		{sql: "jsonb", respells: true, cells: []cell{{"'null'", text("null")}, {`'"null"'`, text(`"null"`)}, {`'{"n":9007199254740993}'`, text(`{"n": 9007199254740993}`)}}},
		{sql: "interval", respells: true, cells: []cell{{"'1 year -2 days 03:04:05.000006'", anyForm}, {"'-1 mon'", anyForm}, {"'720 hours'", anyForm}}},
		{sql: "interval day", respells: true, cells: []cell{{"'1 year -2 days'", anyForm}, {"'0'", anyForm}}},
		{sql: "interval day to minute", respells: true, cells: []cell{{"'-1 mon +2 days -100:05'", anyForm}}},
		{sql: "timetz", respells: true, cells: []cell{{"'01:02:03.4+05:45'", anyForm}}},
		{sql: "integer[]", cells: []cell{{"'{}'", text("{}")}, {"'{{1,NULL},{3,4}}'", text("{{1,NULL},{3,4}}")}, {"'[0:1]={1,2}'", text("[0:1]={1,2}")}}},
		{sql: "text[]", cells: []cell{{`ARRAY['NULL', NULL, '', 'a,"b\']`, text(`{"NULL",NULL,"","a,\"b\\"}`)}}},
		{sql: "double precision[]", cells: []cell{{"'{0.30000000000000004}'", text("{0.30000000000000004}")}}},
		{sql: "inet", cells: []cell{{"'192.0.2.1/24'", text("192.0.2.1/24")}}},
		{sql: "bit(3)", respells: true, cells: []cell{{"B'010'", anyForm}}},
		{sql: "money", respells: true, cells: []cell{{"'-92233720368547758.08'", anyForm}, {"1234.5", anyForm}}},
		{sql: "tstzrange", cells: []cell{{"'[2020-01-01 00:00+01,)'", anyForm}, {"'empty'", text("empty")}}},
	},
	refusals: []refusal{
		{"smallint", integer(32768)}, {"integer", decimal("1.5")}, {"integer", float(0.5)}, {"bigint", decimal("9223372036854775808")},
		{"boolean", integer(7)}, {"real", float(0.1234567890123)}, {"real", integer(16777217)}, {"double precision", integer(1<<53 + 1)},
		{"numeric(5,2)", decimal("1.005")}, {"numeric(5,2)", decimal("1000")}, {"numeric(5,2)", text("Infinity")}, {"numeric(5,2)", text("1.005")},
		{"varchar(3)", text("abcd")}, {"varchar(3)", text("abc ")}, {"char(3)", text("abcd")}, {"text", text("a\x00b")}, {"text", text("\xff")},
		{"name", text("0123456789012345678901234567890123456789012345678901234567890123")},
		{"date", timestamp(2020, 1, 2, 3, 4, 5, 0)}, {"date", text("0000-00-00")}, {"date", text("2022-02-31")}, {"date", text("today")},
		{"time(0)", clock(1, 2, 3, 500000)}, {"time", text("838:59:59")}, {"timestamp(3)", timestamp(2020, 1, 2, 3, 4, 5, 1)},
		{"timestamp", text("2021-04-05 06:07:08.1234561")}, {"timestamptz(0)", instant(2020, 1, 2, 3, 4, 5, 1)},
		{"uuid", text("not one")}, {"jsonb", text("{")}, {"money", decimal("1.005")},
		{"money", text("")}, {"money", text("1,50")}, {"timetz", instant(2020, 1, 2, 3, 4, 5, 0)}, {"timetz", integer(1901)},
		{"interval", integer(5)}, {"interval(0)", text("00:00:01.5")}, {"interval day", text("1 day 03:00:00")}, {"interval year", text("1 year 2 mons")},
		{"interval year to month", text("3 days")}, {"interval hour", clock(1, 30, 0, 0)}, {"interval hour to minute", clock(1, 30, 1, 0)},
		{"bit(3)", integer(8)}, {"bit(3)", text("10")}, {"varbit", integer(10)}, {"numeric(5,2)[]", text("{1.005}")},
	},
	keys: []keyCase{
		{types: []string{"bigint"}, rows: integerKeys},
		{types: []string{"text", "int"}, rows: wordKeys},
		{
			setup: "CREATE COLLATION {{collation_ignoring}} (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
			types: []string{"varchar(9) COLLATE {{collation_ignoring}}", "int"}, rows: wordKeys,
		},
		{types: []string{"text"}, rows: []string{`'a\'`, `'a\\'`, `E'a\n'`, "'a'", "'a '", "'${x}'"}},
		{types: []string{"char(3)"}, rows: []string{"'a'", "'ab'", "'abc'", "''"}},
		{types: []string{"uuid"}, rows: uuidKeys},
		{types: []string{"date"}, rows: append([]string{"'infinity'", "'0044-03-15 BC'", "'12000-01-01'"}, dateKeys...)},
		{types: []string{"timestamp"}, rows: append([]string{"'-infinity'", "'0044-03-15 12:00 BC'"}, timestampKeys...)},
		{types: []string{"timestamptz"}, rows: append([]string{"'0044-03-15 12:00+00 BC'"}, timestampKeys...)},
		{types: []string{"numeric(38,12)"}, rows: append([]string{"'NaN'"}, decimalKeys...)},
		{types: []string{"real"}, rows: append([]string{"'NaN'", "'Infinity'"}, floatKeys...)},
		{types: []string{"double precision"}, rows: floatKeys},
		{types: []string{"bytea"}, rows: []string{"''", `'\x00'`, `'\x0000'`, `'\xff'`, `'\x27'`, `'\x5c'`}},
		{types: []string{"int", "text", "date"}, rows: compositeKeys},
	},
}
