package main

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/levada-flow/levada/internal/text/spelling"
)

// explainMistakes replaces cobra's words for a wrong command line.
func explainMistakes(root *cobra.Command) {
	root.SetFlagErrorFunc(explainFlag)
	explainArguments(root)
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, topic []string) error {
			_, _, err := root.Find(topic)
			return err
		}
	}
}

func explainFlag(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		// Letters after one dash may be a long name that lacks the other.
		typed := unknown.GetSpecifiedShortnames()
		if typed == "" {
			typed = unknown.GetSpecifiedName()
		}
		if closest := spelling.Closest(typed, names); closest != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, closest)
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		forms := map[string]string{"duration": "a time with its unit, such as 30s, 90m or 2h", "int": "a whole number", "int64": "a whole number", "bool": "true or false"}
		if flag := invalid.GetFlag(); forms[flag.Value.Type()] != "" {
			return fmt.Errorf("--%s takes %s, not %s", flag.Name, forms[flag.Value.Type()], spelling.Quote(invalid.GetValue()))
		}
	}
	return err
}

// cobrasWords tell its errors from those that a command words itself.
var cobrasWords = regexp.MustCompile(`^unknown command |arg\(s\)`)

// explainArguments repeats no argument but a word for a subcommand, since it may be a piece of a password.
func explainArguments(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		explainArguments(command)
		check := command.Args
		if check == nil {
			continue
		}
		command.Args = func(command *cobra.Command, arguments []string) error {
			err := check(command, arguments)
			if err == nil || !cobrasWords.MatchString(err.Error()) {
				return err
			}
			var names []string
			for _, sub := range command.Commands() {
				names = append(names, sub.Name())
			}
			if len(names) > 0 {
				return fmt.Errorf("%w%s", err, spelling.Hint(arguments[0], names))
			}
			return fmt.Errorf("%s was given %s, and its form is: %s", command.Name(), plural(int64(len(arguments)), "argument"), command.UseLine())
		}
	}
}
