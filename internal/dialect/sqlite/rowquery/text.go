package rowquery

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

type textFunction struct {
	least, most int
	kind        record.Kind
	// counts says that the operands after the first are whole numbers. All others are text.
	counts bool
	run    operation
}

var textFunctions = map[string]textFunction{
	"UPPER":            {1, 1, record.String, false, recase(bytes.ToUpper)},
	"LOWER":            {1, 1, record.String, false, recase(bytes.ToLower)},
	"CHAR_LENGTH":      {1, 1, record.Int, false, length},
	"CHARACTER_LENGTH": {1, 1, record.Int, false, length},
	"LENGTH":           {1, 1, record.Int, false, length},
	"CONCAT":           {1, 100, record.String, false, concat},
	"REPLACE":          {3, 3, record.String, false, replace},
	"POSITION":         {2, 2, record.Int, false, position},
	"SUBSTRING":        {2, 3, record.String, true, substring},
	"LEFT":             {2, 2, record.String, true, left},
	"RIGHT":            {2, 2, record.String, true, right},
}

var errLongText = fmt.Errorf("a text passes the limit of %d MiB", value.MaxBytes>>20)

func text(b []byte) (record.Value, error) { return record.Value{Kind: record.String, Bytes: b}, nil }

func (c *compiler) textFunction(name string, operands []expr) expr {
	f := textFunctions[name]
	for i, e := range operands {
		if f.counts && i > 0 {
			operands[i] = c.cast(c.asValue(e), record.Field{Kind: record.Int})
		} else {
			operands[i] = c.asText(e)
		}
	}
	return c.apply(name, record.Field{Kind: f.kind}, f.run, operands...)
}

func (c *compiler) asText(e expr) expr {
	if e.field.Kind == record.String && len(e.field.Also) == 0 {
		return e
	}
	return c.cast(c.asValue(e), record.Field{Kind: record.String})
}

func (c *compiler) texts(list []expr) []expr {
	for i, e := range list {
		list[i] = c.asText(e)
	}
	return list
}

func recase(change func([]byte) []byte) operation {
	return func(in []record.Value) (record.Value, error) {
		if !utf8.Valid(in[0].Bytes) {
			return in[0], notA(in[0], "UTF-8 text")
		}
		return text(change(in[0].Bytes))
	}
}

func length(in []record.Value) (record.Value, error) {
	return value.Int(int64(utf8.RuneCount(in[0].Bytes))), nil
}

func concat(in []record.Value) (record.Value, error) {
	var all []byte
	for _, v := range in {
		if len(all)+len(v.Bytes) > value.MaxBytes {
			return v, errLongText
		}
		all = append(all, v.Bytes...)
	}
	return text(all)
}

func replace(in []record.Value) (record.Value, error) {
	subject, old, with := in[0].Bytes, in[1].Bytes, in[2].Bytes
	if len(old) == 0 {
		return in[0], nil
	}
	if len(subject)+bytes.Count(subject, old)*(len(with)-len(old)) > value.MaxBytes {
		return in[0], errLongText
	}
	return text(bytes.ReplaceAll(subject, old, with))
}

func position(in []record.Value) (record.Value, error) {
	at := bytes.Index(in[1].Bytes, in[0].Bytes)
	if at < 0 {
		return value.Int(0), nil
	}
	return value.Int(int64(utf8.RuneCount(in[1].Bytes[:at]) + 1)), nil
}

// cutCharacters parts text after so many of them.
func cutCharacters(text []byte, count int64) (before, after []byte) {
	at := 0
	for ; count > 0 && at < len(text); count-- {
		_, size := utf8.DecodeRune(text[at:])
		at += size
	}
	return text[:at], text[at:]
}

// substring counts from 1. Places before that use up the length, as the standard says.
func substring(in []record.Value) (record.Value, error) {
	start := max(in[1].Int, -1<<62)
	_, rest := cutCharacters(in[0].Bytes, start-1)
	if len(in) == 3 {
		if in[2].Int < 0 {
			return in[0], errors.New("the length of a SUBSTRING is negative")
		}
		rest, _ = cutCharacters(rest, in[2].Int+min(start-1, 0))
	}
	return text(rest)
}

func left(in []record.Value) (record.Value, error) {
	before, _ := cutCharacters(in[0].Bytes, in[1].Int)
	return text(before)
}

func right(in []record.Value) (record.Value, error) {
	_, after := cutCharacters(in[0].Bytes, int64(utf8.RuneCount(in[0].Bytes))-max(in[1].Int, 0))
	return text(after)
}

func (c *compiler) substringCall() expr {
	operands := []expr{c.value()}
	if c.choose("FROM", ",") == "" {
		c.expected("FROM or a comma")
	}
	if operands = append(operands, c.value()); c.choose("FOR", ",") != "" {
		operands = append(operands, c.value())
	}
	return c.textFunction("SUBSTRING", operands)
}

func (c *compiler) trimCall() expr {
	side := cmp.Or(c.choose("BOTH", "LEADING", "TRAILING"), "BOTH")
	operands := []expr{c.literal(value.Text(" "))}
	c.accept("FROM")
	if operands = append(operands, c.value()); c.accept("FROM") {
		operands = []expr{operands[1], c.value()}
	}
	trim := map[string]func([]byte, string) []byte{"BOTH": bytes.Trim, "LEADING": bytes.TrimLeft, "TRAILING": bytes.TrimRight}[side]
	return c.apply("TRIM "+side, record.Field{Kind: record.String}, func(in []record.Value) (record.Value, error) {
		return text(trim(in[1].Bytes, string(in[0].Bytes)))
	}, c.texts(operands)...)
}

// like minds case, as Calcite's does and SQLite's does not.
func like() operation {
	var pattern, escape string
	var compiled *regexp.Regexp
	return func(in []record.Value) (_ record.Value, err error) {
		var newEscape []byte
		if len(in) == 3 {
			if newEscape = in[2].Bytes; utf8.RuneCount(newEscape) != 1 {
				return in[0], errors.New("the ESCAPE of LIKE must be one character")
			}
		}
		if compiled == nil || pattern != string(in[1].Bytes) || escape != string(newEscape) {
			pattern, escape = string(in[1].Bytes), string(newEscape)
			if compiled, err = likePattern(pattern, escape); err != nil {
				return in[0], err
			}
		}
		return value.Bool(compiled.Match(in[0].Bytes)), nil
	}
}

func likePattern(pattern, escape string) (*regexp.Regexp, error) {
	var out strings.Builder
	escaped := false
	for _, r := range pattern {
		switch s := string(r); {
		case escaped:
			escaped = false
			out.WriteString(regexp.QuoteMeta(s))
		case s == escape:
			escaped = true
		case r == '%':
			out.WriteString(".*")
		case r == '_':
			out.WriteString(".")
		default:
			out.WriteString(regexp.QuoteMeta(s))
		}
	}
	if escaped {
		return nil, fmt.Errorf("the pattern %.60q ends with its ESCAPE character", pattern)
	}
	return regexp.Compile("(?s)^" + out.String() + "$")
}

var jsonPath = regexp.MustCompile(`^(?:lax )?(\$(?:\.[\pL\pN_]+|\."[^"\\]*"|\[\d+\])*)$`)

// jsonValueCall has SQLite find the JSON, and takes it as text so that a number keeps its digits.
func (c *compiler) jsonValueCall() expr {
	document := c.asText(c.value())
	c.expect(",")
	path := jsonPath.FindStringSubmatch(c.peek().text)
	if path == nil || c.peek().kind != quotedText {
		c.expected(`a path such as '$.address.lines[0]'`)
	}
	c.next()
	bare := call{run: func(in []record.Value) (record.Value, error) { return in[0], nil }, bareOut: true}
	found := c.callSQL("bare", bare, document.sql) + " -> " + c.callSQL("bare", bare, c.literal(value.Text(path[1])).sql)
	return c.cell(c.callSQL("JSON_VALUE", call{run: jsonScalar, kind: record.String, bareIn: true}, found), record.Field{Kind: record.String}, document)
}

func jsonScalar(in []record.Value) (record.Value, error) {
	switch raw := in[0].Bytes; {
	case string(raw) == "null" || slices.Contains([]byte("{["), raw[0]):
		return record.Value{}, nil
	case raw[0] == '"':
		var s string
		err := json.Unmarshal(raw, &s)
		return value.Text(s), err
	}
	return in[0], nil
}
