package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestEveryExampleFlowCopiesATable(t *testing.T) {
	flows, err := filepath.Glob("../../flows/*")
	if err != nil || len(flows) == 0 {
		t.Fatal("no example flows", err)
	}
	const create = "CREATE TABLE orders (id int PRIMARY KEY, total decimal(9,2), note varchar(20));"
	const all = "SELECT * FROM orders ORDER BY id"
	for _, flow := range append(flows, "starter.yaml") {
		t.Run(filepath.Base(flow), func(t *testing.T) {
			source, target := dbtest.MariaDB(t), dbtest.Postgres(t)
			source.Exec(t, create+"INSERT INTO orders SELECT seq * 7, seq / 4, IF(seq % 3, CONCAT('nº ', seq), NULL) FROM "+dbtest.Series(60000))
			target.Exec(t, create)
			repo := t.TempDir()
			// The second run must find nothing to do.
			for range 2 {
				command := exec.Command("levada", "run", flow, "--repo", repo, "--until-idle")
				command.Env = append(os.Environ(), "SOURCE_URL="+source.URL, "TARGET_URL="+target.URL, "GORACE=atexit_sleep_ms=0")
				if output, err := command.CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
			}
			if want, got := source.Rows(t, all), target.Rows(t, all); len(want) != 60000 || !slices.Equal(got, want) {
				t.Errorf("the target's %d rows differ from the source's %d", len(got), len(want))
			}
		})
	}
}
