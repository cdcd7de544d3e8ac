package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/text/units"
)

// setting is a property with what a flow says about it.
type setting struct {
	Property
	// key is the flow's own spelling of the name.
	key   string
	given bool
	// source is the value as it was written.
	source string
	value  settingValue
	// templates is nil unless the value holds an expression. A sequence has one
	// for each item, so that a comma in a result cannot split it.
	templates []*expression.Template
	sequence  bool
	// result is its place in Config.results.
	result int
}

type settingValue struct {
	text   string
	number int64
	items  []string
}

// assign compiles or parses the text of a setting.
func (s *setting) assign(text string) (err error) {
	sources := []string{text}
	if s.Type == List {
		var items []string
		if s.sequence = json.Unmarshal([]byte(text), &items) == nil && items != nil; s.sequence {
			sources = items
		}
	}
	if s.Expression && !s.Secret && s.Type != Service {
		templates, constant := make([]*expression.Template, len(sources)), true
		for i, source := range sources {
			if templates[i], err = expression.Compile(source); err != nil {
				return err
			}
			if plain, ok := templates[i].Constant(); ok {
				sources[i] = plain
			} else {
				constant = false
			}
		}
		if !constant {
			s.templates, s.value.text = templates, text
			if s.Type == List {
				s.value.items = s.items(sources)
			}
			return nil
		}
	}
	s.value, err = s.parse(sources)
	if err != nil && !s.Secret && strings.Contains(text, "${") && !s.Expression {
		return errors.New("this property does not take Expression Language; a parameter, #{name}, works anywhere")
	}
	return err
}

func (s *setting) evaluate(file expression.FlowFile) (settingValue, error) {
	texts := make([]string, 0, 1)
	for _, template := range s.templates {
		text, err := template.Evaluate(file)
		if err != nil {
			return settingValue{}, err
		}
		texts = append(texts, text)
	}
	if s.Required && texts[0] == "" {
		return settingValue{}, fmt.Errorf("%.80s gives no text; is an attribute missing?", s.value.text)
	}
	return s.parse(texts)
}

// parse takes one text, or the items of a sequence.
func (s *setting) parse(texts []string) (value settingValue, err error) {
	value.text = strings.Join(texts, ",")
	switch s.Type {
	case Integer:
		value.number, err = units.Count(value.text)
	case Size:
		value.number, err = units.Size(value.text)
	case Duration:
		duration, failure := units.Duration(value.text)
		value.number, err = int64(duration), failure
	case Boolean:
		switch word := strings.ToLower(strings.TrimSpace(value.text)); word {
		case "true":
			value.text, value.number = word, 1
		case "false":
			value.text = word
		default:
			err = errors.New("must be true or false")
		}
	case Choice:
		choice, ok := s.choice(value.text)
		if ok {
			value.text = choice
		} else {
			err = errors.New("is not a choice" + spelling.Hint(value.text, s.Choices))
		}
	case List:
		value.items = s.items(texts)
	}
	switch {
	case err == nil:
		return value, nil
	case s.Secret:
		return settingValue{}, fmt.Errorf("the value %w", err)
	}
	return settingValue{}, fmt.Errorf("%s %w", spelling.Quote(value.text), err)
}

func (s *setting) choice(text string) (string, bool) {
	if slices.Contains(s.Choices, text) {
		return text, true
	}
	for _, choice := range s.Choices {
		if spelling.Matches(text, choice, nil) {
			return choice, true
		}
	}
	for alias, choice := range s.ChoiceAliases {
		if spelling.Matches(text, choice, []string{alias}) {
			return choice, true
		}
	}
	return "", false
}

func (s *setting) items(texts []string) []string {
	if s.sequence {
		return slices.Clone(texts)
	}
	var items []string
	if json.Unmarshal([]byte(texts[0]), &items) == nil && items != nil {
		return items
	}
	return splitList(texts[0])
}

// splitList cuts at the commas outside quotes and brackets, and drops blank items.
func splitList(text string) []string {
	var items []string
	var open byte
	depth, start := 0, 0
	cut := func(end int) {
		if item := strings.TrimSpace(text[start:end]); item != "" {
			items = append(items, item)
		}
		start = end + 1
	}
	for i := range len(text) {
		switch c := text[i]; {
		case open != 0:
			if c == open {
				open = 0
			}
		case c == '"' || c == '\'' || c == '`':
			open = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth = max(0, depth-1)
		case c == ',' && depth == 0:
			cut(i)
		}
	}
	cut(len(text))
	return items
}
