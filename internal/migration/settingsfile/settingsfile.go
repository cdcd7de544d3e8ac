// Package settingsfile reads the settings of a migration from a file.
package settingsfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Read reads a settings file, in YAML or JSON. The error is a *plan.Refusal
// with every fault and its line.
func Read(path string) (plan.Values, error) {
	values := plan.Values{}
	err := definition.ReadDocument(path, "give it a setting, such as `workers: 4`", func(root definition.Value) {
		if !root.IsMapping() {
			root.Fail(`expected "setting: value" pairs, such as "workers: 4"`)
			return
		}
		options, seen := plan.Options(), map[string]bool{}
		root.Each(func(key, value definition.Value) {
			name, _ := key.Text()
			at := slices.IndexFunc(options, func(o plan.Option) bool { return spelling.Matches(name, o.Name, o.Aliases) })
			switch {
			case strings.HasPrefix(name, "x-"): // a place for anchors, as in a flow file
			case at < 0:
				key.Fail("unknown setting " + spelling.Quote(name) + settingHint(name, options))
			case seen[options[at].Name]:
				key.Fail("the setting " + options[at].Name + " is given twice; keep one")
			default:
				seen[options[at].Name] = true
				optionReader{options[at], values}.readAll(key, value)
			}
		})
	})
	if diagnostics, ok := errors.AsType[definition.Diagnostics](err); ok {
		refusal := &plan.Refusal{}
		for _, diagnostic := range diagnostics {
			refusal.Reasons = append(refusal.Reasons, diagnostic.String())
		}
		return nil, refusal
	}
	return values, err
}

func settingHint(name string, options []plan.Option) string {
	if slices.Contains([]string{"source", "target", "repo", "name", "dryrun", "json"}, spelling.Fold(name)) {
		return "; give that on the command line"
	}
	if strings.ContainsRune(name, '\u00a0') {
		return "; use plain spaces, not no-break spaces"
	}
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = option.Name
	}
	return spelling.Hint(name, names)
}

// optionReader turns what a file has under one option into the values of its flag.
type optionReader struct {
	plan.Option
	values plan.Values
}

func (r optionReader) readAll(key, value definition.Value) {
	_, single := value.Text()
	nested := value.IsList() || value.IsMapping()
	members := 0
	value.Each(func(_, _ definition.Value) { members++ })
	switch {
	case nested && r.Form != plan.Repeated:
		value.Fail(r.Name + " takes a single value")
	case single || members > 0:
		r.read(nil, value)
	default:
		if _, err := r.Value(nil, ""); err != nil {
			key.Fail(r.Name + ": " + err.Error())
		}
	}
}

func (r optionReader) read(keys []string, value definition.Value) {
	if value.IsList() || value.IsMapping() {
		value.Each(func(key, member definition.Value) {
			if name, _ := key.Text(); value.IsMapping() {
				r.read(append(slices.Clip(keys), name), member)
			} else {
				r.read(keys, member)
			}
		})
		return
	}
	if err := r.readLeaf(keys, value); err != nil {
		value.Fail(r.Name + ": " + err.Error())
	}
}

func (r optionReader) readLeaf(keys []string, value definition.Value) (err error) {
	text, given := value.Text()
	switch {
	case given:
	case !value.SaysNull():
		return errors.New("a value is missing here")
	case r.Name != "rule":
		return errors.New("null is no value; put it in quotes if it is a name")
	default:
		text = "null"
	}
	text, err = r.Value(keys, text)
	r.values[r.Name] = append(r.values[r.Name], text)
	return err
}
