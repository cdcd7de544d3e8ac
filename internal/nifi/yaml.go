package nifi

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// style is where a scalar stands.
type style uint8

const (
	inBlock style = iota
	inBraces
)

var (
	plainInBlock  = regexp.MustCompile(`^[\pL\pN_/(][^#]*$`)
	plainInBraces = regexp.MustCompile(`^[\pL\pN_/][\pL\pM\pN_/. -]*$`)
)

// scalar spells a text on one line, so that it reads back the same.
func scalar(text string, where style) string {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
	case strings.EqualFold(text, "null") || strings.HasSuffix(text, " ") || strings.HasSuffix(text, ":") || strings.Contains(text, ": "):
	case plainInBraces.MatchString(text), where == inBlock && plainInBlock.MatchString(text):
		return text
	}
	if quoted := strconv.Quote(text); !strings.Contains(quoted, `\`) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return quoted
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func list(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = scalar(plainText(text), inBraces)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// document writes YAML line by line, which a library would not lay out or comment as a person does.
type document struct{ strings.Builder }

// gap parts what follows from what came before, by one empty line.
func (d *document) gap() {
	if text := d.String(); !strings.HasSuffix(text, "\n\n") && !strings.HasSuffix(text, "\nprocessors:\n") {
		d.line(0, "")
	}
}

func (d *document) line(depth int, text string) {
	if text != "" {
		d.WriteString(strings.Repeat("  ", depth))
	}
	d.WriteString(text + "\n")
}

// raw writes a key with a value that is YAML already.
func (d *document) raw(depth int, key, value string) {
	// YAML looks only so far for the colon of a key.
	if key = scalar(key, inBlock); len(key) > 1000 {
		d.line(depth, "? "+key)
		key = ""
	}
	d.line(depth, strings.TrimSuffix(key+": "+value, " "))
}

func (d *document) text(depth int, key, value string) {
	body := strings.TrimSuffix(value, "\n")
	unfit := func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }
	if !strings.Contains(body, "\n") || strings.ContainsFunc(body, unfit) || strings.TrimSpace(body[strings.LastIndexByte(body, '\n'):]) == "" {
		d.raw(depth, key, scalar(value, inBlock))
		return
	}
	header := "|"
	if first := strings.TrimLeft(body, "\n"); first[0] == ' ' || first[0] == '\t' {
		header += "2"
	}
	if body == value {
		header += "-"
	}
	d.raw(depth, key, header)
	for line := range strings.SplitSeq(body, "\n") {
		d.line(depth+1, line)
	}
}

func (d *document) comment(depth int, text string) {
	for line := range strings.Lines(tidyProse(text)) {
		d.line(depth, strings.TrimSpace("# "+line))
	}
}

// tidyProse leaves only what prints, and line breaks.
func tidyProse(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, line), " ")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
