package routing

import (
	"context"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
)

func init() { specs = append(specs, logMessageSpec) }

var logMessageSpec = flow.ProcessorSpec{
	Type:    "LogMessage",
	Summary: "Logs a message for each flowfile, and passes it on.",
	Example: "log_level: warn\nlog_message: \"${filename} was set aside\"",
	NiFi: flow.NiFi{
		Types:       []string{"LogMessage"},
		Differences: []string{"A message is one line of the log: line breaks in it are escaped, and it is cut at 16,000 characters."},
	},
	Properties: []flow.Property{
		{
			Name: "log_level", Aliases: []string{"Log Level"}, Type: flow.Choice, Default: "info", Expression: true,
			Choices: []string{"trace", "debug", "info", "warn", "error"}, Description: "The level of the line. trace is the same as debug.",
		},
		{Name: "log_prefix", Aliases: []string{"Log Prefix"}, Expression: true, Description: "Text to put before the message."},
		{Name: "log_message", Aliases: []string{"Log Message"}, Expression: true, Description: "The message."},
	},
	Relationships: []flow.Relationship{{Name: success, Description: "Every flowfile."}},
	Portable:      loan.Always[flow.Config],
	New:           func(config flow.Config) (flow.Processor, error) { return &messageLogger{config}, nil },
}

type messageLogger struct{ config flow.Config }

func (l *messageLogger) Trigger(ctx context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		config, err := l.config.For(file)
		if err != nil {
			return fatalFor(file, err)
		}
		id, _ := file.Attribute("uuid")
		text := strings.TrimSpace(config.Text("log_prefix") + config.Text("log_message"))
		// Every handler quotes a value, but slog's default one prints a line's message as it is.
		config.Log().Log(ctx, logLevels[config.Text("log_level")], "message", "text", fmt.Sprintf("%.16000s", text), "flowfile", id)
		session.Transfer(file, success)
	}
	return nil
}
