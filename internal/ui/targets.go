package ui

import (
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/migration"
)

// Target is where one target of a migration stands.
type Target struct {
	Number int `json:"number"`
	// Name is empty until it has been reached.
	Name string `json:"name"`
	// Stage, Done and Summary are as in Progress, but a follower's last stage says how it ended.
	Stage   string   `json:"stage"`
	Done    *float64 `json:"done"`
	Summary string   `json:"summary"`
	// Faults says that it has problems, or rows that were set aside.
	Faults bool `json:"faults"`
	// Reason says why it is down or halted, and Next what a person is to do.
	Reason string                  `json:"reason,omitempty"`
	Next   string                  `json:"next,omitempty"`
	Follow *migration.FollowReport `json:"follow,omitempty"`
}

func (t Target) is(stage migration.Stage) bool { return t.Stage == string(stage) }

// follows reports that it takes the source's changes, or will again.
func (t Target) follows() bool {
	return t.Follow != nil && t.Follow.Stage != migration.CutOver && t.Follow.Stage != migration.Abandoned
}

// keptLog does not add up: the targets share one stream.
func keptLog(targets []Target) (bytes int64, stream string, followed bool) {
	for _, t := range targets {
		if t.follows() && t.Follow.KeptBytes >= bytes {
			bytes, stream, followed = t.Follow.KeptBytes, t.Follow.Stream, true
		}
	}
	return bytes, stream, followed
}

// causesOfTargets lists what is wrong with the targets now, and with the log that is kept for them.
func causesOfTargets(targets []Target, thresholds flow.AlertSettings) (causes []alert.Alert) {
	for _, t := range targets {
		name := "the target"
		if len(targets) > 1 {
			name = fmt.Sprint("target ", t.Number)
		}
		raise := func(kind string, level slog.Level, message, detail string) {
			causes = append(causes, alert.Alert{
				Kind: kind, Subject: strconv.Itoa(t.Number), Level: level, Message: name + message, Detail: fmt.Sprintf("%.2000s", detail),
			})
		}
		switch {
		case t.is(migration.Halted):
			raise(alert.Halted, slog.LevelError, " is halted, and waits for a person", t.Reason)
		case t.is(migration.Down):
			raise(alert.Down, slog.LevelError, " is down", t.Reason)
		}
		if !t.follows() || t.Follow.Stage == migration.Copying {
			continue
		}
		if lag := time.Duration(t.Follow.LagSeconds * float64(time.Second)); reached(lag, thresholds.Lag, defaultLag) {
			raise(alert.Lag, slog.LevelWarn, fmt.Sprintf(" is %s behind the source", lag.Round(time.Second)), "")
		}
	}
	if kept, stream, _ := keptLog(targets); reached(kept, thresholds.KeptLog, defaultKeptLog) {
		message := fmt.Sprintf("the source keeps %s of its log for %s, and its disk could fill", humanize.IBytes(uint64(kept)), stream)
		causes = append(causes, alert.Alert{Kind: alert.KeptLog, Level: slog.LevelWarn, Message: message})
	}
	return causes
}
