package mysql

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// Each type has values that must come back as they are, in the column's order,
// and values that must be refused.
var typeCases = []struct {
	sql       string
	good, bad []string
	noKey     bool
	only      string
}{
	{sql: "TINYINT(1)", good: []string{"-128", "0", "7"}, bad: []string{"128"}},
	{sql: "MEDIUMINT", good: []string{"-8388608", "8388607"}, bad: []string{"8388608"}},
	{sql: "INT UNSIGNED", good: []string{"0", "4294967295"}, bad: []string{"-1", "4294967296"}},
	{sql: "BIGINT", good: []string{"-9223372036854775808", "9223372036854775806", "9223372036854775807"}},
	{sql: "BIGINT UNSIGNED", good: []string{"0", "9223372036854775808", "18446744073709551614", "18446744073709551615"}, bad: []string{"-1", "18446744073709551616"}},
	{sql: "DECIMAL(65,30)", good: []string{"-0." + strings.Repeat("0", 29) + "1", strings.Repeat("9", 35) + "." + strings.Repeat("9", 29) + "8", strings.Repeat("9", 35) + "." + strings.Repeat("9", 30)}},
	{sql: "DECIMAL(8,2) ZEROFILL", good: []string{"0.00", "0.50", "12.50"}, bad: []string{"-1", "1.005"}},
	{sql: "FLOAT", good: []string{"-3.4028235e+38", "0", "1e-45", "7.038531e-26", "0.1", "1.2345678", "1.2345679", "3.4028235e+38"}, bad: []string{"NaN", "1e39"}},
	{sql: "DOUBLE", good: []string{"-1.7976931348623157e+308", "5e-324", "0.3", "0.30000000000000004"}, bad: []string{"Infinity"}},
	{sql: "FLOAT(5,2)", good: []string{"-0.01", "1.1", "1.14", "999.99"}, bad: []string{"1.005", "1000"}},
	{sql: "DOUBLE(5,2)", good: []string{"1.1400000000000001", "2.5"}, bad: []string{"1.005"}},
	{sql: "BIT(1)", good: []string{"0", "1"}, bad: []string{"2"}},
	{sql: "BIT(13)", good: []string{"0", "9", "49", "92", "2570", "8191"}, bad: []string{"8192", "-1", "10"}},
	{sql: "BIT(64)", good: []string{"1", "9223372036854775808", "18446744073709551614", "18446744073709551615"}, bad: []string{"-1", "18446744073709551616"}},
	{sql: "YEAR", good: []string{"0", "1901", "2000", "2155"}, bad: []string{"69", "1900", "2156"}},
	{sql: "DATE", good: []string{"0000-00-00", "0000-01-01", "0001-01-01", "2022-00-10", "2022-02-00", "2022-02-31", "2022-03-01", "9999-12-31"}, bad: []string{"2022-13-01", "10000-01-01", "0000-00-00 01:00:00", "infinity"}},
	{sql: "DATETIME(3)", good: []string{"0000-00-00 00:00:00.000", "1582-10-10 00:00:00", "2022-00-10 01:02:03.456", "2024-03-10 02:30:00.001", "9999-12-31 23:59:59.999"}, bad: []string{"2022-00-10 01:02:03.4567", "2022-01-10 01:02:03.4567"}},
	{sql: "TIMESTAMP(6)", good: []string{"0000-00-00 00:00:00.000000", "1970-01-01 00:00:01+00:00", "2038-01-19 03:14:07.999999+00:00"}, bad: []string{"1970-01-01 00:00:00+00:00", "2107-01-01 00:00:00+00:00", "2022-00-10 00:00:00"}},
	{sql: "TIMESTAMP(6)", only: "MariaDB", good: []string{"1970-01-01 00:00:00.000001+00:00"}},
	{sql: "TIME(3)", good: []string{"-838:59:59.000", "-00:20:00.500", "00:00:00", "23:59:59.999", "24:00:00.000", "131:07:09.250", "838:59:59.000"}, bad: []string{"839:00:00", "25:00:00.0001", "1 02:00:00"}},
	{sql: "CHAR(3)", good: []string{"", " a", "abc"}, bad: []string{"abcd"}},
	{sql: "VARCHAR(9) COLLATE utf8mb4_general_ci", good: []string{"", "9z", "?", "ant", "Bee", "éel", "fox", "NULL ", "o'k", "Yak", `\`, `\'`, `\N`, "_x", "😀"}, bad: []string{"\xff", "123456789 "}},
	{sql: "VARCHAR(9) COLLATE utf8mb4_bin", good: []string{"\x00", "\t\n\r\x1a", "A", "a", "é\\", "😀", "😁"}},
	{sql: "VARCHAR(3) CHARACTER SET utf8mb3", good: []string{"a", "жжж"}, bad: []string{"😀"}},
	{sql: "VARCHAR(3) CHARACTER SET latin1", good: []string{"", "é\\", "z", "å", "ä", "ö", "€"}, bad: []string{"ж", "\xff"}},
	{sql: "VARCHAR(3) CHARACTER SET utf16", good: []string{"a", "ж", "😀"}},
	{sql: "VARCHAR(3) CHARACTER SET cp932", good: []string{"表\\"}, noKey: true},
	{sql: "TINYTEXT CHARACTER SET latin1", good: []string{strings.Repeat("é", 255)}, bad: []string{strings.Repeat("é", 255) + " "}},
	{sql: "TINYTEXT CHARACTER SET utf16", good: []string{"é"}, bad: []string{strings.Repeat("é", 127) + "  "}},
	{sql: "BINARY(2)", good: []string{"\x00\x00", "\\N", "\xe2\t", "\xff\xff"}, bad: []string{"a"}},
	{sql: "VARBINARY(4)", good: []string{"", "\x00", "A", "a", "a ", "\xc3\n", "\xf0\\"}},
	{sql: `ENUM('z','2','it''s','a,\\b','1','é\n') CHARACTER SET latin1`, good: []string{"z", "2", "it's", `a,\b`, "1", "é\n"}, bad: []string{"3", "Z", "z ", "", "y"}},
	{sql: "ENUM('b','','a')", good: []string{"b", "", "a"}, bad: []string{"0", "2"}},
	{sql: "ENUM('😀','x😁') COLLATE utf8mb4_bin", good: []string{"😀", "x😁"}, bad: []string{"😂", "?"}, noKey: true},
	{sql: "ENUM('😀','x') COLLATE utf8mb4_general_ci", only: "MariaDB", good: []string{"😀", "x"}, bad: []string{"😂"}},
	{sql: "SET('b','a','4')", good: []string{"", "b", "b,a", "4"}, bad: []string{"1", "a,b", "a,a", "B", "b,", "c"}, noKey: true},
	{sql: "JSON", good: []string{`{"a": "é😀\\1e999", "b": [0.1, 18446744073709551615, null]}`, "null"}, bad: []string{"{", ""}, noKey: true},
	{sql: "JSON", only: "MySQL", bad: []string{"[0.12345678901234567890123]", "123456789012345678901234567890"}, noKey: true},
	{sql: "POINT", good: []string{"\x00\x00\x00\x00\x01\x01\x00\x00\x00" + strings.Repeat("\x00\x00\x00\x00\x00\x00\xf0\x3f", 2)}, bad: []string{"POINT(1 1)"}, noKey: true},
	{sql: "UUID", only: "MariaDB", good: []string{"ffffffff-0000-1000-8000-000000000001", "00000000-0000-1000-8000-000000000002"}, bad: []string{"x"}},
	{sql: "INET6", only: "MariaDB", good: []string{"::1", "::ffff:1.2.3.4", "9::", "2001:db8::1:2:34"}, bad: []string{"0123456789abcdef"}},
}

func TestTypes(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		db := open(t, server.URL, dialect.Options{})
		for i, c := range typeCases {
			if c.only != "" && (c.only == "MariaDB") != server.Server.IsMariaDB() {
				continue
			}
			t.Run(c.sql, func(t *testing.T) {
				conn, name := lease(t, db), fmt.Sprint("t", i)
				server.Exec(t, "CREATE TABLE "+name+" (id INT PRIMARY KEY, v "+c.sql+" NULL)")
				var lines, rotated []string
				values := append([]string{"NULL"}, c.good...)
				for id, text := range values {
					lines = append(lines, fmt.Sprint(id, "|", text))
					rotated = append(rotated, fmt.Sprint(id, "|", values[(id+1)%len(values)]))
				}
				check := func(statement dialect.Statement, lines []string, keys ...int) {
					t.Helper()
					must(t, load(t, db, name, statement, textRows(lines...), keys...))
					wantLines(t, show(query(t, conn, "SELECT * FROM "+name+" ORDER BY id")), lines...)
				}
				check(dialect.Insert, lines)
				check(dialect.Update, rotated, 0)
				check(dialect.Upsert, lines, 0)
				for _, text := range c.bad {
					for _, statement := range []dialect.Statement{dialect.Insert, dialect.InsertIgnore} {
						err := load(t, db, name, statement, textRows("99|"+text))
						if dialect.CauseOf(err) != dialect.BadData || strings.Contains(err.Error(), "at row") {
							t.Errorf("%s %q gave %v", statement, text, err)
						}
					}
				}
				if !c.noKey {
					checkLiterals(t, conn, name)
				}
				for id, line := range lines {
					must(t, load(t, db, name, dialect.Delete, textRows(line), 1))
					wantLines(t, server.Rows(t, "SELECT COUNT(*) FROM "+name), fmt.Sprint(len(lines)-id-1))
				}
			})
		}
	})
}

// checkLiterals wants each value's literal to cut the table where ORDER BY puts
// that value, with an index and without.
func checkLiterals(t *testing.T, conn dialect.Conn, name string) {
	column := describe(t, conn, name).Columns[1]
	for range 2 {
		rows := query(t, conn, "SELECT v FROM "+name+" WHERE id > 0 ORDER BY v")
		for i, row := range rows {
			literal, err := syntax{}.Literal(column, row[0])
			must(t, err)
			for operator, want := range map[string]int{"<": i, "<=": i + 1, "=": 1, ">=": len(rows) - i, ">": len(rows) - i - 1} {
				sql := fmt.Sprintf("SELECT v FROM %s WHERE v %s %s", name, operator, literal)
				if got := len(query(t, conn, sql)); got != want {
					t.Errorf("%s: %d rows, want %d", sql, got, want)
				}
			}
		}
		if strings.Contains(column.Type.SQL, "text") {
			return
		}
		exec(t, conn, "ALTER TABLE "+name+" ADD INDEX (v)")
	}
}

func TestLiteralRefusesWhatItCannotOrder(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (a SET('a'), b POINT, c VARCHAR(3) CHARACTER SET cp932, d ENUM('b'), e INT, f DOUBLE)")
	for _, column := range describe(t, connect(t, server), "t").Columns {
		_, err := syntax{}.Literal(column, value.Text("a"))
		wantCause(t, err, dialect.BadStatement, "column "+column.Name)
	}
}

func TestCompareUsesTheIndex(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (a VARCHAR(9) CHARACTER SET latin1, b INT, PRIMARY KEY (a, b))")
	db := open(t, server.URL, dialect.Options{})
	conn := lease(t, db)
	var lines []string
	for i := range 2000 {
		lines = append(lines, fmt.Sprintf("é\\%04d|%d", i/2, i))
	}
	must(t, load(t, db, "t", dialect.Insert, textRows(lines...)))
	literal, err := syntax{}.Literal(describe(t, conn, "t").Columns[0], value.Text(`é\0998`))
	must(t, err)
	reads := func() (n int) {
		_, err := fmt.Sscanf(show(query(t, conn, "SHOW SESSION STATUS LIKE 'Handler_read_next'"))[0], "Handler_read_next|%d", &n)
		must(t, err)
		return n
	}
	before := reads()
	where := syntax{}.Compare([]string{"a", "b"}, ">", []string{literal, "1996"})
	wantLines(t, show(query(t, conn, "SELECT * FROM t WHERE "+where+" ORDER BY a, b")), lines[1997:]...)
	if n := reads() - before; n < 3 || n > 10 {
		t.Errorf("the server stepped over %d index entries for 3 rows", n)
	}
}

func TestRandomBytesAndFloatsAreExact(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		server.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, a MEDIUMBLOB, f FLOAT, d DOUBLE, z MEDIUMBLOB)")
		random := rand.New(rand.NewPCG(1, 2))
		blob := func() record.Value {
			raw := make([]byte, random.IntN(40))
			if random.IntN(100) == 0 {
				raw = make([]byte, longValue-1+random.IntN(3)*random.IntN(2*longValue)+random.IntN(2))
			}
			for i := range raw {
				if raw[i] = byte(random.Uint32()); random.IntN(4) == 0 {
					raw[i] = "\\\t\nN\x00\xe2\xf0"[random.IntN(7)]
				}
			}
			return record.Value{Kind: record.Bytes, Bytes: raw}
		}
		var rows []record.Row
		for id := range int64(3000) {
			f := math.Float32frombits(random.Uint32() &^ (1 << (23 + id%8)))
			d := math.Float64frombits(random.Uint64() &^ (1 << (52 + id%11)))
			rows = append(rows, record.Row{value.Int(id), blob(), value.Float32(f), value.Float64(d), blob()})
		}
		db := open(t, server.URL, dialect.Options{})
		conn := lease(t, db)
		must(t, load(t, db, "t", dialect.Insert, rows))
		same := func(a, b record.Value) bool {
			return a.Kind == b.Kind && a.Int == b.Int && bytes.Equal(a.Bytes, b.Bytes)
		}
		got := query(t, conn, "SELECT * FROM t ORDER BY id")
		for i, row := range rows {
			if !slices.EqualFunc(row, got[i], same) {
				t.Fatalf("%.300q came back as %.300q", show(rows[i:i+1]), show(got[i:i+1]))
			}
		}
	})
}

func TestComputedBits(t *testing.T) {
	server := dbtest.MariaDB(t)
	server.Exec(t, "CREATE TABLE t (b BIT(16)); INSERT INTO t VALUES (7), (12594); CREATE VIEW v AS SELECT b, COALESCE(b) c FROM t")
	conn := connect(t, server)
	for _, sql := range []string{
		"SELECT b FROM t ORDER BY b", "SELECT DISTINCT b FROM t ORDER BY 1", "SELECT b FROM t UNION SELECT b FROM t ORDER BY 1",
		"SELECT MAX(b) FROM t GROUP BY b ORDER BY b",
		"SELECT COALESCE(b) FROM t", "SELECT IF(b > 0, b, b) FROM t", "SELECT b FROM v", "SELECT c FROM v",
		"SELECT (SELECT b FROM t u WHERE u.b = t.b) FROM t", "SELECT * FROM (SELECT b FROM t LIMIT 5) u", "SELECT COALESCE(b) FROM t ORDER BY RAND() * 0, b",
	} {
		rows, err := tryQuery(t, conn, sql)
		if got := show(rows); !slices.Equal(got, []string{"7", "12594"}) {
			t.Errorf("%s gave %q, %v", sql, got, err)
		}
	}
}

func TestNegativeZero(t *testing.T) {
	bothPaths(t, func(t *testing.T, server *dbtest.Database) {
		server.Exec(t, "CREATE TABLE t (f FLOAT, d DOUBLE)")
		db := open(t, server.URL, dialect.Options{})
		conn := lease(t, db)
		err := load(t, db, "t", dialect.Insert, textRows("-0|-0"))
		if server.Server.IsMariaDB() {
			wantCause(t, err, dialect.BadData, "column f", "sign")
			return
		}
		must(t, err)
		wantLines(t, show(query(t, conn, "SELECT * FROM t")), "-0|-0")
	})
}
