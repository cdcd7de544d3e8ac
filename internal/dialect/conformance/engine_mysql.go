package conformance

import (
	"math"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func init() { engines["mysql"] = &mysqlEngine }

var mysqlEngine = engine{
	words: map[string]string{
		"TEXT": "LONGTEXT CHARACTER SET utf8mb4", "PHRASE": "LONGTEXT CHARACTER SET utf8mb4", "BYTES": "LONGBLOB",
		"IDENTITY": "INT AUTO_INCREMENT PRIMARY KEY", "DEFERRED": "",
	},
	prelude:       "SET sql_mode = 'ALLOW_INVALID_DATES';",
	hex:           "hex(@)",
	slow:          "SELECT SLEEP(600)",
	brief:         "SELECT SLEEP(1) + 1",
	failing:       "SELECT (SELECT b.n FROM {{numbers}} b WHERE b.n BETWEEN 900 AND a.n) FROM {{numbers}} a",
	denied:        "SELECT * FROM mysql.user",
	viewGrant:     "GRANT RELOAD ON *.* TO @",
	oneConnection: "ALTER USER @ WITH MAX_USER_CONNECTIONS 1",
	cipher:        "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
	lazyCommits:   map[string]string{"innodb_flush_log_at_trx_commit": "0"},
	types: []typeCase{
		{sql: "TINYINT(1)", cells: []cell{{"0", integer(0)}, {"1", integer(1)}, {"7", integer(7)}, {"-128", integer(-128)}}},
		{sql: "TINYINT UNSIGNED", cells: []cell{{"255", integer(255)}}},
		{sql: "SMALLINT", cells: []cell{{"-32768", integer(math.MinInt16)}, {"32767", integer(math.MaxInt16)}}},
		{sql: "MEDIUMINT", cells: []cell{{"-8388608", integer(-8388608)}, {"8388607", integer(8388607)}}},
		{sql: "INT", cells: []cell{{"-2147483648", integer(math.MinInt32)}, {"2147483647", integer(math.MaxInt32)}}},
		{sql: "INT UNSIGNED", cells: []cell{{"0", integer(0)}, {"4294967295", integer(math.MaxUint32)}}},
		{sql: "INT(5) ZEROFILL", cells: []cell{{"7", integer(7)}}},
		{sql: "BIGINT", cells: []cell{{"-9223372036854775808", integer(math.MinInt64)}, {"9223372036854775807", integer(math.MaxInt64)}}},
		{sql: "BIGINT UNSIGNED", cells: []cell{
			{"0", anyForm}, {"9223372036854775808", decimal("9223372036854775808")}, {"18446744073709551615", decimal("18446744073709551615")},
		}},
		{sql: "FLOAT", show: "@ + 0e0", cells: []cell{
			{"1.2345678", value.Float32(1.2345678)}, {"16777216", value.Float32(16777216)},
			{"3.4028234663852886e38", value.Float32(math.MaxFloat32)}, {"1.401298464324817e-45", value.Float32(math.SmallestNonzeroFloat32)},
		}},
		{sql: "DOUBLE", cells: []cell{
			{"0.30000000000000004", float(0.30000000000000004)}, {"-1.7976931348623157e308", float(-math.MaxFloat64)},
			{"5e-324", float(math.SmallestNonzeroFloat64)},
		}},
		{sql: "DECIMAL(65,30)", cells: []cell{
			{widestDecimal, decimal(widestDecimal)}, {"-0.000000000001", decimal("-0.000000000001")}, {"0", decimal("0")},
		}},
		{sql: "DECIMAL(2,2)", cells: []cell{{"0.99", decimal("0.99")}, {"-0.99", decimal("-0.99")}}},
		{sql: "DECIMAL(4,1) UNSIGNED", cells: []cell{{"999.9", decimal("999.9")}}},
		{sql: "DECIMAL(6,2) ZEROFILL", cells: []cell{{"1.5", decimal("1.5")}}},
		{sql: "TEXT CHARACTER SET utf8mb4", show: "hex(@)", cells: textCells("_utf8mb4 x'", "'", "a\x00b")},
		{sql: "VARCHAR(3) CHARACTER SET utf8mb4", show: "hex(@)", cells: []cell{{"'😀é中'", text("😀é中")}, {"'a  '", text("a  ")}}},
		{sql: "VARCHAR(3) CHARACTER SET latin1", show: "hex(@)", cells: []cell{{"'é€ÿ'", text("é€ÿ")}}},
		{sql: "VARCHAR(3) COLLATE utf8mb4_bin", show: "hex(@)", cells: []cell{{"'é'", text("é")}}},
		{sql: "CHAR(3)", cells: []cell{{"'abc'", text("abc")}, {"'a'", text("a")}, {"''", text("")}}},
		{sql: "BINARY(3)", show: "hex(@)", cells: []cell{{"x'01'", blob("\x01\x00\x00")}, {"x'202020'", blob("   ")}}},
		{sql: "BLOB", show: "hex(@)", cells: []cell{{"''", blob("")}, {"x'00ff5c4e0a09e25c'", blob("\x00\xff\\N\n\t\xe2\\")}, {"'NULL'", blob("NULL")}}},
		{sql: "BIT(1)", show: "@ + 0", cells: []cell{{"0", anyForm}, {"1", anyForm}}},
		{sql: "BIT(64)", show: "hex(@)", cells: []cell{{"x'ffffffffffffffff'", anyForm}, {"10000000000000000000", anyForm}, {"49", anyForm}, {"0", anyForm}}},
		{sql: "DATE", cells: []cell{
			{"'0001-01-01'", date(1, 1, 1)}, {"'9999-12-31'", date(9999, 12, 31)}, {"'1969-12-31'", date(1969, 12, 31)},
			{"'0000-00-00'", text("0000-00-00")}, {"'2022-00-10'", text("2022-00-10")}, {"'2022-02-31'", text("2022-02-31")},
		}},
		{sql: "TIME(3)", cells: []cell{
			{"'00:00:00'", clock(0, 0, 0, 0)}, {"'23:59:59.999'", clock(23, 59, 59, 999000)},
			{"'131:07:09.251'", text("131:07:09.251")}, {"'-00:20:00.501'", text("-00:20:00.501")},
		}},
		{sql: "TIME", cells: []cell{{"'24:00:00'", text("24:00:00")}, {"'-838:59:59'", text("-838:59:59")}}},
		{sql: "DATETIME(6)", cells: []cell{
			{"'9999-12-31 23:59:59.999999'", timestamp(9999, 12, 31, 23, 59, 59, 999999)}, {"'0001-01-01'", timestamp(1, 1, 1, 0, 0, 0, 0)},
			{"'2023-03-26 02:30:00.000001'", timestamp(2023, 3, 26, 2, 30, 0, 1)},
		}},
		{sql: "DATETIME", cells: []cell{{"'0000-00-00 00:00:00'", text("0000-00-00 00:00:00")}}},
		{sql: "TIMESTAMP(6) NULL", cells: []cell{
			{"'1970-01-01 00:00:01'", instant(1970, 1, 1, 0, 0, 1, 0)}, {"'2038-01-19 03:14:07.999999'", instant(2038, 1, 19, 3, 14, 7, 999999)},
			{"'2023-10-29 00:30:00'", instant(2023, 10, 29, 0, 30, 0, 0)}, {"0", anyForm},
		}},
		{sql: "YEAR", cells: []cell{{"1901", integer(1901)}, {"2155", integer(2155)}, {"0", anyForm}}},
		{sql: "ENUM('2','1','a''b','')", show: "@ + 0", cells: []cell{{"'1'", text("1")}, {"'a''b'", text("a'b")}, {"''", text("")}}},
		{sql: "SET('b','a')", cells: []cell{{"'a,b'", text("b,a")}, {"''", text("")}}},
		{sql: "JSON", respells: true, cells: []cell{{"'null'", text("null")}, {`'"null"'`, text(`"null"`)}, {`'{"n": 9007199254740993}'`, text(`{"n": 9007199254740993}`)}}},
		{sql: "POINT", respells: true, show: "hex(@)", cells: []cell{{"POINT(1.5, -2)", anyForm}}},
		{sql: "UUID", on: isMariaDB, cells: []cell{{"'01020304-0506-1708-890a-0b0c0d0e0f10'", anyForm}}},
		{sql: "INET6", on: isMariaDB, cells: []cell{{"'2001:db8::1'", text("2001:db8::1")}}},
	},
	refusals: []refusal{
		{"TINYINT", text("true")}, {"TINYINT(1)", text("maybe")},
		{"TINYINT", integer(128)}, {"INT UNSIGNED", integer(-1)}, {"INT", decimal("1.5")}, {"INT", text("12abc")}, {"INT", text("")},
		{"BIGINT UNSIGNED", decimal("18446744073709551616")}, {"BIGINT UNSIGNED", integer(-1)}, {"BIT(2)", integer(4)}, {"BIT(8)", text("0010")},
		{"FLOAT", float(0.1234567890123)}, {"FLOAT(5,2)", value.Float32(1.125)}, {"DOUBLE(5,2)", float(1.125)},
		{"DOUBLE", float(math.NaN())}, {"DOUBLE", float(math.Inf(1))}, {"DOUBLE", integer(1<<53 + 1)},
		{"DECIMAL(5,2)", decimal("1.005")}, {"DECIMAL(5,2)", decimal("1000")}, {"DECIMAL(5,2)", text("NaN")}, {"DECIMAL(5,2) UNSIGNED", decimal("-1")},
		{"VARCHAR(3)", text("abcd")}, {"VARCHAR(3)", text("abc ")}, {"TINYTEXT CHARACTER SET utf8mb4", text(strings.Repeat("é", 128))},
		{"VARCHAR(3) CHARACTER SET latin1", text("ж")}, {"VARCHAR(3) CHARACTER SET utf8mb3", text("😀")}, {"TEXT CHARACTER SET utf8mb4", text("a\xffb")},
		{"BINARY(3)", blob("a")}, {"VARBINARY(3)", blob("abcd")},
		{"DATE", timestamp(2020, 1, 2, 3, 4, 5, 0)}, {"DATE", date(12000, 1, 1)}, {"DATE", text("infinity")},
		{"TIME", clock(1, 2, 3, 500000)}, {"TIME", text("839:00:00")}, {"TIME", text("100:00:00.5")},
		{"DATETIME(3)", timestamp(2020, 1, 2, 3, 4, 5, 1)}, {"DATETIME(6)", text("2021-04-05 06:07:08.1234561")},
		{"TIMESTAMP NULL", instant(1969, 1, 1, 0, 0, 0, 0)}, {"YEAR", integer(69)},
		{"ENUM('a','b')", text("c")}, {"ENUM('a','b')", text("1")}, {"SET('a','b')", text("a,c")}, {"JSON", text("{")},
	},
	keys: []keyCase{
		{types: []string{"BIGINT"}, rows: integerKeys},
		{types: []string{"BIGINT UNSIGNED"}, rows: []string{"18446744073709551615", "18446744073709551614", "9223372036854775808", "0"}},
		{types: []string{"VARCHAR(9) COLLATE utf8mb4_general_ci", "INT"}, rows: wordKeys},
		{types: []string{"VARCHAR(9) COLLATE utf8mb4_bin", "INT"}, rows: wordKeys},
		{types: []string{"VARCHAR(9) COLLATE latin1_swedish_ci"}, rows: []string{"'ä'", "'z'", "'Å'", "'a'", "'ü'"}},
		{types: []string{"VARCHAR(9)"}, rows: []string{`'a\\'`, `'a\\\\'`, `'a\n'`, "'a'", `'a\0b'`, "'${x}'"}},
		{types: []string{"UUID"}, rows: uuidKeys, on: isMariaDB},
		{types: []string{"DATE"}, rows: append([]string{"'0000-00-00'", "'2022-02-31'"}, dateKeys...)},
		{types: []string{"DATETIME(6)"}, rows: timestampKeys},
		{types: []string{"TIMESTAMP(6) NULL"}, rows: timestampKeys},
		{types: []string{"TIME"}, rows: []string{"'-01:00:00'", "'100:00:00'", "'23:00:00'", "'09:00:00'"}},
		{types: []string{"DECIMAL(38,12)"}, rows: decimalKeys},
		{types: []string{"FLOAT"}, rows: floatKeys},
		{types: []string{"DOUBLE"}, rows: floatKeys},
		{types: []string{"VARBINARY(9)"}, rows: []string{"''", "x'00'", "x'0000'", "x'ff'", "x'27'", "x'5c'"}},
		{types: []string{"INT", "VARCHAR(9)", "DATE"}, rows: compositeKeys},
	},
}

var widestDecimal = "-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30)

func isMariaDB(server schema.Server) bool { return server.Product == "MariaDB" }
