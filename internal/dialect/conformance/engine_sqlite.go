package conformance

import "math"

// sqliteExact shows a value's class and all its bytes, and is not a date to the driver.
const sqliteExact = "typeof(@) || hex(@) || quote(@)"

func init() { engines["sqlite"] = &sqliteEngine }

var sqliteEngine = engine{
	hex:     "CASE WHEN @ IS NOT NULL THEN hex(@) END",
	slow:    "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless) SELECT count(*) FROM endless",
	failing: "SELECT json(CASE WHEN n < 900 THEN n ELSE '{' END) FROM {{numbers}}",
	types: []typeCase{
		{sql: "INTEGER", show: sqliteExact, cells: []cell{
			{"-9223372036854775808", integer(math.MinInt64)}, {"9223372036854775807", integer(math.MaxInt64)},
			{"9223372036854775808", float(1 << 63)}, {"1.5", float(1.5)}, {"'seven'", text("seven")}, {"''", text("")}, {"x'37'", blob("7")},
		}},
		{sql: "REAL", show: sqliteExact, cells: []cell{
			{"0.30000000000000004", float(0.30000000000000004)}, {"1.7976931348623157e308", float(math.MaxFloat64)},
			{"5e-324", float(math.SmallestNonzeroFloat64)}, {"2", float(2)}, {"-9e999", float(math.Inf(-1))}, {"'NaN'", text("NaN")},
		}},
		{sql: "DECIMAL(10,2)", show: sqliteExact, cells: []cell{{"12.50", float(12.5)}, {"3.00", integer(3)}, {"0.125", float(0.125)}}},
		{sql: "BOOLEAN", twin: true, show: sqliteExact, cells: []cell{{"true", integer(1)}, {"7", integer(7)}, {"'false'", text("false")}}},
		{sql: "TEXT", show: sqliteExact, cells: textCells("CAST(x'", "' AS TEXT)", "a\x00b", "\x00", "not \xff\xc3 UTF-8")},
		{sql: "VARCHAR(3)", twin: true, show: sqliteExact, cells: []cell{{"'longer'", text("longer")}, {"x'00'", blob("\x00")}}},
		{sql: "BLOB", show: sqliteExact, cells: []cell{{"x''", blob("")}, {"x'00ff'", blob("\x00\xff")}, {"'007'", text("007")}, {"2.0", float(2)}}},
		{sql: "", twin: true, show: sqliteExact, cells: []cell{{"1", integer(1)}, {"1.0", float(1)}, {"-0.0", float(math.Copysign(0, -1))}, {"'1'", text("1")}, {"x'31'", blob("1")}}},
		{sql: "DATE", twin: true, show: sqliteExact, cells: []cell{{"'2024-02-29'", text("2024-02-29")}, {"'0000-00-00'", text("0000-00-00")}, {"2460000.5", float(2460000.5)}}},
		{sql: "DATETIME", twin: true, show: sqliteExact, cells: []cell{{"'2020-01-02T03:04'", text("2020-01-02T03:04")}, {"1700000000", integer(1700000000)}}},
		{sql: "TIMESTAMP", twin: true, show: sqliteExact, cells: []cell{{"'2020-01-02 03:04:05.1234567890+05:45'", text("2020-01-02 03:04:05.1234567890+05:45")}}},
	},
	refusals: []refusal{
		{"INTEGER", text("007")}, {"DECIMAL(38,12)", decimal("12345678901234567890.000000000001")},
		{"BIGINT", decimal("18446744073709551615")}, {"REAL", integer(1<<53 + 1)}, {"REAL", float(math.NaN())},
		{"INTEGER PRIMARY KEY", null}, {"INT NOT NULL ON CONFLICT IGNORE", null},
	},
	keys: []keyCase{
		{types: []string{"INTEGER"}, rows: integerKeys},
		{types: []string{"TEXT COLLATE NOCASE", "INT"}, rows: wordKeys},
		{types: []string{"TEXT"}, rows: []string{`'a\'`, "'a'", "'a' || char(0)", `'a\' || char(0) || 'b'`, "CAST(x'61ff' AS TEXT)", "'10'", "'9'"}},
		{types: []string{"UUID"}, rows: uuidKeys},
		{types: []string{"DATE"}, rows: dateKeys},
		{types: []string{"TIMESTAMP"}, rows: timestampKeys},
		{types: []string{"DECIMAL(20,2)"}, rows: []string{"9007199254740993", "9007199254740992", "9.5", "10", "-0.01"}},
		{types: []string{"REAL"}, rows: append([]string{"9e999", "-9e999", "1234567890123456789"}, floatKeys...)},
		{types: []string{"BLOB"}, rows: []string{"x''", "x'00'", "x'0000'", "x'ff'", "x'27'"}},
		{types: []string{""}, rows: []string{"10", "9.5", "'10'", "'9'", "x'39'", "''"}},
		{types: []string{"INT", "TEXT", "DATE"}, rows: compositeKeys},
	},
}
