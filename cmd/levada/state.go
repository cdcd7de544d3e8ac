package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/levada-flow/levada/internal/engine/control"
)

const maxStateFileBytes = 1 << 20

func init() { commands = append(commands, stateCommand) }

func stateCommand() *cobra.Command {
	var repo string
	var asJSON, force bool
	show := func(ctx context.Context, client *control.Client, names []string) error {
		if asJSON {
			return exportState(ctx, client, names)
		}
		return showState(ctx, client, names)
	}
	command := &cobra.Command{
		Use:   "state",
		Short: "Show, reset, export or import what processors remember",
		Args:  cobra.NoArgs,
		RunE:  onRepo(&repo, show),
	}
	addRepoFlag(command, &repo)
	command.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	reset := &cobra.Command{
		Use:   "reset PROCESSOR",
		Short: "Make a processor forget everything, so that a source fetches it all again",
		Args:  cobra.ExactArgs(1),
		RunE: onRepo(&repo, func(ctx context.Context, client *control.Client, names []string) error {
			return replaceState(ctx, client, control.State{names[0]: nil}, force)
		}),
	}
	load := &cobra.Command{
		Use:   "import FILE",
		Short: "Replace the state of the processors in an export; - is standard input",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			state, err := readState(arguments[0])
			if err != nil {
				return exitError{exitUsage, err}
			}
			return withRepo(repo, true, func(client *control.Client) error { return replaceState(command.Context(), client, state, force) })
		},
	}
	for _, changing := range []*cobra.Command{reset, load} {
		changing.Flags().BoolVar(&force, "force", false, "do it even while work is under way, which may load rows twice")
	}
	command.AddCommand(reset, load, &cobra.Command{
		Use:   "show [PROCESSOR...]",
		Short: "Show state, such as high-water marks",
		RunE:  onRepo(&repo, show),
	}, &cobra.Command{
		Use:   "export [PROCESSOR...]",
		Short: "Print state as JSON",
		RunE:  onRepo(&repo, exportState),
	})
	return command
}

func showState(ctx context.Context, client *control.Client, names []string) error {
	state, err := client.State(ctx, names...)
	if err != nil {
		return err
	}
	if state = state.Portable(); len(state) == 0 {
		defer say("Nothing is remembered. levada status shows what has been done.")
	}
	table := newTable("PROCESSOR", "KEY", "VALUE")
	for _, name := range slices.Sorted(maps.Keys(state)) {
		for _, key := range slices.Sorted(maps.Keys(state[name])) {
			table.row(name, key, state[name][key])
		}
	}
	return table.Flush()
}

func exportState(ctx context.Context, client *control.Client, names []string) error {
	state, err := client.State(ctx, names...)
	if err != nil {
		return err
	}
	return printJSON(state.Portable())
}

func replaceState(ctx context.Context, client *control.Client, state control.State, force bool) error {
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	slots, err := slotNotices(ctx, client, status)
	if err != nil {
		return err
	}
	replace := client.ReplaceState
	if force {
		replace = client.ForceState
	}
	if err := replace(ctx, state); err != nil {
		return err
	}
	portable := state.Portable()
	for _, name := range slices.Sorted(maps.Keys(state)) {
		fmt.Printf("%s now remembers %s\n", name, plural(int64(len(portable[name])), "value"))
		if notice := slots[name]; notice != "" {
			say("%s", harmlessLines(notice))
		}
	}
	if status.Held > 0 {
		fmt.Fprintf(os.Stderr, "Caution: %s still held. Rows that are fetched again and also retried arrive twice; "+
			"levada queue drop discards them.\n", plural(status.Held, "flowfile"))
	}
	return nil
}

func readState(path string) (control.State, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxStateFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxStateFileBytes {
		return nil, fmt.Errorf("%s is larger than %s, which no export is", path, size(maxStateFileBytes))
	}
	var state control.State
	if err := json.Unmarshal(text, &state); err != nil {
		return nil, fmt.Errorf(`%s is not like the output of levada state export, {"PROCESSOR": {"KEY": "VALUE"}} with every value in quotes: %w`, path, err)
	}
	for name, values := range state {
		if values == nil {
			state[name] = map[string]string{} // nil would ask for a reset
		}
	}
	return state, nil
}
