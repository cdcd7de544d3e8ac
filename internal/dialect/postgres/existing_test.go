package postgres_test

import (
	"slices"
	"testing"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestSuspendedKeysComeBackAsTheyWere(t *testing.T) {
	eachSchema(t, func(t *testing.T, db side) {
		before := db.dump()
		var restores []dialect.KeyDesign
		for _, table := range db.catalogue().Tables {
			for _, key := range table.ForeignKeys {
				suspend, restore := db.pool.Suspend(table, key)
				db.apply(suspend)
				restores = append(restores, restore)
			}
		}
		db.gives("SELECT conname FROM pg_constraint WHERE contype = 'f'")
		for _, restore := range restores {
			db.apply(restore.Add, restore.Validate)
		}
		same(t, "pg_dump", before, db.dump())

		tables := db.catalogue().Tables
		for _, table := range tables {
			for _, key := range table.ForeignKeys {
				suspend, _ := db.pool.Suspend(table, key)
				db.apply(suspend)
			}
		}
		db.apply(db.pool.Drop(tables)...)
		same(t, "tables left", nil, db.catalogue().Tables)
	})
}

func TestEmptyAndDropSpareOtherTables(t *testing.T) {
	db := fresh(t, `
		CREATE TABLE pet (id int); CREATE TABLE cat () INHERITS (pet); INSERT INTO pet VALUES (1); INSERT INTO cat VALUES (2);
		CREATE TABLE hit (id int) PARTITION BY LIST (id);
		CREATE TABLE hit1 PARTITION OF hit FOR VALUES IN (3); CREATE TABLE hit2 PARTITION OF hit DEFAULT; INSERT INTO hit VALUES (3), (4);
		CREATE TABLE seen (id int); CREATE VIEW seeing AS TABLE seen`)
	catalogue := db.catalogue()
	listed := func(names ...string) []*schema.Definition {
		return slices.DeleteFunc(slices.Clone(catalogue.Tables), func(table *schema.Definition) bool { return !slices.Contains(names, table.Name.Name) })
	}
	db.apply(db.pool.Empty(listed("pet", "hit", "hit1"))...)
	db.gives("TABLE pet UNION ALL TABLE hit", "2", "4")
	db.apply(db.pool.Empty(listed("hit"))...)
	db.gives("TABLE hit")
	for _, name := range []string{"pet", "seen"} {
		if err := dialect.Apply(t.Context(), db.pool, db.pool.Drop(listed(name))[0], false); err == nil {
			t.Errorf("%s was dropped with what depends on it", name)
		}
	}
}

func TestFinishNeverSetsACounterBack(t *testing.T) {
	db := fresh(t, `
		CREATE SEQUENCE round MAXVALUE 100 CYCLE;
		CREATE TABLE t (behind serial, asked int GENERATED ALWAYS AS IDENTITY, restarted serial, unused serial, wraps int DEFAULT nextval('round'));
		ALTER SEQUENCE t_restarted_seq RESTART 5000;
		INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (70, 1, 10, 0, 99)`)
	catalogue := db.catalogue()
	db.apply(db.pool.Finish(catalogue.Tables[0], map[string]int64{"behind": 5, "asked": 40, "restarted": 20, "wraps": 3}, catalogue.Server)...)
	db.gives("INSERT INTO t DEFAULT VALUES RETURNING *", "71|40|5000|1|3")
	db.gives("SELECT reltuples FROM pg_class WHERE relname = 't'", "1")
}
