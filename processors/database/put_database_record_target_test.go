package database

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestPutRefusesUnloggedTable(t *testing.T) {
	for name, create := range map[string]string{
		"table":     "CREATE UNLOGGED TABLE t (id int CHECK (id > 0))",
		"partition": "CREATE TABLE t (id int CHECK (id > 0)) PARTITION BY RANGE (id); CREATE UNLOGGED TABLE part PARTITION OF t DEFAULT",
		"heir":      "CREATE TABLE t (id int CHECK (id > 0)); CREATE UNLOGGED TABLE heir () INHERITS (t)",
	} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.Postgres(t)
			db.Exec(t, create)
			r := newPut(t, db.URL, nil)
			r.Enqueue(avroOf(t, "id", "1"), nil)
			unlogged := db.Rows(t, "SELECT relname FROM pg_class WHERE relpersistence = 'u'")[0]
			expectStop(t, r.TryRun(), `ALTER TABLE "public"."`+unlogged+`" SET LOGGED`, "delivery: at-least-once")

			r = newPut(t, db.URL, settings{"delivery": "at-least-once"})
			r.Enqueue(avroOf(t, "id", "1", "-2", "3"), nil)
			r.Run()
			expect(t, "rejects", rowsIn(t, r.Output("failure")...), []string{"-2"})
			expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "3")
		})
	}
}

func TestPutRefusesUnloggedLedger(t *testing.T) {
	db := dbtest.Postgres(t)
	newPutFlow(t, db).run("1|1")
	db.Exec(t, "ALTER TABLE levada_ledger SET UNLOGGED")
	r := newPut(t, db.URL, nil)
	r.Enqueue(avroOf(t, "id|n", "2|2"), nil)
	expectStop(t, r.TryRun(), "SET LOGGED")
}

func TestPutStopsAtAnotherTarget(t *testing.T) {
	for _, newDatabase := range []func(testing.TB) *dbtest.Database{dbtest.Postgres, dbtest.MariaDB, dbtest.SQLite} {
		first, other := newDatabase(t), newDatabase(t)
		f := newPutFlow(t, first)
		f.run("1|1")
		f.url = newPutFlow(t, other).url
		expectStop(t, f.try(), "new repository", "levada state reset write")
		expectStop(t, f.try("2|2"), "new repository", "levada state reset write")
		expectStored(t, other, "SELECT id FROM t")

		f.url = first.URL
		f.run()
		expectStored(t, first, "SELECT id FROM t ORDER BY id", "1", "2")
	}
}

func TestPutKnowsItsTargetAtAnyAddress(t *testing.T) {
	db := dbtest.Postgres(t)
	f := newPutFlow(t, db)
	f.run("1|1")
	f.url = db.Proxy(t).URL
	f.run("2|2")
	expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "2")

	// With nothing to load, a target that cannot be opened is no fault.
	f.url = "sqlite:" + t.TempDir() + "/no/such.db"
	f.run()
}

func TestPutSetsAsideWhatATriggerRefuses(t *testing.T) {
	postgres, mariaDB := dbtest.Postgres(t), dbtest.MariaDB(t)
	postgres.Exec(t, `CREATE TABLE t (id int); CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF new.id = 2 THEN RAISE 'no' USING ERRCODE = 'U0001'; END IF;
		IF new.id = 3 THEN RAISE insufficient_privilege; END IF;
		IF new.id = 5 AND nextval('tries') = 1 THEN RAISE serialization_failure; END IF;
		RETURN new; END $$;
		CREATE SEQUENCE tries; CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION refuse()`)
	mariaDB.Exec(t, "CREATE TABLE t (id int)")
	mariaDB.Exec(t, `CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW BEGIN
		IF new.id = 2 THEN SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 30001; END IF;
		IF new.id = 3 THEN SIGNAL SQLSTATE '45123' SET MYSQL_ERRNO = 1205; END IF; END`)
	for _, db := range []*dbtest.Database{postgres, mariaDB} {
		r := newPut(t, db.URL, nil)
		r.Enqueue(avroOf(t, "id", "1", "2", "3", "4", "5"), nil)
		if err := r.TryRun(); err != nil {
			t.Errorf("%s: %v", db.Engine, err)
			continue
		}
		expect(t, "rejects", rowsIn(t, r.Output("failure")...), []string{"2", "3"})
		expectStored(t, db, "SELECT id FROM t ORDER BY id", "1", "4", "5")
	}
}

func TestPutFailsFlowFileThatATriggerRollsBack(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, `CREATE TABLE t (id int);
		CREATE TRIGGER refuse BEFORE INSERT ON t WHEN new.id = 2 BEGIN SELECT RAISE(ROLLBACK, 'no twos'); END`)
	r := newPut(t, db.URL, nil)
	r.Enqueue(avroOf(t, "id", "1", "2", "3"), nil)
	r.Enqueue(avroOf(t, "id", "4"), nil)
	r.Run()
	failed := expectRouted(t, r, "failure", 1)
	expectWords(t, failed[0].Attributes[putErrorAttribute], "no twos", "RAISE(ABORT)")
	expect(t, "rows held", rowsIn(t, failed...), []string{"1", "2", "3"})
	expectStored(t, db, "SELECT id FROM t", "4")
}

func TestPutIgnoresDuplicatesOfAnyUniqueIndex(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (k int UNIQUE, v varchar(9) CHECK (v <> 'bad')); INSERT INTO t VALUES (1, 'old')")
		r := newPut(t, db.URL, settings{"statement_type": "insert_ignore"})
		r.Enqueue(avroOf(t, "k|v", "1|new", "2|first", "2|last", "3|bad"), nil)
		r.Run()
		expect(t, "rejects", rowsIn(t, r.Output("failure")...), []string{"3|bad"})
		expectStored(t, db, "SELECT k, v FROM t ORDER BY k", "1|old", "2|first")
	})
}
