package plan

import (
	"errors"
	"strings"

	"github.com/levada-flow/levada/internal/table/rules"
)

// Value makes a flag's value of the keys that lead to a text in a settings file, and
// of that text. Its error is what ParseSettings would find wrong with the value.
func (o Option) Value(keys []string, text string) (value string, err error) {
	if len(keys) > 0 {
		if text, err = o.fromKeys(keys, text); err != nil {
			return "", err
		}
	}
	return text, o.apply(&Settings{}, text)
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
