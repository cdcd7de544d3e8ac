package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/format/parquet"
	"github.com/levada-flow/levada/internal/table/value"
)

// example is where an example flow runs: from MariaDB to PostgreSQL, in a directory.
type example struct {
	*testing.T
	dir            string
	source, target *dbtest.Database
}

const (
	createOrders = "CREATE TABLE orders (id int PRIMARY KEY, total decimal(9,2), note varchar(20))"
	allOrders    = "SELECT * FROM orders ORDER BY id"
)

// otherExamples do not just copy the table orders. Those without a test are run by another's.
var otherExamples = map[string]func(e example, flow string){
	"extract-to-files.yaml": copyInTwoPhases, "ingest-from-files.yaml": nil,
	"csv-to-table.yaml": loadCSV, "masked-copy.yaml": copyMasked, "table-to-parquet.yaml": writeParquet,
	"capture-changes.yaml": captureChanges,
}

func TestEveryExampleFlow(t *testing.T) {
	flows, err := filepath.Glob("../../flows/*")
	if err != nil || len(flows) == 0 {
		t.Fatal("no example flows", err)
	}
	for _, flow := range append(flows, "starter.yaml") {
		test, other := otherExamples[filepath.Base(flow)]
		if !other {
			test = copyOrders
		} else if test == nil {
			continue
		}
		t.Run(filepath.Base(flow), func(t *testing.T) {
			e := example{t, t.TempDir(), dbtest.MariaDB(t), dbtest.Postgres(t)}
			e.create(createOrders)
			test(e, flow)
		})
	}
}

func (e example) create(statement string) {
	e.source.Exec(e, statement)
	e.target.Exec(e, statement)
}

func (e example) fillOrders(rows int) {
	e.source.Exec(e, "INSERT INTO orders SELECT seq * 7, seq / 4, IF(seq % 3, CONCAT('nº ', seq), NULL) FROM "+dbtest.Series(rows))
}

func (e example) command(flow string, arguments ...string) *exec.Cmd {
	path, _ := filepath.Abs(flow)
	command := exec.Command("levada", append([]string{"run", path, "--repo", filepath.Base(flow)}, arguments...)...)
	command.Dir = e.dir
	command.Env = append(os.Environ(), "SOURCE_URL="+e.source.URL, "TARGET_URL="+e.target.URL, "GORACE=atexit_sleep_ms=0")
	return command
}

// run runs a flow twice, since the second run must find nothing to do.
func (e example) run(flow string, status int, arguments ...string) {
	e.Helper()
	for range 2 {
		command := e.command(flow, append(arguments, "--until-idle")...)
		if output, err := command.CombinedOutput(); command.ProcessState.ExitCode() != status {
			e.Fatalf("%v: %s", err, output)
		}
	}
}

func (e example) want(got []string, want ...string) {
	e.Helper()
	if len(want) == 0 || !slices.Equal(got, want) {
		e.Errorf("got %d rows, from %.60q; want %d, from %.60q", len(got), got[:min(len(got), 3)], len(want), want[:min(len(want), 3)])
	}
}

func (e example) files(pattern string, count int) []string {
	e.Helper()
	files, _ := filepath.Glob(filepath.Join(e.dir, pattern))
	if len(files) != count {
		e.Fatalf("%s gives %q, want %d files", pattern, files, count)
	}
	return files
}

func (e example) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func copyOrders(e example, flow string) {
	e.fillOrders(60000)
	e.run(flow, 0)
	e.want(e.target.Rows(e, allOrders), e.source.Rows(e, allOrders)...)
}

func copyInTwoPhases(e example, flow string) {
	e.fillOrders(3000)
	e.run(flow, 0, "--param", "file_rows=1000")
	content, err := os.ReadFile(e.files("transfer/orders/*", 3)[0])
	e.must(err)
	ingest := filepath.Join(filepath.Dir(flow), "ingest-from-files.yaml")
	e.run(ingest, 0, "--param", "chunk_rows=300")
	e.files("transfer/orders/*", 0)
	e.want(e.target.Rows(e, allOrders), e.source.Rows(e, allOrders)...)

	// To its reader, this is a file that has lost its last block.
	e.target.Exec(e, "DELETE FROM orders")
	e.must(os.WriteFile(filepath.Join(e.dir, "transfer/orders/cut.1500.avro"), content, 0o600))
	e.run(ingest, 3)
	e.want(e.target.Rows(e, "SELECT count(*) FROM orders"), "0")
}

func captureChanges(e example, flow string) {
	e.source = dbtest.LoggedMariaDB(e)
	e.source.Exec(e, createOrders)
	second := dbtest.MariaDB(e)
	second.Exec(e, "CREATE TABLE orders (id int PRIMARY KEY, total decimal(9,2))")
	parameter := "--param=target2=" + second.URL
	e.run(flow, 0, parameter)

	e.fillOrders(300)
	e.source.Exec(e, "DELETE FROM orders WHERE id < 70; UPDATE orders SET id = id + 1 WHERE id > 700")
	e.run(flow, 0, parameter)
	e.want(e.target.Rows(e, allOrders), e.source.Rows(e, allOrders)...)

	// Without --until-idle it goes on until it is stopped.
	command := e.command(flow, parameter)
	e.must(command.Start())
	e.source.Exec(e, "UPDATE orders SET total = total + 1")
	want, deadline := e.source.Rows(e, "SELECT id, total FROM orders ORDER BY id"), time.Now().Add(time.Minute)
	for !slices.Equal(second.Rows(e, allOrders), want) && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
	}
	e.must(command.Process.Signal(os.Interrupt))
	e.must(command.Wait())
	e.want(second.Rows(e, allOrders), want...)
	e.run(flow, 0, parameter)
	e.want(e.target.Rows(e, allOrders), e.source.Rows(e, allOrders)...)
}

func loadCSV(e example, flow string) {
	e.must(os.Mkdir(filepath.Join(e.dir, "inbox"), 0o700))
	e.must(os.WriteFile(filepath.Join(e.dir, "inbox/A.CSV"), []byte("\ufeffID;Total;Note\r\n1;2.50;007\r\n;;\r\n2;;\"a;b\"\r\n"), 0o600))
	e.run(flow, 0)
	e.want(e.target.Rows(e, "SELECT concat_ws('/', id, total, note) FROM orders ORDER BY id"), "1/2.50/007", "2/a;b")
	e.files("inbox/*", 0)
	e.files("taken/A.CSV", 1)
}

func copyMasked(e example, flow string) {
	e.create("CREATE TABLE customers (id int PRIMARY KEY, name text, email text, phone text, credit decimal(9,2))")
	e.source.Exec(e, "INSERT INTO customers VALUES (1, 'Ana', 'ana@shop.test', '+351 291', 1.10), (2, NULL, NULL, NULL, 0)")
	e.run(flow, 0)
	e.want(e.target.Rows(e, "SELECT concat_ws('/', id, name, email, phone, credit) FROM customers ORDER BY id"),
		"1/Customer 1/customer1@example.com/+000 000/1.10", "2/0.00")
}

func writeParquet(e example, flow string) {
	e.fillOrders(300)
	e.run(flow, 0, "--param", "file_rows=100", "--param", "bucket=file://./lake")
	var got []string
	for _, name := range e.files("lake/orders/*.parquet", 3) {
		content, err := os.ReadFile(name)
		e.must(err)
		reader, err := parquet.NewReader(bytes.NewReader(content))
		e.must(err)
		for row, err := reader.Read(); err == nil; row, err = reader.Read() {
			got = append(got, fmt.Sprintf("%d/%s/%s", row[0].Int, value.AppendText(nil, row[1]), row[2].Bytes))
		}
	}
	want := e.source.Rows(e, "SELECT CONCAT(id, '/', total, '/', IFNULL(note, '')) FROM orders")
	e.want(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
}
