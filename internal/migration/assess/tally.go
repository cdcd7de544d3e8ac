package assess

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// mostReasons bounds the reasons that are told apart in a column.
const mostReasons = 20

// tally counts what was found in some rows of a table.
type tally struct {
	rows, setAside int64
	// faults has a list for each column at risk.
	faults  [][]*fault
	changes map[change]int64
}

// fault is the values of one column that are refused for one reason, and need the same flags.
type fault struct {
	fix string
	// gist is the reason without what differs from value to value.
	gist string
	rows int64
	// The rest are of the first such value, which was in this page of the table.
	page               int
	reason, key, value string
}

// change is a rule, as NAME=ACTION, on the column at risk with this index.
type change struct {
	column int
	rule   string
}

func newTally(columns int) *tally {
	return &tally{faults: make([][]*fault, columns), changes: map[change]int64{}}
}

// find returns the fault of a column under which another is counted, or nil.
func (t *tally) find(column int, gist, fix string) *fault {
	faults := t.faults[column]
	for _, f := range faults {
		if f.gist == gist && f.fix == fix {
			return f
		}
	}
	if len(faults) >= mostReasons {
		return faults[len(faults)-1]
	}
	return nil
}

func (t *tally) add(other *tally) {
	t.rows += other.rows
	t.setAside += other.setAside
	for change, rows := range other.changes {
		t.changes[change] += rows
	}
	for column, faults := range other.faults {
		for _, f := range faults {
			known := t.find(column, f.gist, f.fix)
			if known == nil {
				t.faults[column] = append(t.faults[column], f)
				continue
			}
			rows := known.rows + f.rows
			if f.page < known.page && f.gist == known.gist {
				*known = *f
			}
			known.rows = rows
		}
	}
}

// causeOf leaves out the value and the type that a Fitter names.
func causeOf(err error) string { return cmp.Or(errors.Unwrap(err), err).Error() }

func gistOf(cause string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, cause)
}

var ownLength = regexp.MustCompile(`^it has \d+ (\w+), and the limit is (\d+)$`)

// reasonOf makes a cause true of all the values that share its gist.
func reasonOf(cause string) string {
	return ownLength.ReplaceAllString(cause, "it has more than $2 $1")
}

// brief spells the beginning of a value.
func brief(v record.Value) string {
	const shown = 48
	more := when(len(v.Bytes) > shown, "...")
	v.Bytes = v.Bytes[:min(len(v.Bytes), shown)]
	switch v.Kind {
	case record.Null:
		return "NULL"
	case record.String:
		return strconv.Quote(string(v.Bytes)) + more
	case record.Bytes:
		return fmt.Sprintf("x'%x'%s", v.Bytes, more)
	}
	return string(value.AppendText(nil, v)) + more
}
