package flow

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/text/units"
)

var cronParser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

func parseSchedule(text string, source bool) (schedule, error) {
	text = strings.TrimSpace(text)
	kind, isWord := map[string]scheduleKind{"": onStart, "onstart": onStart, "once": once}[spelling.Fold(text)]
	interval, notInterval := units.Duration(text)
	switch {
	case !source && (text == "" || notInterval == nil && interval == 0):
		return schedule{kind: onWork}, nil
	case isWord && !source:
		return schedule{}, fmt.Errorf("%s is for sources, and this processor has input; remove the schedule", text)
	case isWord:
		return schedule{kind: kind}, nil
	case notInterval == nil && interval == 0:
		return schedule{}, errors.New("a source needs a pause between firings; give a duration such as 1s, or on-start")
	case notInterval == nil:
		return schedule{kind: onInterval, interval: interval}, nil
	case strings.HasPrefix(text, "@") || strings.Contains(text, " ") && (len(strings.Fields(text)) > 4 || strings.Contains(text, "*")):
		return parseCron(text)
	}
	if closest := spelling.Closest(text, []string{"once", "on-start"}); closest != "" {
		return schedule{}, fmt.Errorf("unknown schedule %q; did you mean %q?", text, closest)
	}
	return schedule{}, fmt.Errorf(`unknown schedule %s; write once, on-start, a duration such as 5m, or a cron line such as "0 2 * * *"`, spelling.Quote(text))
}

func parseCron(text string) (schedule, error) {
	line, err := cronParser.Parse(text)
	if err != nil {
		return schedule{}, fmt.Errorf("cron line: %w; the fields are [second] minute hour day month weekday (0-6 or SUN-SAT)", err)
	}
	if line.Next(time.Now()).IsZero() {
		return schedule{}, fmt.Errorf("the cron line %q never fires; check its day and month", text)
	}
	return schedule{kind: onCron, cron: line}, nil
}
