package database

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
)

// nowhere is a database that fails whoever connects to it.
func nowhere(t *testing.T) string { return "sqlite:" + t.TempDir() + "/no/such.db" }

// inQuotesOf respells standard SQL, in which ~ stands for a double quote inside a name.
func inQuotesOf(db *dbtest.Database, sql string) string {
	if db.Engine == "mysql" {
		return strings.NewReplacer(`"`, "`", "~", `"`).Replace(sql)
	}
	return strings.ReplaceAll(sql, "~", `""`)
}

func TestPutTakesEverythingFromAttributes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, inQuotesOf(db, `CREATE TABLE " a.~b~, ${c}" ("[k]" int UNIQUE, " v,~" varchar(9), k int);
			INSERT INTO " a.~b~, ${c}" VALUES (1, 'old', 0); CREATE TABLE plain (id int, n int NOT NULL)`))
		r := newPut(t, db.URL, settings{
			"table_name": "${table}", "schema_name": "${schema}", "statement_type": "${statement}",
			"update_keys": "${keys}", "column_names": "${names}", "rules": "${rules}",
		})
		r.Enqueue(avroOf(t, "k|v", "1|new", "2|more"), settings{
			"table": `" a.""b"", ${c}"`, "statement": "upsert", "keys": `["[k]"]`, "names": `{"k": "[k]", "v": " v,\""}`, "rules": "[]",
		})
		r.Enqueue(avroOf(t, "ID|N", "1|1", "7|NULL"), settings{"table": "plain", "statement": "insert", "keys": `["id"]`})
		r.Run()
		expectStored(t, db, inQuotesOf(db, `SELECT * FROM " a.~b~, ${c}" ORDER BY 1`), "1|new|0", "2|more|NULL")
		expectStored(t, db, "SELECT * FROM plain", "1|1")
		expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[putErrorAttribute], `load plain: row 2 (ID="7"): column n`)
	})
}

func TestPutNamesTheRulesThatLetARowIn(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, due date, since date NOT NULL, note varchar(3))")
	rejected := func(rules string, lines ...string) []flowtest.File {
		r := newPut(t, db.URL, settings{"rules": rules})
		r.Enqueue(avroOf(t, "id|due|since|note", lines...), nil)
		r.Run()
		return r.Output("failure")
	}
	lines := []string{
		"1|0000-00-00|2020-01-01|a", "2|NULL|2022-02-31|a\x00bcd", "3|NULL|2020-01-01|\xff", "4|soon|2020-01-01|abcd",
	}
	advice := func(files []flowtest.File) (texts []string) {
		for _, file := range files {
			_, text, _ := strings.Cut(file.Attributes[putErrorAttribute], "; add ")
			texts = append(texts, strings.TrimSuffix(text, " to the property rules"))
		}
		return texts
	}
	expect(t, "advice", advice(rejected("", lines...)), []string{
		"zero-date=null", "zero-date=epoch, nul=strip, long-text=truncate", "bad-utf8=replace", "",
	})
	left := rejected("zero-date=null, SINCE:zero-date=epoch, nul=strip, long-text=truncate, bad-utf8=replace", append(lines, lines[0])...)
	expect(t, "rows left, as they came", rowsIn(t, left...), []string{lines[3], lines[0]})
	expect(t, "advice for them", advice(left), []string{"", ""})
	expectStored(t, db, "SELECT * FROM t ORDER BY id", "1|NULL|2020-01-01|a", "2|NULL|1970-01-01|abc", "3|NULL|2020-01-01|\uFFFD")
}

func TestPutOfNoRowsAsksTheTargetNothing(t *testing.T) {
	r := newPut(t, nowhere(t), settings{"table_name": "${table}"})
	for _, attributes := range []settings{{"table": "t"}, {"table": "t", "record.count": "0"}, {"table": "t", "record.count": "none"}} {
		r.Enqueue(avroOf(t, "id"), attributes)
	}
	r.Enqueue(avroOf(t, "id"), settings{"table": "a.b.c"})
	r.Run()
	expect(t, "loaded", attributeOfEach(expectRouted(t, r, "success", 2), putLoadedAttribute), "0,0")
	expectRouted(t, r, "failure", 2)
}

func TestPutDropsTheLedgerOnceNothingIsHeld(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		expectDropped := func() {
			t.Helper()
			if rows, err := db.Query("SELECT id FROM levada_ledger"); err == nil {
				t.Errorf("the ledger is still there, with %q", rows)
			}
		}
		f := newPutFlow(t, db)
		f.more = settings{"drop_ledger": "true"}
		f.run("1|1", "2|NULL")
		expectStored(t, db, "SELECT id FROM levada_ledger", "run")
		db.Exec(t, "DROP TABLE t; CREATE TABLE t (id integer, n integer); INSERT INTO t VALUES (1, 1)")
		f.requeue(1)
		f.run()
		expectDropped()
		f.run()
		f.run("3|3")
		expectDropped()

		other := &putFlow{t: t, dir: t.TempDir(), url: db.URL, table: "t"}
		other.run("4|4")
		f.run("5|5")
		expectStored(t, db, "SELECT id FROM levada_ledger", "run")
		other.more = f.more
		other.run()
		expectDropped()
		expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "2", "3", "4", "5")
	})
}

func TestPutStartsANewRunIfItsLastDidNotLeave(t *testing.T) {
	db := dbtest.SQLite(t)
	f := newPutFlow(t, db)
	f.run("1|1")
	db.Exec(t, "CREATE TRIGGER stay BEFORE DELETE ON levada_ledger BEGIN SELECT RAISE(ABORT, 'not now'); END")
	f.more = settings{"drop_ledger": "true"}
	f.run()
	old := db.Rows(t, "SELECT run FROM levada_ledger")
	db.Exec(t, "DROP TRIGGER stay")
	f.more = nil
	f.run("2|2")
	if now := db.Rows(t, "SELECT run FROM levada_ledger"); len(old) != 1 || len(now) != 1 || now[0] == old[0] {
		t.Errorf("the runs were %q, and are %q", old, now)
	}
	expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "2")
}

// inSession runs a function on one flowfile, which it then removes.
func inSession(t *testing.T, content []byte, attributes settings, work func(*flow.Session, *flow.FlowFile)) {
	r := flowtest.New(t, flow.ProcessorSpec{Type: "Look", New: func(flow.Config) (flow.Processor, error) {
		return triggerFunc(func(session *flow.Session) error {
			file := session.Get()
			work(session, file)
			session.Remove(file)
			return nil
		}), nil
	}}, nil)
	r.Enqueue(content, attributes)
	r.Run()
}

func TestPutTakesNoNewGenerationForAReplay(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int)")
	spec := putDatabaseRecordSpec
	var counts []string
	spec.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := newPutDatabaseRecord(config)
		return triggerFunc(func(session *flow.Session) error {
			file := session.Get()
			defer session.Remove(file)
			// The first two only open the ledger.
			for _, generation := range []string{"1", "1", "1", "1", "2", "2"} {
				file.Set(migration.GenerationAttribute, generation)
				if _, _, err := processor.(*putDatabaseRecord).deliver(t.Context(), newInputChunk(session, file)); err != nil {
					return err
				}
				rows, _ := db.Query("SELECT COUNT(*) FROM t")
				counts = append(counts, rows...)
			}
			return nil
		}), err
	}
	r := flowtest.New(t, spec, withDatabase(settings{"table_name": "t"}), serviceAt(db.URL))
	r.Enqueue(avroOf(t, "id", "1"), nil)
	r.Run()
	expect(t, "rows after each try", counts, []string{"0", "0", "1", "1", "2", "2"})
}

func TestPutBlamesNoFlowFileForWhatStopsTheFlow(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int)")
	stopped, stop := context.WithCancelCause(t.Context())
	stop(dialect.Errorf(dialect.BadData, "another processor's division by zero"))
	spec := putDatabaseRecordSpec
	spec.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := newPutDatabaseRecord(config)
		return triggerFunc(func(session *flow.Session) error { return flow.Fatal(processor.Trigger(stopped, session)) }), err
	}
	r := flowtest.New(t, spec, withDatabase(settings{"table_name": "t"}), serviceAt(db.URL))
	r.Enqueue(avroOf(t, "id", "1"), nil)
	expectWords(t, fmt.Sprint(r.TryRun()), "load t", "canceled")
	expectRouted(t, r, "failure", 0)
}

func TestOutcomesAddUpThroughRetries(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int NOT NULL)")
	content := avroOf(t, "id", "1", "NULL", "3")
	r := newPut(t, db.URL, settings{"table_name": "${table}"})
	r.Enqueue(content, settings{"table": "t", "record.count": "3"})
	r.Enqueue(content, settings{"table": "missing", "record.count": "3"})
	r.Run()
	failed := expectRouted(t, r, "failure", 2)
	mended := map[rules.Rule]int64{{Column: "id", Name: "nan", Action: "null"}: 1}
	for i, want := range []chunkOutcome{
		{Written: 1, Retried: 1, Mended: mended}, {Written: 1, Retried: 3, Bytes: int64(len(content)), Mended: mended},
	} {
		inSession(t, failed[i].Content, failed[i].Attributes, func(session *flow.Session, file *flow.FlowFile) {
			chunk := newInputChunk(session, file)
			expect(t, "loaded", chunk.outcomeOf(delivery.Outcome{Loaded: 1, Done: true, Mended: mended}), want)
			expect(t, "failed again", chunk.failedOutcome(), chunkOutcome{SetAside: want.Retried, Retried: want.Retried})
		})
	}
	failed[1].Attributes["table"] = "t"
	r.Enqueue(failed[1].Content, failed[1].Attributes)
	r.Run()
	expect(t, "on success", attributeOfEach(expectRouted(t, r, "success", 1), putSetAsideAttribute), "")
	expect(t, "on its bad row", attributeOfEach(expectRouted(t, r, "failure", 1), putSetAsideAttribute), "1")
}

func TestPutLoadsMoreTablesThanItRemembers(t *testing.T) {
	const tables = 2*maxCachedTables + 1
	db := dbtest.SQLite(t)
	var put *putDatabaseRecord
	spec := putDatabaseRecordSpec
	spec.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := newPutDatabaseRecord(config)
		put = processor.(*putDatabaseRecord)
		return processor, err
	}
	r := flowtest.New(t, spec, withDatabase(settings{"table_name": "t${n}"}), serviceAt(db.URL))
	var create, count []string
	for i := range tables {
		create = append(create, fmt.Sprintf("CREATE TABLE t%d (id int);", i))
		count = append(count, fmt.Sprintf("SELECT id FROM t%d WHERE id = %[1]d", i))
		r.Enqueue(avroOf(t, "id", strconv.Itoa(i)), settings{"n": strconv.Itoa(i)})
	}
	db.Exec(t, "BEGIN;"+strings.Join(create, "")+"COMMIT")
	r.Run()
	expect(t, "rows", len(db.Rows(t, strings.Join(count, " UNION ALL "))), tables)
	expectStored(t, db, "SELECT id FROM levada_ledger", "run")
	if remembered := len(put.tables.tables); remembered > maxCachedTables {
		t.Errorf("it remembers %d tables", remembered)
	}
}
