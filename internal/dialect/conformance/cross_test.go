package conformance

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// spellings holds one thing as PostgreSQL, MySQL and SQLite write it.
type spellings [3]string

func everywhere(s string) spellings { return spellings{s, s, s} }

func (s spellings) in(engine string) string {
	return s[slices.Index([]string{"postgres", "mysql", "sqlite"}, engine)]
}

// commonType is a type that every engine has, and the edges that all can hold.
type commonType struct {
	sql spellings
	// literal spells a value @, and show a column @. Empty means @.
	literal, show spellings
	values        []string
}

var (
	quoted = everywhere("'@'")
	hexed  = spellings{"", "hex(@)", ""}
)

func hexOf(texts ...string) (spelled []string) {
	for _, text := range texts {
		spelled = append(spelled, hex.EncodeToString([]byte(text)))
	}
	return spelled
}

var commonTypes = []commonType{
	{sql: everywhere("BOOLEAN"), values: []string{"true", "false"}},
	{sql: everywhere("SMALLINT"), values: []string{"-32768", "32767"}},
	{sql: everywhere("INTEGER"), values: []string{"-2147483648", "2147483647", "0"}},
	{sql: everywhere("BIGINT"), values: []string{"-9223372036854775808", "9223372036854775807", "9007199254740993"}},
	{sql: spellings{"numeric(20)", "BIGINT UNSIGNED", "TEXT"}, literal: quoted, values: []string{"0", "9223372036854775808", "18446744073709551615"}},
	{
		sql: spellings{"real", "FLOAT", "REAL"}, show: spellings{"", "@ + 0e0", ""},
		values: []string{"1.2345677614212036", "16777216", "3.4028234663852886e38", "-1.401298464324817e-45"},
	},
	{sql: everywhere("DOUBLE PRECISION"), values: []string{"0.30000000000000004", "-1.7976931348623157e308", "5e-324", "1e23", "3"}},
	{sql: everywhere("DECIMAL(12,2)"), values: []string{"9999999999.99", "-0.01", "0.10", "7.00", "0"}},
	{
		sql: spellings{"numeric(38,12)", "DECIMAL(38,12)", "TEXT"}, literal: quoted,
		values: []string{"12345678901234567890123456.000000000001", "-99999999999999999999999999.999999999999", "-0.000000000001"},
	},
	{
		sql:     spellings{"text", "TEXT CHARACTER SET utf8mb4", "TEXT"},
		literal: spellings{`convert_from('\x@', 'UTF8')`, "_utf8mb4 x'@'", "CAST(x'@' AS TEXT)"}, show: hexed, values: hexOf(awkwardTexts...),
	},
	{sql: spellings{"char(5)", "CHAR(5)", "CHAR(5)"}, literal: quoted, values: []string{"abcde"}},
	{
		sql: spellings{"bytea", "BLOB", "BLOB"}, literal: spellings{`'\x@'`, "x'@'", "x'@'"}, show: hexed,
		values: hexOf("", "\x00", "\xff\xfe\\N\t\n", `\x00`, "NULL"),
	},
	{sql: everywhere("DATE"), literal: quoted, values: []string{"0001-01-01", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-31"}},
	{sql: everywhere("TIME(6)"), literal: quoted, values: []string{"00:00:00", "12:00:00.5", "23:59:59.999999"}},
	{
		sql: spellings{"timestamp", "DATETIME(6)", "DATETIME"}, literal: quoted,
		values: []string{"0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2023-03-26 02:30:00", "9999-12-31 23:59:59.999999"},
	},
	{
		sql: spellings{"timestamptz", "TIMESTAMP(6) NULL", "TIMESTAMP"}, literal: spellings{"'@+00'", "'@'", "'@+00:00'"},
		values: []string{"1970-01-01 00:00:01", "2023-10-29 00:30:00", "2023-10-29 01:30:00", "2038-01-19 03:14:07.999999"},
	},
	{sql: spellings{"interval", "TIME(3)", "TEXT"}, literal: quoted, values: []string{"24:00:00.001", "131:07:09.251", "-00:20:00.501", "-838:59:58.999"}},
	{sql: spellings{"uuid", "CHAR(36)", "UUID"}, literal: quoted, values: []string{"01020304-0506-0708-090a-0b0c0d0e0f10", "00000000-0000-0000-0000-000000000000"}},
	{sql: spellings{"jsonb", "JSON", "JSON"}, literal: quoted, values: []string{"null", `"null"`, "7", `{"n": 9007199254740993}`, `["é"]`}},
}

// createCommon makes a table with a column of each common type. Filled, it has
// every value and a row of NULLs.
func (s *owned) createCommon(name string, filled bool) {
	engine, height := s.plain.Engine, 0
	definitions := []string{"id INT PRIMARY KEY"}
	for i, c := range commonTypes {
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, c.sql.in(engine)))
		height = max(height, len(c.values)+1)
	}
	sql := fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))
	for id := 0; filled && id < height; id++ {
		sql += fmt.Sprintf("; INSERT INTO %s VALUES (%d", name, id)
		for _, c := range commonTypes {
			if id < len(c.values) {
				sql += ", " + fill(c.literal.in(engine), c.values[id])
			} else {
				sql += ", NULL"
			}
		}
		sql += ")"
	}
	s.setUp("%s", sql)
}

// TestCopyInEveryDirection compares each copy with a table that the target
// filled from its own literals.
func TestCopyInEveryDirection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, source *dbtest.Database) {
		from := own(t, source)
		from.createCommon("original", true)
		dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
			from, to := from.within(t), own(t, target)
			to.createCommon("expected", true)
			to.createCommon("copied", false)
			to.load("copied", dialect.Insert, nil, from.extract("SELECT * FROM original"))

			shown := "SELECT id"
			for i, c := range commonTypes {
				show := c.show.in(target.Engine)
				if target.Engine == "sqlite" {
					show = sqliteExact
				}
				shown += fill(", @ IS NULL, "+cmp.Or(show, "@"), fmt.Sprint("c", i))
			}
			to.holds(shown+" FROM copied ORDER BY id", target.Rows(t, shown+" FROM expected ORDER BY id")...)
		})
	})
}

func TestSQLiteBooleansMayBeWords(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, target *dbtest.Database) {
		from, to := own(t, dbtest.SQLite(t)), own(t, target)
		from.setUp("CREATE TABLE original (n INT, v BOOLEAN); INSERT INTO original VALUES (1, 't'), (2, 'f'), (3, 'true'), (4, 0)")
		to.setUp("CREATE TABLE copied (n INT, v BOOLEAN)")
		to.load("copied", dialect.Insert, nil, from.extract("SELECT * FROM original"))
		to.holds("SELECT n FROM copied WHERE v ORDER BY n", "1", "3")
	})
}

func TestBitStringsKeepTheirBits(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, source *dbtest.Database) {
		const filled = `CREATE TABLE %s (v BIT(8), w BIT(64)); INSERT INTO %[1]s VALUES (B'00000010', X'0000000000000002'),
			(B'00001010', X'8000000000000000'), (B'01100101', X'8AC7230489E80000'), (B'11111111', X'FFFFFFFFFFFFFFFF')`
		from := own(t, source)
		from.setUp(filled, "original")
		dbtest.EachServer(t, func(t *testing.T, target *dbtest.Database) {
			from, to := from.within(t), own(t, target)
			to.setUp(filled+"; CREATE TABLE copied (v BIT(8), w BIT(64))", "expected")
			to.load("copied", dialect.Insert, nil, from.extract("SELECT * FROM original"))
			to.holds("SELECT * FROM copied ORDER BY v", target.Rows(t, "SELECT * FROM expected ORDER BY v")...)
		})
	})
}
