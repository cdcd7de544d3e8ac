package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/spf13/cobra"
)

//go:embed starter.yaml
var starterFlow string

func init() { commands = append(commands, initCommand) }

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a flow to start from, in flow.yaml or FILE",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := "flow.yaml"
			if len(args) > 0 {
				path = args[0]
			}
			if err := writeStarter(path); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Edit it, then check it with: levada validate %s\n", path, spelling.ShellWord(path))
			return err
		},
	}
}

func writeStarter(path string) error {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return exitError{exitUsage, errors.New("the starter flow is YAML, for its comments; give a name that ends in .yaml")}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return exitError{exitUsage, fmt.Errorf("%s exists already; give another name", path)}
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(starterFlow)
	return errors.Join(err, file.Close())
}
