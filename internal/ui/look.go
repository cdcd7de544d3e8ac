package ui

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/engine/control"
)

// Live is what the websocket sends. Nothing changes one once it is made.
type Live struct {
	Flow   Flow          `json:"flow"`
	Alerts []alert.Alert `json:"alerts"`
	// Progress is that of a migration's first target.
	Progress *Progress `json:"progress,omitempty"`
	// Migration is only in the last frame, since nobody can ask for it afterwards.
	Migration *Migration `json:"migration,omitempty"`
	// OtherMigrations are those of the further targets.
	OtherMigrations []*Migration `json:"other_migrations,omitempty"`
	// Change is there while the flow's file differs from what runs.
	Change *changeNotice `json:"change,omitempty"`
}

// look sees how things stand, and raises the alerts that are due. The last look
// at an engine leaves what the page shows when it is gone.
func (c *Console) look(last bool) Live {
	c.looking.Lock()
	defer c.looking.Unlock()
	a, now := c.attached(), time.Now()
	if a.desk != nil {
		c.lookAtDesk(a, now, last)
	}
	if a.engine == nil {
		c.latest.Flow.State, c.latest.Flow.Running, c.latest.Flow.Bottleneck = cmp.Or(a.outcome, "starting"), false, nil
	}
	if c.latest.Alerts, c.latest.Change = c.alerts.All(), nil; a.engine != nil && c.hub.watched() {
		c.latest.Change = c.edits.notice(a, c.Registry)
	}
	return c.latest
}

func (c *Console) lookAtDesk(a attachment, now time.Time, last bool) {
	status, layout, err := a.desk.Look()
	if err != nil {
		return // it has just been closed
	}
	if !status.Running {
		keepTotals(status.Processors, c.status.Processors)
	}
	if more := status.Discarded - c.status.Discarded; more > 0 {
		c.alerts.Announce(alert.Alert{Kind: alert.Discarded, Level: slog.LevelWarn, Message: "a person has discarded " + plural(more, "flowfile")})
	}
	before := c.latest.Flow.Cluster
	c.status, c.latest.Flow = status, c.meter.graph(status, layout, a.Definition, now)
	if !status.Running && status.Cluster == nil {
		// A repository at rest knows nothing of the workers of its run.
		c.latest.Flow.show(before)
	}
	causes := causesOf(c.latest.Flow, a.Definition.Alerts, &c.meter, now)
	if views := c.migration.get(a, status, last); len(views) > 0 {
		c.latest.Progress = &views[0].Progress
		causes = append(causes, causesOfTargets(views[0].Targets, a.Definition.Alerts)...)
	}
	if _, room, err := a.desk.Repo.Room(); err == nil {
		c.latest.Flow.Room = room
		causes = append(causes, lowDisk(room, a.Definition.Alerts)...)
	}
	for _, old := range c.latest.Alerts {
		// The end of a run mends nothing.
		if !status.Running && old.Resolved.IsZero() && old.Kind == alert.Backpressure {
			causes = append(causes, old)
		}
	}
	c.alerts.Judge(causes, now)
	if c.toldOfEnd = c.toldOfEnd && !status.Unfinished; a.Stays && c.working && !status.Unfinished && status.Running && a.desk.Ends() {
		ending := endings["complete"]
		if status.Held > 0 {
			ending = endings["held"]
		}
		c.toldOfEnd = true
		c.alerts.Announce(ending)
	}
	c.working = status.Unfinished
}

// keepTotals gives a repository at rest the counts of the run that has ended.
func keepTotals(processors, ended []control.ProcessorStatus) {
	for i, p := range processors {
		if at := slices.IndexFunc(ended, func(old control.ProcessorStatus) bool { return old.Name == p.Name }); at >= 0 {
			old := ended[at]
			processors[i].Activity = control.Activity{In: old.In, Out: old.Out, Bytes: old.Bytes, Rows: old.Rows, Failures: old.Failures, LastError: old.LastError}
		}
	}
}
