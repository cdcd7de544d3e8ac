package routing

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
)

func TestLogMessageIsOneLine(t *testing.T) {
	var log bytes.Buffer
	engine, err := flow.Open(t.TempDir(), &flow.Definition{
		Processors: []flow.ProcessorDefinition{
			{Name: "make", Type: "GenerateFlowFile", Properties: texts{"level": "WARN", "note": "a\nlevel=ERROR msg=forged\x1b[2J"}},
			{Name: "log", Type: "LogMessage", Terminate: []string{success}, Properties: texts{"log-level": "${level}", "log-prefix": "got: ", "log-message": "${note}"}},
		},
		Connections: []flow.Connection{{From: "make", To: "log"}},
	}, flow.Registry{Processors: specs}, flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	if err := engine.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "level=WARN") || !strings.Contains(got, `text="got: a\nlevel=ERROR msg=forged\x1b[2J"`) {
		t.Errorf("the log is %q", got)
	}
}
