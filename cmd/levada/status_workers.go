package main

import (
	"fmt"
	"strings"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/ui"
)

// writeWorkers shows how the workers and their queue stand, after an empty line. A run with no broker has neither.
func writeWorkers(p *page, cluster *loan.Status) {
	if cluster == nil {
		return
	}
	p.line("")
	rows := [][]string{{"WORKER", "STATE", "IN HAND", "CHUNKS", "ROWS", "RATE", "HANDED BACK", ""}}
	for _, w := range cluster.Workers {
		inHand, rate := "", ""
		if ui.IsPresent(w) {
			inHand, rate = fmt.Sprintf("%d of %d", w.InHand, w.Slots), workRate(w.RowsPerSecond, w.BytesPerSecond)
		}
		rows = append(rows, []string{w.Name, string(w.State), inHand, count(w.Chunks), count(w.Rows), rate, count(w.HandedBack), w.Reason})
	}
	writeRows(p, "llrrrrrl", rows)
	p.line("Shared queue: %s, of which %s in the broker and %s with workers.",
		plural(cluster.Depth, "chunk"), count(int64(cluster.Offered)), count(int64(cluster.InHand)))
	command := "levada worker --nats " + spelling.ShellWord(cluster.Broker)
	switch {
	case !cluster.Connected:
		p.line("NATS at %s is unreachable. Until it is back, workers get no chunks.", cluster.Broker)
	case len(cluster.Workers) == 0:
		p.line("No worker has joined. To start one: %s", command)
	case ui.CrewOf(cluster).Present == 0:
		p.line("No worker is taking part. To start one: %s", command)
	}
}

// writeWorkDone lists what each worker did in a run that has ended, before an empty line.
func writeWorkDone(p *page, cluster *loan.Status) {
	if cluster == nil {
		return
	}
	rows := [][]string{{"WORKER", "CHUNKS", "ROWS", "SIZE", "HANDED BACK", ""}}
	for _, w := range cluster.Workers {
		remark := w.Reason
		if w.State == loan.Lost || w.State == loan.Refused {
			remark = strings.TrimSuffix(string(w.State)+": "+w.Reason, ": ")
		}
		rows = append(rows, []string{w.Name, count(w.Chunks), count(w.Rows), size(w.Bytes), count(w.HandedBack), remark})
	}
	if writeRows(p, "lrrrrl", rows); len(cluster.Workers) == 0 {
		p.line("No worker joined.")
	}
	p.line("")
}

// writeRows writes nothing if there is only the header.
func writeRows(p *page, sides string, rows [][]string) {
	if len(rows) > 1 {
		for _, line := range align(sides, rows) {
			p.line("%s", line)
		}
	}
}

// printWorkers prints what writeWorkers or writeWorkDone writes.
func printWorkers(write func(*page, *loan.Status), cluster *loan.Status) error {
	page := &page{}
	write(page, cluster)
	return page.print()
}

// workersClause is the part of a display of progress that is about the workers.
func workersClause(cluster *loan.Status) string {
	crew := ui.CrewOf(cluster)
	who := plural(int64(crew.Present), "worker")
	switch rate := workRate(crew.RowsPerSecond, crew.BytesPerSecond); {
	case !cluster.Connected:
		who = "NATS is unreachable"
	case crew.Present == 0:
		who = "no workers"
	case rate != "":
		who += " at " + rate
	}
	if lost := crew.ByState[loan.Lost]; lost > 0 && cluster.Connected {
		who += fmt.Sprintf(" (%d lost)", lost)
	}
	return fmt.Sprintf("%s, %s in the shared queue", who, count(cluster.Depth))
}

// workRate is of bytes where no rows are counted, and empty where nothing moves.
func workRate(rows, bytes float64) string {
	switch {
	case rows >= 1:
		return plural(int64(rows), "row") + "/s"
	case bytes >= 1:
		return size(int64(bytes)) + "/s"
	}
	return ""
}
