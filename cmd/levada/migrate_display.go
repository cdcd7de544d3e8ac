package main

import (
	"cmp"
	"slices"
	"time"
)

const (
	// stageRefresh is how soon a pipe hears that a follower has come to another stage.
	stageRefresh = 500 * time.Millisecond
	// steadyRefresh is for a stage that may last for weeks.
	steadyRefresh = time.Minute
)

// display is the progress of all targets.
type display struct {
	started time.Time
	targets map[int]*targetDisplay
}

type targetDisplay struct {
	*board
	// told is when a pipe last had a line, and stage the stage that has been seen last.
	told  time.Time
	stage string
}

func newDisplay(started time.Time) *display {
	return &display{started: started, targets: map[int]*targetDisplay{}}
}

// frame adds the workers, whom all targets share, for as long as there is something for them.
func (d *display) frame(sights []sight, room screen) []string {
	at := slices.IndexFunc(sights, func(s sight) bool {
		return s.status.Cluster != nil && (s.status.Cluster.Depth > 0 || s.stage() == copying)
	})
	if at < 0 {
		return d.targetLines(sights, room)
	}
	workers := workersClause(sights[at].status.Cluster)
	if room != (screen{}) {
		return append(d.targetLines(sights, screen{room.width, room.height - 1}), workers)
	}
	lines := d.targetLines(sights, room)
	if len(lines) > 0 {
		lines[len(lines)-1] += "; " + workers
	}
	return lines
}

func (d *display) targetLines(sights []sight, room screen) (lines []string) {
	// Each target has a line, and those with bars share the rest.
	spare, withBars := max(room.height-len(sights), 0), 0
	for _, s := range sights {
		if !s.isSteady() {
			withBars++
		}
	}
	for _, s := range sights {
		target := cmp.Or(d.targets[s.number], &targetDisplay{board: newBoard(d.started), told: d.started})
		d.targets[s.number] = target
		if room != (screen{}) {
			height := 1 + spare/max(withBars, 1)
			own := target.frame(s, screen{room.width, height})
			lines = append(lines, own[:min(len(own), height)]...)
		} else if target.isDue(s) {
			target.told, lines = s.at, append(lines, target.frame(s, room)...)
		}
	}
	return lines
}

// isDue says whether a pipe is to have a line.
func (t *targetDisplay) isDue(s sight) bool {
	before := t.stage
	t.stage = s.stage()
	if s.isSteady() {
		return t.stage != before || s.at.Sub(t.told) >= steadyRefresh
	}
	return t.stage != before && s.follow() != nil || s.at.Sub(t.told) >= pipeRefresh
}
