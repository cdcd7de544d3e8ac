package verify

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

// items holds the same rows on every engine, each in its own types and spellings.
var items = map[string]string{
	"postgres": `CREATE TABLE item (id int PRIMARY KEY, name varchar(20), code char(4), price numeric(12,3), ratio float8, live boolean,
			seen timestamp(6), born date, raw bytea, token uuid, doc jsonb, twice int GENERATED ALWAYS AS (id*2) STORED);
		INSERT INTO item VALUES
			(1, 'Ann', 'a', 1.5, 0.1, true, '2024-02-29 13:45:00.25', '1999-12-31', '\x00ff', '0a0b0c0d-0000-4000-8000-00000000000f', '{"b": 1, "a": [1, "é"]}'),
			(2, '', 'b', 123456789.012, 0, false, '1969-12-31 23:59:59.999999', '0001-01-01', '', NULL, 'null'),
			(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`,
	"mysql": `CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(20), code CHAR(6), price DECIMAL(14,4), ratio DOUBLE, live TINYINT(1),
			seen DATETIME(6), born DATE, raw BLOB, token CHAR(36), doc JSON, twice INT AS (id*2) STORED) CHARSET utf8mb4;
		INSERT INTO item (id, name, code, price, ratio, live, seen, born, raw, token, doc) VALUES
			(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
			(2, '', 'b', 123456789.012, 0, 0, '1969-12-31 23:59:59.999999', '0001-01-01', '', NULL, 'null'),
			(1, 'Ann', 'a', 1.5, 0.1, 1, '2024-02-29 13:45:00.25', '1999-12-31', X'00ff', '0a0b0c0d-0000-4000-8000-00000000000f', '{"a":[1,"é"],"b":1}')`,
	"sqlite": `CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT, code TEXT, price NUMERIC(12,3), ratio REAL, live BOOLEAN,
			seen DATETIME, born DATE, raw BLOB, token TEXT, doc TEXT, twice INT AS (id*2));
		INSERT INTO item VALUES
			(1, 'Ann', 'a', 1.5, 0.1, 1, '2024-02-29 13:45:00.25', '1999-12-31', X'00ff', '0a0b0c0d-0000-4000-8000-00000000000f', '{"a":[1,"é"],"b":1}'),
			(2, '', 'b', 123456789.012, 0, 0, '1969-12-31 23:59:59.999999', '0001-01-01', X'', NULL, 'null'),
			(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`,
}

// damages are UPDATEs of one row, with the columns that they change.
var damages = []struct {
	id           int
	set, columns string
}{
	{2, "price = 123456789.013", "price"},
	{2, "name = NULL, raw = NULL", "name raw"},
	{3, "name = '', live = false, doc = 'null'", "name live doc"},
	{1, "name = 'Ann '", "name"},
	{1, "name = 'ann', code = 'A'", "name code"},
	{1, "seen = '2024-02-29 13:45:00.250001', born = '2000-01-01'", "seen born"},
	{1, "ratio = 0.10000000000000002", "ratio"},
	{1, `token = '0a0b0c0d-0000-4000-8000-00000000000e', doc = '{"a":["é",1],"b":1}'`, "token doc"},
}

func TestDamageIsNamedAndRepairedBetweenAnyTwoEngines(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, source *dbtest.Database) {
		source.Exec(t, items[source.Engine])
		dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
			r := newRig(t, source, target, "SELECT 1", items[target.Engine])
			expect(t, r.compare()["item"], "same")
			// Each damage has a row of its own, so that one comparison judges all.
			const columns = "name, code, price, ratio, live, seen, born, raw, token, doc"
			var copying, damaging []string
			for i, d := range damages {
				copying = append(copying, fmt.Sprintf("INSERT INTO item (id, %s) SELECT %d, %[1]s FROM item WHERE id = %[3]d", columns, 10+i, d.id))
				damaging = append(damaging, fmt.Sprintf("UPDATE item SET %s WHERE id = %d", d.set, 10+i))
			}
			source.Exec(t, strings.Join(copying, ";"))
			defer source.Exec(t, "DELETE FROM item WHERE id >= 10")
			target.Exec(t, strings.Join(slices.Concat(copying, damaging), ";")+"; UPDATE item SET id = 4 WHERE id = 3")

			got := r.compare()["item"]
			expect(t, got, "1 missing, 1 extra, 8 different")
			for i, d := range damages {
				var named []string
				for _, column := range got.Examples[i].Columns {
					named = append(named, column.Column)
				}
				if got.Examples[i].Row != fmt.Sprint("id=", 10+i) || strings.Join(named, " ") != d.columns {
					t.Errorf("%s: got %v", d.set, got.Examples[i])
				}
			}
			expect(t, r.repair()["item"], "same after repairing 10")
			expectRows(t, target, "SELECT id, name, twice FROM item WHERE id IN (3, 4, 11, 13, 14) ORDER BY id", "3|NULL|6 11||22 13|Ann|26 14|Ann|28")
		})
	})
}

func TestOneEngineKeepsEveryDistinction(t *testing.T) {
	const table = `CREATE TABLE odd (id int PRIMARY KEY, f float8, n numeric, j json, b jsonb, a int[], i interval, ts timestamptz, m money, v varbit);
		INSERT INTO odd SELECT g, 0, 1.50, '{"a": 1}', '[1.0]', '{1,2}', '1 day', 'infinity', 1234.5, B'01' FROM generate_series(1, 10) g;`
	r := newRig(t, dbtest.Postgres(t), dbtest.Postgres(t), table, table+`
		UPDATE odd SET f = '-0' WHERE id = 1; UPDATE odd SET n = 1.5 WHERE id = 2; UPDATE odd SET j = '{"a":1}' WHERE id = 3;
		UPDATE odd SET b = '[1]' WHERE id = 4; UPDATE odd SET a = '{2,1}' WHERE id = 5; UPDATE odd SET i = '24 hours' WHERE id = 6;
		UPDATE odd SET ts = '-infinity' WHERE id = 7; UPDATE odd SET m = 1234.51 WHERE id = 8; UPDATE odd SET v = B'1' WHERE id = 9`)
	expect(t, r.compare()["odd"], "9 different",
		"different id=1: f is 0 in the source and -0 in the target", "different id=2: n is 1.50 in the source and 1.5 in the target")
	expect(t, r.repair()["odd"], "same after repairing 9")

	const loose = "CREATE TABLE odd (id INTEGER PRIMARY KEY, v); INSERT INTO odd VALUES "
	r = newRig(t, dbtest.SQLite(t), dbtest.SQLite(t), loose+"(1, 1), (2, 'a'), (3, '7')", loose+"(1, 1.0), (2, X'61'), (3, 7)")
	expect(t, r.compare()["odd"], "3 different", "different id=1: v is integer 1 in the source and float64 1 in the target")
}

func TestTypesThatDifferInKind(t *testing.T) {
	my, pg := dbtest.MariaDB(t), dbtest.Postgres(t)
	r := newRig(t, my, pg, `SET time_zone = '+02:00';
		CREATE TABLE k (id BIGINT UNSIGNED PRIMARY KEY, f FLOAT, t TIME(3), b BIT(4), at TIMESTAMP NULL, m DECIMAL(8,2), u BINARY(16), y YEAR);
		INSERT INTO k VALUES (18446744073709551615, 1.2345678, '-131:07:09.250', b'0101', '2023-10-29 02:30:00', -1234.5, X'0a0b0c0d00004000800000000000000f', 1999)`,
		`CREATE TABLE k (id numeric(20) PRIMARY KEY, f real, t interval, b bit(4), at timestamptz, m money, u uuid, y smallint);
		INSERT INTO k VALUES (18446744073709551615, 1.2345678, '-131:07:09.25', B'0101', '2023-10-29 00:30:00Z', -1234.5, '0a0b0c0d-0000-4000-8000-00000000000f', 1999)`)
	expect(t, r.compare()["k"], "same")
	pg.Exec(t, "UPDATE k SET f = 1.23457, t = -t, b = B'1010', at = '2023-10-29 02:30:00Z', m = 1234.5, y = 99")
	if got := r.compare()["k"]; got.Different != 1 || len(got.Examples[0].Columns) != 6 {
		t.Errorf("got %v: %v", got, got.Examples)
	}
}

func TestValuesSwappedBetweenRowsOrColumns(t *testing.T) {
	const tables = `CREATE TABLE keyed (id INT PRIMARY KEY, a VARCHAR(5), b VARCHAR(5)); CREATE TABLE bare (a VARCHAR(5), b VARCHAR(5));`
	r := newRig(t, dbtest.SQLite(t), dbtest.SQLite(t),
		tables+"INSERT INTO keyed VALUES (1,'x','1'), (2,'y','2'), (3,'ab','c'); INSERT INTO bare VALUES ('x','1'), ('y','2'), ('p','q')",
		tables+"INSERT INTO keyed VALUES (1,'y','1'), (2,'x','2'), (3,'a','bc'); INSERT INTO bare VALUES ('y','1'), ('x','2'), ('q','p')")
	got := r.compare()
	expect(t, got["keyed"], "3 different", `different id=1: a is "x" in the source and "y" in the target`)
	expect(t, got["bare"], "3 missing, 3 extra", `extra a="q", b="p"`)
}

func TestMissingTableColumnAndGeneratedValue(t *testing.T) {
	const source = `CREATE TABLE gone (id INT); CREATE TABLE thin (id INT, note TEXT);
		CREATE TABLE tile (id INT PRIMARY KEY, area INT GENERATED ALWAYS AS (id*id) STORED); INSERT INTO tile (id) VALUES (2), (3)`
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		got := newRig(t, dbtest.SQLite(t), target, source, `CREATE TABLE thin (id INT);
			CREATE TABLE tile (id INT PRIMARY KEY, area INT GENERATED ALWAYS AS (id+id) STORED); INSERT INTO tile (id) VALUES (2), (3)`).repair()
		if gone := got["gone"]; gone.Clean() || !strings.HasPrefix(gone.Fault, "the target has no table") {
			t.Errorf("got %v", gone)
		}
		expect(t, got["thin"], "the target has no column note")
		expect(t, got["tile"], "1 different", "different id=3: area is 9 in the source and 6 in the target")
	})
}

func TestRulesCountOnlyWhenNamed(t *testing.T) {
	r := newRig(t, dbtest.MariaDB(t), dbtest.Postgres(t), `SET sql_mode = ''; CREATE TABLE permit (id INT PRIMARY KEY, due DATE, note TEXT);
		INSERT INTO permit VALUES (1, '0000-00-00', 'a'), (2, '2022-06-15', CONCAT('b', CHAR(0))), (3, '2022-06-15', 'c')`,
		`CREATE TABLE permit (id int PRIMARY KEY, due date, note text); INSERT INTO permit VALUES (1, NULL, 'a'), (2, '2022-06-15', 'b'), (3, NULL, 'c')`)
	expect(t, r.compare()["permit"], "3 different")
	r.values["rule"] = []string{"zero-date=null", "nul=strip"}
	expect(t, r.compare()["permit"], "1 different", "different id=3: due is 2022-06-15 in the source and NULL in the target")
	r.target.Exec(t, "DELETE FROM permit")
	expect(t, r.repair()["permit"], "same after repairing 3")
	expectRows(t, r.target, "SELECT * FROM permit ORDER BY id", "1|NULL|a 2|2022-06-15|b 3|2022-06-15|c")
}

func TestHeirsAndPartitionsAreComparedOnce(t *testing.T) {
	const tables = `CREATE TABLE pet (id int); CREATE TABLE cat () INHERITS (pet); INSERT INTO pet VALUES (1); INSERT INTO cat VALUES (2);
		CREATE TABLE hit (id int) PARTITION BY RANGE (id); CREATE TABLE hit_lo PARTITION OF hit FOR VALUES FROM (0) TO (10); INSERT INTO hit VALUES (3);`
	r := newRig(t, dbtest.Postgres(t), dbtest.Postgres(t), tables, tables+"INSERT INTO pet VALUES (2), (5); INSERT INTO hit VALUES (4)")
	got := r.repair()
	expect(t, got["hit"], "same")
	expect(t, got["hit_lo"], "same after repairing 1")
	expect(t, got["pet"], "1 extra after repairing 1", "extra id=2")
	expectRows(t, r.target, "SELECT id FROM cat", "2")
}

func TestALongValueIsShownWhereItDiffers(t *testing.T) {
	lead := strings.Repeat("é", 5000)
	const table = "CREATE TABLE essay (id INTEGER PRIMARY KEY, body TEXT); INSERT INTO essay VALUES (1, '%s')"
	r := newRig(t, dbtest.SQLite(t), dbtest.SQLite(t), fmt.Sprintf(table, lead+"\x1bend"), fmt.Sprintf(table, lead))
	expect(t, r.compare()["essay"], "1 different", `different id=1: body is ..."éééééééé\x1bend" in the source and ..."éééééééé" in the target`)
}
