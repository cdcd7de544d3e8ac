package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

// followed is a source and its copy, with what a run would have stored of each table.
type followed struct {
	*testing.T
	from, to       *dbtest.Database
	source, target dialect.Database
	outlines       map[string][]byte
	shapes         map[string]map[string]string
}

func startFollowing(t *testing.T, from, to *dbtest.Database, flags ...string) *followed {
	f := &followed{t, from, to, opened(t, from.URL), opened(t, to.URL), map[string][]byte{}, map[string]map[string]string{}}
	p := f.plan(flags...)
	run(t, f.target, p.Before...)
	for _, table := range p.Tables {
		run(t, f.target, table.Design.Create)
		f.outlines[table.Name], _ = json.Marshal(table.Outline())
		f.shapes[table.Name] = table.Shape
	}
	for _, table := range partitionsFirst(p.Tables) {
		run(t, f.target, slices.Concat(table.Design.Index...)...)
	}
	return f
}

func (f *followed) plan(flags ...string) *Plan {
	return planOf(f.T, f.source, f.target, append(flags, follow)...)
}

func (f *followed) evolve(p *Plan, name string) Evolution {
	var was Outline
	if err := json.Unmarshal(f.outlines[name], &was); err != nil {
		f.Fatal(err)
	}
	return p.Evolve(planned(f.T, p, name), was, f.shapes[name])
}

// want takes "same", "carried", "doubted", "reshaped" or a part of the halt.
func (f *followed) want(p *Plan, name, want string) Evolution {
	f.Helper()
	e, got := f.evolve(p, name), "carried"
	switch {
	case e.Halt != "":
		if got = e.Halt; len(e.Steps) > 0 || !strings.Contains(got, "--on-schema-change accept") || !strings.Contains(got, "--reload "+name) {
			f.Errorf("%s halts with %+v", name, e)
		}
	case fmt.Sprint(e.Shape) != fmt.Sprint(planned(f.T, p, name).Shape):
		got = "reshaped"
	case e.Doubtful:
		got = "doubted"
	case len(e.Changes) == 0 && len(e.Steps) == 0:
		got = "same"
	}
	if !strings.Contains(got, want) {
		f.Errorf("%s: got %s (%q), want %s", name, got, e.Changes, want)
	}
	return e
}

// growths have a table's columns, and its change. Each has a row with the id 1.
var growths = map[string][][3]string{
	"postgres": {
		{"v int", "ADD n varchar(9), ADD e mood", "carried"},
		{"v int", "ADD n int DEFAULT 5, ADD at timestamp DEFAULT now(); COMMENT ON COLUMN @.n IS 'new'", "doubted"},
		{"v int", "ADD n int DEFAULT 5; ALTER TABLE @ ALTER n DROP DEFAULT", "doubted"},
		{"v int DEFAULT 7 NOT NULL, w smallint DEFAULT 3", "ALTER id TYPE bigint, ALTER v TYPE numeric(12,2), ALTER w TYPE int; ALTER SEQUENCE @_id_seq AS bigint", "doubted"},
		{`v varchar(5) COLLATE "C" DEFAULT 'a' NOT NULL, w varchar(5) DEFAULT 'b'`, `ALTER v TYPE varchar(9) COLLATE "C", ALTER w TYPE text`, "carried"},
		{"v numeric(5,2) DEFAULT 1.5, w timestamp(0), x int NOT NULL DEFAULT 1", "ALTER v TYPE numeric(9,2), ALTER w TYPE timestamp(3), ALTER x DROP NOT NULL", "carried"},
		{"v size NOT NULL DEFAULT 's'", "ALTER v SET STATISTICS -1; ALTER TYPE size ADD VALUE 'it''s huge'", "carried"},
	},
	"mysql": {
		{"v int", "ADD n varchar(9) COMMENT 'new', ADD e enum('a','b'), ADD s set('a','b')", "carried"},
		{"v int", "ADD n int DEFAULT 5", "doubted"},
		{"v int DEFAULT 7 NOT NULL COMMENT 'kept' CHECK (v > 0), w smallint unsigned DEFAULT 3",
			"MODIFY id bigint AUTO_INCREMENT, MODIFY v bigint DEFAULT 7 NOT NULL COMMENT 'kept' /*M! CHECK (v > 0) */, MODIFY w int DEFAULT 3", "carried"},
		{"v varchar(5) COLLATE utf8mb4_bin DEFAULT 'a' NOT NULL, w varchar(5) CHARACTER SET latin1, x tinytext, y varbinary(4)",
			"MODIFY v varchar(9) COLLATE utf8mb4_bin DEFAULT 'a', MODIFY w text CHARACTER SET utf8mb4, MODIFY x longtext, MODIFY y blob", "carried"},
		{"v decimal(5,2) DEFAULT 1.5, w datetime DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP",
			"MODIFY v decimal(9,2) DEFAULT 1.5, MODIFY w datetime(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)", "carried"},
		{"v enum('s','m') NOT NULL DEFAULT 's', w set('a','b')", "MODIFY v enum('s','m','it''s huge') NOT NULL DEFAULT 's', MODIFY w set('a','b','c')", "carried"},
		{"v char(3), x time", "MODIFY v varchar(5), MODIFY x time(2)", "doubted"},
		{"v float", "MODIFY v double", "doubted"},
	},
}

func fill(sql string, i int) string { return strings.ReplaceAll(sql, "@", fmt.Sprint("t", i)) }

// TestACarriedTableIsAsIfMadeAnew also repeats the steps, and asks for them again.
func TestACarriedTableIsAsIfMadeAnew(t *testing.T) {
	for _, from := range dbtest.Engines {
		for _, to := range dbtest.Engines {
			if from.Name == "sqlite" {
				continue
			}
			t.Run(from.Name+" to "+to.Name, func(t *testing.T) {
				db, generated := from.Fresh(t), "ADD n int GENERATED ALWAYS AS (v * 2) STORED"
				cases := append(slices.Clone(growths[db.Engine]), [3]string{"v int DEFAULT 4", generated, "doubted"})
				if db.Engine == "postgres" {
					db.Exec(t, "CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE size AS ENUM ('s', 'm')")
				}
				id := map[string]string{"postgres": "id serial", "mysql": "id int AUTO_INCREMENT"}[db.Engine]
				for i, c := range cases {
					db.Exec(t, fill("CREATE TABLE @ ("+id+" PRIMARY KEY, "+c[0]+"); CREATE INDEX by_@ ON @ (id, v); INSERT INTO @ (id) VALUES (1)", i))
				}
				f := startFollowing(t, db, to.Fresh(t))
				for i, c := range cases {
					f.to.Exec(t, fill("INSERT INTO @ (id) VALUES (1)", i))
					db.Exec(t, fill("ALTER TABLE @ "+c[1], i))
				}
				p, halting := f.plan(), f.plan("on-schema-change halt")
				for i, c := range cases {
					f.want(halting, fill("@", i), "has changed in the source: column")
					steps := f.want(p, fill("@", i), c[2]).Steps
					run(t, f.target, slices.Concat(steps, steps)...)
				}
				p = f.plan()
				for i, c := range cases {
					wantEqual(t, "steps that are left", f.want(p, fill("@", i), c[2]).Steps, nil)
					wantEqual(t, "rows", f.to.Rows(t, fill("SELECT id FROM @", i)), []string{"1"})
				}
				enum := slices.IndexFunc(cases, func(c [3]string) bool { return strings.Contains(c[1], "huge") })
				f.to.Exec(t, fill("UPDATE @ SET v = 'it''s huge'", enum))
				anew := startFollowing(t, db, to.Fresh(t))
				wantEqual(t, "the tables", likeness(f), likeness(anew))
			})
		}
	}
}

// likeness leaves out of SQLite's statements what ADD COLUMN must do otherwise.
func likeness(f *followed) []string {
	if f.to.Engine != "sqlite" {
		return structure(f.T, f.to)
	}
	wantEqual(f.T, "integrity", f.to.Rows(f.T, "PRAGMA integrity_check"), []string{"ok"})
	return f.to.Rows(f.T, `SELECT t.name, c.name, c.type, c."notnull", iif(c.name = 'at', '', c.dflt_value), c.hidden > 0, instr(sql, 'huge') > 0
		FROM sqlite_schema t, pragma_table_xinfo(t.name) c WHERE t.type = 'table' ORDER BY 1, 2`)
}

func TestWhatHaltsAndWhatIsAccepted(t *testing.T) {
	// The source's change, the halt, the halt under accept, and what the target needs for that to pass.
	common := [][4]string{
		{"ALTER TABLE @ DROP v", "column v was dropped", "still has column v, NOT NULL", "ALTER TABLE @ DROP v"},
		{"ALTER TABLE @ DROP w", "column w was dropped", "doubted", ""},
		{"ALTER TABLE @ RENAME COLUMN v TO x", "column v was", "has no column x", "ALTER TABLE @ RENAME COLUMN v TO x"},
		{"ALTER TABLE @ ADD n int NOT NULL", "--exclude-columns @.n", "has no column n", "ALTER TABLE @ ADD n int"},
		{"ALTER TABLE @ ALTER v SET DEFAULT 1; CREATE UNIQUE INDEX u@ ON @ (w)", "same", "same", ""},
	}
	own := map[string][][4]string{
		"postgres": {
			{"ALTER TABLE @ ALTER v TYPE smallint", "from integer to smallint", "doubted", ""},
			{"ALTER TABLE @ ALTER w TYPE char(9)", "to character(9)", "doubted", ""},
			{"ALTER TABLE @ ALTER w SET NOT NULL", "has become NOT NULL", "doubted", ""},
			{"ALTER TABLE @ ALTER v TYPE text", "from integer to text", "has column v as int", "ALTER TABLE @ MODIFY v text"},
			{"ALTER TABLE @ DROP w, ADD w varchar(5)", "column w was dropped and made again", "doubted", ""},
			{"CREATE TABLE x (LIKE @ INCLUDING ALL); DROP TABLE @; ALTER TABLE x RENAME TO @", "it was dropped and made again", "doubted", ""},
			{"ALTER TABLE @ DROP CONSTRAINT @_pkey, ADD PRIMARY KEY (v)", "now by the key (v)", "no unique key on v", "ALTER TABLE @ DROP PRIMARY KEY, ADD PRIMARY KEY (v)"},
			{"TRUNCATE @; COMMENT ON COLUMN @.v IS 'x'", "same", "same", ""},
		},
		"mysql": {
			{"ALTER TABLE @ MODIFY v int unsigned NOT NULL", "unsigned", "doubted", ""},
			{"ALTER TABLE @ MODIFY w varchar(9) CHARACTER SET latin1", "latin1", "doubted", ""},
			{"ALTER TABLE @ DROP PRIMARY KEY", "now by no key", "still has a unique key on id", "ALTER TABLE @ DROP CONSTRAINT @_pkey"},
			{"ALTER TABLE @ FORCE", "same", "same", ""},
		},
	}
	dbtest.EachServer(t, func(t *testing.T, db *dbtest.Database) {
		cases, other := slices.Concat(common, own[db.Engine]), dbtest.Postgres
		if db.Engine == "postgres" {
			other = dbtest.MariaDB
		}
		for i := range cases {
			db.Exec(t, fill("CREATE TABLE @ (id int PRIMARY KEY, v int NOT NULL, w varchar(5))", i))
		}
		f := startFollowing(t, db, other(t))
		for i, c := range cases {
			db.Exec(t, fill(c[0], i))
		}
		carrying, accepting := f.plan(), f.plan("on-schema-change accept")
		for i, c := range cases {
			f.want(carrying, fill("@", i), fill(c[1], i))
			if f.want(accepting, fill("@", i), c[2]); c[3] != "" {
				f.to.Exec(t, fill(c[3], i))
			}
		}
		accepting = f.plan("on-schema-change accept")
		for i, c := range cases {
			if c[3] != "" {
				f.want(accepting, fill("@", i), "doubted")
			}
		}
	})
}

func TestSettingsAreNoChangeOfTheSource(t *testing.T) {
	db, to := dbtest.Postgres(t), dbtest.Postgres(t)
	db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, secret varchar(3), v int, w varchar(5));
		CREATE TABLE own (id int PRIMARY KEY, roomy varchar(5), tight varchar(5), parsed varchar(5), odd int)`)
	to.Exec(t, `CREATE TABLE own (id int PRIMARY KEY, roomy varchar(50), "Tight" varchar(7) COLLATE "C" DEFAULT 'mine', parsed jsonb, odd numeric(12,2))`)
	const hidden, typed, renamed = "exclude-columns t.secret", "type t.w=varchar(6)", "rename-column t.v=value"
	f := startFollowing(t, db, to, hidden, typed, renamed)
	db.Exec(t, "ALTER TABLE t ALTER secret TYPE text, ADD must int NOT NULL")
	settled := "exclude-columns t.must"
	f.want(f.plan(hidden, typed, renamed, settled), "t", "same")
	for _, flags := range [][]string{{typed, renamed}, {hidden, renamed}, {hidden, typed}, {hidden, typed, "exclude-columns t.v"}, {hidden, typed, renamed, "where t=v > 1"}} {
		wantEqual(t, fmt.Sprint(flags), f.want(f.plan(append(flags, settled)...), "t", "reshaped").Changes, nil)
	}
	db.Exec(t, `ALTER TABLE t DROP must, ALTER w TYPE text;
		ALTER TABLE own ALTER roomy TYPE varchar(9), ALTER tight TYPE varchar(9), ALTER parsed TYPE text`)
	p := f.plan(hidden, typed, renamed)
	wantEqual(t, "steps for a type of the user's", f.want(p, "t", "carried").Steps, nil)
	wantEqual(t, "steps for a table of the user's", f.want(p, "own", "carried").Steps, []dialect.Step{{
		What: "column Tight", SQL: []string{`ALTER TABLE "public"."own" ALTER COLUMN "Tight" TYPE character varying(9) COLLATE "C"`},
	}})
	db.Exec(t, "ALTER TABLE t ADD n int; ALTER TABLE own ALTER odd TYPE bigint")
	p = f.plan(hidden, typed, renamed, "rename-column t.n=m", "type t.n=bigint")
	f.want(p, "t", "carried")
	f.want(p, "own", "the target has it as numeric(12,2)")
	f.want(f.plan(typed, renamed), "t", "reshaped")
}

func TestAColumnThatComesBackIsDoubted(t *testing.T) {
	db := dbtest.MariaDB(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v int)")
	f := startFollowing(t, db, dbtest.SQLite(t))
	db.Exec(t, "ALTER TABLE t DROP v")
	accepted := f.plan("on-schema-change accept")
	f.shapes["t"] = f.want(accepted, "t", "doubted").Shape
	f.outlines["t"], _ = json.Marshal(accepted.Tables[0].Outline())
	db.Exec(t, "ALTER TABLE t ADD v int")
	f.want(f.plan(), "t", "doubted")
}

func TestPartitionsComeAndGo(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE TABLE hit (id int PRIMARY KEY, v varchar(5) NOT NULL) PARTITION BY LIST (id);
		CREATE TABLE one PARTITION OF hit FOR VALUES IN (1); CREATE TABLE two PARTITION OF hit FOR VALUES IN (2)`)
	merged, some, apart := startFollowing(t, db, dbtest.SQLite(t)), startFollowing(t, db, dbtest.SQLite(t), "exclude two"), startFollowing(t, db, dbtest.Postgres(t))
	db.Exec(t, "ALTER TABLE hit ADD n int, ALTER v TYPE text, ALTER v DROP NOT NULL")
	some.want(some.plan("exclude two"), "hit", "carried")
	p := apart.plan()
	for _, name := range []string{"two", "one", "hit"} {
		run(t, apart.target, apart.want(p, name, "carried").Steps...)
	}
	wantEqual(t, "the partitions", structure(t, apart.to), structure(t, db))
	db.Exec(t, "CREATE TABLE three PARTITION OF hit FOR VALUES IN (3)")
	merged.want(merged.plan(), "hit", "doubted")
	some.want(some.plan("exclude two"), "hit", "doubted")
	db.Exec(t, "DROP TABLE one; CREATE TABLE one PARTITION OF hit FOR VALUES IN (1)")
	merged.want(merged.plan(), "hit", "lost 1 of its partitions")
	merged.want(merged.plan("on-schema-change accept"), "hit", "doubted")
}

func TestTheWidestOutlineCanBeStored(t *testing.T) {
	columns := make([]string, 1600)
	for i := range columns {
		columns[i] = fmt.Sprintf("%060d!", i)
	}
	text, _ := json.Marshal(planOf(t, database(t, "postgres", table("t", columns...)), database(t, "sqlite"), follow).Tables[0].Outline())
	if len(text) > 300_000 {
		t.Errorf("it has %d bytes", len(text))
	}
}
