package crashtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

var strategies = []string{"chunk", "split"}

// incremental is the chunk strategy with a high-water mark.
const incremental = "incremental"

var flowTemplate = template.Must(template.New("flow").Parse(`
{{- define "retry"}}{{if not .DefaultRetry}}retry: {attempts: 100000, backoff: 20ms, max_backoff: 200ms}{{end}}{{end -}}
name: crash
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  stall: {env: STALL_TIMEOUT}
services:
  src: {type: Database, properties: {url: "#{source}", stall_timeout: "#{stall}", connect_timeout: 5s}}
  dst: {type: Database, properties: {url: "#{target}", stall_timeout: "#{stall}", connect_timeout: 5s}}
processors:
{{- if ne .Strategy "split"}}
  first:
    type: GenerateTableFetch
    schedule: {{if eq .Strategy "incremental"}}on-start{{else}}once{{end}}
    properties:
      database: src
      table_name: original
      partition_size: {{.Rows}}
      {{if eq .Strategy "incremental"}}maximum_value_columns: id{{end}}
      {{if not .Keyed}}column_for_value_partitioning: grp{{end}}
    hold: [failure]
    {{template "retry" .}}
  second:
    type: ExecuteSQL
    concurrency: 2
    properties: {database: src}
    hold: [failure]
    {{template "retry" .}}
{{- else}}
  first:
    type: ExecuteSQL
    schedule: once
    properties: {database: src, sql_query: SELECT * FROM original}
    hold: [failure]
    {{template "retry" .}}
  second:
    type: SplitAvro
    properties: {output_size: {{.Rows}}}
    terminate: [original]
    hold: [failure]
{{- end}}
  write:
    type: PutDatabaseRecord
    concurrency: 2
    properties: {database: dst, table_name: copied}
    terminate: [success]
    hold: [failure, retry]
    {{template "retry" .}}
connections:
  - {from: first, to: second, backpressure: {count: 3}}
  - {from: second, relationships: [{{if ne .Strategy "split"}}success{{else}}split{{end}}], to: write, backpressure: {count: 3}}
`))

const (
	exitRefused = 2
	exitHeld    = 3
	// These two stand in for an exit status.
	killed, crashed = -1, -2
	// patience ends a copy that hangs.
	patience = 3 * time.Minute
)

// tableCopy is one copy of a table, with a repository of its own.
type tableCopy struct {
	t                    *testing.T
	table                table
	strategy             string
	target               *dbtest.Database
	sourceURL, targetURL string
	flow, repository     string
	stallTimeout         time.Duration
	log                  bytes.Buffer
}

func newCopy(t *testing.T, strategy string, table table, source, target *dbtest.Database) *tableCopy {
	dir := t.TempDir()
	c := &tableCopy{
		t: t, table: table, strategy: strategy, target: target, sourceURL: source.URL, targetURL: target.URL, stallTimeout: time.Hour,
		flow: filepath.Join(dir, "flow.yaml"), repository: filepath.Join(dir, "repository"),
	}
	c.writeFlow(false)
	target.Exec(t, "DROP TABLE IF EXISTS copied; "+table.target())
	return c
}

func (c *tableCopy) writeFlow(defaultRetry bool) {
	var flow bytes.Buffer
	must(c.t, flowTemplate.Execute(&flow,
		map[string]any{"Strategy": c.strategy, "Keyed": c.table.keyed, "Rows": chunkRows, "DefaultRetry": defaultRetry}))
	must(c.t, os.WriteFile(c.flow, flow.Bytes(), 0o600))
}

// start runs the flow, and sends SIGKILL if it lasts longer than life. The
// channel yields its exit status.
func (c *tableCopy) start(life time.Duration) <-chan int {
	command := exec.CommandContext(c.t.Context(), binary, "run", c.flow, "--repo", c.repository, "--until-idle")
	command.Env = append(os.Environ(), "SOURCE_URL="+c.sourceURL, "TARGET_URL="+c.targetURL, "STALL_TIMEOUT="+c.stallTimeout.String())
	return live(c.t, command, life, &c.log)
}

// verify checks a copy that has ended with this status.
func (c *tableCopy) verify(status int) {
	t := c.t
	t.Helper()
	defer func() {
		if t.Failed() {
			log := c.log.String()
			t.Fatalf("LEVADA_SEED=%d; the log ends:\n%s", seed, log[max(0, len(log)-6000):])
		}
	}()
	if status != exitHeld {
		t.Fatalf("exit status %d, want %d", status, exitHeld)
	}
	compare(t, "target", c.target.Rows(t, "SELECT id, grp, amount, tag FROM copied"), c.table.good)
	compare(t, "rejects", c.rejects(), c.table.bad)
	compare(t, "ledger entries left", c.target.Rows(t, "SELECT id FROM levada_ledger WHERE id <> 'run'"), nil)

	held := c.queue("list", "--json")
	if len(held) != len(c.table.bad) {
		t.Errorf("%d flowfiles are held for %d bad rows", len(held), len(c.table.bad))
	}
	for _, file := range held {
		attributes, _ := file["attributes"].(map[string]any)
		if reason, _ := attributes["putdatabaserecord.error"].(string); !strings.HasPrefix(reason, "load copied") {
			t.Fatalf("a reject has no reason: %v", file)
		}
	}
	must(t, os.RemoveAll(c.repository))
}

func (c *tableCopy) rejects() (lines []string) {
	for _, row := range c.queue("export") {
		line := fmt.Sprintf("%v|%v|%v|%v", row["id"], row["grp"], row["amount"], row["tag"])
		lines = append(lines, strings.ReplaceAll(line, "<nil>", "NULL"))
	}
	return lines
}

// queue returns the JSON lines that a command prints about the held rejects.
func (c *tableCopy) queue(verb string, flags ...string) (objects []map[string]any) {
	command := exec.Command(binary, append([]string{"queue", verb, "write.failure", "--repo", c.repository}, flags...)...)
	command.Stderr = &c.log
	output, err := command.Output()
	must(c.t, err)
	decoder := json.NewDecoder(bytes.NewReader(output))
	for decoder.UseNumber(); decoder.More(); {
		var object map[string]any
		must(c.t, decoder.Decode(&object))
		objects = append(objects, object)
	}
	return objects
}
