package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/text/spelling"
)

const defaultRepo = ".levada"

func addRepoFlag(command *cobra.Command, dir *string) {
	command.PersistentFlags().StringVar(dir, "repo", defaultRepo, "the `directory` of the repository, which keeps the queues and what has been done")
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
		if known, _ := migrate.Repositories(); dir == defaultRepo && len(known) > 0 {
			err = fmt.Errorf("there is no repository in %s here. For a migration, add one of these:%s", defaultRepo, listRepositories(known))
		} else if dir == defaultRepo {
			err = fmt.Errorf("there is no repository in %s here, and this user has begun no migration; if a command had --repo, give the same", defaultRepo)
		}
		return exitError{exitUsage, err}
	} else if err != nil {
		return err
	}
	if err = use(client); errors.Is(err, control.ErrNotFound) || errors.Is(err, control.ErrUnfinished) {
		err = exitError{exitUsage, err}
	}
	return errors.Join(err, client.Close())
}

// isUnplaced reports that the user named no repository, and that this directory has none.
func isUnplaced(command *cobra.Command) bool {
	_, err := os.Stat(defaultRepo)
	return errors.Is(err, fs.ErrNotExist) && !command.Flags().Changed("repo")
}

// repoOrOnlyMigration never chooses among several, for the command may change what it finds.
func repoOrOnlyMigration(command *cobra.Command, dir string) string {
	if known, _ := migrate.Repositories(); isUnplaced(command) && len(known) == 1 {
		fmt.Fprintln(os.Stderr, "Repository:", harmless(known[0].Dir))
		return known[0].Dir
	}
	return dir
}

// listRepositories gives each on a new line.
func listRepositories(known []migrate.Repository) (list string) {
	const most = 10
	for _, repo := range known[:min(len(known), most)] {
		state := "last used " + moment(repo.Used)
		if repo.Running {
			state = "running"
		}
		list += fmt.Sprintf("\n  --repo %s  (%s)", spelling.ShellWord(repo.Dir), state)
	}
	if len(known) > most {
		list += fmt.Sprintf("\n  and %d older ones beside them", len(known)-most)
	}
	return list
}
