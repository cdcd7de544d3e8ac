package apply

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestUnchangedValuesSurviveAChangeOfKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.Postgres(t), target, "CREATE TABLE page (id int PRIMARY KEY, n int, body text)")
		history := func(id, size int) []txn {
			return []txn{
				{r.insert("page", id, 0, strings.Repeat("q", size))},
				{r.update("page", nil, row(id, 1, unchanged))},
				{r.update("page", row(id, unchanged, unchanged), row(id+1, 1, unchanged))},
			}
		}
		r.apply(history(1, 20000)...)
		for _, transaction := range history(3, 20000) {
			r.apply(transaction)
		}
		r.apply(history(5, 2_000_000)...)
		r.want("SELECT id, n, length(body) FROM page", "2|1|20000", "4|1|20000", "6|1|2000000")
	})
}

func TestAValueThatDoesNotFitHaltsUntilARuleMendsIt(t *testing.T) {
	r := newRig(t, dbtest.MariaDB(t), dbtest.Postgres(t), "CREATE TABLE t (id int PRIMARY KEY, due date)")
	r.applier.windowBytes = 1
	outcome, err := r.try(txn{r.insert("t", 1, nil)}, txn{r.insert("t", 2, nil), r.insert("t", 3, "0000-00-00")}, txn{r.delete("t", 3, "0000-00-00")})
	wantHalt(t, err, "table t, row id=3, at 2: column due", "--rule zero-date=null", "--reload t")
	if r.want("SELECT id FROM t", "1"); outcome.Done != 0 {
		t.Error(outcome)
	}
	r.table("t").Rules = []rules.Rule{{Name: "zero-date", Action: "null"}}
	r.restart()
	for range 2 {
		outcome, err = r.applier.Apply(t.Context(), r.batches, nil)
		if err != nil || outcome.Changes["t"] != 4 || outcome.Mended["t"]["zero-date=null"] != 1 {
			t.Fatal(outcome, err)
		}
	}
	r.want("SELECT id FROM t", "1", "2")
}

func TestRulesCountOnlyForRowsThatMeetTheFilter(t *testing.T) {
	r := newRig(t, dbtest.MariaDB(t), dbtest.Postgres(t), "CREATE TABLE t (id int PRIMARY KEY, n int, due date)",
		"where", "t=n < 5", "rule", "zero-date=null", "exclude-columns", "t.n")
	outcome := r.apply(txn{r.insert("t", 1, 1, "0000-00-00"), r.insert("t", 2, 9, "0000-00-00"), r.insert("t", 3, 9, "no date")})
	if r.want("SELECT * FROM t", "1|NULL"); outcome.Mended["t"]["zero-date=null"] != 1 {
		t.Error(outcome)
	}
}

func TestKeysThatCollideAreNeverMerged(t *testing.T) {
	r := newRig(t, dbtest.Postgres(t), dbtest.MariaDB(t), "CREATE TABLE t (id varchar(9) PRIMARY KEY, n int)")
	r.target.Exec(t, "ALTER TABLE t MODIFY id varchar(9) COLLATE utf8mb4_general_ci NOT NULL")
	aside := []string{RowDigest(row("A")), RowDigest(row("B"))}
	r.table("t").Watched = true
	r.setup.SetAside = func(_, digest string) bool { return slices.Contains(aside, digest) }
	r.reopen()
	r.apply(txn{r.insert("t", "a", 1), r.insert("t", "b", 2), r.insert("t", "c", 3)})
	outcome := r.apply(txn{
		r.delete("t", "A", unchanged), r.delete("t", "much too long", unchanged),
		r.update("t", row("B", unchanged), row("d", 4)), r.update("t", row("c", unchanged), row("C", 3)),
	})
	if diff := cmp.Diff(aside, outcome.Superseded["t"]); diff != "" {
		t.Error(diff)
	}
	aside = nil
	_, err := r.try(txn{r.insert("t", "e", 5)}, txn{r.insert("t", "D", 6)})
	wantHalt(t, err, `row id="D", at 4`, "--reload t")
	r.want("SELECT * FROM t", "a|1", "b|2", "C|3", "d|4", "e|5")
}

func TestRowsWithNoKeyAreToldApartExactly(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.Postgres(t), target, "CREATE TABLE t (word varchar(9), pad char(4), x float8, doc json, d numeric(6,2), r real)")
		if target.Engine == "mysql" {
			target.Exec(t, "ALTER TABLE t MODIFY word varchar(9) COLLATE utf8mb4_general_ci")
			r.reopen()
		}
		of := func(word any, x float64) []any {
			return []any{word, "p   ", x, `{"a": 1}`, record.Value{Kind: record.Decimal, Bytes: []byte("1.5")}, value.Float32(0.1)}
		}
		next := math.Nextafter(0.1, 1)
		var inserts txn
		for _, values := range [][]any{of("a", 0.1), of("A", 0.1), of("a ", 0.1), of("A", 0.1), of(nil, 0.1), of(nil, next), of("", next)} {
			inserts = append(inserts, r.insert("t", values...))
		}
		r.apply(inserts)
		r.apply(txn{r.delete("t", of("A", 0.1)...), r.delete("t", of("a ", 0.1)...), r.update("t", row(of(nil, next)...), row(of("z", 0.1)...))})
		r.want("SELECT word, CASE WHEN x > 0.1 THEN 1 ELSE 0 END FROM t", "a|0", "A|0", "NULL|0", "z|0", "|1")

		_, err := r.try(txn{r.delete("t", of("A", 0.1)...)}, txn{r.delete("t", of("A", 0.1)...)})
		wantHalt(t, err, `row word="A"`, "at 4", "no such row")
		r.table("t").Watched, r.setup.SetAside = true, func(_, digest string) bool { return digest == RowDigest(row(of("A", 0.1)...)) }
		r.restart()
		_, err = r.applier.Apply(t.Context(), r.batches[2:], nil)
		must(t, err)
		r.want("SELECT word FROM t", "a", "NULL", "z", "")
	})
}

func TestPostgresTakesEveryTypeByArrays(t *testing.T) {
	const columns = `a int[], b bit(3), c char(3), e mood, f jsonb, g money, h interval(2), i bytea, j uuid, k timestamptz, l numeric, m bool,
		n point, o short, p date, q time, r varchar(3)[], s smallint, u xml`
	r := postgresRig(t, `CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN short AS varchar(3);
		CREATE TABLE keyed (id char(2) PRIMARY KEY, `+columns+`); CREATE TABLE keyless (id char(2), `+columns+`);
		INSERT INTO keyed VALUES ('k', '{{1},{NULL}}', '101', 'c', 'ok', '{"a": 1.50}', 1.25, '1 day 0.12 s', '\x00ff', gen_random_uuid(), 'infinity', 'NaN', true,
			'(1,2)', 'a\b', '0044-03-15 BC', '24:00', '{"a,b"}', -1, '<a/>')`)
	conn, err := r.setup.Source.Reader(t.Context())
	must(t, err)
	defer conn.Release()
	rows, err := conn.Query(t.Context(), "SELECT * FROM keyed")
	must(t, err)
	var full record.Row
	must(t, dialect.VisitRows(rows, func(row record.Row) error {
		full = imageOf(row).values(nil)
		return nil
	}))
	empty := append(record.Row{full[0]}, make(record.Row, len(full)-1)...)
	for _, name := range []string{"keyed", "keyless"} {
		r.apply(txn{{Operation: change.Insert, Table: r.logged[name], After: empty}})
		r.apply(txn{r.update(name, empty, full)})
		r.want("SELECT t::text FROM "+name+" t", r.source.Rows(t, "SELECT t::text FROM keyed t")...)
		r.apply(txn{{Operation: change.Delete, Table: r.logged[name], Before: full}})
		r.want("SELECT count(*) FROM "+name, "0")
	}
	r.want("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'pg_temp%'", "0")
	full[2] = value.Text("1010")
	_, err = r.try(txn{r.update("keyed", nil, full)})
	wantHalt(t, err, "bit")
}

func TestGeneratedAndTargetOnlyColumns(t *testing.T) {
	r := sqliteRig(t, `CREATE TABLE t (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED,
		hash text GENERATED ALWAYS AS (left(md5(n::text), 2)) STORED); INSERT INTO t VALUES (2, 1)`)
	r.target.Exec(t, "ALTER TABLE t ADD mine text")
	r.reopen()
	r.apply(txn{r.insert("t", 2, 1)})
	r.target.Exec(t, "UPDATE t SET mine = 'kept'")
	r.source.Exec(t, "UPDATE t SET id = 3, n = 2")
	r.apply(txn{r.update("t", nil, row(2, 2)), r.update("t", row(2, unchanged), row(3, 2))})
	r.want("SELECT * FROM t", "3|2|4|c8|kept")
}

func TestHeirsAndPartitions(t *testing.T) {
	const ddl = `CREATE TABLE base (id int PRIMARY KEY, n int); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (base);
		CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (5); CREATE TABLE high PARTITION OF whole DEFAULT`
	r := postgresRig(t, ddl)
	truncate := func(table *change.Table) change.Change {
		return change.Change{Operation: change.Truncate, Table: table}
	}
	r.apply(txn{r.insert("base", 1, 1), r.insert("heir", 1, 2), r.insert("heir", 2, 3)})
	r.apply(txn{r.delete("base", 1, unchanged)}, txn{truncate(r.logged["base"])})
	r.want("SELECT n FROM base", "2", "3")

	r = sqliteRig(t, ddl)
	low, high := *r.logged["whole"], *r.logged["whole"]
	low.Name.Name, high.Name.Name = "low", "high"
	r.apply(txn{{Table: &low, After: row(1)}}, txn{truncate(&low), truncate(&high)}, txn{{Table: &high, After: row(7)}})
	r.want("SELECT id FROM whole", "7")
	if _, err := r.try(txn{truncate(&low)}); err != nil || !slices.Equal(r.applier.Standing().Doubted, []string{"whole"}) {
		t.Fatal(err, r.applier.Standing())
	}
}

func TestManyRowsWithNoKeyAreDeletedOneCopyEach(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.MariaDB(t), target, "CREATE TABLE t (n int, s varchar(5))")
		var inserts, deletes txn
		for n := range 600 {
			inserts, deletes = append(inserts, r.insert("t", n, "a")), append(deletes, r.delete("t", n, "a"))
		}
		r.apply(append(inserts, r.insert("t", 1, "A"), r.insert("t", 2, "a "), r.insert("t", 3, "a"), r.insert("t", 4, "a"), r.insert("t", nil, nil)))
		r.apply(append(deletes, r.delete("t", 4, "a"), r.delete("t", nil, nil)))
		r.want("SELECT n, s FROM t ORDER BY n", "1|A", "2|a ", "3|a")

		// A second copy of one row does not make up for another that is missing.
		r.apply(txn{r.insert("t", 3, "a")})
		_, err := r.try(txn{r.delete("t", 1, "A"), r.delete("t", 2, "a "), r.delete("t", 3, "a"), r.delete("t", 9, "a")})
		wantHalt(t, err, "no such row")
	})
}
