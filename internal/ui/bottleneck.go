package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// busyLoad is the load from which a processor sets the pace.
const busyLoad = 0.6

// Bottleneck is the processor that the flow waits for.
type Bottleneck struct {
	Processor string `json:"processor"`
	Text      string `json:"text"`
}

// findBottleneck prefers one that does not move to one that is slow. A processor
// that itself waits for room is to blame only if it is stopped or failing.
func findBottleneck(g Flow, pressedOn map[string]bool) *Bottleneck {
	queued, pressing := map[string]int64{}, map[string]Queue{}
	for _, q := range g.Queues {
		if queued[q.To] += q.Count; q.Backpressure && q.From != q.To {
			pressing[q.To] = q
		}
	}
	type suspect struct {
		Bottleneck
		guilt float64
	}
	var suspects []suspect
	for _, p := range g.Processors {
		blame := func(guilt float64, format string, arguments ...any) {
			// Of two that are alike, it is the one at the end of the line.
			if pressedOn[p.Name] {
				guilt -= 0.5
			}
			suspects = append(suspects, suspect{Bottleneck{p.Name, p.Name + " " + fmt.Sprintf(format, arguments...)}, guilt})
		}
		workers := plural(int64(p.help.workers), "worker")
		switch full, pressed := pressing[p.Name]; {
		case p.Stopped && queued[p.Name] > 0:
			blame(6, "is stopped, with %s queued for it.", plural(queued[p.Name], "flowfile"))
		case p.Stopped && p.Waiting != "":
			blame(5, "is stopped, and has more to fetch.")
		case p.State == failing:
			blame(7, "is failing: %s", causeIn(p.Error))
		case pressedOn[p.Name], IsStandby(p.Waiting):
		case p.State == waiting:
			blame(4, "waits %s.", p.Waiting)
		case p.help.workers > 0 && p.maxRate != "" && (pressed || p.help.saturated):
			blame(1, "sets the pace, with %s, and may read at most %s a second on each machine.", workers, p.maxRate)
		case p.help.workers > 0 && pressed:
			blame(1+p.load, "is the bottleneck, with %s: its queue is full and %s has to wait.", workers, full.From)
		case p.help.workers > 0 && p.help.saturated && p.load >= busyLoad:
			blame(p.load/2, "sets the pace, with %s: every slot is taken, and nothing waits for room.", workers)
		case p.maxRate != "" && p.Tasks > 0 && (pressed || p.load >= busyLoad):
			blame(1, "sets the pace, and may read at most %s a second.", p.maxRate)
		case pressed && p.FlowFilesPerSecond+p.BytesPerSecond == 0 && p.Tasks > 0:
			blame(3, "is the bottleneck: it has finished nothing in the last seconds, so its queue is full and %s has to wait.", full.From)
		case pressed:
			blame(1+p.load, "is the bottleneck: it cannot keep up, so its queue is full and %s has to wait.", full.From)
		case p.load >= busyLoad && p.Tasks > 0 && !listens(p):
			blame(p.load/2, "sets the pace: it is busy all the time, and nothing waits for room.")
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	return new(slices.MaxFunc(suspects, func(a, b suspect) int { return cmp.Compare(a.guilt, b.guilt) }).Bottleneck)
}

// IsStandby reports that what a processor waits for is its turn, which is no fault.
func IsStandby(waiting string) bool {
	return strings.HasPrefix(waiting, "for the copy") || strings.HasPrefix(waiting, "for orders")
}

// listens reports that a processor has a task also when it has nothing to do.
func listens(p Processor) bool {
	return strings.HasPrefix(p.Type, "CaptureChange") || p.Name == "supervise"
}

// causeIn keeps the end of an error's first line, which is where its cause is.
func causeIn(text string) string {
	const longest = 100
	line, _, _ := strings.Cut(text, "\n")
	for {
		_, rest, found := strings.Cut(line, ": ")
		if len(line) <= longest || !found {
			return fmt.Sprintf("%.300s", line)
		}
		line = rest
	}
}

func plural(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}
