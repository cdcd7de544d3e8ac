package verify

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// keyed compares by keys, and notes the queries.
type keyed struct {
	*Checker
	t    *testing.T
	plan *plan.Plan

	mu      sync.Mutex
	queries []string
}

func (r *rig) keyed() *keyed {
	p, source, target := r.plan()
	r.t.Cleanup(func() { source.Close(); target.Close() })
	k := &keyed{t: r.t, plan: p}
	k.Checker = &Checker{Source: source, Target: target, Read: k.noting(source.Reader), ReadTarget: k.noting(target.Reader), Workers: 2, Scratch: r.t.TempDir(), limits: r.limits}
	return k
}

type notingConn struct {
	dialect.Conn
	in *keyed
}

func (k *keyed) noting(lease dialect.Leaser) dialect.Leaser {
	return func(ctx context.Context) (dialect.Conn, error) {
		conn, err := lease(ctx)
		return notingConn{conn, k}, err
	}
}

func (c notingConn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	c.in.mu.Lock()
	c.in.queries = append(c.in.queries, sql)
	c.in.mu.Unlock()
	return c.Conn.Query(ctx, sql, args...)
}

func (k *keyed) job(name string) Job {
	table := k.plan.Tables[slices.IndexFunc(k.plan.Tables, func(t *plan.Table) bool { return t.Name == name })]
	return Job{Table: table, Target: table.Existing}
}

// compare also reports whether any query was not limited to keys.
func (k *keyed) compare(name string, keys ...record.Row) (result Result, scanned bool) {
	k.t.Helper()
	job := k.job(name)
	job.Keys, k.queries = append([]record.Row{}, keys...), nil
	result = must(k.Compare(k.t.Context(), job))(k.t)
	return result, slices.ContainsFunc(k.queries, func(sql string) bool {
		return !strings.Contains(sql, " IN (") && !strings.Contains(sql, "1 = 0")
	})
}

func (k *keyed) expect(name, want string, sourceRows int64, keys ...record.Row) {
	k.t.Helper()
	got, scanned := k.compare(name, keys...)
	if got.String() != want || got.SourceRows != sourceRows || scanned {
		k.t.Errorf("%s: got %v of %d rows, want %s of %d; scanned: %v; %v", name, got, got.SourceRows, want, sourceRows, scanned, got.Examples)
	}
}

func textKeys(texts ...string) (keys []record.Row) {
	for _, text := range texts {
		keys = append(keys, record.Row{value.Text(text)})
	}
	return keys
}

func pairsScript(rows int) string {
	var values []string
	for i := range rows {
		values = append(values, fmt.Sprintf("(%d, 'k''%d', %d)", i%7, i, i))
	}
	return "CREATE TABLE two (a INT NOT NULL, b VARCHAR(20) NOT NULL, v INT NOT NULL, PRIMARY KEY (b, a)); CREATE TABLE one (v INT NOT NULL PRIMARY KEY, a INT);" +
		"INSERT INTO two VALUES " + strings.Join(values, ", ") + "; INSERT INTO one SELECT v, a FROM two"
}

func TestKeysLimitAComparison(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, source *dbtest.Database) {
		source.Exec(t, pairsScript(3000))
		source.Exec(t, "DELETE FROM one WHERE v IN (6, 7); DELETE FROM two WHERE v IN (6, 7)")
		dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
			target.Exec(t, pairsScript(3000))
			target.Exec(t, "DELETE FROM one WHERE v < 4; DELETE FROM two WHERE v < 4; UPDATE one SET a = 9 WHERE v > 2995; UPDATE two SET v = 0 WHERE v > 2995")
			k := (&rig{t: t, source: source, target: target, values: plan.Values{}, limits: tinyLimits}).keyed()
			var one, two []record.Row
			for i := range int64(3200) {
				v := i * 2 % 3200 // each even one twice, and some that no table has
				one, two = append(one, record.Row{value.Int(v)}), append(two, record.Row{value.Text(fmt.Sprint("k'", v)), value.Int(v % 7)})
			}
			for name, keys := range map[string][]record.Row{"one": one, "two": two} {
				k.expect(name, "2 missing, 1 extra, 2 different", 1499, keys...)
				k.expect(name, "same", 1000, keys[4:1004]...)
				k.expect(name, "same", 0)
			}
			for _, bad := range []Job{{Keys: two}, {Keys: []record.Row{{{Kind: record.Unchanged}}}}, {Keys: one, Repair: true}} {
				bad.Table, bad.Target = k.job("one").Table, k.job("one").Target
				if got, err := k.Compare(t.Context(), bad); err == nil {
					t.Errorf("a bad job gave %v", got)
				}
			}
		})
	})
}

// unspellable matches the lines of types that one side cannot look up, or not at such a length.
var unspellable = regexp.MustCompile(`(?i)^(jsonb?|document|xml|pair|point|set|geometry)\b|70000`)

// Each column in turn is taken for the Identity, and each value for a key.
func TestKeysOfEveryType(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, source *dbtest.Database) {
		script, types := typesScript(t, source.Engine)
		source.Exec(t, script)
		dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
			r := &rig{t: t, source: source, target: target}
			r.copyInto("t")
			k := r.keyed()
			table := k.job("t").Table
			all := table.Pairs
			for i, line := range types {
				name := fmt.Sprint("c", i)
				var keys []record.Row
				if err := dialect.EachRow(t.Context(), k.Source.Reader, "SELECT "+name+" FROM t WHERE "+name+" IS NOT NULL", func(row record.Row) {
					keys = append(keys, record.Row{{Kind: row[0].Kind, Int: row[0].Int, Bytes: slices.Clone(row[0].Bytes)}})
				}); err != nil {
					t.Fatal(err)
				}
				arrived := int64(len(target.Rows(t, "SELECT id FROM t WHERE "+name+" IS NOT NULL")))
				table.Pairs, table.Identity = []plan.Pair{all[0], all[i+1]}, []string{name}
				got, scanned := k.compare("t", keys...)
				if scanned && unspellable.MatchString(strings.Join(line, " ")) {
					continue
				}
				if scanned || got.SourceRows != int64(len(keys)) || got.TargetRows != arrived || got.Extra+got.Different > 0 {
					t.Errorf("%s: %v, in %d of %d rows and %d of %d: %.600q", line[0], got, got.SourceRows, len(keys), got.TargetRows, arrived, k.queries)
				}
			}
		})
	})
}

var foldingText = map[string]string{"sqlite": "TEXT COLLATE NOCASE", "mysql": "VARCHAR(9) COLLATE utf8mb4_general_ci", "postgres": "TEXT"}

func TestKeysThatFoldCountARowOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		table := func(text string) string {
			return "CREATE TABLE t (k " + text + " NOT NULL PRIMARY KEY); INSERT INTO t VALUES ('a'), ('B')"
		}
		exact := dbtest.SQLite(t)
		newRig(t, db, exact, table(cmp.Or(foldingText[db.Engine], "VARCHAR(9)")), table("TEXT"))
		keys := textKeys("a", "b")
		for i := range listedKeys {
			keys = append(keys, textKeys(fmt.Sprint(i))...)
		}
		for _, r := range []*rig{{t: t, source: db, target: exact}, {t: t, source: exact, target: db}} {
			r.keyed().expect("t", "same", 1, append(keys, textKeys("A", "a")...)...)
		}
	})
}

func TestAKeyIsLookedForAsItWasLoaded(t *testing.T) {
	narrow := map[string][]string{
		"postgres": {"mood", "inet", "uuid", "VARCHAR(2)"},
		"mysql":    {"ENUM('::1')", "VARCHAR(9) CHARSET latin1", "VARCHAR(9) CHARSET utf8mb3", "INT"},
		"sqlite":   {"INTEGER"},
	}
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.SQLite(t), target,
			"CREATE TABLE cut (k TEXT NOT NULL PRIMARY KEY, v INT); INSERT INTO cut VALUES ('abcdef', 1), ('x', 2), ('y', 3)",
			"CREATE TABLE cut (k VARCHAR(3) NOT NULL PRIMARY KEY, v INT); INSERT INTO cut VALUES ('abc', 1), ('old', 2), ('y', 4)")
		if target.Engine == "postgres" {
			target.Exec(t, "CREATE TYPE mood AS ENUM ('::1')")
		}
		for i, declared := range narrow[target.Engine] {
			r.source.Exec(t, fmt.Sprintf("CREATE TABLE t%d (k TEXT NOT NULL PRIMARY KEY); INSERT INTO t%[1]d VALUES ('😀 😀')", i))
			target.Exec(t, fmt.Sprintf("CREATE TABLE t%d (k %s NOT NULL PRIMARY KEY)", i, declared))
		}
		k := r.keyed()
		for i := range narrow[target.Engine] {
			k.expect(fmt.Sprint("t", i), "1 missing", 1, textKeys("::1", "😀 😀", "\xff", "a\x00", "😁")...)
		}
		if target.Engine == "sqlite" {
			return // it cuts nothing
		}
		r.values = plan.Values{"rule": {"long-text=truncate"}, "where": {"cut=v = 1 OR v = 3"}}
		k = r.keyed()
		k.expect("cut", "same", 1, textKeys("abcdef", "x")...)
		k.expect("cut", "1 extra, 1 different", 1, textKeys("older", "y")...)
	})
}

func TestKeysOfPartitionsAndHeirs(t *testing.T) {
	r := newRig(t, dbtest.Postgres(t), dbtest.SQLite(t), `
		CREATE TABLE p (id INT PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF p DEFAULT;
		CREATE TABLE parent (id INT PRIMARY KEY); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (parent);
		INSERT INTO p VALUES (1), (2), (11); INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (11)`, "SELECT 1")
	r.createTables()
	r.repair()
	k, keys := r.keyed(), []record.Row{{value.Int(1)}, {value.Int(11)}}
	k.expect("p", "same", 2, keys...)
	k.expect("parent", "same", 1, keys...)
}

func TestAKeyThatCannotBeSpelledComparesTheWholeTable(t *testing.T) {
	const sql = "CREATE TABLE t (k SET('a', 'b') PRIMARY KEY); INSERT INTO t VALUES ('a')"
	r := newRig(t, dbtest.MariaDB(t), dbtest.MariaDB(t), sql+", ('b')", sql)
	got, _ := r.keyed().compare("t", textKeys("a")...)
	expect(t, got, "1 missing")
}

func TestTheTargetIsReadInItsView(t *testing.T) {
	eachTarget(t, pairsScript(300), func(t *testing.T, r *rig) {
		if r.target.Engine == "sqlite" {
			r.target.Rows(t, "PRAGMA journal_mode = WAL")
		}
		r.limits = tinyLimits
		k := r.keyed()
		job := k.job("one")
		job.Table.Source.Rows = 300
		view := must(k.Target.View(t.Context(), dialect.ViewRequest{Readers: k.Workers, Tables: []schema.TableName{job.Target.Name}}))(t)
		defer view.Close()
		k.ReadTarget = k.noting(view.Reader)
		r.source.Exec(t, "DELETE FROM one WHERE v = 1")
		r.target.Exec(t, "DELETE FROM one WHERE v < 100")
		expect(t, must(k.Compare(t.Context(), job))(t), "1 extra", "extra v=1")
		k.expect("one", "1 extra", 1, record.Row{value.Int(1)}, record.Row{value.Int(2)})
	})
}

func TestARepairNeedsOnlyThePrimaryKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.SQLite(t), target,
			"CREATE TABLE t (id INT NOT NULL PRIMARY KEY, code INT NOT NULL UNIQUE, boss INT REFERENCES t); INSERT INTO t VALUES (1, 1, 3), (2, 2, 1), (3, 3, NULL)",
			"CREATE TABLE t (id INT NOT NULL PRIMARY KEY, code INT NOT NULL, boss INT); INSERT INTO t VALUES (1, 2, 9), (2, 2, 1), (4, 3, 8)")
		k := r.keyed()
		job := k.job("t")
		job.Repair = true
		expect(t, must(k.Compare(t.Context(), job))(t), "same after repairing 3")
	})
}
