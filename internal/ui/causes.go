package ui

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/alert"
)

// The thresholds of a flow that sets none.
const (
	defaultFailures     = 3
	defaultBackpressure = 5 * time.Minute
	defaultHeld         = 1
	defaultLowDisk      = 1 << 30
	defaultLag          = 5 * time.Minute
	defaultKeptLog      = 10 << 30
)

func reached[T int64 | time.Duration](value, threshold, fallback T) bool {
	return threshold >= 0 && value >= cmp.Or(threshold, fallback)
}

// causesOf lists what is wrong with a flow now.
func causesOf(g Flow, thresholds flow.AlertSettings, m *meter, now time.Time) (causes []alert.Alert) {
	for _, p := range g.Processors {
		if reached(int64(p.Failures), thresholds.Failures, defaultFailures) {
			causes = append(causes, alert.Alert{
				Kind: alert.Failing, Subject: p.Name, Level: slog.LevelError, Detail: fmt.Sprintf("%.2000s", p.Error),
				Message: fmt.Sprintf("%s has failed %s in a row", p.Name, plural(int64(p.Failures), "time")),
			})
		}
	}
	// A slow consumer fills every queue before it. Only the last of those is worth an alert.
	lasting, passedOn := map[string]time.Duration{}, map[string]bool{}
	for _, q := range g.Queues {
		if age := now.Sub(m.pressures[q.Name].since); g.Running && q.Backpressure && reached(age, thresholds.Backpressure, defaultBackpressure) {
			lasting[q.Name] = age
		}
		passedOn[q.From] = passedOn[q.From] || lasting[q.Name] > 0 && q.From != q.To
	}
	for _, q := range g.Queues {
		cause := alert.Alert{Subject: q.Name, Level: slog.LevelWarn}
		switch {
		case q.Held && reached(q.Count, thresholds.Held, defaultHeld):
			cause.Kind, cause.Message = alert.Held, fmt.Sprintf("%s holds %s for a person", q.Name, plural(q.Count, "flowfile"))
		case lasting[q.Name] > 0 && !passedOn[q.To]:
			cause.Kind = alert.Backpressure
			cause.Message = fmt.Sprintf("%s has been full for %s, waiting for %s", q.Name, lasting[q.Name].Round(time.Second), q.To)
		default:
			continue
		}
		causes = append(causes, cause)
	}
	return causes
}

func lowDisk(room int64, thresholds flow.AlertSettings) []alert.Alert {
	if room >= cmp.Or(thresholds.LowDisk, defaultLowDisk) {
		return nil
	}
	message := fmt.Sprintf("the repository's disk is low: sources pause after %s more", humanize.IBytes(uint64(room)))
	if room == 0 {
		message = "the repository's disk is low: sources are paused until there is room"
	}
	return []alert.Alert{{Kind: alert.LowDisk, Level: slog.LevelWarn, Message: message}}
}
