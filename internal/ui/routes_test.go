package ui

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/format/rowtext"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/schema"
)

type listing struct {
	FlowFiles []control.FlowFile
	More      bool
}

type findings struct {
	Events      []control.Event
	More, Whole bool
}

// An operator's round, in which every operation answers as the OpenAPI file says.
func TestEveryOperation(t *testing.T) {
	r := start(t, "", "write")
	lookAtAStoppedFlow(t, r)
	r.post("/processors/write/run-once", "")
	await(t, "one page", func() bool { return r.desk.Status().Processors[2].In == 1 })
	r.post("/flow/stop", "")
	r.await("a stopped flow", func(g Flow) bool { return g.State == stopped })
	r.post("/flow/run-once", "")
	r.post("/flow/start", "")
	r.awaitEnd()
	holds(t, r.call(409, "POST", "/flow/run-once", ""), "would fetch everything again")
	r.post("/processors/write/stop", "")
	traceTheBadRow(t, r)

	r.target.Exec(t, "ALTER TABLE t RENAME TO old; CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO t SELECT * FROM old")
	same(t, "retried", r.post("/queues/write.failure/retry", ""), "{\"count\":1}\n")
	r.edit("count: 2", "count: 20")
	r.post("/flow/apply", fmt.Sprintf(`{"revision": %q}`, get[change](r, "/flow/change").Revision))
	r.post("/processors/write/start", "")
	r.awaitEnd()
	same(t, "rows", r.target.Rows(t, "SELECT count(*), max(name) FILTER (WHERE id = 13) FROM t"), []string{"30|" + markup})

	r.post("/queues/write.failure/drop", `{"all": true}`)
	r.call(200, "PUT", "/state", `{"state": {"write": {"a": "b"}}}`)
	same(t, "state", get[control.State](r, "/state?processor=write")["write"]["a"], "b")
	r.call(404, "GET", "/migration", "")
	r.console.update(func(a *attachment) {
		a.Migrations = func(control.Status) []*Migration {
			return []*Migration{{Tables: []Table{{}}, Problems: []migration.Problem{{}}, Notes: []schema.Note{{}}}}
		}
	})
	for _, path := range []string{"/status", "/shared", "/session", "/openapi.yaml", "/migration"} {
		r.call(200, "GET", path, "")
	}
	same(t, "operations that were not tried", slices.DeleteFunc(slices.Clone(theContract().names), func(name string) bool { return r.answered[name] }),
		[]string{"GET /api/v1/live"})
}

func lookAtAStoppedFlow(t *testing.T, r *rig) {
	g := r.awaitFull()
	same(t, "the bottleneck", g.Bottleneck, &Bottleneck{"write", "write is stopped, with 2 flowfiles queued for it."})
	q := g.Queues[1]
	same(t, "the queue", []any{q.From, q.To, q.Relationships, q.Backpressure}, []any{"read", "write", []string{"success"}, true})
	same(t, "read", []any{g.Processors[1].Rows, *g.Processors[1].Position}, []any{int64(20), position{10, -2.5}})

	first := get[listing](r, "/queues/read:write/flowfiles?limit=1")
	second := get[listing](r, "/queues/read:write/flowfiles?after="+first.FlowFiles[0].Position)
	same(t, "pages", []any{first.More, second.More, len(second.FlowFiles)}, []any{true, false, 1})
	page := get[rowtext.Page](r, "/queues/read:write/flowfiles/"+first.FlowFiles[0].Position+"/preview?offset=1&limit=2")
	same(t, "rows", []any{page.Rows, page.More}, []any{[][]*string{{new("2"), nil}, {new("3"), new("ok")}}, true})
	query := get[listing](r, "/queues/pages:read/flowfiles").FlowFiles[0]
	holds(t, r.call(200, "GET", "/queues/pages:read/flowfiles/"+query.Position+"/preview", ""), `"text":"/* levada page */ SELECT`)

	shown := r.call(200, "GET", "/processors/write", "")
	holds(t, shown, `{"path":"properties.table_name","value":"t"}`, `{"path":"properties.url","value":"***"}`, `"summary"`)
	same(t, "the URL is shown", strings.Contains(shown, r.target.Name), false)
}

func traceTheBadRow(t *testing.T, r *rig) {
	bad := get[listing](r, "/queues/write.failure/flowfiles?having=record.count=1").FlowFiles[0]
	file := "/queues/write.failure/flowfiles/" + bad.Position
	same(t, "CSV", r.call(200, "GET", file+"/rows.csv", ""), "id,name\n13,'"+markup+"\n")
	var row map[string]any
	must(t, json.Unmarshal([]byte(r.call(200, "GET", file+"/rows.jsonl", "")), &row))
	same(t, "JSON", row, map[string]any{"id": 13.0, "name": markup})
	holds(t, r.call(200, "GET", file+"/content", ""), "Obj\x01", markup)

	story := get[findings](r, "/provenance/"+bad.ID+"/lineage")
	var steps []string
	for _, event := range story.Events {
		if event.Type != "DROP" && event.Type != "ROUTE" {
			steps = append(steps, event.Type+" "+event.Processor)
		}
		if event.Processor == "read" && event.Type == "FORK" {
			holds(t, event.Note, "SELECT", `"id" >= 11`)
		}
	}
	same(t, "the lineage", []any{steps, story.Whole}, []any{[]string{"CREATE pages", "FORK read", "FORK write"}, true})
	birth := slices.IndexFunc(story.Events, func(event control.Event) bool { return event.FlowFile == bad.ID })
	born := url.QueryEscape(story.Events[birth].At.Format(time.RFC3339Nano))
	for query, want := range map[string]int{
		"attribute=" + bad.ID: 1, "attribute=putdatabaserecord.row=3": 1, "attribute=putdatabaserecord.row=30": 0, "attribute=CHECK": 1,
		"processor=read&type=fork": 3, "processor=read&limit=2": 2, "attribute=CHECK&since=" + born: 1, "attribute=CHECK&until=" + born: 0,
	} {
		same(t, query, len(get[findings](r, "/provenance?"+query).Events), want)
	}

	holds(t, get[Flow](r, "/flow").Processors[2].LastError.Text, "CHECK")
	r.post("/processors/write/dismiss", "")
	same(t, "the error", get[Flow](r, "/flow").Processors[2].LastError, nil)
	alerts := get[[]struct{ ID int64 }](r, "/alerts")
	r.post(fmt.Sprintf("/alerts/%d/dismiss", alerts[0].ID), "")
	same(t, "dismissed", slices.IndexFunc(r.console.alerts.All(), func(a alert.Alert) bool { return a.Dismissed }) >= 0, true)
}

func TestMistakesAreNamed(t *testing.T) {
	r := start(t, "", "write")
	r.awaitFull()
	for _, c := range []struct {
		status                    int
		method, path, body, words string
	}{
		{404, "POST", "/processors/writ/stop", "", "the processors are: pages, read, write"},
		{404, "GET", "/processors/writ", "", "no processor"},
		{404, "GET", "/queues/none/flowfiles", "", "the queues are"},
		{404, "GET", "/queues/read:write/flowfiles/zz/content", "", "has left"},
		{404, "GET", "/provenance/00000000-0000-4000-8000-000000000001/lineage", "", "provenance_size"},
		{400, "GET", "/provenance/x/lineage", "", "uuid"},
		{400, "GET", "/provenance?since=yesterday", "", "since must be a time"},
		{400, "GET", "/queues/read:write/flowfiles?limit=1001", "", "from 1 to 1000"},
		{400, "POST", "/queues/read:write/drop", "", "cannot be undone"},
		{400, "POST", "/queues/read:write/drop", `{"id": "x", "all": true}`, "unknown field"},
		{400, "POST", "/queues/read:write/retry", `[`, "not the JSON"},
		{422, "POST", "/queues/read:write/retry", "", "no queue to go back to"},
		{409, "PUT", "/state", `{"state": {"pages": null}}`, "twice"},
		{413, "POST", "/queues/read:write/drop", strings.Repeat(" ", api.MaxBodyBytes+1), "at most"},
	} {
		holds(t, r.call(c.status, c.method, c.path, c.body), c.words)
	}
	same(t, "queued", get[Flow](r, "/flow").Queues[1].Count, 2)
}

func TestAChangedFileIsAppliedOnlyOnRequest(t *testing.T) {
	r := start(t, "", "write")
	r.awaitFull()
	r.edit("count: 2", "cuont: 3")
	holds(t, strings.Join(get[change](r, "/flow/change").Problems, ""), `did you mean "count"`, "flow.yaml:11:")
	r.call(422, "POST", "/flow/apply", "")

	r.edit("backpressure: {cuont: 3}", "name: other")
	seen := get[change](r, "/flow/change")
	holds(t, r.call(409, "POST", "/flow/apply", ""), "no place for the flowfiles queued in read:write")

	r.edit("name: other", "backpressure: {count: 3}")
	r.edit(`sqlite:`+r.target.Name, `sqlite:`+filepath.Dir(r.target.Name)+"/./"+filepath.Base(r.target.Name))
	same(t, "differences", get[change](r, "/flow/change").Differences, []definition.Difference{
		{Path: "services.dst.properties.url", Before: "***", After: "***"},
		{Path: "connections.read:write.backpressure.count", Before: "2", After: "3"},
	})
	holds(t, r.call(409, "POST", "/flow/apply", fmt.Sprintf(`{"revision": %q}`, seen.Revision)), "changed again")
	same(t, "the limit", get[Flow](r, "/flow").Queues[1].MaxCount, 2)

	r.post("/flow/apply", "")
	r.await("the new limit", func(g Flow) bool { return g.Queues[1].Count == 3 })
	same(t, "differences", len(get[change](r, "/flow/change").Differences), 0)
	r.post("/flow/start", "")
	r.awaitEnd()
	same(t, "rows", r.target.Rows(t, "SELECT count(*) FROM t"), []string{"29"})
}

func TestTheControlSocketServesTheSameAPI(t *testing.T) {
	r := start(t, "", "write")
	r.awaitFull()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", filepath.Join(r.repo, "control.sock"))
	}}}
	response, err := client.Get("http://levada/api/v1/flow")
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	checkAnswer(t, response, string(text))
	holds(t, string(text), "write is stopped")
}

func TestMetrics(t *testing.T) {
	r := start(t, "", "write")
	r.awaitFull()
	_, text := r.send("GET", "/metrics", "", "Authorization", "Bearer "+readToken)
	holds(t, text, "# TYPE levada_processor_rows_total counter", `levada_processor_rows_total{processor="read",type="ExecuteSQL"} 20`,
		`levada_queue_backpressure{queue="read:write"} 1`, `levada_queue_flowfiles{queue="read:write"} 2`, "go_goroutines")
}

func TestADiscardIsToldAndCounted(t *testing.T) {
	r := start(t, "", "write")
	r.awaitFull()
	r.post("/processors/read/stop", "")
	r.post("/queues/read:write/drop", `{"all": true}`)
	holds(t, r.call(200, "GET", "/alerts", ""), "a person has discarded 2 flowfiles")
	holds(t, r.call(200, "GET", "/status", ""), `"discarded":2`)
	response, text := r.send("GET", "/api/v1/flow/stop", "", "Authorization", "Bearer "+fullToken)
	same(t, "a wrong route", []any{response.StatusCode, json.Valid([]byte(text))}, []any{404, true})
}
