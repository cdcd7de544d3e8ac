package main

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/settingsfile"
)

// settingFlags are the flags of one command for the settings of a migration.
type settingFlags struct {
	command *cobra.Command
	file    string
	// flags has one for each option that the command takes.
	flags []settingFlag
	// ignored are the names of the other options, which a file may hold all the same.
	ignored []string
}

type settingFlag struct {
	plan.Option
	given func() []string
}

// addSettingFlags adds --config, and a flag for each option that keep accepts. Nil keeps all.
func addSettingFlags(cmd *cobra.Command, keep func(plan.Option) bool) *settingFlags {
	f := &settingFlags{command: cmd}
	cmd.Flags().StringVar(&f.file, "config", "", "read settings from this YAML or JSON `file`, under the names of their flags")
	for _, option := range plan.Options() {
		if keep == nil || keep(option) {
			f.flags = append(f.flags, settingFlag{option, addSettingFlag(cmd, option)})
		} else {
			f.ignored = append(f.ignored, option.Name)
		}
	}
	return f
}

func addSettingFlag(cmd *cobra.Command, option plan.Option) (given func() []string) {
	help := option.Help
	if cmd.Name() != "migrate" {
		help, _, _ = strings.Cut(help, "; with --nats")
	}
	if len(option.Choices) > 0 {
		help += " (" + strings.Join(option.Choices, ", ") + ")"
	}
	switch option.Form {
	case plan.Switch:
		on := cmd.Flags().Bool(option.Name, option.Default == "true", help)
		return func() []string { return []string{strconv.FormatBool(*on)} }
	case plan.Repeated:
		texts := cmd.Flags().StringArray(option.Name, nil, help)
		return func() []string { return *texts }
	}
	text := cmd.Flags().String(option.Name, option.Default, help)
	return func() []string { return []string{*text} }
}

// values returns what was written, and no default. A flag replaces the file's
// value, except that those of a repeated option follow the file's.
func (f *settingFlags) values() (plan.Values, error) {
	values := plan.Values{}
	if f.command.Flags().Changed("config") {
		written, err := settingsfile.Read(f.file)
		if err != nil {
			return nil, exitError{exitUsage, err}
		}
		maps.Copy(values, written)
	}
	for _, name := range f.ignored {
		delete(values, name)
	}
	for _, flag := range f.flags {
		switch {
		case !f.command.Flags().Changed(flag.Name):
		case flag.Form == plan.Repeated:
			values[flag.Name] = append(values[flag.Name], flag.given()...)
		default:
			values[flag.Name] = flag.given()
		}
	}
	return values, nil
}

func (f *settingFlags) settings() (plan.Settings, error) {
	values, err := f.values()
	if err != nil {
		return plan.Settings{}, err
	}
	settings, err := plan.ParseSettings(values)
	return settings, withStatus(err)
}

// tlsFlags turns the properties that a dialect's hints name into flags.
var tlsFlags = strings.NewReplacer(
	"tls_ca_file", "--source-ca-file or --target-ca-file",
	"tls_server_name", "--source-server-name or --target-server-name")

// withStatus readies any error of a command that takes databases as arguments.
// A *plan.Refusal is bad usage.
func withStatus(err error) error {
	if _, decided := errors.AsType[exitError](err); decided || err == nil {
		return err
	}
	if _, refused := errors.AsType[*plan.Refusal](err); refused {
		return exitError{exitUsage, err}
	}
	return exitError{exitFailed, errors.New(tlsFlags.Replace(err.Error()))}
}

// databaseFlags say how to reach the source or the target.
type databaseFlags struct{ role, caFile, serverName string }

// addDatabaseFlags takes the role "source" or "target".
func addDatabaseFlags(cmd *cobra.Command, role string) *databaseFlags {
	f := &databaseFlags{role: role}
	cmd.Flags().StringVar(&f.caFile, role+"-ca-file", "", "use TLS to the "+role+", and trust the certificates in this PEM `file`")
	cmd.Flags().StringVar(&f.serverName, role+"-server-name", "", "use TLS to the "+role+", and expect this `name` on its certificate")
	return f
}

// open takes a URL, env:NAME or @FILE. It does not connect, so its errors are bad usage.
func (f *databaseFlags) open(argument string, options dialect.Options) (dialect.Database, error) {
	options.CAFile, options.ServerName = f.caFile, f.serverName
	database, err := open.Database(argument, options)
	if err != nil {
		return nil, exitError{exitUsage, fmt.Errorf("the %s: %w", f.role, err)}
	}
	return database, nil
}
