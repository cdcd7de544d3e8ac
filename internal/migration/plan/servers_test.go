package plan

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// filled has names that would end a comment or a quotation, or start a client's command.
func filled(t *testing.T, db *dbtest.Database) dialect.Database {
	t.Helper()
	source := opened(t, db.URL)
	db.Exec(t, strings.NewReplacer("ODD", source.Quote("a\nDROP TABLE owner; */ '\"`\\q :b")).Replace(`
		CREATE TABLE owner (id int PRIMARY KEY, name varchar(20) NOT NULL DEFAULT 'a;b', born date, secret int, CHECK (id > 0), CHECK (secret > 0));
		CREATE TABLE ODD (id int PRIMARY KEY, ODD int, FOREIGN KEY (ODD) REFERENCES owner (id));
		CREATE UNIQUE INDEX by_name ON owner (name);
		CREATE VIEW adults AS SELECT id FROM owner;
		INSERT INTO owner VALUES (1, 'ann', '2001-02-03', 1), (2, 'bob', NULL, 1), (3, 'eve', NULL, 1)`))
	return source
}

func runInClient(t *testing.T, db *dbtest.Database, script string) {
	t.Helper()
	var client *exec.Cmd
	switch db.Engine {
	case "sqlite":
		if _, err := exec.LookPath("sqlite3"); err != nil {
			t.Skip(err)
		}
		client = exec.Command("sqlite3", "-bail", db.Name)
	case "postgres":
		client = db.Client("-v", "ON_ERROR_STOP=1")
	default:
		client = db.Client()
	}
	client.Stdin = strings.NewReader(script)
	if output, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, script)
	}
}

func TestClientsRunTheScript(t *testing.T) {
	for _, from := range dbtest.Engines {
		t.Run(from.Name, func(t *testing.T) {
			source := filled(t, from.Fresh(t))
			dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
				target, flags := opened(t, db.URL), []string{"tables *,adults", "exclude-columns owner.secret", "rename-column owner.name=title",
					"query names=SELECT id, name, born, count(*) AS n FROM owner GROUP BY id, name, born"}
				p := planOf(t, source, target, flags...)
				var script strings.Builder
				if err := p.WriteScript(&script, p.Tables); err != nil {
					t.Fatal(err)
				}
				before, after, _ := strings.Cut(script.String(), "-- "+afterMark)
				runInClient(t, db, before)
				db.Exec(t, "INSERT INTO owner (id) VALUES (1)")
				runInClient(t, db, after)
				wantEqual(t, "the default", db.Rows(t, "SELECT title FROM owner"), []string{"a;b"})
				if db.Run("INSERT INTO owner (id) VALUES (2)") == nil || db.Run("INSERT INTO owner (id, title) VALUES (0, 'c')") == nil {
					t.Error("the unique key or the check is missing")
				}

				again := planOf(t, source, target, flags...)
				wantEqual(t, "tables", len(again.Tables), 4)
				for i, table := range again.Tables {
					wantEqual(t, "the indexes of "+table.Name, indexNames(table.Wanted), indexNames(p.Tables[i].Wanted))
					if err := again.Adopt(table); err != nil {
						t.Error(err)
					}
				}
				wantNotes(t, again, "no has none like it", "no does not fit")
			})
		})
	}
}

func TestFiltersAndQueries(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		source, target := filled(t, db), database(t, "postgres")
		p := planOf(t, source, target, "tables owner", "where owner=WHERE id = 1 OR id > 1 -- all", "where own*=name <> '?';",
			"query late=SELECT id, born FROM owner -- why not", "where late=late.born IS NULL")
		for name, want := range map[string]string{"owner": "12", "late": "2"} {
			got := ""
			err := dialect.EachRow(context.Background(), source.Reader, planned(t, p, name).Select(source, []string{"id"}, "id < 3")+" ORDER BY id",
				func(row record.Row) { got += string(value.AppendText(nil, row[0])) })
			if err != nil || got != want {
				t.Errorf("%s gives %q, %v", name, got, err)
			}
		}
		late := planned(t, p, "late")
		wantEqual(t, "a query", []any{late.Split, late.Source.Columns[0].Family, late.Source.Columns[1].Family}, []any{true, schema.Integer, schema.Date})

		for flag, want := range map[string]string{
			"where owner=nothing > 1":               "nothing",
			"where owner=id = 1) OR (id = 2":        "--where owner: the source refuses it",
			"where owner=id = 1; DELETE FROM owner": "--where owner: the source refuses it",
			"query q=SELECT * FROM nowhere":         "nowhere",
			"query q=SELECT 1; DELETE FROM owner":   "--query q: the source refuses it",
		} {
			_, err := tryPlan(source, target, flag)
			wantRefusal(t, err, want)
		}
		wantEqual(t, "rows", db.Rows(t, "SELECT count(*) FROM owner"), []string{"3"})
	})
}

func TestADatabaseIsNotCopiedOntoItself(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		_, err := tryPlan(filled(t, db), opened(t, db.URL))
		wantRefusal(t, err, "onto itself")
	})
}

func TestAMissingFileIsEmptyAndIsNotMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.db")
	p := planOf(t, database(t, "postgres", table("t")), opened(t, "sqlite:"+path))
	if _, err := os.Stat(path); !os.IsNotExist(err) || p.Tables[0].Existing != nil {
		t.Errorf("the file: %v", err)
	}
	if _, err := tryPlan(opened(t, "sqlite:"+path), database(t, "postgres")); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("as a source: %v", err)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	made := planOf(t, database(t, "postgres", table("t")), opened(t, "sqlite:"+path)).Target.Server
	wantEqual(t, "its identity", []string{p.Target.Server.ID, p.Target.Server.Database}, []string{made.ID, made.Database})
}

func TestMappedPartitionsAndHeirs(t *testing.T) {
	from, to := dbtest.Postgres(t), dbtest.Postgres(t)
	from.Exec(t, `CREATE TABLE pet (id int PRIMARY KEY, v int CHECK (v > 0)); CREATE TABLE cat (lives int) INHERITS (pet);
		CREATE TABLE hit (id int PRIMARY KEY, v int REFERENCES pet, spare int) PARTITION BY RANGE (id); CREATE INDEX ON hit (v);
		CREATE TABLE hit_lo PARTITION OF hit FOR VALUES FROM (0) TO (10); CREATE TABLE hit_rest PARTITION OF hit DEFAULT;
		CREATE TABLE seen (hit int REFERENCES hit)`)
	source := opened(t, from.URL)
	p := planOf(t, source, opened(t, to.URL), "names upper", "rename-schema public=copy", "exclude-columns hit.spare", "rename-column hit.id=n")
	var script strings.Builder
	if err := p.WriteScript(&script, p.Tables); err != nil {
		t.Fatal(err)
	}
	runInClient(t, to, script.String())
	wantEqual(t, "routing", to.Rows(t, `INSERT INTO copy."HIT" (n) VALUES (3), (30); INSERT INTO copy."CAT" VALUES (1, 1, 9);
		SELECT n FROM copy."HIT_LO" UNION ALL SELECT "ID" FROM copy."PET"`), []string{"3", "1"})

	p = planOf(t, source, database(t, "mariadb"))
	wantEqual(t, "keys to a merged table", len(planned(t, p, "seen").Wanted.ForeignKeys), 1)
	wantNotes(t, p, "no foreign key")
}
