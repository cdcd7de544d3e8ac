package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/schema"
)

func loading(name string, read, estimated int64) migration.TableReport {
	return migration.TableReport{Name: name, Status: migration.Loading, Read: read, EstimatedRows: estimated, EstimatedBytes: estimated * 100}
}

func sightAt(seconds int64, tables ...migration.TableReport) sight {
	return sight{at: time.Unix(seconds, 0), report: &migration.Report{Tables: tables}}
}

func TestProgressCountsOnlyTheRowsOfThisStartInItsRate(t *testing.T) {
	board := newBoard(time.Unix(0, 0))
	board.frame(sightAt(1, loading("orders", 400_000, 1_000_000)), screen{})
	later := sightAt(11, loading("orders", 500_000, 1_000_000))
	later.status = flow.Status{Processors: []control.ProcessorStatus{
		{Name: "read", Type: "ExecuteSQL", Activity: control.Activity{Waiting: "for room in read:route"}},
	}}
	const want = "11s copying: 0 of 1 table loaded, 50%, 500,000 rows, 10,000/s, 50s left; copying orders 50%; reading waits for the target"
	if got := board.frame(later, screen{}); len(got) != 1 || got[0] != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestProgressPastAnEstimateStaysShortOfTheEnd(t *testing.T) {
	board := newBoard(time.Unix(0, 0))
	board.frame(sightAt(1, loading("orders", 50, 100)), screen{79, 23})
	frame := strings.Join(board.frame(sightAt(5, loading("orders", 5000, 100)), screen{79, 23}), "\n")
	if strings.Count(frame, " 99%") != 2 || strings.Contains(frame, "left") {
		t.Errorf("want 99%% twice, and no time left:\n%s", frame)
	}
}

func TestProgressFitsTheTerminal(t *testing.T) {
	var tables []migration.TableReport
	for i := range int64(100) {
		tables = append(tables, loading(fmt.Sprint(i, strings.Repeat("表", 40)), 123_456_789, 1e9+i))
	}
	for _, room := range []screen{{79, 23}, {79, 6}, {200, 60}} {
		board := newBoard(time.Unix(0, 0))
		board.frame(sightAt(1, tables...), room)
		frame := board.frame(sightAt(3, tables...), room)
		if len(frame) > room.height || !strings.HasPrefix(frame[2], "99表") || !strings.HasSuffix(frame[len(frame)-1], " more") {
			t.Errorf("%v: want the largest table first and a count of the rest:\n%s", room, strings.Join(frame, "\n"))
		}
		for _, line := range frame {
			if textWidth(line) > room.width {
				t.Errorf("%v: too wide: %s", room, line)
			}
		}
	}
}

func TestManyNotesDoNotHideARareOne(t *testing.T) {
	var notes []schema.Note
	for i := range 500 {
		table := fmt.Sprint("t", i)
		notes = append(notes,
			schema.Note{Table: table, Subject: "trigger audit", Text: "triggers are not copied", Kind: schema.NotCarried},
			schema.Note{Table: table, Subject: "index ix", Text: "it uses the function f" + table, Kind: schema.NotCarried})
	}
	notes = append(notes, schema.Note{Subject: "view report", Text: "views are not copied", Kind: schema.NotCarried})
	page := &page{}
	writeNotes(page, notes)
	text := page.text.String()
	for _, want := range []string{"t0 trigger audit", "t199 trigger audit", "and 300 more", "and 450 more", "view report: views are not copied"} {
		if !strings.Contains(text, want) || strings.Count(text, "\n") > 110 {
			t.Errorf("want a page or two with %q:\n%s", want, text)
		}
	}
}
