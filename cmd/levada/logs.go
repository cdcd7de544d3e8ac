package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
)

// jsonLog is set under --log-format json, and then takes all that goes to standard error.
var jsonLog atomic.Pointer[slog.Logger]

// say tells the user something, whatever the log's level.
func say(format string, arguments ...any) { sayAt(slog.LevelInfo, fmt.Sprintf(format, arguments...)) }

func sayAt(level slog.Level, text string) {
	if log := jsonLog.Load(); log != nil {
		log.Log(context.Background(), level, text)
	} else {
		fmt.Fprintln(os.Stderr, text)
	}
}

type logFlags struct{ level, format string }

func (f *logFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.level, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	command.Flags().StringVar(&f.format, "log-format", "text", "the `format` of standard error: text, or json for one object on each line")
}

// open checks the flags. Text goes to out.
func (f *logFlags) open(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, exitError{exitUsage, fmt.Errorf("--log-level is debug, info, warn or error, not %q", f.level)}
	}
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(f.format) {
	case "text":
		return slog.New(newLineLog(out, level, newProgress(os.Stderr).terminal)), nil
	case "json":
		jsonLog.Store(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
		log := slog.New(slog.NewJSONHandler(os.Stderr, options))
		slog.SetDefault(log)
		return log, nil
	}
	return nil, exitError{exitUsage, fmt.Errorf("--log-format is text or json, not %q", f.format)}
}
