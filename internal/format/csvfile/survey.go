package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
)

// MaxSkipLast bounds ReadOptions.SkipLast.
const MaxSkipLast = 10_000

// Survey reads a whole file, to check its form and infer its columns' kinds. So a
// file that is refused gives no row at all.
func Survey(file io.ReadSeeker, options ReadOptions) (*Layout, error) {
	l, err := surveySpacing(file, options)
	if title, ok := errors.AsType[possibleTitle](err); ok && options.SkipLines == 0 {
		options.SkipLines = title.lines
		if below, err := surveySpacing(file, options); err == nil && below.hasEvidentHeader(options.Spelling) {
			return below, nil
		}
	}
	return l, err
}

func surveySpacing(file io.ReadSeeker, options ReadOptions) (*Layout, error) {
	l, err := surveyAs(file, options, options.Header && !options.Trim)
	if errors.Is(err, errTight) {
		return surveyAs(file, options, false)
	}
	return l, err
}

var errTight = errors.New("a separator has no space after it")

// surveyAs with spaced gives errTight as soon as it meets a separator with no space after it.
func surveyAs(file io.ReadSeeker, options ReadOptions, spaced bool) (*Layout, error) {
	l := &Layout{spaced: spaced}
	r, err := newReader(file, options, l)
	if err != nil {
		return nil, err
	}
	r.spaced = spaced
	if err := r.readHeader(); err != nil || l.empty {
		return l, err
	}
	if spaced && (r.tight || !r.roomy) {
		return nil, errTight
	}
	s := survey{Reader: r, columns: make([]column, len(l.names)), allQuoted: r.quotesNeedlessly(), habit: r.quotesByHabit()}
	if err := r.findEnd(); err != nil {
		return nil, err
	}
	r.tight = false // a footer does not count
	for i := range s.columns {
		s.columns[i].kinds = cell.TextKinds
	}
	for {
		if err := r.next(); r.tight {
			return nil, errTight
		} else if isEnd(err) {
			return l, s.finish()
		} else if err != nil {
			return nil, s.suspectTitle(err)
		}
		if err := s.observe(); err != nil {
			return nil, err
		}
	}
}

// findEnd finds where skip_last_rows begin.
func (r *Reader) findEnd() error {
	count := int(min(r.options.SkipLast, MaxSkipLast))
	if count == 0 {
		return nil
	}
	// ends has the line after each of the last rows, and so leaves out the gap before a footer.
	ends := []int64{r.line}
	for {
		if err := r.scan(); isEnd(err) {
			r.layout.endLine = ends[0]
			return r.seek(r.layout.start)
		} else if err != nil {
			return err
		}
		if !r.blank() {
			ends = append(ends, max(r.line, r.first+1))
			ends = ends[max(0, len(ends)-count-1):]
		}
	}
}

type survey struct {
	*Reader
	columns []column
	rows    int64
	// totals is the latest row, if it looks like one of totals.
	totals    sighting
	allQuoted bool
	// habit says that quotes do not vouch for a value that looks like a spreadsheet's doing.
	habit bool
	// pointProved says that some number can only have a decimal point.
	pointProved bool
}

type column struct {
	kinds cell.Kinds
	// filled and empty say that it has a value, and an empty string.
	filled, empty bool
	// words says that some value is no number, however its marks are read.
	words bool
	// decimalComma says that it has a number such as 19,99, whose comma cannot mark thousands.
	decimalComma bool
	// comma is the first number with a comma, and dotted the first such as 1.234.
	comma, dotted sighting
}

type sighting struct {
	line int64
	text string
}

func (s *sighting) note(line int64, text []byte) {
	if s.line == 0 {
		*s = sighting{line, fmt.Sprintf("%.40s", text)}
	}
}

var (
	// A spreadsheet shows, and saves, six digits of a number that has twelve or more.
	roundedNumber = regexp.MustCompile(`^-?\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)$`)
	dottedNumber  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)
	commaNumber   = regexp.MustCompile(`^-?[\d.]+,\d\d?$`)
	totalsLabel   = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?$`)
)

func isRounded(text []byte) bool {
	return len(text) > 4 && text[len(text)-4] == 'E' && roundedNumber.Match(text)
}

func isTotalsLabel(text []byte) bool {
	return len(text) >= 3 && len(text) <= 13 && bytes.IndexByte([]byte("gGsStT"), text[0]) >= 0 && totalsLabel.Match(text)
}

func isNumberLike(text []byte) bool { return len(bytes.TrimLeft(text, "0123456789.,+- '")) == 0 }

func (s *survey) observe() error {
	o := s.options
	marksInDoubt := o.Spelling.Point == ',' || o.Spelling.Point == 0 && o.Spelling.Thousands == 0 && (s.layout.separator == ";" || !s.pointProved)
	for i, f := range s.fields {
		c := &s.columns[i]
		text, ok := s.text(f)
		if s.allQuoted = s.allQuoted && f.quoted; len(text) == 0 {
			c.empty = c.empty || ok
			continue
		}
		if !o.Rounded && isRounded(text) && !s.vouches(f) && slices.Contains(s.layout.sources, i) {
			return s.errorf("%s in column %.60q is a long number that a spreadsheet has rounded; "+
				"export it again with the column formatted as text, or set allow_rounded_numbers: true", text, s.layout.names[i])
		}
		if c.filled = true; f.quoted {
			c.kinds &^= 1 << record.Bytes
		}
		if o.Target == nil && !o.AllText {
			c.kinds = s.parser.Narrow(c.kinds, text)
		}
		if marksInDoubt {
			s.observeMarks(c, text)
		}
	}
	if s.rows++; s.repeatsHeader() {
		return s.errorf("it repeats the header, as where files were joined; remove it, or if it is data, put quotes round its first value and not the header's")
	}
	s.observeTotals()
	return nil
}

// vouches reports quotes whose only purpose can be to say that the value is data.
func (s *survey) vouches(f field) bool { return f.quoted && !s.habit }

func (s *survey) observeMarks(c *column, text []byte) {
	switch dots := bytes.Count(text, []byte(".")); {
	case !isNumberLike(text):
		c.words = true
	case bytes.IndexByte(text, ',') >= 0:
		c.comma.note(s.first, text)
		c.decimalComma = c.decimalComma || !s.options.Counted && commaNumber.Match(text)
	case dots == 1 && dottedNumber.Match(text):
		c.dotted.note(s.first, text)
	case dots == 1 && cell.IsPlainNumber(text):
		s.pointProved = true
	}
}

func (s *survey) repeatsHeader() bool {
	if len(s.fields) < 2 || s.layout.headerLine == 0 || s.vouches(s.fields[0]) {
		return false
	}
	for i, f := range s.fields {
		if text := bytes.TrimPrefix(f.text, []byte(byteOrderMark)); string(text) != s.layout.names[i] {
			return false
		}
	}
	return true
}

// observeTotals looks for a label such as Total, with only numbers after it.
func (s *survey) observeTotals() {
	s.totals = sighting{}
	first := slices.IndexFunc(s.fields, func(f field) bool { return len(f.text) > 0 })
	if first < 0 || s.rows < 2 || !isTotalsLabel(s.fields[first].text) || s.vouches(s.fields[first]) {
		return
	}
	rest := s.fields[first+1:]
	if len(rest) > 0 && !slices.ContainsFunc(rest, func(f field) bool { return !isNumberLike(f.text) }) {
		s.totals.note(s.first, s.fields[first].text)
	}
}

func (s *survey) finish() error {
	o, l := s.options, s.layout
	if s.totals.line > 0 && !o.KeepTotals {
		return fmt.Errorf("line %d: the last row, %q, looks like totals; set skip_last_rows: 1 to drop it, or 0 if it is data", s.totals.line, s.totals.text)
	}
	if s.doubtful > 0 && o.EmptyRows != KeepEmpty && !o.Counted {
		return fmt.Errorf("line %d is empty, which in a file of one column may be a NULL; set empty_rows to keep if it is, or else to skip", s.doubtful)
	}
	l.allQuoted = s.allQuoted && !o.EmptyIsText && o.Null == ""
	l.kinds = slices.Repeat([]record.Kind{record.String}, len(s.columns))
	for i, c := range s.columns {
		l.unfilled = append(l.unfilled, !c.filled && (!c.empty || l.allQuoted))
		if c.filled && o.Target == nil && !o.AllText && (!c.empty || l.allQuoted) {
			l.kinds[i] = c.kinds.Best()
		}
	}
	for i, source := range l.sources {
		// A schema says which columns are numbers, and the others are not in doubt.
		if source == cell.Missing || o.Target != nil && !o.Spelling.IsNumber(o.Target.Columns[i].Kind) {
			continue
		}
		if err := s.checkMarks(source); err != nil {
			return err
		}
	}
	return nil
}

// checkMarks refuses numbers that a database would read with the wrong decimal mark, or not at all.
func (s *survey) checkMarks(index int) error {
	c, name, o := &s.columns[index], s.layout.names[index], s.options
	switch {
	case o.Spelling.Point == ',':
		if c.dotted.line > 0 && o.Target == nil && s.layout.kinds[index] == record.String {
			return fmt.Errorf("line %d: %s in column %.60q would stay text, and could be taken for a fraction; "+
				`set thousands_separator: "." and a null_string for what is no number, or give a schema`, c.dotted.line, c.dotted.text, name)
		}
	case c.comma.line > 0 && (!c.words || c.dotted.line > 0) && s.layout.kinds[index] == record.String && s.layout.separator == ";":
		return fmt.Errorf(`line %d: %s in column %.60q may have a decimal comma; set decimal_separator to "," if it has, or else to "."`, c.comma.line, c.comma.text, name)
	case c.dotted.line > 0 && !s.pointProved && s.mayHaveDecimalCommas():
		return fmt.Errorf(`line %d: %s in column %.60q could be a fraction or thousands; set decimal_separator to ".", `+
			`or to "," with thousands_separator: "."`, c.dotted.line, c.dotted.text, name)
	}
	return nil
}

// mayHaveDecimalCommas reports that the file could be from a spreadsheet that writes them.
func (s *survey) mayHaveDecimalCommas() bool {
	return s.layout.separator == ";" || s.layout.separator == "\t" && !s.options.Counted ||
		slices.ContainsFunc(s.columns, func(c column) bool { return c.decimalComma && !c.words })
}
