package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// maxHeaderBytes bounds the names, which are kept with each file's Layout.
const maxHeaderBytes = 1 << 20

// readHeader finds the separator and the names, and stops at the first row.
func (r *Reader) readHeader() error {
	o, l := r.options, r.layout
	err := r.skipPreamble()
	var start rowfile.Position
	if err == nil {
		start = r.position()
		err = r.findSeparator()
	}
	if isEnd(err) {
		if l.empty = true; o.MayBeEmpty || !o.Header {
			return nil
		}
		return errors.New("the file has no header line: it is empty, or skip_lines passes all of it")
	} else if err != nil {
		return err
	}
	if len(r.buffer) > maxHeaderBytes {
		return r.errorf("the first row passes the limit of %d MiB for a header", maxHeaderBytes>>20)
	}
	if bytes.IndexByte(r.buffer, 0) >= 0 && o.Header {
		return r.errorf("the header has zero bytes in it; set character_set if the file is UTF-16LE or the like, or save a workbook as CSV")
	}
	names := make([]string, len(r.fields))
	for i, f := range r.fields {
		if names[i] = string(f.text); !f.quoted {
			names[i] = strings.TrimFunc(names[i], func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' || c == '\u200b' })
		}
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	if o.Header {
		l.headerLine = r.first
	} else if err := r.seek(start); err != nil {
		return err
	}
	l.start = r.position()
	if o.Header && (o.Target == nil || !o.IgnoreHeader) {
		return r.nameColumns(names)
	}
	for i, column := range o.Target.Columns {
		l.names, l.sources = append(l.names, column.Name), append(l.sources, i)
	}
	if !o.Header && slices.Equal(names, l.names) {
		return r.errorf("it has the names of the schema's fields; set treat_first_line_as_header: true")
	}
	return nil
}

// skipPreamble passes further byte-order marks, skip_lines, and a spreadsheet's sep= line.
func (r *Reader) skipPreamble() error {
	r.layout.separator, r.line = r.options.Separator, 1
	for r.take(byteOrderMark) {
	}
	for {
		rest, err := r.more()
		if err != nil {
			return err
		}
		if end := bytes.IndexAny(rest, "\r\n"); end >= 0 && end < len(`"sep="`)+utf8.UTFMax {
			named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(rest[:end]), `"`)), "sep=")
			if ok && utf8.RuneCountInString(named) == 1 {
				if given := r.options.Separator; given != "" && given != named {
					return fmt.Errorf("line %d says that the separator is %q, but value_separator is %q", r.line, named, given)
				}
				r.layout.separator = named
				if err := r.skipLine(); err != nil {
					return err
				}
				continue
			}
		}
		if r.line > r.options.SkipLines {
			return nil
		}
		if err := r.skipLine(); err != nil {
			return err
		}
	}
}

// findSeparator scans the first line that has a value.
func (r *Reader) findSeparator() error {
	o, l := r.options, r.layout
	defer func() { r.lenient = o.Trim }()
	r.lenient = true
	oneColumn := !o.Header && len(o.Target.Columns) == 1
	candidates := strings.Split(likelySeparators, "")
	if l.separator != "" {
		candidates = []string{l.separator}
	}
	for found := false; !found; found = oneColumn || !r.blank() {
		r.separateBy(candidates...)
		if err := r.scan(); err != nil {
			return err
		}
	}
	slices.Sort(r.met)
	switch met := slices.Compact(r.met); {
	case len(met) > 1:
		return r.errorf("the separator could be any of %q; set value_separator, or skip_lines if this is a title", met)
	case len(met) == 1:
		l.separator = met[0]
	case l.separator == "":
		l.separator, l.separatorUnknown = ",", true
	case len(r.fields) == 1 && !oneColumn && !r.fields[0].quoted:
		if at := bytes.IndexAny(r.fields[0].text, likelySeparators); at >= 0 {
			return r.errorf("it has %q and no %q; set value_separator, or skip_lines if this is a title", r.fields[0].text[at:at+1], l.separator)
		}
	}
	r.separateBy(l.separator)
	return nil
}

// quotesNeedlessly reports a header that has every name in quotes, though one is a plain word.
func (r *Reader) quotesNeedlessly() bool {
	plain := false
	for _, f := range r.fields {
		if !f.quoted && len(f.text) > 0 {
			return false
		}
		plain = plain || plainName.Match(f.text) && !isTotalsLabel(f.text) && !looksLikeData(&r.parser, f.text)
	}
	return plain && r.options.Header
}

// quotesByHabit reports such a header in a file that a spreadsheet may have saved.
func (r *Reader) quotesByHabit() bool { return !r.options.Counted && r.quotesNeedlessly() }

var plainName = regexp.MustCompile(`^\pL[\pL\d_]*( [\pL\d_]+)*$`)

func (r *Reader) nameColumns(names []string) (err error) {
	l, target := r.layout, r.options.Target
	l.names = names
	seen := map[string]int{}
	for i, name := range names {
		if earlier, twice := seen[name]; twice && name != "" {
			return r.errorf("columns %d and %d are both named %.60q; rename one, or give a schema and set ignore_csv_header_column_names", earlier+1, i+1, name)
		}
		if seen[name] = i; name != "" {
			l.sources = append(l.sources, i)
		}
	}
	if len(l.sources) == 0 {
		return r.errorf("the header has no names; set skip_lines if it comes later")
	}
	if target == nil {
		return r.checkNotData(names)
	}
	if l.sources, err = target.Match(names); err != nil {
		return r.errorf("%w; if this is not the header, set skip_lines or treat_first_line_as_header", err)
	}
	// A field that is left empty beside a column that is dropped looks like a misspelt name.
	for i, column := range target.Columns {
		if l.sources[i] != cell.Missing || column.Default != nil {
			continue
		}
		for j, name := range names {
			if name != "" && !slices.Contains(l.sources, j) {
				return r.errorf("the header lacks the schema's field %q, and has %.60q, which the schema lacks; give the field an alias or a default", column.Name, name)
			}
		}
	}
	return nil
}

// checkNotData refuses a header that starts with a number or a date: the first row of a file with none.
func (r *Reader) checkNotData(names []string) error {
	if r.fields[0].quoted && !r.quotesByHabit() || !looksLikeData(&r.parser, []byte(names[0])) {
		return nil
	}
	return r.errorf("the header starts with %.40q, which looks like data; for a file with no header, "+
		"give schema_text and set treat_first_line_as_header: false, or else put only that name in quotes", names[0])
}

func looksLikeData(parser *cell.Parser, text []byte) bool {
	return parser.Narrow(cell.TextKinds, text) != 0
}
