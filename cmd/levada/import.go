package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/nifi"
	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, importCommand) }

type importFlags struct {
	output        string
	force, asJSON bool
}

func importCommand() *cobra.Command {
	var flags importFlags
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Convert a NiFi export to a flow file",
		Long: `Convert a NiFi export to a flow file, and report what behaves differently here.

FILE is a flow definition, a registry snapshot, flow.json.gz or a template.
Without -o, the flow goes to standard output and the report to standard error.

What cannot be converted is marked "unsupported" in the flow, which is invalid
until you have dealt with each mark. The exit status is then 3. It is 2 if FILE
is no export.`,
		Example: "  levada import orders.json -o flow.yaml",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return flags.run(args[0]) },
	}
	command.Flags().StringVarP(&flags.output, "output", "o", "", "write the flow to this `file`")
	command.Flags().BoolVar(&flags.force, "force", false, "let -o overwrite a file")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "print the report as JSON")
	return command
}

func (f importFlags) run(path string) error {
	if strings.EqualFold(filepath.Ext(f.output), ".json") {
		return exitError{exitUsage, errors.New("the flow is YAML, for its comments; give -o a name that ends in .yaml")}
	}
	text, report, err := convertExport(path)
	if err != nil {
		return exitError{exitUsage, fmt.Errorf("cannot import %s: %w", path, err)}
	}
	out := os.Stdout
	if f.output == "" {
		out = os.Stderr
		_, err = os.Stdout.WriteString(text)
	} else {
		err = f.write(path, text)
	}
	if err != nil {
		return err
	}
	if f.asJSON {
		err = writeJSON(out, struct {
			*nifi.Report
			Valid bool   `json:"valid"`
			Next  string `json:"next"`
		}{report, len(report.Unsupported) == 0, commandAfterImport(report, f.output)})
	} else {
		_, err = out.WriteString(describeImport(report, f.output))
	}
	if err == nil && len(report.Unsupported) > 0 {
		return exitError{status: exitSetAside}
	}
	return err
}

func convertExport(path string) (string, *nifi.Report, error) {
	file, err := os.Open(path)
	var source *export.Flow
	if err == nil {
		defer file.Close()
		source, err = export.Read(file)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return "", nil, err
	}
	return nifi.Convert(source, processors.Registry())
}

func (f importFlags) write(exportPath, text string) error {
	exported, _ := os.Stat(exportPath)
	if existing, err := os.Stat(f.output); err == nil && os.SameFile(existing, exported) {
		return exitError{exitUsage, fmt.Errorf("%s is the export itself; give -o another name", f.output)}
	}
	mode := os.O_EXCL
	if f.force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return exitError{exitUsage, fmt.Errorf("%s exists already; give another name, or --force to overwrite it", f.output)}
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
