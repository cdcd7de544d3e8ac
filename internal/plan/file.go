package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/definition"
	"github.com/levada-flow/levada/internal/rules"
	"github.com/levada-flow/levada/internal/spelling"
)

// ReadValues reads a settings file, in YAML or JSON. The error is a *Refusal
// with every fault and its line.
func ReadValues(path string) (Values, error) {
	values := Values{}
	err := definition.ReadDocument(path, "give it a setting, such as `workers: 4`", func(root definition.Value) {
		if !root.IsMapping() {
			root.Fail(`expected "setting: value" pairs, such as "workers: 4"`)
			return
		}
		options, seen := Options(), map[string]bool{}
		root.Each(func(key, value definition.Value) {
			name, _ := key.Text()
			at := slices.IndexFunc(options, func(o Option) bool { return spelling.Matches(name, o.Name, o.aliases) })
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
		refusal := &Refusal{}
		for _, diagnostic := range diagnostics {
			refusal.Reasons = append(refusal.Reasons, diagnostic.String())
		}
		return nil, refusal
	}
	return values, err
}

func settingHint(name string, options []Option) string {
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
	Option
	values Values
}

func (r optionReader) readAll(key, value definition.Value) {
	_, single := value.Text()
	nested := value.IsList() || value.IsMapping()
	members := 0
	value.Each(func(_, _ definition.Value) { members++ })
	switch {
	case nested && r.Form != Repeated:
		value.Fail(r.Name + " takes a single value")
	case single || members > 0:
		r.read(nil, value)
	case r.Name == "tables":
		key.Fail(r.Name + ": " + errNoTables.Error())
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
	if len(keys) > 0 {
		if text, err = r.fromKeys(keys, text); err != nil {
			return err
		}
	}
	r.values[r.Name] = append(r.values[r.Name], text)
	return r.apply(&Settings{}, text)
}

var errTooDeep = errors.New("this is nested too deeply; each setting is a key of its own at the top of the file")

// joinKeys makes one name of a key, which may have dots, and of the single word that may follow it.
func joinKeys(keys []string, most int) (string, error) {
	if len(keys) > most {
		return "", errTooDeep
	}
	name, _, err := cutReference(keys[0], "")
	for _, key := range keys[1:] {
		inner, _, innerErr := cutReference(key, "")
		w, ok := inner.asWord()
		if innerErr != nil || !ok {
			w = word{key, true}
		}
		name = append(name, w)
	}
	return name.String(), err
}

func valueOfKeys(keys []string, most int, text string) (string, error) {
	subject, err := joinKeys(keys, most)
	return subject + "=" + text, err
}

func valueOfTable(keys []string, text string) (string, error)  { return valueOfKeys(keys, 1, text) }
func valueOfColumn(keys []string, text string) (string, error) { return valueOfKeys(keys, 2, text) }

// membersOf puts the key before each name in a list.
func membersOf(keys []string, text string) (string, error) {
	owner, err := joinKeys(keys, 1)
	if err != nil {
		return "", err
	}
	members, err := readList(text, "a list of names", cutTable)
	if err == nil && len(members) == 0 {
		err = errNoName
	}
	spelled := make([]string, len(members))
	for i, member := range members {
		spelled[i] = owner + "." + member.subject.String()
	}
	return strings.Join(spelled, ","), err
}

// ruleOfScope takes NAME: ACTION or NAME=ACTION, under a table and a column if there are such keys.
func ruleOfScope(keys []string, text string) (string, error) {
	if !strings.Contains(text, "=") {
		last := len(keys) - 1
		keys, text = keys[:last], keys[last]+"="+text
	}
	if len(keys) == 0 {
		return text, nil
	}
	scope, err := joinKeys(keys, 2)
	var scoped []string
	for rule := range strings.SplitSeq(text, ",") {
		if _, err := rules.Parse(strings.TrimSpace(rule)); err != nil {
			return "", err
		}
		scoped = append(scoped, scope+":"+strings.TrimSpace(rule))
	}
	return strings.Join(scoped, ","), err
}
