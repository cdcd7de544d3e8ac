package expression

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/internal/language/jsonquery"
)

func jsonPath(args []operand) (step, error) {
	pathFor, err := prepared(args[0], jsonquery.Compile)
	return func(file FlowFile, subject value) (value, error) {
		path, err := pathFor(file)
		if err != nil {
			return null, err
		}
		found, err := path.Find([]byte(subject.String()))
		if err != nil {
			return null, fmt.Errorf("%w: %w", reason("the subject is not JSON that it can read"), err)
		}
		// As in NiFi, an array of one item is that item.
		for range maxDepth {
			if found.Kind() != '[' {
				break
			}
			item := jsontext.Value(strings.TrimSpace(string(found[1 : len(found)-1])))
			if !item.IsValid(jsontext.AllowDuplicateNames(true)) {
				break
			}
			found = item
		}
		if found == nil || found.Kind() == 'n' {
			return text(""), nil
		}
		return text(jsonquery.Text(found)), nil
	}, err
}

func isJSON(subject value) value {
	document := jsontext.Value(trim(subject.String()))
	return boolean((document.Kind() == '{' || document.Kind() == '[') && document.IsValid(jsontext.AllowDuplicateNames(true)))
}

// fieldSyntax is the arguments of getDelimitedField after the first.
type fieldSyntax struct {
	delimiter, quote, escape rune
	strip                    bool
}

func fieldSyntaxOf(file FlowFile, args []operand) (fieldSyntax, error) {
	values, err := evaluateAll(file, args)
	marks := []rune(`,"\`)
	for i, mark := range values[:min(len(values), len(marks))] {
		given := []rune(mark.String())
		if len(given) != 1 {
			return fieldSyntax{}, cmp.Or(err, error(reason("the delimiter, the quote and the escape are one character each")))
		}
		marks[i] = given[0]
	}
	if marks[0] == marks[1] || marks[0] == marks[2] || marks[1] == marks[2] {
		err = reason("the delimiter, the quote and the escape must differ")
	}
	return fieldSyntax{marks[0], marks[1], marks[2], len(values) > 3 && values[3].isTrue()}, err
}

func getDelimitedField(args []operand) (step, error) {
	var err error
	if !slices.ContainsFunc(args[1:], func(arg operand) bool { return arg.compute != nil }) {
		_, err = fieldSyntaxOf(nil, args[1:])
	}
	return func(file FlowFile, subject value) (value, error) {
		if subject.String() == "" {
			return text(""), nil
		}
		syntax, errSyntax := fieldSyntaxOf(file, args[1:])
		position, errPosition := args[0].evaluate(file)
		wanted, errWanted := wholeArgument(position)
		return text(syntax.field(subject.String(), wanted)), cmp.Or(errSyntax, errPosition, errWanted)
	}, err
}

// field counts from 1.
func (s fieldSyntax) field(line string, wanted int64) string {
	var field strings.Builder
	current, quoted, escaped := int64(1), false, false
	for _, c := range line {
		isQuote := c == s.quote && !escaped
		switch {
		case c == s.delimiter && !escaped && !quoted:
			current++
		case current == wanted && (!s.strip || !isQuote && c != s.escape):
			field.WriteRune(c)
		}
		quoted, escaped = quoted != isQuote, c == s.escape && !escaped
	}
	return field.String()
}

// listing makes a function that changes the items between plain separators.
func listing(change func(items []string) []string) function {
	return unary(func(subject, separator value) value {
		if separator.String() == "" {
			return text(subject.String())
		}
		return text(strings.Join(change(strings.Split(subject.String(), separator.String())), separator.String()))
	})
}

func unique(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

func withoutEmpty(items []string) []string {
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

func withoutEmptyEnds(items []string) []string {
	for len(items) > 0 && items[0] == "" {
		items = items[1:]
	}
	for len(items) > 0 && items[len(items)-1] == "" {
		items = items[:len(items)-1]
	}
	return items
}
