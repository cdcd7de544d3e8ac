package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

var (
	errTimeout         = errors.New("the time is up (--timeout)")
	errNegativeTimeout = exitError{exitUsage, errors.New("--timeout must not be negative")}
)

// addTimeout gives --timeout to a command that stops when its context ends.
func addTimeout(command *cobra.Command) {
	limit, run := command.Flags().Duration("timeout", 0, "stop after this long, such as 90m"), command.RunE
	command.RunE = func(command *cobra.Command, arguments []string) error {
		if *limit < 0 {
			return errNegativeTimeout
		}
		if *limit > 0 {
			ctx, end := context.WithTimeoutCause(command.Context(), *limit, errTimeout)
			defer end()
			command.SetContext(ctx)
		}
		err := run(command, arguments)
		late := errors.Is(context.Cause(command.Context()), errTimeout)
		if exit := exitOf(err); late && exit.status == exitFailed && exit.err != nil && !errors.Is(exit.err, errTimeout) {
			return exitError{exitFailed, fmt.Errorf("%w: %w", errTimeout, exit.err)}
		}
		return err
	}
}
