package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/migration"
)

func busyCluster() *loan.Status {
	return &loan.Status{Broker: "nats://queue:4222", Connected: true, Depth: 1200, Offered: 1, InHand: 3, Workers: []loan.Worker{
		{Name: "east", State: loan.Working, Slots: 4, InHand: 3, Chunks: 12, Rows: 120_000, Bytes: 2 << 20, RowsPerSecond: 9000},
		{Name: "西\x1b[2J", State: loan.Idle, Slots: 2, Chunks: 1, Rows: 10, RowsPerSecond: 1000, HandedBack: 2, Reason: "bad\nrow\u202e!"},
		{Name: "gone", State: loan.Lost, Slots: 2, Chunks: 1, Rows: 500, RowsPerSecond: 50},
		{Name: "old", State: loan.Refused, Reason: "another version"},
	}}
}

func written(write func(*page, *loan.Status), cluster *loan.Status) string {
	page := &page{}
	write(page, cluster)
	return page.text.String()
}

func TestTablesOfWorkers(t *testing.T) {
	want := `
WORKER  STATE    IN HAND  CHUNKS     ROWS          RATE  HANDED BACK
east    working   3 of 4      12  120,000  9,000 rows/s            0
西 [2J  idle      0 of 2       1       10  1,000 rows/s            2  bad row !
gone    lost                   1      500                          0
old     refused                0        0                          0  another version
Shared queue: 1,200 chunks, of which 1 in the broker and 3 with workers.
WORKER  CHUNKS     ROWS     SIZE  HANDED BACK
east        12  120,000  2.0 MiB            0
西 [2J       1       10      0 B            2  bad row !
gone         1      500      0 B            0  lost
old          0        0      0 B            0  refused: another version

`
	if diff := cmp.Diff(want, written(writeWorkers, busyCluster())+written(writeWorkDone, busyCluster())); diff != "" {
		t.Error(diff)
	}
	if got := written(writeWorkers, nil) + written(writeWorkDone, nil); got != "" {
		t.Errorf("with no broker: %q", got)
	}
}

func TestWhatIsSaidOfWorkersThatDoNotHelp(t *testing.T) {
	for _, c := range []struct {
		cluster        loan.Status
		status, clause string
	}{
		{loan.Status{Connected: true}, "No worker has joined. To start one: levada worker --nats 'nats://[::1]'", "no workers, 0 in"},
		{loan.Status{Connected: true, Workers: busyCluster().Workers[2:]}, "No worker is taking part. To start one", "no workers (1 lost), 0 in"},
		{loan.Status{Workers: busyCluster().Workers}, "NATS at nats://[::1] is unreachable.", "NATS is unreachable, 0 in"},
	} {
		c.cluster.Broker = "nats://[::1]"
		status, line := written(writeWorkers, &c.cluster), progressLine(flow.Status{Cluster: &c.cluster}, time.Second)
		if !strings.Contains(status, c.status) || !strings.Contains(line, c.clause) {
			t.Errorf("want %q and %q:\n%s%s", c.status, c.clause, status, line)
		}
	}
}

func TestProgressNamesTheWorkersOnceAndStillFits(t *testing.T) {
	const want = "2 workers at 10,000 rows/s (1 lost), 1,200 in the shared queue"
	var tables []migration.TableReport
	for i := range 30 {
		tables = append(tables, loading(fmt.Sprint("t", i), 1, 10))
	}
	first := sightAt(6, tables...)
	first.status.Cluster = busyCluster()
	second := first
	second.number = 2
	for _, room := range []screen{{}, {79, 12}} {
		frame := newDisplay(time.Unix(0, 0)).frame([]sight{first, second}, room)
		if text := strings.Join(frame, "\n"); !strings.HasSuffix(text, want) || strings.Count(text, want) != 1 || len(frame) > max(room.height, 2) {
			t.Errorf("%v:\n%s", room, text)
		}
	}
}

func TestChunksWithWorkersCountAsCopying(t *testing.T) {
	s := sightAt(1, loading("orders", 1, 10))
	s.status.Processors = []control.ProcessorStatus{{Type: "IndexTable", Activity: control.Activity{Tasks: 1}}}
	for want, cluster := range map[string]*loan.Status{copying: {InHand: 1}, indexing: {}} {
		if s.status.Cluster = cluster; s.stage() != want {
			t.Errorf("with %d in hand it is %s", cluster.InHand, s.stage())
		}
	}
}
