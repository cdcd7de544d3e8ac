package main

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// docCommand is one use of levada in a shell block. No shell runs it, so nothing else on its line is run.
type docCommand struct {
	line      string
	arguments []string
	// output is the file after ">".
	output string
	// The rest are from its comment. "exits with 3" gives status and ends, and "keeps running" gives lasting.
	status        int
	ends, lasting bool
}

var (
	shellWord  = regexp.MustCompile(`#.*|(?:'[^']*'|"[^"]*"|[^\s'"|;&()<>])+|[|;&()<>]+`)
	shellQuote = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	exitsWith  = regexp.MustCompile(`exits with (\d)`)
	flagWord   = regexp.MustCompile(`^--([a-z][a-z0-9-]*)`)
)

func (b docBlock) commands() (found []docCommand) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", " ")) {
		words, comment := shellWord.FindAllString(line, -1), ""
		if last := len(words) - 1; last >= 0 && words[last][0] == '#' {
			words, comment = words[:last], words[last]
		}
		for i, word := range words {
			if path.Base(word) != "levada" || i > 0 && !beginsCommand(words[i-1]) && !namesCommand(words[i+1:]) {
				continue
			}
			command := docCommand{line: strings.TrimSpace(line), lasting: strings.Contains(comment, "keeps running")}
			if status := exitsWith.FindStringSubmatch(comment); status != nil {
				command.status, _ = strconv.Atoi(status[1])
				command.ends = true
			}
			rest := words[i+1:]
			for ; len(rest) > 0 && !strings.ContainsAny(rest[0][:1], "|;&()<>"); rest = rest[1:] {
				command.arguments = append(command.arguments, shellQuote.ReplaceAllString(rest[0], "$1$2"))
			}
			if len(rest) > 1 && rest[0] == ">" {
				command.output = rest[1]
			}
			found = append(found, command)
		}
	}
	return found
}

// beginsCommand says that the next word of a line is a program.
func beginsCommand(word string) bool {
	return word == "$" || word == "sudo" || strings.ContainsAny(word[:1], "|;&(") || word == "<(" ||
		strings.Contains(word, "=") && word[0] != '-'
}

// namesCommand finds levada also behind another program, as in "docker run levada demo".
func namesCommand(words []string) bool {
	return len(words) > 0 && slices.ContainsFunc(commandTree().Commands(), func(sub *cobra.Command) bool { return sub.Name() == words[0] })
}

func commandTree() *cobra.Command {
	root := &cobra.Command{Use: "levada", Version: "any"}
	for _, command := range commands {
		root.AddCommand(command())
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

// parse checks the subcommand, the flags and the number of arguments.
func (c docCommand) parse() error {
	command, rest, err := commandTree().Find(c.arguments)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	if err := command.ParseFlags(rest); err != nil || command.Flags().Changed("help") {
		return err
	}
	return command.ValidateArgs(command.Flags().Args())
}

func TestDocsBlocksAreAllOfAKnownKind(t *testing.T) {
	for _, page := range docPages(t) {
		for _, block := range page.blocks {
			switch block.language {
			case "yaml", "json":
			case "sh":
				for _, command := range block.commands() {
					if err := command.parse(); err != nil {
						t.Errorf("%s: %s: %v", block.place, command.line, err)
					}
				}
			case "text", "sql", "go", "ini":
				if len(block.commands()) > 0 {
					t.Errorf("%s: put the command in a block of sh, where it is run", block.place)
				}
			default:
				t.Errorf("%s: give the block a language that is checked, or text", block.place)
			}
			if block.mark == "not-run" && block.detail == "" {
				t.Errorf("%s: say why it cannot be run", block.place)
			}
		}
	}
}

// Code in a sentence is ours if it starts with levada, one of its commands or a flag.
func TestDocsNameOnlyFlagsThatExist(t *testing.T) {
	root := commandTree()
	for _, page := range docPages(t) {
		for _, span := range docSpan.FindAllStringSubmatch(page.prose, -1) {
			if err := checkMention(root, strings.Fields(span[1])); err != nil {
				t.Errorf("%s: %s: %v", page.name, span[0], err)
			}
		}
	}
}

func checkMention(root *cobra.Command, words []string) error {
	ours := len(words) > 1 && words[0] == "levada"
	if ours {
		words = words[1:]
	}
	command := root
	for len(words) > 0 {
		at := slices.IndexFunc(command.Commands(), func(sub *cobra.Command) bool { return sub.Name() == words[0] })
		if at < 0 {
			break
		}
		command, words = command.Commands()[at], words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	if first := words[0]; !flagWord.MatchString(first) {
		if ours && command.HasSubCommands() && first == strings.ToLower(first) {
			return fmt.Errorf("%s has no command %s", command.CommandPath(), first)
		} else if command == root {
			return nil
		}
	}
	for _, word := range words {
		if flag := flagWord.FindStringSubmatch(word); flag != nil && !takesFlag(command, flag[1]) {
			return fmt.Errorf("%s has no flag %s", command.CommandPath(), flag[0])
		}
	}
	return nil
}

// takesFlag also looks at the subcommands. A hidden flag is an old name, which the docs should not teach.
func takesFlag(command *cobra.Command, name string) bool {
	command.InitDefaultHelpFlag()
	if flag := command.Flag(name); flag != nil && flag.Name == name && !flag.Hidden {
		return true
	}
	return slices.ContainsFunc(command.Commands(), func(sub *cobra.Command) bool { return takesFlag(sub, name) })
}
