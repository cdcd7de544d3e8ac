package main

import (
	"context"
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/control"
)

func addRepoFlag(command *cobra.Command, dir *string) {
	command.PersistentFlags().StringVar(dir, "repo", ".levada", "the repository's `directory`")
}

// repoAction is a command's work on a repository, running or not.
type repoAction func(ctx context.Context, client *control.Client, arguments []string) error

// onRepo connects for the length of the action.
func onRepo(dir *string, action repoAction) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		return withRepo(*dir, false, func(client *control.Client) error { return action(command.Context(), client, arguments) })
	}
}

func withRepo(dir string, create bool, use func(*control.Client) error) error {
	client, err := control.Connect(dir, create)
	if errors.Is(err, fs.ErrNotExist) {
		return exitError{exitUsage, err}
	} else if err != nil {
		return err
	}
	if err = use(client); errors.Is(err, control.ErrNotFound) || errors.Is(err, control.ErrUnfinished) {
		err = exitError{exitUsage, err}
	}
	return errors.Join(err, client.Close())
}
