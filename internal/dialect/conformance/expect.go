package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// lines spells rows as a witness does.
func lines(rows []record.Row) (spelled []string) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			if cells[i] = string(value.AppendText(nil, v)); v.Kind == record.Null {
				cells[i] = "NULL"
			}
		}
		spelled = append(spelled, strings.Join(cells, "|"))
	}
	return spelled
}

func show(v record.Value) string { return fmt.Sprintf("%s %.200q", v.Kind, value.AppendText(nil, v)) }

// same compares floats by their bits, and decimals whatever their scale.
func same(a, b record.Value) bool {
	switch {
	case a.Kind != b.Kind:
		return false
	case value.IsFloat(a.Kind) && math.IsNaN(value.Float(a)):
		return math.IsNaN(value.Float(b))
	case a.Kind == record.Decimal:
		return trimScale(string(a.Bytes)) == trimScale(string(b.Bytes))
	}
	return bytes.Equal(value.AppendText(nil, a), value.AppendText(nil, b))
}

func trimScale(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

func (s *suite) equal(got []string, want ...string) {
	s.Helper()
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if at < max(len(got), len(want)) {
		s.Errorf("from row %d on, got %.600s, want %.600s", at+1, fmt.Sprintf("%q", got[at:]), fmt.Sprintf("%q", want[at:]))
	}
}

// holds checks a query's rows.
func (s *suite) holds(sql string, want ...string) {
	s.Helper()
	s.equal(s.witnessed(sql), want...)
}

// fails checks that err is a dialect's error with one of the causes.
func (s *suite) fails(err error, causes ...dialect.Cause) {
	s.Helper()
	if failure, ok := errors.AsType[*dialect.Error](err); !ok {
		s.Errorf("got %v (%T), want a *dialect.Error of cause %v", err, err, causes)
	} else if !slices.Contains(causes, failure.Cause) || errors.Is(err, io.EOF) {
		s.Errorf("got %q of cause %d, want cause %v and no io.EOF inside", err, failure.Cause, causes)
	}
}

// mentions checks an error's cause and words.
func (s *suite) mentions(err error, cause dialect.Cause, words string) {
	s.Helper()
	if s.fails(err, cause); !strings.Contains(fmt.Sprint(err), words) {
		s.Errorf("%q does not mention %q", err, words)
	}
}
