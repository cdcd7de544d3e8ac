package sqlite

import (
	"bytes"
	"errors"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

var _ dialect.Screener = syntax{}

// Screen takes a column of the type ANY for one of a strict table.
func (syntax) Screen(p dialect.Passage) dialect.Screen {
	s := newStorer(p.To.Name, p.To.Type.SQL, true)
	s.utf16, s.numeric = strings.HasPrefix(p.Target.Charset, "UTF-16"), looksNumeric
	if !s.utf16 && s.takesAll(p.From) {
		return nil
	}
	return func(v record.Value) error {
		if err := s.store(&v); err != nil {
			return errors.New(strings.TrimPrefix(err.Error(), "column "+s.name+": "))
		}
		return nil
	}
}

// takesAll reports that the affinity changes no value of a type.
func (s *storer) takesAll(from schema.Type) bool {
	switch from.Kind {
	case record.Bool, record.Bytes, record.UUID, record.Date, record.Time, record.Timestamp, record.Instant:
		return true
	case record.Int:
		return s.affinity != realAffinity
	case record.Float32, record.Float64:
		return s.affinity == textAffinity || s.affinity == anyAffinity && (from.Finite || s.spillsToText)
	}
	return s.affinity == textAffinity || s.affinity == anyAffinity
}

// looksNumeric stands in for SQLite's own reading of a text that mayBeNumber.
func looksNumeric(text record.Value) (bool, error) {
	_, number := value.ParseNumber(bytes.TrimSpace(text.Bytes))
	return number, nil
}
