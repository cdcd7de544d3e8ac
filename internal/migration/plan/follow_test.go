package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const follow = "follow true"

func deferrable(ix schema.Index) schema.Index { ix.Deferrable = true; return ix }
func logged(ix schema.Index) schema.Index     { ix.Logged = true; return ix }

// generating makes a column one that only the source can compute.
func generating(d *schema.Definition, column string, from ...string) *schema.Definition {
	c := d.Column(column)
	c.Generated, c.Computed = true, &schema.Expression{SQL: "f()", Needs: "function f", Columns: from}
	return d
}

func cascading(d *schema.Definition, column, parent, onDelete, onUpdate string) *schema.Definition {
	referring(d, d.Name.Name+"_"+column, column, parent, "id")
	key := &d.ForeignKeys[len(d.ForeignKeys)-1]
	key.OnDelete, key.OnUpdate = onDelete, onUpdate
	return d
}

func TestFeeds(t *testing.T) {
	source := database(t, "postgres", formed(schema.Parent, table("hit")), partOf("hit", table("lo")), partOf("hit", formed(schema.Parent, table("hi"))),
		partOf("hi", table("far/top")), table("pet"), heirOf("pet", table("cat")))
	feeds := func(p *Plan) []string {
		return each(p, func(t *Table) (text string) {
			for _, feed := range t.Feeds {
				text += " " + feed.String()
			}
			return t.Name + ":" + text
		})
	}
	merged := []string{"hit: public.lo far.top", "pet: public.pet", "cat: public.cat"}
	wantEqual(t, "merged", feeds(planOf(t, source, database(t, "mariadb"), follow)), merged)
	wantEqual(t, "in part", feeds(planOf(t, source, database(t, "mariadb"), follow, "tables hit", "exclude lo")), []string{"hit: far.top"})
	wantEqual(t, "apart", feeds(planOf(t, source, database(t, "postgres"), follow, "tables hit")), []string{"hit:", "lo: public.lo", "hi:", "far.top: far.top"})
	wantEqual(t, "not followed", feeds(planOf(t, source, database(t, "mariadb"), "tables cat")), []string{"cat:"})

	settings, _ := ParseFor(valuesOf(follow), true)
	export, err := MakeExport(t.Context(), settings, source)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "an export", feeds(export), merged)
	wantEqual(t, "its key", export.Tables[0].Key, []string{"id"})
}

func TestWhatAFollowedTableGoesBy(t *testing.T) {
	lateKey := table("t", "id!!", "code!")
	lateKey.Indexes = []schema.Index{deferrable(lateKey.Indexes[0]), unique("u", "code")}
	for name, c := range map[string]struct {
		table         *schema.Definition
		flag          string
		identity, key []string
	}{
		"its primary key":        {indexed(table("t", "id!!", "code!"), unique("u", "code")), "", []string{"id"}, []string{"id"}},
		"no deferrable key":      {lateKey, "", []string{"code"}, []string{"code"}},
		"its replica identity":   {indexed(table("t", "id!!", "code!"), logged(unique("u", "code"))), "", []string{"code"}, []string{"code"}},
		"a key within that":      {indexed(table("t", "id!!", "code!"), logged(unique("u", "code", "id"))), "", []string{"id"}, []string{"id"}},
		"no generated key":       {indexed(generating(table("t", "id!!", "code!"), "id"), unique("u", "code")), "", []string{"code"}, []string{"code"}},
		"no key that is left":    {table("t", "id!!", "v"), "exclude-columns t.id", nil, nil},
		"no other key to chunk":  {indexed(table("t", "id/inet!!", "code!"), unique("u", "code")), "", []string{"id"}, nil},
		"no index to chunk":      {indexed(table("t", "a!", "b"), index("i", "a"), unique("u", "b")), "strategy chunk", nil, nil},
		"no chunks if not asked": {table("t"), "strategy split", []string{"id"}, nil},
	} {
		flags := those([]string{follow, c.flag}, func(flag string) bool { return flag != "" })
		got := planOf(t, database(t, "postgres", c.table), database(t, "mariadb"), flags...).Tables[0]
		wantEqual(t, name, [][]string{got.Identity, got.Key}, [][]string{c.identity, c.key})
		wantEqual(t, name+": split", got.Split, c.key == nil)
	}
}

func TestAdoptingToFollow(t *testing.T) {
	adopt := func(existing *schema.Definition) (*Table, error) {
		p := planOf(t, database(t, "postgres", indexed(table("t", "id!!", "code!"), unique("u", "code"))), database(t, "postgres", existing), follow)
		return p.Tables[0], p.Adopt(p.Tables[0])
	}
	got, err := adopt(table("t", "id!", "code!!"))
	wantEqual(t, "by the other key", []any{err, got.Identity, got.Key, len(got.Later), len(got.Feeds)}, []any{nil, []string{"code"}, []string{"code"}, 0, 1})
	_, err = adopt(indexed(table("t", "id!", "code!"), deferrable(unique("u", "id"))))
	wantRefusal(t, err, "has no unique key on id")
}

func TestWhatCannotBeFollowed(t *testing.T) {
	for _, engine := range []string{"sqlite", "sqlserver", "oracle"} {
		_, err := tryPlan(database(t, engine), database(t, "postgres"), follow, "tables nothing")
		wantRefusal(t, err, "SQL Server, Oracle and SQLite sources follow by high-water mark only, with --incremental --watermark")
	}
	loose := table("loose", "a")
	loose.Transactional = false
	postgres := database(t, "postgres", formed(schema.View, table("v")), generating(table("sums", "a", "b"), "b"),
		table("up"), cascading(table("down", "id!!", "up"), "up", "up", "CASCADE", ""))
	maria := database(t, "mariadb", loose, generating(table("sums", "a", "b"), "b"), table("top", "id!!", "v"),
		cascading(table("mid", "id!!", "top", "kind/text"), "top", "top", "CASCADE", ""), cascading(table("low", "id!!", "mid"), "mid", "mid", "SET NULL", ""),
		cascading(generating(table("made", "id!!", "top", "twice"), "twice", "top"), "top", "top", "", "CASCADE"),
		cascading(table("tree", "id!!", "up"), "up", "tree", "CASCADE", ""), cascading(table("firm", "id!!", "top"), "top", "top", "RESTRICT", ""))
	for _, c := range []struct {
		source      dialect.Database
		flags, want string
	}{
		{postgres, "tables v", "--exclude v"},
		{postgres, "query q=SELECT 1", "--query q"},
		{postgres, "tables sums", "--exclude-columns sums.b"},
		{postgres, "tables sums|exclude-columns sums.b", ""},
		{postgres, "tables down", ""},
		{maria, "tables loose", "is not transactional"},
		{maria, "tables sums,firm", ""},
		{maria, "tables mid", "needs table top"},
		{maria, "tables top,mid|exclude-columns mid.top", "needs column top"},
		{maria, "tables top,mid|exclude-columns top.id", "needs column id of top"},
		{maria, "tables top,made", "--exclude-columns made.twice"},
	} {
		_, err := tryPlan(c.source, database(t, "sqlite"), append(strings.Split(c.flags, "|"), follow)...)
		if c.want != "" {
			wantRefusal(t, err, c.want)
		} else if err != nil {
			t.Errorf("%s: %v", c.flags, err)
		}
	}
}

func TestFiltersAndCascades(t *testing.T) {
	db := dbtest.MariaDB(t)
	db.Exec(t, `CREATE TABLE top (id int PRIMARY KEY, at datetime);
		CREATE TABLE mid (id int PRIMARY KEY, top int REFERENCES top (id) ON DELETE CASCADE);
		CREATE TABLE low (id int PRIMARY KEY, mid int REFERENCES mid (id) ON DELETE SET NULL, middle text);
		CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree (id) ON DELETE CASCADE)`)
	source := opened(t, db.URL)
	for flags, want := range map[string]string{
		"where mid=id > 1": "goes on to low", "where tree=id > 1": "goes on to tree", "where low=`MID` > 1": "changes column mid",
		"where low=middle = 'it\\'s' OR low.mid = 1 OR middle = 'x'": "changes column mid",
		"where mid=top > 1|exclude low":                              "", "where low=middle = 'mid'": "", "where top=id > 1": "",
	} {
		p, err := tryPlan(source, database(t, "postgres"), append(strings.Split(flags, "|"), follow)...)
		if want != "" {
			wantRefusal(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", flags, err)
		} else {
			wantNotes(t, p, "no the filter")
		}
	}
	wantNotes(t, planOf(t, source, database(t, "postgres"), follow, "where top=at < NOW()", "where low=id IN (SELECT id FROM top)"),
		"top: the filter: depends on the time", "low: the filter: has a subquery")
}

// structure is the tables of a database as its own catalogue spells them, in an order that does not depend on their history.
func structure(t *testing.T, db *dbtest.Database) (lines []string) {
	t.Helper()
	switch db.Engine {
	case "sqlite":
		lines = db.Rows(t, "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%'")
	case "postgres":
		lines = db.Rows(t, `SELECT pg_get_indexdef(indexrelid) || indisreplident || indisvalid FROM pg_index WHERE indexrelid > 16383 AND indrelid::regclass::text NOT LIKE 'pg_toast%'
			UNION ALL SELECT conrelid::regclass || conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid > 16383
			UNION ALL SELECT seqrelid::regclass || ' ' || seqtypid::regtype FROM pg_sequence
			UNION ALL SELECT concat_ws(' ', attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull, attcollation, attidentity,
				pg_get_expr(adbin, adrelid), col_description(attrelid, attnum), (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = atttypid))
			FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
			WHERE attrelid > 16383 AND attnum > 0 AND relkind IN ('r', 'p') AND NOT attisdropped`)
	default:
		for _, name := range db.Rows(t, "SHOW TABLES") {
			for line := range strings.Lines(db.Rows(t, "SHOW CREATE TABLE "+name)[0]) {
				line, _, _ = strings.Cut(line, " AUTO_INCREMENT=")
				lines = append(lines, name+" "+strings.Trim(strings.Split(line, " DEFAULT CHARSET")[0], " ,\n"))
			}
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func run(t *testing.T, target dialect.Database, steps ...dialect.Step) {
	t.Helper()
	for _, step := range steps {
		if err := dialect.Apply(t.Context(), target, step, true); err != nil {
			t.Fatalf("%v\n%s", err, strings.Join(step.SQL, ";\n"))
		}
	}
}

func scriptOf(t *testing.T, p *Plan) string {
	t.Helper()
	var script strings.Builder
	if err := p.WriteScript(&script, p.Tables); err != nil {
		t.Fatal(err)
	}
	return script.String()
}

func TestKeysWaitForCutOver(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, from *dbtest.Database) {
		from.Exec(t, `CREATE TABLE owner (id int PRIMARY KEY, code int NOT NULL, mail varchar(20), v int, CONSTRAINT by_code UNIQUE (code));
			CREATE UNIQUE INDEX by_mail ON owner (mail); CREATE INDEX by_v ON owner (v);
			CREATE TABLE card (id int PRIMARY KEY, code int UNIQUE, FOREIGN KEY (code) REFERENCES owner (code));`+map[bool]string{
			true: `CREATE TABLE seat (id serial PRIMARY KEY DEFERRABLE, code int NOT NULL UNIQUE, at int4range, EXCLUDE USING gist (at WITH &&));
				CREATE UNIQUE INDEX some_seats ON seat (id) WHERE code > 5;
				CREATE TABLE hit (id int PRIMARY KEY, code int NOT NULL, UNIQUE (id, code)) PARTITION BY RANGE (id); CREATE TABLE hit_all PARTITION OF hit DEFAULT;
				CREATE TABLE told (id int PRIMARY KEY, code int NOT NULL UNIQUE); ALTER TABLE told REPLICA IDENTITY USING INDEX told_code_key`,
			false: `CREATE TABLE seat (id int NOT NULL AUTO_INCREMENT UNIQUE, code int PRIMARY KEY)`,
		}[from.Engine == "postgres"])
		source := opened(t, from.URL)
		for _, engine := range dbtest.Engines {
			t.Run(engine.Name, func(t *testing.T) {
				plain, db := engine.Fresh(t), engine.Fresh(t)
				runInClient(t, plain, scriptOf(t, planOf(t, source, opened(t, plain.URL))))
				target := opened(t, db.URL)
				p := planOf(t, source, target, follow)
				early, late, _ := strings.Cut(scriptOf(t, p), "-- "+laterMark)
				runInClient(t, db, early)
				db.Exec(t, "INSERT INTO owner VALUES (1, 1, 'a', 1), (2, 1, 'a', 1); INSERT INTO card VALUES (1, 7), (2, 7)")
				if db.Run("INSERT INTO owner VALUES (1, 2, 'b', 2)") == nil || db.Run("INSERT INTO seat (id, code) VALUES (1, 1), (2, 1)") == nil {
					t.Error("an identity has no key")
				}
				db.Exec(t, "DELETE FROM card; DELETE FROM owner")
				keys, _, _ := strings.Cut(late, "FOREIGN KEY")
				wantEqual(t, "the script has them first", strings.Contains(keys, "by_mail"), true)
				for range 2 {
					for _, table := range partitionsFirst(p.Tables) {
						run(t, target, slices.Concat(table.Later...)...)
					}
				}
				for _, table := range p.Tables {
					for _, key := range table.Design.ForeignKeys {
						run(t, target, key.Add, key.Validate)
					}
				}
				wantEqual(t, "the end", structure(t, db), structure(t, plain))
			})
		}
	})
}
