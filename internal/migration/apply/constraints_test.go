package apply

import (
	"slices"
	"strconv"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/table/change"
)

func (r *rig) wantDoubted(transaction txn, tables ...string) {
	r.t.Helper()
	_, err := r.try(transaction)
	must(r.t, err)
	if doubted := r.applier.Standing().Doubted; !slices.Equal(doubted, tables) {
		r.t.Fatalf("%v are doubted, and not %v", doubted, tables)
	}
}

func TestOneStatementSwapsUniqueValues(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.Postgres(t), target, "CREATE TABLE t (id int PRIMARY KEY, place int UNIQUE DEFERRABLE)")
		r.prepare()
		r.apply(txn{r.insert("t", 1, 1), r.insert("t", 2, 2), r.insert("t", 3, 3)})
		for _, size := range []int{windowBytes, 1} {
			r.applier.windowBytes = size
			r.apply(txn{r.update("t", nil, row(1, 2)), r.update("t", nil, row(2, 3)), r.update("t", nil, row(3, 1))})
			r.want("SELECT * FROM t", "1|2", "2|3", "3|1")
			r.apply(txn{r.update("t", nil, row(1, 1)), r.update("t", nil, row(2, 2)), r.update("t", nil, row(3, 3))})
		}
		_, err := r.try(txn{r.insert("t", 4, 4)}, txn{r.insert("t", 5, 1)})
		wantHalt(t, err, "row id=5")
		r.want("SELECT max(id) FROM t", "4")
	})
}

func TestRowsMayReferToLaterOnes(t *testing.T) {
	r := postgresRig(t, `CREATE TABLE node (id int PRIMARY KEY, up int REFERENCES node);
		CREATE TABLE hen (id int PRIMARY KEY, egg int); CREATE TABLE egg (id int PRIMARY KEY, hen int NOT NULL REFERENCES hen);
		ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg`)
	r.prepare()
	for _, size := range []int{windowBytes, 1} {
		r.applier.windowBytes = size
		r.apply(txn{r.insert("node", 1, 2), r.insert("node", 2, 3), r.insert("node", 3, 1)})
		r.apply(txn{r.update("node", row(1, unchanged), row(4, 5)), r.update("node", row(2, unchanged), row(5, 3)), r.update("node", nil, row(3, 4))})
		r.want("SELECT * FROM node", "4|5", "5|3", "3|4")
		r.apply(txn{r.delete("node", 4, unchanged), r.delete("node", 5, unchanged), r.delete("node", 3, unchanged)})
		r.apply(txn{r.insert("hen", 1, nil), r.insert("egg", 1, 1), r.update("hen", nil, row(1, 1))})
		r.want("SELECT * FROM hen", "1|1")
		r.apply(txn{{Operation: change.Truncate, Table: r.logged["hen"]}, {Operation: change.Truncate, Table: r.logged["egg"]}})
	}
	r.want("SELECT id FROM node UNION SELECT id FROM hen")
	_, err := r.try(txn{r.insert("node", 1, 2), r.insert("node", 3, nil)})
	wantHalt(t, err, "table node, row id=1", "column up")
}

func TestChildrenStayWithAParentThatChangesItsKey(t *testing.T) {
	r := postgresRig(t, `CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE);
		CREATE TABLE child (id int PRIMARY KEY, code int REFERENCES parent (code) ON UPDATE CASCADE)`)
	r.prepare()
	r.apply(txn{r.insert("parent", 1, 10), r.insert("parent", 2, 20), r.insert("child", 1, 10)})
	r.apply(txn{
		r.update("parent", nil, row(1, 10)), r.delete("parent", 2, unchanged), r.update("parent", row(1, unchanged), row(2, 10)), r.insert("parent", 1, 30),
	})
	r.want("SELECT * FROM child", "1|10")
}

func TestDoubtSpreadsAlongTheTargetsKeys(t *testing.T) {
	r := postgresRig(t, `CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE); CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent)`)
	r.prepare()
	r.table("parent").Until = "2"
	r.restart()
	r.target.Exec(t, "INSERT INTO parent VALUES (2, 1)")
	r.wantDoubted(txn{r.insert("parent", 1, 1)}, "parent")
	r.wantDoubted(txn{r.insert("child", 1, 1)}, "child", "parent")
}

func TestChildrenWithNoKeyUnderTheTargetsActions(t *testing.T) {
	r := postgresRig(t, `CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE tag (parent int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE)`)
	r.prepare()
	r.apply(txn{r.insert("parent", 1), r.insert("parent", 2), r.insert("tag", 1), r.insert("tag", 2), r.insert("tag", 2)})
	r.apply(txn{r.update("parent", row(2), row(3)), r.update("tag", row(2), row(3)), r.update("tag", row(2), row(3))})
	r.applier.windowBytes = 1
	r.apply(txn{r.delete("parent", 1), r.delete("tag", 1)})
	r.want("SELECT * FROM tag", "3", "3")
	r.wantDoubted(txn{r.update("parent", row(3), row(4)), r.update("tag", row(3), row(4)), r.update("tag", row(3), row(4))}, "tag")
}

func TestAnIdentityThatCannotBeUpdatedChanges(t *testing.T) {
	r := postgresRig(t, "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (START 2) PRIMARY KEY, body text); INSERT INTO t (body) VALUES ('long')")
	r.apply(txn{r.insert("t", 1, "long")})
	r.apply(txn{r.update("t", row(1, unchanged), row(2, unchanged))})
	r.want("SELECT * FROM t", "2|long")
}

func TestCascadesGoDeepAndWide(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		r := newRig(t, dbtest.MariaDB(t), target, `CREATE TABLE a (id varchar(9) PRIMARY KEY);
			CREATE TABLE b (id int PRIMARY KEY, a varchar(9), FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE SET NULL);
			CREATE TABLE c (b int, FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE);
			CREATE TABLE d (id int PRIMARY KEY, b int UNIQUE, FOREIGN KEY (b) REFERENCES b (id) ON DELETE SET NULL);
			CREATE TABLE e (id int PRIMARY KEY, b int, FOREIGN KEY (b) REFERENCES d (b) ON UPDATE CASCADE)`)
		inserts := txn{r.insert("a", "x"), r.insert("a", "y"), r.insert("b", -1, "y"), r.insert("c", -1)}
		for id := range 2*keysInQuery + 1 {
			inserts = append(inserts, r.insert("b", id, "x"), r.insert("c", id))
		}
		r.apply(inserts, txn{r.insert("d", 1, 7), r.insert("e", 1, 7)})
		r.apply(txn{r.delete("a", "x"), r.update("a", row("y"), row("z"))})
		r.want("SELECT b.id, b.a, c.b, d.b, e.b FROM b, c, d, e", "-1|NULL|-1|NULL|NULL")

		unchecked := r.delete("b", -1, nil)
		unchecked.Cascades = false
		r.apply(txn{unchecked})
		r.want("SELECT * FROM c", "-1")

		r.table("b").Skip = strconv.Itoa(r.log.head + 1)
		r.restart()
		r.wantDoubted(txn{r.delete("a", "z")}, "c", "d", "e")
	})
}

func TestActionsThatTheSourceLoggedOrDidNotTake(t *testing.T) {
	r := newRig(t, dbtest.MariaDB(t), dbtest.Postgres(t), `CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE);
		CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE node (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES node (id) ON DELETE CASCADE)`)
	r.prepare()
	without := func(changes ...change.Change) txn {
		for i := range changes {
			changes[i].Cascades = false
		}
		return changes
	}
	r.apply(txn{r.insert("parent", 1, 1), r.insert("parent", 2, 2), r.insert("child", 1, 1), r.insert("child", 2, 2)})
	r.apply(without(r.update("child", row(1, 1), row(1, 3)), r.update("parent", row(1, 1), row(3, 1))))
	r.apply(without(r.delete("child", 2, 2), r.delete("parent", 2, 2)))
	r.apply(without(r.delete("parent", 3, 1), r.insert("parent", 3, 9)))
	r.want("SELECT * FROM child", "1|3")
	r.apply(txn{r.insert("node", 1, nil), r.insert("node", 2, 1)})
	r.apply(without(r.delete("node", 2, 1), r.delete("node", 1, nil)))
	r.wantDoubted(without(r.delete("parent", 3, 9)), "child")
}
