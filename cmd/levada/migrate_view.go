package main

import (
	"cmp"
	"math"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/ui"
)

// newMigrationViewer gives the canvas the figures that a terminal has. It is for one caller at a time.
func newMigrationViewer(repo string, look func(flow.Status) []sight) func(flow.Status) []*ui.Migration {
	paces := map[int]*pace{}
	return func(status flow.Status) (views []*ui.Migration) {
		var targets []ui.Target
		for _, s := range look(status) {
			view := &ui.Migration{
				Progress: ui.Progress{Stage: s.stage(), SetAsideQueue: setAsideQueue(s.status)},
				Tables:   []ui.Table{}, Problems: []migration.Problem{}, Notes: []schema.Note{},
			}
			if paces[s.number] = cmp.Or(paces[s.number], &pace{}); s.report != nil {
				s.describe(view, paces[s.number])
			}
			if views = append(views, view); s.several || s.follow() != nil || follows(status) {
				_, reason := s.trouble()
				view.Number = s.number
				targets = append(targets, ui.Target{
					Number: s.number, Name: view.Target, Stage: s.stage(), Done: view.Done, Summary: view.Summary,
					Faults: view.SetAside > 0 || view.ProblemCount > 0, Reason: reason, Next: s.next(repo), Follow: s.follow(),
				})
			}
		}
		for _, view := range views {
			view.Targets = targets
		}
		return views
	}
}

func (s sight) describe(view *ui.Migration, overall *pace) {
	summary := summarize(s.report, "")
	view.Source, view.Target, view.Summary = s.report.Source.String(), s.report.Target.String(), tally(s.report)
	view.ProblemCount = len(s.report.Problems)
	view.Problems, view.Notes = s.report.Problems, append(view.Notes, s.report.Notes...)
	for _, t := range summary.selected() {
		table := ui.Table{TableReport: t, Done: new(1.0)}
		if t.Status < migration.Loaded {
			table.Done = ifKnown(loadedPart(&t))
		}
		if check := checkOf(t); check != "-" {
			table.Verified = check
		}
		view.Tables, view.Written, view.SetAside = append(view.Tables, table), view.Written+t.Written, view.SetAside+t.SetAside
	}
	switch {
	case s.starting != "":
	case summary.ended():
		view.Stage, view.Done, view.Rows, view.Summary = finished, new(1.0), view.Written, summary.verdict(s.status.Held)
	case s.isSteady():
		view.Rows, view.Summary = view.Written, s.steadyFacts()
	default:
		g, _ := s.gauges(view.Stage)
		rate, left := overall.estimate(g, s.at)
		if view.Done, view.Rows, view.RowsPerSecond = ifKnown(g.done), g.rows, int64(rate); left > 0 {
			view.SecondsLeft = new(int64(math.Round(left.Seconds())))
		}
	}
}

func ifKnown(done float64) *float64 {
	if done < 0 {
		return nil
	}
	return &done
}
