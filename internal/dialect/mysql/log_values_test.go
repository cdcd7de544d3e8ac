package mysql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

type loggedType struct {
	sql    string
	values []string
}

func loggedTypes(server *dbtest.Database) []loggedType {
	random := rand.New(rand.NewPCG(1, 2))
	many := func(one func() string) (values []string) {
		for range 60 {
			values = append(values, one())
		}
		return values
	}
	list := func(values string) []string { return strings.Split(values, " ~ ") }
	digits := func(n int) string {
		return dialect.JoinWith(make([]int, random.IntN(n+1)), "", func(int) string { return fmt.Sprint(random.IntN(10)) })
	}
	words := list("'' ~ 'a ' ~ ' é€Ж' ~ '😀\\0' ~ REPEAT('é', 70)")
	types := []loggedType{
		{"YEAR", list("0 ~ 1901 ~ 2155")}, {"BIT(1)", list("0 ~ 1")}, {"BIT(13)", list("8191 ~ 0x30")}, {"BIT(64)", list("18446744073709551615 ~ 1")},
		{"GEOMETRY", list("ST_GeomFromText('LINESTRING(0 0, 1 2)')")}, {"POINT", list("ST_GeomFromText('POINT(1 2)', 4326)")},
		{"FLOAT", list("1.1 ~ -3.4e38 ~ 1e-45")}, {"FLOAT(7,2) UNSIGNED", list("1.1")}, {"DOUBLE", list("0.1 ~ -1.7e308 ~ 5e-324")},
		{"TINYINT(1)", list("2")}, {"INT(5) ZEROFILL", list("7")}, {"DECIMAL(6,2) ZEROFILL", list("0 ~ 1.5")},
		{"DATE", list("'0000-00-00' ~ '2020-00-15' ~ '2021-02-31' ~ '0001-01-01' ~ '0000-01-01' ~ '9999-12-31'")},
		{"ENUM('a','it''s','é\\\\') CHARACTER SET latin1", list("1 ~ 2 ~ 3 ~ 'none'")}, {"ENUM('x','ж') CHARACTER SET utf16", list("2")},
		{"ENUM('" + strings.Join(strings.Fields(strings.Trim(fmt.Sprint(random.Perm(300)), "[]")), "','") + "')", list("1 ~ 300")},
		{"SET('','a','b','c','d','e','f','g','😀')", list("0 ~ 1 ~ 3 ~ 6 ~ 511")},
		{"BINARY(4)", list("'' ~ X'0100' ~ 'a   '")}, {"BINARY(16)", list("X'01'")}, {"VARBINARY(300)", list("'' ~ X'00ff00'")},
		{"TINYBLOB", words}, {"BLOB", words}, {"MEDIUMTEXT", words}, {"LONGTEXT COLLATE utf8mb4_bin", words}, {"CHAR(255)", words}, {"VARCHAR(63)", words},
		{"JSON", append(list(`'{"b": [1, -70000, 5000000000, 18446744073709551615, true, null, {}], "aa": "\\u0001\\u007f\\n\\"é/", "": []}' ~ 'false' ~ `+
			`JSON_ARRAY(REPEAT('x', 70000), 70000, JSON_OBJECT('k', -1)) ~ JSON_ARRAY(1.50, -0.001, 0e0, -0e0, 1e15, 1e14, 1e-15, 1e-16, 1234567890123456.5e0) ~ `+
			`JSON_ARRAY(DATE'2020-01-02', TIME'-100:02:03.5', TIMESTAMP'2020-01-02 03:04:05')`),
			many(func() string {
				return fmt.Sprintf("'[%e, %g]'", random.NormFloat64()*math.Pow10(random.IntN(40)-20), random.NormFloat64()*math.Pow10(random.IntN(40)-20))
			})...)},
	}
	for _, name := range []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"} {
		types = append(types, loggedType{name, list("-1e30 ~ -1 ~ 1e30")}, loggedType{name + " UNSIGNED", list("0 ~ 1e30")})
	}
	for _, size := range [][2]int{{1, 0}, {5, 5}, {9, 0}, {18, 9}, {20, 2}, {65, 30}} {
		types = append(types, loggedType{fmt.Sprintf("DECIMAL(%d,%d)", size[0], size[1]), many(func() string {
			return fmt.Sprintf("%.*s0%s.%s", random.IntN(2), "-", digits(size[0]-size[1]), digits(size[1]))
		})})
	}
	for scale := range 7 {
		moments := list("'0000-00-00' ~ '2020-00-01 01:02:03.456789' ~ '1970-01-01 00:00:01' ~ '2038-01-19 03:14:06.123456' ~ '9999-12-31 23:59:58.9'")
		types = append(types, loggedType{fmt.Sprintf("DATETIME(%d)", scale), moments}, loggedType{fmt.Sprintf("TIMESTAMP(%d)", scale), moments},
			loggedType{fmt.Sprintf("TIME(%d)", scale), list("0 ~ '-838:59:59' ~ '838:59:59' ~ '-00:00:00.123456' ~ '-01:02:03.999' ~ '23:59:59.000001' ~ '24:00:00.5'")})
	}
	for _, set := range []string{"latin1", "utf8mb3", "ucs2", "utf16", "utf16le", "utf32"} {
		types = append(types, loggedType{"CHAR(70) CHARACTER SET " + set, words})
	}
	for _, set := range []string{"latin1", "ascii", "cp1251", "swe7", "sjis", "ujis", "gbk"} {
		types = append(types, loggedType{"TEXT CHARACTER SET " + set, append(many(func() string {
			return fmt.Sprintf("X'%x7a'", []byte{0x80 | byte(random.Uint32()), byte(random.Uint32())})
		}), "'日本語ｱ丂\\\\[~'")})
	}
	if server.IsMySQL() {
		return append(types, loggedType{"JSON", list("JSON_ARRAY(X'00ff', CAST(REPEAT('a', 114) AS BINARY), b'101', CAST(REPEAT('a', 130) AS BINARY))")},
			loggedType{"VECTOR(3)", list("STRING_TO_VECTOR('[1,2,3]')")}, loggedType{"CHAR(2) CHARACTER SET latin1", list("'é'")})
	}
	long := append(list("REPEAT('ab', 400)"), words...)
	return append(types, loggedType{"YEAR(2)", list("1999 ~ 2005 ~ 0")}, loggedType{"INET4", list("'1.2.0.0' ~ '0.0.0.0'")},
		loggedType{"UUID", list("'01020304-0506-1708-890a-0b0c0d0e0f00' ~ '01020304-0506-7708-890a-0b0c0d0e0f10' ~ '00000000-0000-0000-0000-000000000000'")},
		loggedType{"INET6", append(list("'::' ~ '::1' ~ '::1.2.3.4' ~ '::ffff:1.2.3.4' ~ '::ffff:0:0'"), many(func() string {
			return "'" + dialect.JoinWith(make([]int, 8), ":", func(int) string { return []string{"0", "0", "ffff", "a0"}[random.IntN(4)] }) + "'"
		})...)},
		loggedType{"VARCHAR(1000) COMPRESSED CHARACTER SET latin1", long}, loggedType{"VARBINARY(255) COMPRESSED", long}, loggedType{"BLOB COMPRESSED", long})
}

func exactly(v record.Value) string { return fmt.Sprintf("%s %d %q", v.Kind, v.Int, v.Bytes) }

func TestLoggedValuesAreThoseOfAQuery(t *testing.T) {
	server := dbtest.LoggedMariaDB(t)
	types := loggedTypes(server)
	create, rows := "CREATE TABLE t (id INT PRIMARY KEY", make([]string, 70)
	for i, column := range types {
		create += fmt.Sprintf(", c%d %s NULL", i, column.sql)
		for row := range rows {
			rows[row] += ", " + slices.Concat(column.values, slices.Repeat([]string{"NULL"}, len(rows)))[row]
		}
	}
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d%s)", i, rows[i])
	}
	server.Exec(t, create+") CHARACTER SET utf8mb4")
	f, conn := follow(t, server, "t"), connect(t, server)
	exec(t, conn, "SET sql_mode = 'ALLOW_INVALID_DATES'", "INSERT IGNORE INTO t VALUES "+strings.Join(rows, ", "))
	want := query(t, conn, "SELECT * FROM t ORDER BY id")
	exec(t, conn, "UPDATE t SET id = id + 1000 ORDER BY id")
	result, err := conn.Query(t.Context(), "SELECT * FROM t LIMIT 0")
	must(t, err)
	fields := result.Schema().Fields
	must(t, result.Close())
	columns := describe(t, conn, "t").Columns

	seen := 0
	f.drain(func(c *change.Change) {
		if c.After == nil {
			t.Fatal(c.Operation, c.Statement)
		}
		for _, row := range []record.Row{c.Before, c.After} {
			for i := 1; i < len(row); i++ {
				if got, want := exactly(row[i]), exactly(want[seen%len(want)][i]); got != want {
					t.Errorf("%.40s:\n got %.400s\nwant %.400s", types[i-1].sql, got, want)
				}
			}
		}
		if seen++; seen == 1 {
			for i, field := range fields {
				if field.SQLType = columns[i].Type.SQL; fmt.Sprint(field) != fmt.Sprint(c.Table.Fields[i]) {
					t.Errorf("got %+v, want %+v", c.Table.Fields[i], field)
				}
			}
			wantLines(t, []string{fmt.Sprint(c.Table.Key)}, "[0]")
		}
	})
	if seen != 2*len(want) {
		t.Errorf("%d changes to %d rows", seen, len(want))
	}
}

func TestLoggedColumnsAreThoseOfTheCatalogue(t *testing.T) {
	server := dbtest.LoggedMariaDB(t)
	server.Exec(t, "CREATE TABLE t (a INT, quiet INT DEFAULT 7 INVISIBLE, v INT AS (a + 1) VIRTUAL, s INT AS (a + 2) STORED, b TEXT, j JSON, "+
		either(server, "UNIQUE (b))", "INDEX ((a * 2)), INDEX ((CAST(j AS UNSIGNED ARRAY))))"))
	follow(t, server, "t").after("INSERT INTO t (a, b, j) VALUES (1, 'x', '[1]'); UPDATE t SET b = 'y'; UPDATE t SET a = 5; DELETE FROM t",
		"insert t 1|7|2|3|x|[1]", "update t 1|7|2|3|x|[1] 1|7|2|3|y|[1]", "update t 1|7|2|3|y|[1] 5|7|6|7|y|[1]", "delete t 5|7|6|7|y|[1]")
}

func TestOldRowsKeepTheirOldTypes(t *testing.T) {
	server := dbtest.LoggedMariaDB(t)
	server.Exec(t, "CREATE TABLE t (a TINYINT UNSIGNED, e ENUM('x','y'), s VARCHAR(3) CHARACTER SET latin1)")
	f := follow(t, server, "t")
	server.Exec(t, "INSERT INTO t VALUES (200, 'y', 'é'); ALTER TABLE t MODIFY a INT, MODIFY e ENUM('y','x'), MODIFY s TEXT CHARACTER SET utf8mb4")
	var got []string
	f.drain(func(c *change.Change) {
		for i, v := range c.After {
			got = append(got, c.Table.Fields[i].SQLType+": "+show([]record.Row{{v}})[0])
		}
	})
	wantLines(t, got, ": 200", "enum('x','y'): y", "varchar(3) CHARACTER SET latin1: é")
}
