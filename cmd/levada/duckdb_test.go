package main

import (
	"cmp"
	"os"
	"os/exec"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/levada-flow/levada/internal/dbtest"
)

// runDuckDB is "duckdb STATEMENTS": an independent reader prints their rows, with columns joined by "|".
func runDuckDB(ts *testscript.TestScript, _ bool, args []string) {
	const offline = "SET autoinstall_known_extensions=false; SET autoload_known_extensions=false; SET threads=1;"
	path, err := exec.LookPath(cmp.Or(os.Getenv("LEVADA_DUCKDB"), "duckdb"))
	dbtest.Require(sceneOf(ts).t, err)
	ts.Check(ts.Exec(path, "-no-init", "-bail", "-list", "-noheader", "-c", offline+args[0]))
}
