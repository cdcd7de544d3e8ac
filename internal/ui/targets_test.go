package ui

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/schema"
)

func following(number int, stage migration.Stage, lagSeconds float64, kept int64) Target {
	return Target{Number: number, Stage: string(stage), Follow: &migration.FollowReport{
		Stage: stage, Stream: "slot", Changes: 7, LagSeconds: lagSeconds, LagBytes: 9, KeptBytes: kept,
	}}
}

func TestWhatIsWrongWithTargets(t *testing.T) {
	causes := func(thresholds flow.AlertSettings, targets ...Target) (kinds []string) {
		for _, cause := range causesOfTargets(targets, thresholds) {
			kinds = append(kinds, cause.Kind+cause.Subject)
		}
		return kinds
	}
	var usual flow.AlertSettings
	late := following(3, migration.CatchingUp, 300, 10<<30)
	same(t, "below", causes(usual, following(1, migration.Following, 299, 6<<30), following(2, migration.Following, 0, 6<<30)), nil)
	same(t, "at the defaults", causes(usual, late), []string{"lag3", "kept_log"})
	same(t, "turned off", causes(flow.AlertSettings{Lag: -1, KeptLog: -1}, late), nil)
	same(t, "raised", causes(flow.AlertSettings{Lag: time.Hour, KeptLog: 1 << 40}, late), nil)
	same(t, "copying", causes(usual, following(1, migration.Copying, 1e4, 1<<40)), []string{"kept_log"})
	same(t, "ended", causes(usual, following(1, migration.CutOver, 1e4, 1<<40), following(2, migration.Abandoned, 1e4, 1<<40)), nil)
	same(t, "in trouble", causes(usual, following(1, migration.Halted, 0, 0), Target{Number: 2, Stage: "down"}), []string{"halted1", "down2"})
}

func TestAFollowerThatNobodyWatchesRaisesAlerts(t *testing.T) {
	r := start(t, "alerts: {lag: 10s, kept_log: 1MiB}\n")
	r.awaitEnd()
	r.await("an idle flow", func(g Flow) bool { return g.State == idle })
	var targets atomic.Pointer[[]Target]
	targets.Store(&[]Target{following(2, migration.Following, 0, 0), following(4, migration.Halted, 0, 0)})
	r.console.update(func(a *attachment) {
		a.Migrations = func(control.Status) (views []*Migration) {
			all := *targets.Load()
			for _, target := range all {
				progress := Progress{Number: target.Number, Written: 5, Targets: all}
				views = append(views, &Migration{Progress: progress, Tables: []Table{}, Problems: []migration.Problem{}, Notes: []schema.Note{}})
			}
			return views
		}
	})
	// To ask the API would be to take a look.
	stands := func(kind string) bool {
		return slices.ContainsFunc(r.console.alerts.All(), func(a alert.Alert) bool { return a.Kind == kind && a.Resolved.IsZero() })
	}
	await(t, "the halt", func() bool { return stands(alert.Halted) })
	targets.Store(&[]Target{following(2, migration.Following, 12.5, 2<<20), following(4, migration.Down, 0, 0)})
	await(t, "other alerts", func() bool { return stands(alert.Lag) && stands(alert.KeptLog) && !stands(alert.Halted) })

	same(t, "numbers", []int{get[Progress](r, "/migration").Number, get[Progress](r, "/migration?target=4").Number}, []int{2, 4})
	r.call(404, "GET", "/migration?target=1", "")
	r.call(200, "GET", "/alerts", "")
	_, metrics := r.send("GET", "/metrics", "", "Authorization", "Bearer "+readToken)
	holds(t, metrics, `levada_target_lag_seconds{target="2"} 12.5`, `levada_target_lag_bytes{target="2"} 9`, `levada_target_changes_total{target="4"} 7`,
		`levada_target_up{target="2"} 1`, `levada_target_up{target="4"} 0`, `levada_target_halted{target="4"} 0`,
		"levada_source_kept_log_bytes 2.097152e+06", "levada_migration_written_rows 10", `levada_flow_alerts{kind="down"} 1`)
}

func TestWaitingOnesTurnIsNoBottleneck(t *testing.T) {
	c := &chain{b: control.Activity{Waiting: "for the copy"}, c: control.Activity{Waiting: "for orders"}, ab: 1}
	same(t, "the bottleneck", c.after(time.Second).Bottleneck, nil)
}
