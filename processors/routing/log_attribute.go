package routing

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func init() { specs = append(specs, logSpec) }

const (
	logPattern    = "attributes_to_log_regular_expression"
	ignorePattern = "attributes_to_ignore_regular_expression"
	maxPayload    = 1 << 20
)

var logLevels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
}

var logSpec = flow.ProcessorSpec{
	Type:        "LogAttribute",
	Summary:     "Logs the attributes of each flowfile, and passes it on.",
	Description: "An attribute is logged if both the list and the regular expression to log admit it, and neither of those to ignore names it.",
	Example:     "log_level: warn\nattributes_to_log: filename, record.count",
	NiFi: flow.NiFi{
		Types: []string{"LogAttribute"},
		Differences: []string{
			"Attributes are fields of structured log lines, not a block of text.",
			"The payload is read only as UTF-8, and secrets in it are masked.",
		},
	},
	Properties: []flow.Property{
		{
			Name: "log_level", Aliases: []string{"Log Level"}, Type: flow.Choice, Default: "info",
			Choices: []string{"trace", "debug", "info", "warn", "error"}, Description: "The level of the log lines. trace is the same as debug.",
		},
		{Name: "log_payload", Aliases: []string{"Log Payload"}, Type: flow.Boolean, Default: "false", Description: "Also logs the first 1 MiB of the content."},
		{Name: "attributes_to_log", Aliases: []string{"Attributes to Log"}, Type: flow.List, Description: "The attributes to log. The default is all."},
		{
			Name: logPattern, Aliases: []string{"Attributes to Log Regular Expression", "attributes-to-log-regex"}, Default: ".*",
			Description: "Logs only attributes whose whole name matches.",
		},
		{Name: "attributes_to_ignore", Aliases: []string{"Attributes to Ignore"}, Type: flow.List, Description: "Attributes to leave out."},
		{
			Name: ignorePattern, Aliases: []string{"Attributes to Ignore Regular Expression", "attributes-to-ignore-regex"},
			Description: "Leaves out attributes whose whole name matches.",
		},
		{
			Name: "log_flowfile_properties", Aliases: []string{"Log FlowFile Properties"}, Type: flow.Boolean, Default: "true",
			Description: "Also logs fileSize and entryDate.",
		},
		{
			Name: "output_format", Aliases: []string{"Output Format"}, Type: flow.Choice, Default: "line_per_attribute",
			Choices: []string{"line_per_attribute", "single_line"}, Description: "How many log lines a flowfile gets.",
		},
		{Name: "log_prefix", Aliases: []string{"Log Prefix"}, Expression: true, Description: "The message of each line. The default is \"flowfile\"."},
		// NiFi's default is that of its machine, so an export may hold any.
		{Name: "character_set", Aliases: []string{"Character Set"}, Default: "UTF-8", Description: "The encoding of the payload. With log_payload it must be UTF-8."},
	},
	Relationships: []flow.Relationship{{Name: success, Description: "Every flowfile."}},
	Check: func(config flow.Config) []flow.Finding {
		findings := checkPatterns(config, logPattern, ignorePattern)
		if config.Bool("log_payload") && spelling.Fold(config.Text("character_set")) != "utf8" {
			findings = append(findings, flow.Finding{Property: "character_set", Message: "a payload can be logged only as UTF-8"})
		}
		return findings
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		wanted, errWanted := wholeName(config, logPattern)
		ignored, errIgnored := wholeName(config, ignorePattern)
		only, except := config.List("attributes_to_log"), config.List("attributes_to_ignore")
		return &attributeLogger{config, logLevels[config.Text("log_level")], func(name string) bool {
			return (only == nil || slices.Contains(only, name)) && wanted.MatchWhole(name) &&
				!slices.Contains(except, name) && (ignored == nil || !ignored.MatchWhole(name))
		}}, cmp.Or(errWanted, errIgnored)
	},
}

type attributeLogger struct {
	config flow.Config
	level  slog.Level
	admits func(name string) bool
}

func (l *attributeLogger) Trigger(ctx context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		if l.config.Log().Enabled(ctx, l.level) {
			if err := l.log(ctx, session, file); err != nil {
				return err
			}
		}
		session.Transfer(file, success)
	}
	return nil
}

func (l *attributeLogger) log(ctx context.Context, session *flow.Session, file *flow.FlowFile) error {
	config, err := l.config.For(file)
	if err != nil {
		return fatalFor(file, err)
	}
	var fields []slog.Attr
	for name, value := range file.Attributes() {
		if l.admits(name) {
			// The prefix keeps an attribute named "level" apart from the line's own.
			fields = append(fields, slog.String("attribute."+name, value))
		}
	}
	if config.Bool("log_flowfile_properties") {
		fields = append(fields, slog.Int64("fileSize", file.Size()), slog.Time("entryDate", file.Entered()))
	}
	if config.Bool("log_payload") {
		content := session.Read(file)
		defer content.Close()
		payload, err := io.ReadAll(io.LimitReader(content, maxPayload))
		if err != nil {
			return err
		}
		fields = append(fields, slog.String("payload", string(payload)))
	}
	id, _ := file.Attribute("uuid")
	message, subject := cmp.Or(config.Text("log_prefix"), "flowfile"), []slog.Attr{slog.String("flowfile", id)}
	if config.Text("output_format") == "single_line" || fields == nil {
		config.Log().LogAttrs(ctx, l.level, message, append(subject, fields...)...)
		return nil
	}
	for _, field := range fields {
		config.Log().LogAttrs(ctx, l.level, message, subject[0], field)
	}
	return nil
}
