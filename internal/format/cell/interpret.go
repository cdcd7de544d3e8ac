package cell

import (
	"fmt"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Interpreter reads a field of a text file as what a table's column says that it is.
// Inference cannot know that, and one stray value leaves a whole column as text.
// It returns nil if the values need no reading.
func (s *Spelling) Interpreter(field record.Field, to schema.Type) schema.Interpreter {
	switch {
	case field.SQLType != "":
	case field.Kind == record.Bytes && to.Kind == record.String:
		return s.keepText()
	case field.Kind != record.String && field.Kind != record.Int:
	case (isNumeric(to.Kind) || to.ForNumbers) && (s.Point == ',' || s.Thousands != 0):
		return s.readNumbers()
	case s.clock(to.Kind) != nil:
		return s.clock(to.Kind).read(to.Kind)
	case s.Date != nil && (to.Kind == record.Timestamp || to.Kind == record.Instant):
		return s.Date.read(record.Date)
	}
	return nil
}

// keepText undoes the inference of bytes.
func (s *Spelling) keepText() schema.Interpreter {
	var scratch []byte
	return func(v *record.Value) (err error) {
		if v.Kind == record.Bytes {
			scratch, err = s.Append(scratch[:0], *v, record.Bytes)
			*v = record.Value{Kind: record.String, Bytes: scratch}
		}
		return err
	}
}

func (s *Spelling) readNumbers() schema.Interpreter {
	scratch := []byte{}
	return func(v *record.Value) error {
		if v.Kind != record.String {
			return nil
		}
		plain, grown, ok := s.plainNumber(v.Bytes, scratch[:0])
		if scratch = grown; !ok {
			return fmt.Errorf("text %.40q is not a number as the reader's decimal_separator and thousands_separator spell it", v.Bytes)
		}
		v.Bytes = plain
		return nil
	}
}

// read leaves what the clock does not spell, which may be ISO text or a word such as infinity.
func (c *Clock) read(kind record.Kind) schema.Interpreter {
	var digits, scratch []byte
	return func(v *record.Value) error {
		text := v.Bytes
		if v.Kind == record.Int {
			digits = value.AppendText(digits[:0], *v)
			text = digits
		} else if v.Kind != record.String {
			return nil
		}
		moment, grown, ok := c.parse(kind, text, scratch[:0])
		if scratch = grown; ok {
			*v = moment
		}
		return nil
	}
}
