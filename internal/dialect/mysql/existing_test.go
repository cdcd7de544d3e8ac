package mysql

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func existing(t *testing.T, ddl string) *built {
	t.Helper()
	server, catalogue := catalogueOf(t, ddl)
	return &built{Database: server, db: open(t, server.URL, dialect.Options{SkipForeignKeys: true}), wanted: catalogue}
}

func TestParentsAreEmptiedAndReplacedAlone(t *testing.T) {
	b := existing(t, `CREATE TABLE parent (id INT PRIMARY KEY, code INT UNIQUE);
		CREATE TABLE child (code INT, FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE);
		INSERT INTO parent VALUES (1, 1); INSERT INTO child VALUES (1)`)
	child, parent := b.wanted.Tables[0], b.wanted.Tables[1:]
	suspend, restore := b.db.Suspend(child, child.ForeignKeys[0])
	b.apply(t, suspend)
	b.apply(t, b.db.Empty(parent)...)
	must(t, load(t, b.db, "child", dialect.Insert, textRows("2")))
	const counts = "SELECT (SELECT COUNT(*) FROM parent), (SELECT COUNT(*) FROM child)"
	wantLines(t, b.Rows(t, counts), "0|2")

	b.Exec(t, "INSERT INTO parent VALUES (1, 1)")
	b.apply(t, b.db.Drop(parent)...)
	b.apply(t, b.db.Design(b.wanted, b.wanted.Server).Tables[1].Create, restore.Add)
	wantLines(t, b.Rows(t, counts), "0|2")
	wantRefusal(t, b.Database, "INSERT INTO child VALUES (3)", "foreign key")
}

func TestFinishNeverSetsACounterBack(t *testing.T) {
	b := existing(t, `CREATE TABLE ahead (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 500;
		CREATE TABLE behind (id INT AUTO_INCREMENT PRIMARY KEY); CREATE TABLE filled (id INT AUTO_INCREMENT PRIMARY KEY)`)
	b.Exec(t, "INSERT INTO filled VALUES (200)")
	for i, want := range []string{"500", "91", "201"} {
		table := b.wanted.Tables[i]
		b.apply(t, b.db.Finish(table, map[string]int64{"id": 91}, b.wanted.Server)...)
		b.Exec(t, "INSERT INTO "+table.Name.Name+" () VALUES ()")
		wantLines(t, b.Rows(t, "SELECT MAX(id) FROM "+table.Name.Name), want)
	}
}

func TestSequencesGoOn(t *testing.T) {
	if !dbtest.MariaDB(t).Server.IsMariaDB() {
		t.Skip("MySQL has no sequences")
	}
	b := existing(t, `CREATE SEQUENCE s NOCACHE; CREATE TABLE t (id INT DEFAULT NEXTVAL(s)) WITH SYSTEM VERSIONING; INSERT INTO t () VALUES (), ()`)
	if counter := b.wanted.Tables[0].Columns[0].Counter; *counter != (schema.Counter{Next: 3, Step: 1}) {
		t.Errorf("the counter is %+v", counter)
	}
	b.apply(t, b.db.Empty(b.wanted.Tables)...)
	b.apply(t, b.db.Finish(b.wanted.Tables[0], nil, b.wanted.Server)...)
	b.Exec(t, "INSERT INTO t VALUES (40)")
	for _, next := range []int64{7, 60} {
		b.apply(t, b.db.Finish(b.wanted.Tables[0], map[string]int64{"id": next}, b.wanted.Server)...)
		b.Exec(t, "INSERT INTO t () VALUES ()")
	}
	wantLines(t, b.Rows(t, "SELECT id FROM t ORDER BY id"), "40", "41", "60")

	target := create(t, readCatalogue(t, b.db)).complete(t)
	target.Exec(t, "INSERT INTO t () VALUES ()")
	wantLines(t, target.Rows(t, "SELECT id FROM t"), "61")
}
