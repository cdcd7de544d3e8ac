package sqlite_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func decimal(text string) record.Value {
	return record.Value{Kind: record.Decimal, Bytes: []byte(text)}
}

func TestValueIsStoredExactlyOrRefused(t *testing.T) {
	const refused = ""
	negativeZero := value.Float64(math.Copysign(0, -1))
	conn := begin(t, open(t, dbtest.SQLite(t).URL, dialect.Options{}))
	for _, c := range []struct {
		definition string
		given      record.Value
		stored     string
	}{
		{"(v INT)", value.Text("007"), refused},
		{"(v INT)", value.Text(" 7"), refused},
		{"(v INT)", value.Text("1e3"), refused},
		{"(v STRING)", value.Text("1.10"), refused},
		{"(v INT)", value.Text("7"), "integer:7"},
		{"(v INT)", value.Text("0x10"), "text:0x10"},
		{"(v NUMERIC)", value.Text("12.5"), "float64:12.5"},
		{"(v DATE)", value.Text("2020-01-02T03:04:05Z"), "text:2020-01-02T03:04:05Z"},
		{"(v DECIMAL(38,12))", decimal("12345678901234567890.000000000001"), refused},
		{"(v NUMERIC)", decimal("18446744073709551615"), refused},
		{"(v NUMERIC)", decimal("0.10000000000000001"), refused},
		{"(v NUMERIC)", decimal("9223372036854775807.00"), "integer:9223372036854775807"},
		{"(v NUMERIC)", decimal("-12.50"), "float64:-12.5"},
		{"(v REAL)", decimal("9007199254740993"), refused},
		{"(v TEXT)", decimal("-12.50"), "text:-12.50"},
		{"(v)", decimal("-12.50"), "text:-12.50"},
		{"(v REAL)", value.Int(1<<53 + 1), refused},
		{"(v REAL)", value.Int(math.MaxInt64), refused},
		{"(v REAL)", value.Int(1 << 53), "float64:9.007199254740992e+15"},
		{"(v REAL)", value.Float64(math.NaN()), refused},
		{"(v)", value.Float64(math.NaN()), refused},
		{"(v TEXT)", value.Float64(math.NaN()), "text:NaN"},
		{"(v REAL)", negativeZero, refused},
		{"(v)", negativeZero, "float64:-0"},
		{"(v REAL)", value.Float64(math.Inf(-1)), "float64:-Infinity"},
		{"(v REAL)", value.Float32(0.1), "float64:0.10000000149011612"},
		{"(v TEXT)", value.Float64(0.30000000000000004), "text:0.30000000000000004"},
		{"(v BOOLEAN)", value.Bool(true), "integer:1"},
		{"(v DATE)", record.Value{Kind: record.Date, Int: -1}, "text:1969-12-31"},
		{"(v TIME)", record.Value{Kind: record.Time, Int: 1}, "text:00:00:00.000001"},
		{"(v TIMESTAMP)", record.Value{Kind: record.Instant}, "text:1970-01-01 00:00:00+00:00"},
		{"(v ANY) STRICT", value.Text("007"), "text:007"},
		{"(v ANY)", value.Text("007"), refused},
		{"(v TEXT) STRICT", record.Value{Kind: record.Bytes}, refused},
		{"(v INTEGER PRIMARY KEY)", record.Value{}, refused},
		{"(v INTEGER PRIMARY KEY) WITHOUT ROWID", record.Value{}, refused},
		{"(v INTEGER PRIMARY KEY DESC)", record.Value{}, "null:"},
		{"(v NOT NULL ON CONFLICT REPLACE DEFAULT 1)", record.Value{}, refused},
		{"(v NOT NULL ON CONFLICT IGNORE)", record.Value{}, refused},
	} {
		t.Run(c.definition+" "+show(record.Row{c.given}), func(t *testing.T) {
			exec(t, conn, "CREATE TABLE t "+c.definition)
			defer exec(t, conn, "DROP TABLE t")
			err := load(t, conn, "t", dialect.Insert, &source{{c.given}})
			if c.stored != refused {
				must(t, err)
				wantRows(t, query(t, conn, "SELECT * FROM t"), c.stored)
			} else if failure, ok := errors.AsType[*dialect.Error](err); !ok || failure.Cause != dialect.BadData || failure.Column != "v" {
				t.Errorf("got %#v (%v), want bad data in column v", err, err)
			}
		})
	}
}

// randomValue favours what lies near the border of text and number.
func randomValue(random *rand.Rand) record.Value {
	text := make([]byte, random.IntN(6))
	for i := range text {
		const alphabet = "0011995..ee+- \t\x00\xff'\\x"
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	switch random.IntN(8) {
	case 0:
		return value.Int(int64(random.Uint64()) >> random.IntN(64))
	case 1:
		return value.Float64(math.Float64frombits(random.Uint64()))
	case 2:
		return value.Float64(float64(int64(random.Uint64())>>random.IntN(64)) / 100)
	case 3:
		return record.Value{Kind: record.Bytes, Bytes: text}
	}
	return record.Value{Kind: record.String, Bytes: text}
}

func TestEveryStoredValueIsCopiedAndFoundAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	conn := begin(t, open(t, dbtest.SQLite(t).URL, dialect.Options{}))
	syntax := open(t, "sqlite:unused", dialect.Options{})
	const columns = "(id INTEGER PRIMARY KEY, i INT, r REAL, n DATETIME, t TEXT, b)"
	exec(t, conn, "CREATE TABLE original "+columns)
	exec(t, conn, "CREATE TABLE copy "+columns)
	for id := range 1500 {
		v := randomValue(random)
		if v.Kind == record.Float64 && math.IsNaN(value.Float(v)) {
			v = value.Float64(math.Inf(id%2 - 1))
		}
		_, err := conn.Exec(t.Context(), "INSERT INTO original VALUES (NULL, ?1, ?1, ?1, ?1, ?1)", v)
		must(t, err)
		literal, err := syntax.Literal(schema.Column{}, v)
		must(t, err)
		wantRows(t, query(t, conn, "SELECT "+literal), show(record.Row{v}))
	}
	rows, err := conn.Query(t.Context(), "SELECT * FROM original")
	must(t, err)
	must(t, load(t, conn, "copy", dialect.Insert, rows))
	wantRows(t, query(t, conn, "SELECT * FROM copy"), query(t, conn, "SELECT * FROM original")...)
}

func TestAcceptedTextReadsBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	conn := begin(t, open(t, dbtest.SQLite(t).URL, dialect.Options{}))
	exec(t, conn, "CREATE TABLE t (n NUMERIC, r REAL)")
	accepted := 0
	for range 600 {
		v := randomValue(random)
		if v.Kind != record.String {
			continue
		}
		if err := load(t, conn, "t", dialect.Insert, &source{{v, v}}); err != nil {
			wantError(t, err, dialect.BadData, "declare the column TEXT")
			continue
		}
		accepted++
		for cell := range strings.SplitSeq(query(t, conn, "DELETE FROM t RETURNING *")[0], "|") {
			if _, text, _ := strings.Cut(cell, ":"); text != string(v.Bytes) {
				t.Errorf("%q was stored as %q", v.Bytes, cell)
			}
		}
	}
	if accepted == 0 {
		t.Error("nothing was accepted")
	}
}

func TestTextInAUTF16File(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Name += "16"
	db := open(t, "sqlite:"+file.Name, dialect.Options{})
	conn, err := db.Writer(t.Context())
	must(t, err)
	defer conn.Release()
	exec(t, conn, "PRAGMA encoding = 'UTF-16le'")
	exec(t, conn, "CREATE TABLE t (v TEXT)")
	must(t, conn.Begin(t.Context()))
	must(t, load(t, conn, "t", dialect.Insert, &source{{value.Text("\ufeffé\x00😀")}}))
	wantRows(t, query(t, conn, "SELECT v FROM t"), "text:\ufeffé\x00😀")
	wantError(t, load(t, conn, "t", dialect.Insert, &source{{value.Text("\xff")}}), dialect.BadData, "UTF-16")
}

func TestConflictClausesDropNoRow(t *testing.T) {
	conn := begin(t, open(t, dbtest.SQLite(t).URL, dialect.Options{}))
	for _, clause := range []string{"REPLACE", "IGNORE", "ROLLBACK", "FAIL"} {
		exec(t, conn, fmt.Sprintf("CREATE TABLE t (k PRIMARY KEY ON CONFLICT %s, v UNIQUE ON CONFLICT %[1]s)", clause))
		exec(t, conn, "INSERT INTO t VALUES (1, 1), (2, 2)")
		for _, statement := range []dialect.Statement{dialect.Insert, dialect.Upsert, dialect.Update} {
			wantError(t, load(t, conn, "t", statement, &source{{value.Int(2), value.Int(1)}}), dialect.Duplicate, "UNIQUE")
		}
		must(t, load(t, conn, "t", dialect.InsertIgnore, &source{{value.Int(2), value.Int(3)}}))
		wantError(t, load(t, conn, "t", dialect.InsertIgnore, &source{{value.Int(3), value.Int(1)}}), dialect.Duplicate, "UNIQUE")
		wantRows(t, query(t, conn, "SELECT k || v FROM t ORDER BY k"), "text:11", "text:22")
		exec(t, conn, "DROP TABLE t")
	}
}

func TestTriggers(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, `CREATE TABLE t (k PRIMARY KEY, v); INSERT INTO t VALUES (1, 'a'), (7, 'a');
		CREATE TABLE seen (v UNIQUE);
		CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO seen VALUES (new.v); END;
		CREATE TRIGGER i BEFORE INSERT ON t WHEN new.k = 7 BEGIN SELECT RAISE(IGNORE); END;
		CREATE TRIGGER u BEFORE UPDATE ON T WHEN new.k = 7 BEGIN SELECT RAISE(IGNORE); END;
		CREATE TRIGGER d BEFORE DELETE ON t WHEN old.k = 7 BEGIN SELECT RAISE(IGNORE); END;
		CREATE TRIGGER r BEFORE INSERT ON t WHEN new.k = 8 BEGIN SELECT RAISE(ROLLBACK, 'no eights'); END`)
	conn := begin(t, open(t, file.URL, dialect.Options{}))
	row := func(key int64) record.Row { return record.Row{value.Int(key), value.Text("b")} }
	must(t, load(t, conn, "t", dialect.Insert, &source{row(2), row(3)}))
	for _, statement := range []dialect.Statement{dialect.InsertIgnore, dialect.Upsert, dialect.Update, dialect.Delete} {
		must(t, load(t, conn, "t", statement, &source{row(1), row(4), row(4)}))
		wantError(t, load(t, conn, "t", statement, &source{row(7)}), dialect.BadData, "RAISE(IGNORE)")
	}
	wantError(t, load(t, conn, "t", dialect.Insert, &source{row(7)}), dialect.BadData, "RAISE(IGNORE)")

	wantError(t, load(t, conn, "t", dialect.Insert, &source{row(8)}), dialect.Transient, "no eights")
	_, err := conn.Exec(t.Context(), "INSERT INTO t VALUES (9, 'outside the transaction')")
	wantError(t, err, dialect.Transient, "rolled back")
	wantError(t, conn.Commit(t.Context()), dialect.Transient, "rolled back")
	wantRows(t, file.Rows(t, "SELECT k FROM t ORDER BY k"), "1", "7")
}

func TestViewsAndVirtualTablesAreNotLoaded(t *testing.T) {
	file := dbtest.SQLite(t)
	file.Exec(t, "CREATE VIEW v AS SELECT 1 AS a; CREATE VIRTUAL TABLE r USING rtree(id, low, high)")
	conn := begin(t, open(t, file.URL, dialect.Options{}))
	for _, table := range []string{"v", "r"} {
		wantError(t, load(t, conn, table, dialect.Insert, &source{}), dialect.BadStatement, "ordinary table")
	}
}
