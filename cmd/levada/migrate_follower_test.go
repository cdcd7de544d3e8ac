package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
)

func follower(number int, stage migration.Stage) *migration.Report {
	report := &migration.Report{
		Number: number, Target: migration.Place{Engine: "postgres", Database: "shop"},
		Tables: []migration.TableReport{{Name: "orders", Status: migration.Indexed, Read: 10, Written: 10}},
		Follow: &migration.FollowReport{
			Stage: stage, Stream: "levada_1", Captured: "0/20", Applied: "0/10", Changes: 1234, LagSeconds: 0.25, LagBytes: 2048, KeptBytes: 16 << 20,
		},
	}
	switch stage {
	case migration.Copying:
		report.Tables[0] = loading("orders", 5, 10)
	case migration.Halted, migration.Down:
		report.Follow.Reason = "orders: \x1b[2Jno"
	case migration.CutOver:
		report.Finished, report.Tables[0].Status = time.Unix(100, 0), migration.Verified
	case migration.Abandoned:
		report.Finished = time.Unix(100, 0)
	}
	return report
}

// flowFor has the processors of the targets with these suffixes, all waiting their turn.
func flowFor(suffixes ...string) flow.Status {
	status := flow.Status{Running: true, Processors: []control.ProcessorStatus{{Name: "capture"}}}
	for _, n := range suffixes {
		status.Processors = append(status.Processors,
			control.ProcessorStatus{Name: "plan" + n, Type: planningType}, control.ProcessorStatus{Name: "write" + n, Type: "PutDatabaseRecord"},
			control.ProcessorStatus{Name: "apply" + n, Activity: control.Activity{Waiting: "for the copy of orders"}},
			control.ProcessorStatus{Name: "link" + n, Type: "AddForeignKeys", Activity: control.Activity{Waiting: "for orders"}})
		status.Queues = append(status.Queues, control.QueueStatus{Name: "write" + n + ".failure", Held: true})
	}
	return status
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q of:\n%s", part, text)
		}
	}
}

func TestAPipeHearsOfEachStageAtOnceAndThenEveryMinute(t *testing.T) {
	display := newDisplay(time.Unix(0, 0))
	var lines []string
	for second := int64(1); second <= 80; second++ {
		stage := migration.Following
		if second < 8 {
			stage = migration.Copying
		} else if second < 10 {
			stage = migration.CatchingUp
		}
		sights := sightsOf([]*migration.Report{follower(1, stage)}, flowFor(""))
		sights[0].at = time.Unix(second, 0)
		lines = append(lines, display.frame(sights, screen{})...)
	}
	const copied, facts = " copying: 0 of 1 table loaded, 16 MiB of log kept, 50%, 5 rows; copying orders 50%", ": lag 0.2s and 2.0 KiB, 1,234 changes, 16 MiB of log kept"
	want := []string{"1s" + copied, "6s" + copied, "8s catching up" + facts, "10s following" + facts, "1m10s following" + facts}
	if !slices.Equal(lines, want) {
		t.Errorf("got  %q\nwant %q", lines, want)
	}
}

func TestATerminalHasALineForEveryTarget(t *testing.T) {
	status := flowFor("2", "3", "5", "12")
	status.Processors[9].Activity = control.Activity{Failures: 1, Error: "connection refused"}
	reports := []*migration.Report{follower(2, migration.Copying), follower(3, migration.Halted), follower(12, migration.Following)}
	for _, height := range []int{4, 5, 23} {
		frame := newDisplay(time.Time{}).frame(sightsOf(reports, status), screen{79, height})
		wantAll(t, strings.Join(frame[:min(len(frame), height)], "\n"),
			"target 2 copying", "target 3 halted: orders", "target 5 down: connection refused", "target 12 following: lag", "!waits")
	}
	status.Processors[9].Error = ""
	if stage := sightsOf(reports, status)[2].stage(); stage != "starting" {
		t.Errorf("a target that is refused is %s", stage)
	}
}

func TestStatusSaysWhatToDoNext(t *testing.T) {
	prepared, flawed := follower(1, migration.Following), follower(1, migration.Following)
	prepared.Follow.Prepared, flawed.Tables[0].SetAside = true, 1
	for _, c := range []struct {
		report  *migration.Report
		running bool
		want    []string
	}{
		{follower(1, migration.Copying), true, []string{"wait for the copy", "copying, 0 of 1 table loaded", "!waits", "!following"}},
		{follower(1, migration.Following), true, []string{"0.2s and 2.0 KiB", "0/20", "0/10", "1,234", "16 MiB on the source, for levada_1", "levada cutover --prepare SOURCE TARGET --repo 'a b'", "!not running"}},
		{prepared, true, []string{"stop the writes to the source, then: levada cutover SOURCE"}},
		{flawed, true, []string{"deal with the rows", "!levada cutover"}},
		{follower(1, migration.Halted), true, []string{"halted", "orders:  [2Jno", "--reload"}},
		{follower(1, migration.Following), false, []string{"not running; it was following", "These figures are its last", "--abandon"}},
		{follower(1, migration.CutOver), false, []string{"Cut over: 1 table, 10 rows copied, 1,234 changes applied.", "!not running", "!Lag", "!Next"}},
		{follower(1, migration.Abandoned), false, []string{"Abandoned: ", "!not running"}},
	} {
		status := flowFor("")
		status.Running = c.running
		wantAll(t, newRepoStatus(status, []*migration.Report{c.report}, "a b").page().text.String(), c.want...)
	}
}

func TestStatusListsTargetsOnlyIfThereAreSeveral(t *testing.T) {
	encode := func(status flow.Status, reports ...*migration.Report) string {
		text, err := json.Marshal(newRepoStatus(status, reports, "repo"))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	wantAll(t, encode(flowFor(""), &migration.Report{}), `"tables"`, `!"targets"`, `!"number"`, `!"stage"`, `!"next"`, `!"stale"`)

	status := flowFor("2", "3", "4")
	status.Running = false
	type target struct {
		Number int
		Stage  string
		Stale  bool
	}
	var got struct {
		Number  int
		Targets []target
	}
	if err := json.Unmarshal([]byte(encode(status, follower(3, migration.Halted), follower(4, migration.CutOver))), &got); err != nil {
		t.Fatal(err)
	}
	if want := []target{{2, "starting", false}, {3, "halted", true}, {4, "cut over", false}}; got.Number != 3 || !slices.Equal(got.Targets, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAFaultOfAnyTargetIsThatTargetsAndMakesStatus3(t *testing.T) {
	t.Cleanup(func() { result.hold(nil) })
	flawed, held := follower(2, migration.CutOver), flowFor("", "2")
	flawed.Problems, held.Queues[1].Count = []migration.Problem{{Text: "differs"}}, 1
	for want, c := range map[string]struct {
		second *migration.Report
		status flow.Status
	}{
		"":                               {follower(2, migration.CutOver), flowFor("", "2")},
		"1 problem for target 2":         {flawed, flowFor("", "2")},
		"1 flowfile held for target 2":   {follower(2, migration.CutOver), held},
		"an abandoned copy for target 2": {follower(2, migration.Abandoned), flowFor("", "2")},
	} {
		st := storyOf(sightsOf([]*migration.Report{follower(1, migration.CutOver), c.second}, c.status), "repo")
		exit, _ := errors.AsType[exitError](runSummary{Outcome: "complete"}.closeMigration(context.Background(), st, time.Unix(0, 0), true, nil))
		if !st.ended() || st.faults() != want || (exit.status == exitSetAside) != (want != "") {
			t.Errorf("%q: got %q and status %d", want, st.faults(), exit.status)
		}
		wantAll(t, st.verdict(), "Target 1: Cut over: ", "Target 2: ")
	}
	if storyOf(sightsOf([]*migration.Report{follower(1, migration.CutOver)}, flowFor("", "2")), "repo").ended() {
		t.Error("ended, with a target that has no plan")
	}
}

func TestEachTargetHasItsOwnQueueOfBadRows(t *testing.T) {
	status := flowFor("", "2")
	look := func(status flow.Status) []sight {
		return sightsOf([]*migration.Report{follower(1, migration.Following), follower(2, migration.Down)}, status)
	}
	views := newMigrationViewer("repo", look)(status)
	got := []string{setAsideQueue(status), views[0].SetAsideQueue, views[1].SetAsideQueue, views[0].Targets[1].Stage}
	if want := []string{"", "write.failure", "write2.failure", "down"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
