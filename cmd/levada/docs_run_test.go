package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

// docReader is someone who tries one block of the docs, in a directory and on databases of their own.
type docReader struct {
	*testing.T
	dir            string
	environment    []string
	source, target *dbtest.Database
}

const docShop = `
	CREATE TABLE customer (id int PRIMARY KEY, name varchar(40), password varchar(40), notes text, updated_at datetime);
	CREATE TABLE orders (id int PRIMARY KEY, customer int, amt decimal(9,2), placed date, due date, updated_at datetime,
		FOREIGN KEY (customer) REFERENCES customer (id));
	CREATE TABLE orders_tmp (id int PRIMARY KEY, updated_at datetime);
	INSERT INTO customer VALUES (1, 'Ana', 'x', NULL, '2024-01-31 10:00:00');
	INSERT INTO orders VALUES (1, 1, 2.99, '2024-01-31', '2024-02-29', '2024-01-31 10:00:00'), (2, 1, 5, '2023-12-31', NULL, '2024-01-31 11:00:00')`

// docGivens are what a block may ask for with "<!-- test: given NAME... -->".
var docGivens = map[string]func(r *docReader){
	"zero-date": func(r *docReader) {
		r.databases()
		r.source.Exec(r, "SET sql_mode = ''; UPDATE orders SET due = '0000-00-00' WHERE id = 2")
	},
	"migrated": func(r *docReader) {
		r.databases()
		r.run(docCommand{arguments: []string{"migrate", "env:SOURCE_URL", "env:TARGET_URL"}})
	},
	"target-table": func(r *docReader) {
		r.databases()
		r.target.Exec(r, "CREATE TABLE orders (id int PRIMARY KEY, customer int, amt numeric(9,2), placed date, due date, updated_at timestamp)")
	},
	"flow": func(r *docReader) {
		r.databases()
		r.run(docCommand{arguments: []string{"init", "flow.yaml"}})
	},
	"held-row": func(r *docReader) {
		r.target.Exec(r, "ALTER TABLE orders ADD CHECK (id < 2)")
		r.run(docCommand{arguments: []string{"run", "flow.yaml", "--until-idle"}, status: exitSetAside})
	},
	"nifi-export": (*docReader).writeNiFiExport,
	"incoming-avro": func(r *docReader) {
		r.databases()
		r.run(docCommand{arguments: []string{"migrate", "env:SOURCE_URL", "file://./export", "--format", "avro"}})
		r.must(os.Rename(filepath.Join(r.dir, "export/orders"), filepath.Join(r.dir, "incoming")))
	},
}

func (r *docReader) writeNiFiExport() {
	from, to := dbtest.SQLite(r), dbtest.SQLite(r)
	from.Exec(r, "CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1)")
	to.Exec(r, "CREATE TABLE t (id INTEGER)")
	r.write("orders.json", strings.NewReplacer("FROM_DB", from.Name, "TO_DB", to.Name).Replace(`{"flowContents": {"name": "Orders",
		"controllerServices": [
			{"identifier": "from", "name": "From", "type": "org.apache.nifi.dbcp.DBCPConnectionPool", "properties": {"Database Connection URL": "jdbc:sqlite:FROM_DB"}},
			{"identifier": "to", "name": "To", "type": "org.apache.nifi.dbcp.DBCPConnectionPool", "properties": {"Database Connection URL": "jdbc:sqlite:TO_DB"}}],
		"processors": [
			{"identifier": "a", "name": "Read", "type": "org.apache.nifi.processors.standard.ExecuteSQL", "schedulingPeriod": "1 day",
				"properties": {"Database Connection Pooling Service": "from", "SQL Query": "SELECT * FROM t"}},
			{"identifier": "b", "name": "Write", "type": "org.apache.nifi.processors.standard.PutDatabaseRecord", "autoTerminatedRelationships": ["success"],
				"properties": {"Database Connection Pooling Service": "to", "Table Name": "t", "Statement Type": "INSERT"}}],
		"connections": [{"source": {"id": "a"}, "destination": {"id": "b"}, "selectedRelationships": ["success"]}]}}`))
}

func TestDocsCommandsRun(t *testing.T) {
	for _, page := range docPages(t) {
		for _, block := range page.blocks {
			commands := block.commands()
			if block.language != "sh" || block.mark == "not-run" || len(commands) == 0 {
				continue
			}
			t.Run(block.place, func(t *testing.T) {
				t.Parallel()
				r := newDocReader(t, block)
				var lasting []func()
				for _, command := range commands {
					if command.lasting {
						lasting = append(lasting, r.start(command))
					} else {
						r.run(command)
					}
				}
				for _, finish := range lasting {
					finish()
				}
			})
		}
	}
}

func newDocReader(t *testing.T, block docBlock) *docReader {
	r := &docReader{T: t, dir: t.TempDir()}
	r.environment = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	if strings.Contains(block.text, "SOURCE_URL") || strings.Contains(block.text, "TARGET_URL") || block.mark == "settings" {
		r.databases()
	}
	if strings.Contains(block.text, "REPORTS_URL") {
		r.environment = append(r.environment, "REPORTS_URL="+dbtest.SQLite(t).URL)
	}
	if strings.Contains(block.text, "NATS_URL") {
		r.environment = append(r.environment, "NATS_URL="+dbtest.NATS(t, dbtest.NATSSettings{}).URL)
	}
	r.must(os.CopyFS(filepath.Join(r.dir, "flows"), os.DirFS(filepath.Join(checkout, "flows"))))
	if block.mark == "given" {
		for name := range strings.FieldsSeq(block.detail) {
			if docGivens[name] == nil {
				t.Fatalf("nothing can be given by the name %s", name)
			}
			docGivens[name](r)
		}
	}
	return r
}

// databases sets SOURCE_URL to a small shop in MariaDB, and TARGET_URL to an empty PostgreSQL database.
func (r *docReader) databases() {
	if r.source == nil {
		r.source, r.target = dbtest.LoggedMariaDB(r), dbtest.Postgres(r)
		r.source.Exec(r, docShop)
		r.environment = append(r.environment, "SOURCE_URL="+r.source.URL, "TARGET_URL="+r.target.URL)
	}
}

func (r *docReader) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *docReader) write(name, content string) {
	r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

// elsewhere matches the URL of a server, and a path outside the reader's directory.
var elsewhere = regexp.MustCompile(`\w://[^.]|(^|[\s=:@])(/|~|\.\./)[^/]`)

func (r *docReader) stayHere(text string) {
	r.Helper()
	if elsewhere.MatchString(text) {
		r.Fatalf("this names a server or a path that is not the test's; use env:NAME or a relative path, or mark the block not-run:\n%s", text)
	}
}

// prepare returns the process, and a function that reads all that it has printed.
// It has a free port in place of the one that the page names, and the demo is a small one.
func (r *docReader) prepare(command docCommand) (*exec.Cmd, func() string) {
	r.stayHere(strings.Join(command.arguments, " ") + " " + command.output)
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Minute)
	r.Cleanup(cancel)
	process := exec.CommandContext(ctx, "levada", command.arguments...)
	if at := slices.Index(process.Args, "--listen"); at > 0 {
		process.Args[at+1] = "0"
	}
	if slices.Index(process.Args, "demo") == 1 {
		process.Args = append(process.Args, "--rows=2000")
	}
	create := func(name string) *os.File {
		file, err := os.Create(name)
		r.must(err)
		r.Cleanup(func() { _ = file.Close() })
		return file
	}
	log := create(filepath.Join(r.TempDir(), "log"))
	process.Dir, process.Env = r.dir, r.environment
	process.Stdin, process.Stdout, process.Stderr = strings.NewReader("a password\n"), log, log
	if command.output != "" {
		process.Stdout = create(filepath.Join(r.dir, command.output))
	}
	return process, func() string {
		printed, _ := os.ReadFile(log.Name())
		return string(printed)
	}
}

func (r *docReader) run(command docCommand) {
	r.Helper()
	process, printed := r.prepare(command)
	if err := process.Run(); process.ProcessState.ExitCode() != command.status {
		r.Fatalf("levada %q: %v; want exit status %d\n%s", command.arguments, err, command.status, printed())
	}
}

// underWay is what a follower, a canvas and a worker print once they are at work.
var underWay = regexp.MustCompile(`following:|http://|waiting for a`)

// start runs a command that lasts, until it is under way. Finish stops it, unless a later command has ended it.
func (r *docReader) start(command docCommand) (finish func()) {
	process, printed := r.prepare(command)
	r.must(process.Start())
	ended := make(chan struct{})
	go func() {
		_ = process.Wait()
		close(ended)
	}()
	r.Cleanup(func() { <-ended })
	for !underWay.MatchString(printed()) {
		select {
		case <-ended:
			r.Fatalf("%s: it did not keep running: %v\n%s", command.line, process.ProcessState, printed())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return func() {
		if !command.ends {
			_ = process.Process.Signal(os.Interrupt)
		}
		<-ended
		// One that is stopped before the end of its work exits with 1.
		if status := process.ProcessState.ExitCode(); status != command.status && (command.ends || status != exitFailed) {
			r.Errorf("%s: %v\n%s", command.line, process.ProcessState, printed())
		}
	}
}
