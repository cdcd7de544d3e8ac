package main

import (
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"
)

func TestTheTextLog(t *testing.T) {
	const retry = "warning: write: will try again (attempt=1): refused\n"
	const own = `note: flowfile (attribute.a="x\ny" attribute.b=2): one line  [2J` + "\n"
	for _, c := range []struct {
		terminal    bool
		stamp, want string
	}{
		{true, `\d\d:\d\d:\d\d `, retry + own + "idle\n"},
		{false, `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d `, retry + retry + own + "idle (alert=finished)\nerror: ended (alert=failed)\n"},
	} {
		var out strings.Builder
		lines := newLineLog(&out, slog.LevelInfo, c.terminal)
		log := slog.New(lines)
		log.Debug("hidden")
		for range 2 {
			log.With("processor", "write").Warn("will try again", "attempt", 1, "error", errors.New("refused"))
		}
		log.With("processor", "note").Info("flowfile", slog.Group("attribute", "a", "x\ny", "b", 2), "error", "one\nline \x1b[2J")
		log.Info("idle", "alert", "finished")
		lines.conclude()
		log.Error("ended", "alert", "failed")
		if got := regexp.MustCompile("(?m)^"+c.stamp).ReplaceAllString(out.String(), ""); got != c.want {
			t.Errorf("on a terminal %v:\n%s\nwant:\n%s", c.terminal, got, c.want)
		}
	}
}
