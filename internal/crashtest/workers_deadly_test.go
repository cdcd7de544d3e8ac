package crashtest

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

// deadlyTarget makes every worker hang on one row, the first that any of them loads. The coordinator is spared.
const deadlyTarget = `
CREATE SEQUENCE deadly_id MINVALUE 0;
CREATE FUNCTION survives(id integer) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
	IF current_setting('application_name') LIKE 'worker-%' THEN
		PERFORM pg_advisory_lock(1);
		PERFORM setval('deadly_id', id) FROM deadly_id WHERE last_value = 0;
		PERFORM pg_advisory_unlock(1);
		PERFORM pg_sleep(600) FROM deadly_id WHERE last_value = id;
	END IF;
	RETURN true;
END $$;
CREATE TABLE item (id integer CHECK (survives(id)))`

func TestAChunkThatKillsEveryWorkerIsHeld(t *testing.T) {
	t.Parallel()
	const rows, chunk, deaths = 2000, 100, 5
	c := newCrew(t, dbtest.Postgres(t), dbtest.Postgres(t), "--chunk-rows", "100", "--workers", "1")
	c.source.Exec(t, "CREATE TABLE item (id integer PRIMARY KEY); INSERT INTO item SELECT seq FROM "+dbtest.Series(rows)+"; ANALYZE item")
	c.target.Exec(t, deadlyTarget)
	c.muster(deaths + 1)
	c.coordinate(slowRate)
	c.await("the migration to end", func() bool {
		hanging := c.target.Rows(t, "SELECT application_name FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
		if at := slices.IndexFunc(c.workers, func(w *worker) bool { return slices.Contains(hanging, w.name) }); at >= 0 {
			c.dismiss(c.workers[at], syscall.SIGKILL)
		}
		return c.coordinator.hasEnded()
	})
	c.finish(exitHeld)
	if loaded := rowsIn(c.target, "item"); len(c.workers) == 0 || len(c.workers) > deaths-1 || loaded != rows-chunk {
		t.Fatalf("%d workers are left, and %d rows are loaded", len(c.workers), loaded)
	}
	queue := func(verb string) string {
		output, err := exec.Command(binary, "queue", verb, "read.abandoned", "--repo", c.repository).CombinedOutput()
		t.Logf("%s", output)
		must(t, err)
		return string(output)
	}
	if held := queue("list"); strings.Count(held, "workers have died") != 1 {
		t.Error("one chunk should be held, with its reason")
	}

	queue("retry")
	c.migrate()
	if s := c.finish(0); s.Tables[0].Written != rows {
		t.Errorf("the summary is %+v", s)
	}
	compare(t, "item", c.target.Rows(t, "SELECT id FROM item"), c.source.Rows(t, "SELECT id FROM item"))
	c.wantNothingLeft(false)
}
