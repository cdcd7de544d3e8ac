package crashtest

import "strings"

// columnType is a type of an engine's manual, with values at its edges as SQL.
type columnType struct {
	sql string
	// values arrive in every engine. Another engine may set the rare ones aside.
	values, rare []string
	// key says that the values differ as keys, and that every engine can index them.
	key bool
}

func literals(texts ...string) []string {
	for i, text := range texts {
		texts[i] = "'" + text + "'"
	}
	return texts
}

var (
	texts  = literals("", " ", "a", "A", "a ", "NULL", "it''s", "é😀ß", "tab\there", "line\nbreak\r", `"q", x`)
	dates  = literals("1000-01-01", "1582-10-10", "1969-12-31", "2000-02-29", "9999-12-31")
	clocks = literals("1000-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2018-11-04 00:30:00", "2038-01-19 03:14:08", "9999-12-31 23:59:59.999999")
	jsons  = literals("null", `"null"`, `{"a": [1, 2.5, {"b": null}], "c": "é"}`, "[]")
)

// preludes make the types that the lists below use.
var preludes = map[string]string{
	"postgres": `CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'Happy'); CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
		CREATE TYPE pair AS (n integer, s text);`,
}

var columnTypes = map[string][]columnType{
	"postgres": {
		{sql: "smallint", values: []string{"-32768", "0", "32767"}, key: true},
		{sql: "integer", values: []string{"-2147483648", "0", "2147483647"}, key: true},
		{sql: "bigint", values: []string{"-9223372036854775808", "9007199254740993", "9223372036854775807"}, key: true},
		{sql: "numeric(38,10)", values: []string{"-9999999999999999999999999999.9999999999", "0", "0.0000000001", "1.5"}, rare: literals("NaN"), key: true},
		{sql: "numeric", values: []string{"0", "-12345678901234567890.123456789", "100"}, rare: literals("1e100", "1e-100", "Infinity")},
		{sql: "real", values: []string{"0.1", "-3.4028234e38", "1.17549435e-38", "16777216"}, rare: literals("NaN", "Infinity", "-0")},
		{sql: "double precision", values: []string{"0.1", "1.7976931348623157e308", "-2.2250738585072014e-308"}, rare: literals("NaN", "-Infinity", "-0", "5e-324")},
		{sql: "money", values: literals("-92233720368547758.08", "0.01", "1234567.89")},
		{sql: "boolean", values: []string{"true", "false"}, key: true},
		{sql: "char(5)", values: literals("", "a", "A", "é😀ßxy"), key: true},
		{sql: "varchar(20)", values: texts, key: true},
		{sql: "text", values: append(literals(`\N`, `back\slash`), append([]string{"repeat('long ', 20000)"}, texts...)...)},
		{sql: "name", values: literals("a", "é")},
		{sql: "bytea", values: literals("", `\x00`, `\x00ff5c0a`, `\x20`)},
		{sql: "date", values: dates, rare: literals("infinity", "0044-03-15 BC", "10000-01-01"), key: true},
		{sql: "time", values: literals("00:00:00", "12:34:56.000001", "23:59:59.999999"), rare: literals("24:00:00"), key: true},
		{sql: "timetz", values: literals("00:00:00+05:45", "23:59:59.999999-12")},
		{sql: "timestamp", values: clocks, rare: literals("-infinity", "294276-12-31 23:59:59"), key: true},
		{sql: "timestamptz", values: clocks, rare: literals("infinity"), key: true},
		{sql: "interval", values: literals("0", "1 year 2 mons -3 days 04:05:06.000007", "-178000000 years")},
		{sql: "uuid", values: literals("00000000-0000-0000-0000-000000000000", "01020304-0506-4708-890a-0b0c0d0e0f10", "ffffffff-ffff-ffff-ffff-ffffffffffff"), key: true},
		{sql: "json", values: jsons, rare: literals(`{"b":1,  "b":2}`)},
		{sql: "jsonb", values: jsons, rare: literals("123456789012345678901234567890.5")},
		{sql: "xml", values: literals(`<a b="é">x</a>`, "plain")},
		{sql: "inet", values: literals("192.0.2.1", "2001:db8::1/64")},
		{sql: "cidr", values: literals("192.0.2.0/24")},
		{sql: "macaddr", values: literals("00:00:5e:00:53:01")},
		{sql: "macaddr8", values: literals("00:00:5e:ef:10:00:00:01")},
		{sql: "bit(5)", values: literals("00000", "00101", "11111")},
		{sql: "varbit", values: literals("", "0", "0010")},
		{sql: "point", values: literals("(0.1,-2)")},
		{sql: "line", values: literals("{1,-1,0}")},
		{sql: "lseg", values: literals("[(0,0),(1,1)]")},
		{sql: "box", values: literals("(1,1),(0,0)")},
		{sql: "path", values: literals("[(0,0),(1,1)]", "((0,0),(1,1))")},
		{sql: "polygon", values: literals("((0,0),(1,1),(1,0))")},
		{sql: "circle", values: literals("<(0,0),2.5>")},
		{sql: "tsvector", values: literals("", "fat:2A cat:3")},
		{sql: "tsquery", values: literals("fat & !cat")},
		{sql: "integer[]", values: literals("{}", "{1,NULL}", "[0:1]={1,2}", "{{1},{2}}")},
		{sql: "text[]", values: literals(`{"","NULL",NULL,"a,b"}`)},
		{sql: "int4range", values: literals("empty", "[1,5)", "(,)")},
		{sql: "tstzrange", values: literals(`["2020-01-01 00:00:00+00",infinity)`)},
		{sql: "oid", values: literals("0", "4294967295")},
		{sql: "pg_lsn", values: literals("16/B374D848")},
		{sql: "mood", values: literals("sad", "it''s ok", "Happy"), key: true},
		{sql: "positive", values: []string{"1", "2147483647"}, key: true},
		{sql: "pair", values: literals("(1,x)", "(,)", `(2,"")`)},
	},
	"mysql": {
		{sql: "tinyint(1)", values: []string{"-128", "0", "1", "127"}, key: true},
		{sql: "tinyint unsigned", values: []string{"0", "255"}, key: true},
		{sql: "smallint unsigned", values: []string{"0", "65535"}, key: true},
		{sql: "mediumint", values: []string{"-8388608", "8388607"}, key: true},
		{sql: "int unsigned", values: []string{"0", "4294967295"}, key: true},
		{sql: "bigint", values: []string{"-9223372036854775808", "9223372036854775807"}, key: true},
		{sql: "bigint unsigned", values: []string{"0", "9223372036854775808", "18446744073709551615"}, key: true},
		{sql: "decimal(65,30)", values: []string{"-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "0", "0.000000000000000000000000000001"}, key: true},
		{sql: "float", values: []string{"0.1", "-3.4028234e38", "1.2345678"}},
		{sql: "double", values: []string{"0.1", "1.7976931348623157e308", "-2.2250738585072014e-308"}},
		{sql: "bit(1)", values: []string{"0", "1"}},
		{sql: "bit(64)", values: []string{"0", "5", "18446744073709551615"}},
		{sql: "date", values: dates, rare: literals("0000-00-00", "2020-00-10"), key: true},
		{sql: "datetime(6)", values: clocks, rare: literals("0000-00-00 00:00:00"), key: true},
		{sql: "timestamp(6) NULL", values: literals("1970-01-01 00:00:01", "2018-11-04 00:30:00.5", "2038-01-19 03:14:07.999999"), rare: literals("0000-00-00 00:00:00")},
		{sql: "time(6)", values: literals("-838:59:59", "-00:00:00.000001", "00:00:00", "24:00:00", "838:59:59")},
		{sql: "year", values: []string{"0", "1901", "2155"}, key: true},
		{sql: "char(5)", values: literals("", "a", "é😀ßxy"), key: true},
		{sql: "varchar(20)", values: texts, rare: literals(`a\0b`)},
		{sql: "varchar(20) CHARACTER SET latin1", values: literals("", "é€", "z"), key: true},
		{sql: "tinytext", values: texts},
		{sql: "longtext", values: append(literals(`\\N`, `back\\slash`), "repeat('long ', 20000)")},
		{sql: "binary(3)", values: []string{"x'000000'", "x'5c0a09'", "x'ff'"}, key: true},
		{sql: "varbinary(10)", values: []string{"x''", "x'00'", "x'0000'", "x'20'", "x'ff5c'"}, key: true},
		{sql: "mediumblob", values: []string{"x''", "repeat(x'00ff', 40000)"}},
		{sql: "enum('sad','it''s ok','Happy')", values: literals("sad", "it''s ok", "Happy"), key: true},
		{sql: "set('a','b','c d')", values: literals("", "a", "a,b,c d")},
		{sql: "json", values: jsons},
		{sql: "geometry", values: []string{"ST_GeomFromText('POINT(0.1 -2)')", "ST_GeomFromText('LINESTRING(0 0, 1 1)')"}},
	},
	"sqlite": {
		{sql: "INT", values: []string{"-9223372036854775808", "0", "9223372036854775807"}, rare: []string{"'many'", "1.5"}, key: true},
		{sql: "REAL", values: []string{"0.1", "1.7976931348623157e308", "3"}, rare: []string{"9e999"}},
		{sql: "TEXT", values: append(literals(`\N`), texts...), rare: []string{"'a' || char(0) || 'b'"}},
		{sql: "VARCHAR(20)", values: texts, key: true},
		{sql: "BLOB", values: []string{"x''", "x'00ff5c0a'"}},
		{sql: "NUMERIC(10,2)", values: []string{"0", "0.99", "-12345678.9"}},
		{sql: "BOOLEAN", values: []string{"0", "1"}, rare: []string{"2"}},
		{sql: "DATE", values: dates, rare: literals("soon"), key: true},
		{sql: "DATETIME", values: clocks, key: true},
	},
}
