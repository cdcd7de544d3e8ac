package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/levada-flow/levada/internal/migration/plan"
)

// addCompletions tells the shell what each argument and flag takes, from the names that the help gives them.
func addCompletions(root *cobra.Command) {
	choices := map[string][]string{"log-level": {"debug", "info", "warn", "error"}, "log-format": {"text", "json"}}
	for _, option := range plan.Options() {
		choices[option.Name] = option.Choices
	}
	// It also takes zstd-LEVEL, so it has no Choices, which would refuse that.
	choices["compression"] = []string{"none", "snappy", "zstd"}
	// Cobra checks the arguments only of a command that can run.
	root.InitDefaultCompletionCmd()
	if shells, _, err := root.Find([]string{"completion"}); err == nil {
		shells.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if command.ValidArgs == nil && command.ValidArgsFunction == nil && !command.HasSubCommands() {
			command.ValidArgsFunction = argumentCompletion(command.Use)
		}
		for _, flags := range []*pflag.FlagSet{command.Flags(), command.PersistentFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				// It fails only for a flag that has a completion already.
				_ = command.RegisterFlagCompletionFunc(flag.Name, flagCompletion(flag, choices[flag.Name]))
			})
		}
		for _, sub := range command.Commands() {
			visit(sub)
		}
	}
	visit(root)
}

var anyFile = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

func argumentCompletion(use string) cobra.CompletionFunc {
	switch {
	case strings.Contains(use, "FLOW"):
		return cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	case strings.Contains(use, "FILE"):
		return anyFile
	}
	return cobra.NoFileCompletions
}

func flagCompletion(flag *pflag.Flag, choices []string) cobra.CompletionFunc {
	switch value, _ := pflag.UnquoteUsage(flag); strings.ToLower(value) {
	case "directory":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "file":
		return anyFile
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}
