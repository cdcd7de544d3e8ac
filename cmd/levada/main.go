// This repeats a line of go.mod, which go install of a version does not read.
//go:debug x509negativeserial=1

// Command levada runs flows that move tables between databases.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/text/redact"
)

// Exit statuses.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitSetAside = 3
)

// exitError is an error with a status other than exitFailed. With a nil err,
// the command has already said what went wrong.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// commands holds a constructor for each subcommand; each file adds its own.
var commands []func() *cobra.Command

func main() {
	boundGarbage()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, which is always safe.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx))
}

func execute(ctx context.Context) int {
	began := false
	root := &cobra.Command{
		Use:           "levada",
		Short:         "Move large tables between databases, in bounded memory and exactly once",
		Long:          rootLesson,
		SilenceErrors: true,
		SilenceUsage:  true,
		// Cobra's own errors, all about usage, come before this.
		PersistentPreRun: func(*cobra.Command, []string) { began = true },
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	addVersionFlag(root)
	addCompletions(root)
	arrangeHelp(root)
	explainMistakes(root)
	if command, _, err := root.Find(os.Args[1:]); err == nil {
		result.expect(command, os.Args[1:])
	}
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		err = exitError{exitUsage, fmt.Errorf("%w\nRun '%s --help' for usage", err, command.CommandPath())}
	}
	return conclude(exitOf(err))
}

func exitOf(err error) exitError {
	exit, ok := errors.AsType[exitError](err)
	if err != nil && !ok {
		return exitError{exitFailed, err}
	}
	return exit
}

// conclude prints a command's last words, and returns its exit status.
func conclude(exit exitError) int {
	if err := result.print(exit); err != nil {
		exit = exitError{cmp.Or(exit.status, exitFailed), errors.Join(exit.err, err)}
	}
	if exit.err != nil {
		if text, log := redact.Passwords(exit.err.Error()), jsonLog.Load(); log != nil {
			log.Error(text, "exit_status", exit.status)
		} else {
			fmt.Fprintln(os.Stderr, "levada:", harmlessLines(text))
		}
	}
	return exit.status
}
