package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/format/rowfile"
)

// maxFields is more than a spreadsheet has columns.
const maxFields = 20_000

// field is one value of a line.
type field struct {
	text []byte
	// quoted says that it had quotes or an escape, so that it stands for itself.
	quoted bool
}

// scanner cuts text into fields. encoding/csv cannot serve: it does not tell "" from
// nothing, changes CRLF inside quotes, and reads to the end of the file for an unclosed quote.
type scanner struct {
	*source
	options *ReadOptions
	// separators has several while the header is searched for one, and met those that were found.
	separators, met []string
	stops           [256]bool
	// lenient lets blanks stand beside quotes.
	lenient bool
	// spaced makes a space after a separator part of it. roomy records that there was
	// one, and tight that a value outside quotes had none.
	spaced, roomy, tight bool
	// line is the number of the next line, and first that on which fields began.
	line, first int64
	fields      []field
	buffer      []byte
}

func (s *scanner) separateBy(separators ...string) {
	s.separators, s.met, s.stops = separators, nil, [256]bool{'\r': true, '\n': true}
	for _, character := range append([]string{s.options.Quote, s.options.Escape}, separators...) {
		if character != "" {
			s.stops[character[0]] = true
		}
	}
}

// position is the same however the place was reached.
func (s *scanner) position() rowfile.Position {
	_, _ = s.rest()
	return rowfile.Position{Block: s.start, Offset: int64(s.at), Skip: s.line}
}

func (s *scanner) seek(p rowfile.Position) error {
	if p.Block >= 0 && p.Block != s.start {
		if err := s.load(p.Block); err != nil {
			return err
		}
	}
	if p.Block < 0 || p.Offset < 0 || p.Offset > int64(len(s.text)) {
		return fmt.Errorf("row %d at byte %d is no position in this file", p.Row, p.Block)
	}
	s.at, s.line = int(p.Offset), p.Skip
	return nil
}

func (s *scanner) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", s.first, fmt.Errorf(format, args...))
}

// more is rest, with a message for invalid text.
func (s *scanner) more() ([]byte, error) {
	rest, err := s.rest()
	if err != nil && errors.Is(err, errInvalidText) {
		err = fmt.Errorf("line %d is not valid %s; set character_set to the one that the file was saved in, such as windows-1252, "+
			"or save a workbook as CSV", s.line, s.options.Charset)
	}
	return rest, err
}

func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // an error that wraps EOF is a fault

// endLine passes the line ending that comes next: LF, CRLF or CR.
func (s *scanner) endLine() {
	s.take("\r")
	s.take("\n")
	s.line++
}

// skipLine passes a line, whatever quotes it has.
func (s *scanner) skipLine() error {
	for {
		rest, err := s.more()
		if err != nil {
			return err
		}
		if end := bytes.IndexAny(rest, "\r\n"); end >= 0 {
			s.at += end
			s.endLine()
			return nil
		}
		s.at += len(rest)
	}
}

// scan reads the next line, with any that its quotes span, into fields.
func (s *scanner) scan() error {
	for s.take(s.options.Comment) {
		if err := s.skipLine(); err != nil {
			return err
		}
	}
	if _, err := s.more(); err != nil {
		return err
	}
	s.first, s.fields, s.buffer = s.line, s.fields[:0], s.buffer[:0]
	for last := false; !last; {
		if len(s.fields) == maxFields {
			return s.errorf("it has more than %d values", maxFields)
		}
		var f field
		var err error
		if f, last, err = s.scanField(); err != nil {
			return err
		}
		if s.options.Trim {
			f.text = trimBlanks(f.text)
		}
		s.fields = append(s.fields, f)
	}
	return nil
}

// trimBlanks keeps empty text from becoming nil, which drivers take for NULL.
func trimBlanks(text []byte) []byte {
	if trimmed := bytes.Trim(text, " \t\r\n"); trimmed != nil {
		return trimmed
	}
	return text[:0]
}

// run copies text up to the next character that may have a meaning, and gives what follows.
func (s *scanner) run() ([]byte, error) {
	for {
		rest, err := s.more()
		if err != nil {
			return nil, err
		}
		n := 0
		for n < len(rest) && !s.stops[rest[n]] {
			n++
		}
		if int64(len(s.buffer)+n) > s.options.MaxRow {
			return nil, s.errorf("the row passes max_row_size, %s; close its quote, or raise that", humanize.IBytes(uint64(s.options.MaxRow)))
		}
		s.buffer, s.at = append(s.buffer, rest[:n]...), s.at+n
		if n < len(rest) {
			return rest[n:], nil
		}
	}
}

func (s *scanner) takeSeparator(rest []byte) bool {
	for _, separator := range s.separators {
		if startsWith(rest, separator) {
			if s.at += len(separator); len(s.separators) > 1 {
				s.met = append(s.met, separator)
			}
			return true
		}
	}
	return false
}

func (s *scanner) scanField() (f field, last bool, err error) {
	from, closed := len(s.buffer), -1
	watched := s.spaced && len(s.fields) > 0
	roomy := watched && s.take(" ")
	for done := false; !done; {
		rest, err := s.run()
		switch {
		case isEnd(err):
			last, done = true, true
		case err != nil:
			return f, false, err
		case s.takeSeparator(rest):
			done = true
		case rest[0] == '\n' || rest[0] == '\r':
			s.endLine()
			last, done = true, true
		case closed < 0 && startsWith(rest, s.options.Quote) && len(trimBlanks(s.buffer[from:])) == 0:
			if len(s.buffer) > from && !s.lenient {
				return f, false, s.errorf("a quoted value has blanks before it; set trim_fields: true if they are not data")
			}
			s.buffer, s.at, f.quoted = s.buffer[:from], s.at+len(s.options.Quote), true
			if err := s.scanQuoted(); err != nil {
				return f, false, err
			}
			closed = len(s.buffer)
		case s.take(s.options.Escape):
			known, err := s.scanEscaped()
			if f.quoted = f.quoted || known; err != nil {
				return f, false, err
			}
		default:
			s.buffer, s.at = append(s.buffer, rest[0]), s.at+1
		}
	}
	if closed >= 0 {
		if after := s.buffer[closed:]; len(trimBlanks(after)) > 0 {
			return f, false, s.errorf(`%.20q follows a closing quote; double each quote inside a value, or set escape_character if the file has \"`, after)
		}
		s.buffer = s.buffer[:closed]
	}
	f.text = s.buffer[from:len(s.buffer):len(s.buffer)]
	if watched {
		s.roomy, s.tight = s.roomy || roomy, s.tight || !roomy && !f.quoted && len(f.text) > 0
	}
	return f, last, nil
}

// scanQuoted reads up to the closing quote.
func (s *scanner) scanQuoted() error {
	for {
		rest, err := s.run()
		switch {
		case isEnd(err):
			return s.errorf("a quote is never closed; close it, or set quote_character: none if quotes are data")
		case err != nil:
			return err
		case s.take(s.options.Quote):
			if !s.take(s.options.Quote) {
				return nil
			}
			s.buffer = append(s.buffer, s.options.Quote...)
		case s.take(s.options.Escape):
			if _, err := s.scanEscaped(); err != nil {
				return err
			}
		default:
			c := rest[0]
			s.buffer, s.at = append(s.buffer, c), s.at+1
			if c == '\r' && s.take("\n") {
				s.buffer = append(s.buffer, '\n')
			}
			if c == '\r' || c == '\n' {
				s.line++
			}
		}
	}
}

// scanEscaped reads what follows an escape. An unknown pair, such as \N, stays as it is.
func (s *scanner) scanEscaped() (known bool, err error) {
	rest, err := s.more()
	if isEnd(err) {
		err = s.errorf("the file ends in the escape_character")
	}
	if err != nil {
		return false, err
	}
	o := s.options
	_, size := utf8.DecodeRune(rest)
	switch next := string(rest[:size]); {
	case strings.Contains("rntbf", next):
		s.buffer = append(s.buffer, "\r\n\t\b\f"[strings.Index("rntbf", next)])
	case next == "0" && o.Quote == "": // as MySQL writes it
		s.buffer = append(s.buffer, 0)
	case next == o.Escape || next == o.Quote || next == o.Comment || next == s.separators[0] || strings.Contains("\r\n\t", next):
		if s.buffer = append(s.buffer, next...); next == "\n" {
			s.line++
		}
	default:
		s.buffer = append(s.buffer, o.Escape...)
		return false, nil
	}
	s.at += size
	return true, nil
}

// blank reports a line with nothing but separators and blanks.
func (s *scanner) blank() bool {
	for _, f := range s.fields {
		if f.quoted || len(trimBlanks(f.text)) > 0 {
			return false
		}
	}
	return true
}
