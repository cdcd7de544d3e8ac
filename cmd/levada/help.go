package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

const rootLesson = `Move large tables between databases, in bounded memory and exactly once.

Where to begin:
  levada demo                             a whole migration, with nothing to set up
  levada assess SOURCE TARGET             what yours would meet; it changes nothing
  levada migrate SOURCE TARGET --verify   copy it, and compare every value

SOURCE and TARGET are URLs such as postgres://USER:PASSWORD@HOST/DATABASE, or env:NAME for one in a variable.

Exit status: 0 done and right, 1 failed and safe to run again, 2 refused, 3 done but a person is needed.`

// section is a heading of the help, and the names under it, parted by spaces.
type section struct{ title, names string }

var commandSections = []section{
	{"Move a database:", "demo assess migrate verify cutover worker selftest"},
	{"Look into a migration or a flow:", "status queue state"},
	{"Write and run flows:", "init import validate run processors schema secret"},
}

// flagSections follow the flags that they do not name.
var flagSections = []section{
	{"Which tables and rows:", "tables exclude exclude-columns where query"},
	{"Names, types and values:", "names rename-schema rename-table rename-column type rule max-rejects"},
	{"Running it again:", "on-restart reload no-recheck moved incremental watermark look-back"},
	{"Following the source:", "follow from-position on-schema-change max-backlog"},
	{"Speed and disk:", "workers max-rate strategy chunk-size chunk-rows compression"},
	{"TLS to the databases:", "source-ca-file source-server-name target-ca-file target-server-name"},
	{"The canvas, alerts and the log:", "listen stay-open token read-token tls-cert tls-key allow-host webhook log-level log-format"},
	{"Workers on other machines:", "nats nats-deadline nats-creds nats-ca-file nats-cert nats-key"},
}

// fewFlags are read more easily as one list.
const fewFlags = 16

// arrangeHelp puts the commands and their flags under headings.
func arrangeHelp(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	for _, s := range commandSections {
		root.AddGroup(&cobra.Group{ID: s.title, Title: s.title})
		for name := range strings.FieldsSeq(s.names) {
			if command, _, err := root.Find([]string{name}); err == nil {
				root.RemoveCommand(command)
				command.GroupID = s.title
				root.AddCommand(command)
			}
		}
	}
	cobra.AddTemplateFunc("flagHelp", flagHelp)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "flagHelp .LocalFlags", 1))
}

func flagHelp(flags *pflag.FlagSet) string {
	// In a pipe the width is 0, which leaves each flag on one line.
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	var rest []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) { rest = append(rest, flag) })
	if len(rest) <= fewFlags {
		return flags.FlagUsagesWrapped(width)
	}
	list := func(some []*pflag.Flag) string {
		set := &pflag.FlagSet{}
		for _, flag := range some {
			set.AddFlag(flag)
		}
		return set.FlagUsagesWrapped(width)
	}
	var sections strings.Builder
	for _, s := range flagSections {
		var own []*pflag.Flag
		for name := range strings.FieldsSeq(s.names) {
			if flag := flags.Lookup(name); flag != nil {
				own = append(own, flag)
			}
		}
		if len(own) > 0 {
			fmt.Fprintf(&sections, "\n%s\n%s", s.title, list(own))
			rest = slices.DeleteFunc(rest, func(flag *pflag.Flag) bool { return slices.Contains(own, flag) })
		}
	}
	return list(rest) + sections.String()
}
