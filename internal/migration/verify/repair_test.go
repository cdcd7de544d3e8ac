package verify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func expectObstacle(t *testing.T, got Result, words string) {
	t.Helper()
	if !strings.Contains(got.Obstacle, words) {
		t.Errorf("the obstacle %q does not say %q", got.Obstacle, words)
	}
}

func TestIdenticalRowsAreCountedAndRepaired(t *testing.T) {
	const table = `CREATE TABLE bare (n INT, word VARCHAR(9), doc JSON);
		INSERT INTO bare VALUES (1,'a','[1]'), (1,'a','[1]'), (2,NULL,'[2]'), (3,'c','[3]'), (3,'c','[3]'), (3,'c','[3]'), (4,'d','[4]')`
	eachTarget(t, table, func(t *testing.T, r *rig) {
		// A pair of extra rows would cancel in a sum without carries. MariaDB takes 'D' for 'd'.
		r.target.Exec(t, `DELETE FROM bare WHERE n = 3;
			INSERT INTO bare VALUES (3,'c','[3]'), (2,NULL,'[2]'), (2,NULL,'[2]'), (4,'D','[4]'), (1,'a','[0]')`)
		expect(t, r.compare()["bare"], "2 missing, 4 extra")
		expect(t, r.repair()["bare"], "same after repairing 6")
		expectRows(t, r.target, "SELECT * FROM bare ORDER BY n", "1|a|[1] 1|a|[1] 2|NULL|[2] 3|c|[3] 3|c|[3] 3|c|[3] 4|d|[4]")
	})
}

func TestADoubledRowInATargetWithoutTheKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.SQLite(t), target, `CREATE TABLE plain (id INTEGER PRIMARY KEY, v INT); INSERT INTO plain VALUES (1,1), (2,2), (3,3);
			CREATE TABLE own AS SELECT * FROM plain; CREATE TABLE numbered AS SELECT * FROM plain`,
			`CREATE TABLE plain (id INT, v INT); INSERT INTO plain VALUES (1,1), (1,1), (2,8), (2,9), (3,0);
			CREATE TABLE own (id INT, v INT, note TEXT); INSERT INTO own VALUES (1,1,'keep'), (1,1,'keep'), (2,2,'b'), (3,3,'c');
			CREATE TABLE numbered (n INT NOT NULL PRIMARY KEY, id INT, v INT); INSERT INTO numbered VALUES (7,1,1), (8,1,1), (9,2,2), (10,3,3)`)
		got := r.repair()
		expect(t, got["plain"], "same after repairing 4")
		expectRows(t, target, "SELECT * FROM plain ORDER BY id", "1|1 2|2 3|3")
		expect(t, got["numbered"], "same after repairing 1")
		// The row that stays would lose its note.
		expect(t, got["own"], "1 extra")
		expectObstacle(t, got["own"], "primary key")
		expectRows(t, target, "SELECT note FROM own WHERE id = 1", "keep keep")
	})
}

func TestKeysThatOnlyTheTargetTakesForEqual(t *testing.T) {
	const source = "CREATE TABLE %s (k TEXT NOT NULL PRIMARY KEY, v INT); INSERT INTO %[1]s VALUES ('a',1), ('A',2), ('b',3), ('e',4);"
	const target = "CREATE TABLE %s (k VARCHAR(9) COLLATE utf8mb4_general_ci %s, v INT); INSERT INTO %[1]s VALUES ('a',9), ('b ',3), ('é',4);"
	r := newRig(t, dbtest.SQLite(t), dbtest.MariaDB(t), fmt.Sprintf(source, "keyed")+fmt.Sprintf(source, "bare"),
		fmt.Sprintf(target, "keyed", "PRIMARY KEY")+fmt.Sprintf(target, "bare", "")+"INSERT INTO bare VALUES ('A',2)")
	got := r.compare()
	expect(t, got["keyed"], "3 missing, 2 extra, 1 different")
	expect(t, got["bare"], "2 missing, 2 extra, 1 different")
	got = r.repair()
	expect(t, got["keyed"], "1 missing after repairing 5", `missing k="A"`)
	expectRows(t, r.target, "SELECT * FROM keyed ORDER BY v", "a|1 b|3 e|4")
	expect(t, got["bare"], "same after repairing 5")
	expectRows(t, r.target, "SELECT * FROM bare ORDER BY v", "a|1 A|2 b|3 e|4")
}

func TestARightRowThatCannotBePutBackIsNotLost(t *testing.T) {
	const table = "CREATE TABLE old (n int); INSERT INTO old VALUES (-1), (5);"
	r := newRig(t, dbtest.SQLite(t), dbtest.Postgres(t), table, table+"INSERT INTO old VALUES (-1); ALTER TABLE old ADD CHECK (n > 0) NOT VALID")
	expect(t, r.repair()["old"], "1 extra")
	expectRows(t, r.target, "SELECT n FROM old ORDER BY n", "-1 -1 5")
}

func TestRowsThatTheTargetRefusesStayDifferences(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.SQLite(t), target,
			"CREATE TABLE tag (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO tag VALUES (1,'a'), (2,'123456'), (3,'no'), (4,'d'), (5,'654321')",
			"CREATE TABLE tag (id INT PRIMARY KEY, v VARCHAR(3) CHECK (v <> 'no')); INSERT INTO tag VALUES (2,'123')")
		got := r.repair()["tag"]
		expect(t, got, "2 missing, 1 different after repairing 2")
		expectObstacle(t, got, "id=2: column v: ")
		expectRows(t, target, "SELECT * FROM tag ORDER BY id", "1|a 2|123 4|d")
	})
}

const family = `CREATE TABLE parent (id INT NOT NULL PRIMARY KEY, code INT NOT NULL UNIQUE, note VARCHAR(9));
	CREATE TABLE child (id INT NOT NULL PRIMARY KEY, up INT, code INT,
		FOREIGN KEY (up) REFERENCES parent (id) ON DELETE CASCADE, FOREIGN KEY (code) REFERENCES parent (code) ON UPDATE CASCADE);
	INSERT INTO parent VALUES (1,10,'a'), (2,20,'b'); INSERT INTO child VALUES (1,1,NULL), (2,2,NULL);`

func TestRepairFollowsForeignKeysBothWays(t *testing.T) {
	eachTarget(t, family, func(t *testing.T, r *rig) {
		r.target.Exec(t, `DELETE FROM child WHERE id = 2; DELETE FROM parent WHERE id = 2;
			INSERT INTO parent VALUES (3,30,'c'); INSERT INTO child VALUES (3,3,NULL); UPDATE child SET up = 3 WHERE id = 1`)
		got := r.repair()
		expect(t, got["parent"], "same after repairing 2")
		expect(t, got["child"], "same after repairing 3")
		expectRows(t, r.target, "SELECT id, up FROM child ORDER BY id", "1|1 2|2")
	})
}

func TestRepairNeverCascades(t *testing.T) {
	eachTarget(t, family, func(t *testing.T, r *rig) {
		r.values["tables"] = []string{"parent"}
		r.target.Exec(t, `INSERT INTO parent VALUES (3,30,'c'), (4,40,'d'); UPDATE parent SET code = 21 WHERE id = 2;
			UPDATE parent SET note = 'x' WHERE id = 1; INSERT INTO child VALUES (3,3,NULL), (4,NULL,21), (5,NULL,10)`)
		got := r.repair()["parent"]
		expect(t, got, "1 extra, 1 different after repairing 2")
		expectObstacle(t, got, "child refers to it")
		expectRows(t, r.target, "SELECT * FROM child WHERE id > 2 ORDER BY id", "3|3|NULL 4|NULL|21 5|NULL|10")
	})
}

func TestChainsOfReferencesAndTradedUniqueValues(t *testing.T) {
	const tables = `CREATE TABLE node (id INT NOT NULL PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES node (id));
		CREATE TABLE seat (id INT NOT NULL PRIMARY KEY, who INT UNIQUE); INSERT INTO seat VALUES `
	// Each row refers to the one after it.
	chain := func(first int) string {
		sql := fmt.Sprintf("; INSERT INTO node VALUES (%d, NULL)", first+40)
		for id := first + 39; id > first; id-- {
			sql += fmt.Sprintf(", (%d, %d)", id, id+1)
		}
		return sql
	}
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		got := newRig(t, dbtest.SQLite(t), target, tables+"(1,1), (2,2)"+chain(0), tables+"(1,2), (2,1)"+chain(100)).repair()
		expect(t, got["node"], "same after repairing 80")
		expect(t, got["seat"], "same after repairing 2")
	})
}

func TestWhatATriggerDoesIsNoticed(t *testing.T) {
	const tables = "CREATE TABLE sale (id INTEGER PRIMARY KEY); CREATE TABLE audit (id INT);"
	got := newRig(t, dbtest.SQLite(t), dbtest.SQLite(t), tables+"INSERT INTO sale VALUES (1)",
		tables+"CREATE TRIGGER told AFTER INSERT ON sale BEGIN INSERT INTO audit VALUES (new.id); END").repair()
	expect(t, got["sale"], "same after repairing 1")
	expect(t, got["audit"], "1 extra")
}

func TestRepairMovesCountersPastItsRows(t *testing.T) {
	const table = "CREATE TABLE job (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v int);"
	r := newRig(t, dbtest.Postgres(t), dbtest.Postgres(t), table+"INSERT INTO job (v) VALUES (1), (2)", table)
	expect(t, r.repair()["job"], "same after repairing 2")
	expectRows(t, r.target, "INSERT INTO job (v) VALUES (3) RETURNING id", "3")
}

func TestATableWithNoTransactionsIsLeftAlone(t *testing.T) {
	r := newRig(t, dbtest.SQLite(t), dbtest.MariaDB(t), "CREATE TABLE log (n INT)", "CREATE TABLE log (n INT) ENGINE = MyISAM; INSERT INTO log VALUES (1)")
	got := r.repair()["log"]
	expect(t, got, "1 extra")
	expectObstacle(t, got, "transactions")
}
