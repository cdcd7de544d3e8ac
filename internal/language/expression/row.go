package expression

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/javatime"
	cells "github.com/levada-flow/levada/internal/table/value"
)

// Row is a flowfile that also shows values of a record. With one, nothing is lost
// unasked: decimals are exact, dates keep every digit and are in UTC, and text that
// is not a number is an error where one is needed.
type Row interface {
	FlowFile
	// Field gives the value that a name stands for, or nil to mean the attribute.
	Field(name string) *record.Value
}

func inRow(file FlowFile) bool {
	_, is := file.(Row)
	return is
}

// EvaluateRow gives the very pointer that Field gave if the template only passes that on.
// Its error quotes no value, since a value may be one that was to be masked.
func (t *Template) EvaluateRow(row Row) (*record.Value, error) {
	result, err := t.root.evaluate(row)
	switch {
	case err != nil:
		return nil, discreet(err)
	case result.cell != nil:
		return result.cell, nil
	}
	cell := result.asCell()
	return &cell, nil
}

// CheckForRows refuses what compiles for attributes, but cannot work in EvaluateRow.
func (t *Template) CheckForRows() (err error) {
	t.root.visit(func(o operand) {
		for _, c := range o.calls {
			var problem error
			switch {
			case c.name == "getStateValue":
				problem = errors.New("it works only in UpdateAttribute")
			case len(c.args) == 0 || c.args[0].compute != nil:
			case c.name == "format":
				_, problem = javatime.Compile(c.args[0].literal.String())
			case c.name == "toDate" || c.name == "isValidDate":
				_, problem = readablePattern(c.args[0].literal.String())
			}
			if problem != nil && err == nil {
				err = &callError{c.name, problem}
			}
		}
	})
	return err
}

// callError is the failure of a function.
type callError struct {
	name  string
	cause error
}

func (e *callError) Error() string { return e.name + ": " + e.cause.Error() }
func (e *callError) Unwrap() error { return e.cause }

func discreet(err error) error {
	if call, ok := errors.AsType[*callError](err); ok {
		return &callError{call.name, discreet(call.cause)}
	}
	if mismatch, ok := errors.AsType[*javatime.ParseError](err); ok {
		return errors.New("the value " + mismatch.Reason)
	}
	switch why, ok := errors.AsType[reason](err); {
	case !ok:
		return errors.New("an argument that is worked out for each row is not valid")
	case strings.HasPrefix(string(why), "is "):
		return fmt.Errorf("the value %w", why)
	default:
		return why
	}
}

// Call makes a template of a chain of functions, whose subject and arguments are the
// fields of a Row named "0", "1" and so on, or the constants that are not nil. Each
// function takes as many of the arguments as it can.
func Call(names []string, constants []*record.Value) (*Template, error) {
	operands := make([]operand, len(constants))
	for i, constant := range constants {
		if operands[i] = attribute(operand{literal: text(strconv.Itoa(i))}); constant != nil {
			operands[i] = operand{literal: fromCell(constant)}
		}
	}
	calls, rest := make([]call, len(names)), operands[1:]
	for i, name := range names {
		args := rest[:min(len(rest), functions[name].most)]
		step, err := functions[name].bind(args)
		if err != nil {
			return nil, err
		}
		calls[i], rest = call{name, args, step}, rest[len(args):]
	}
	template := &Template{chain(operands[0], calls)}
	return template, errors.Unwrap(template.CheckForRows())
}

func fromCell(cell *record.Value) value {
	var v value
	switch cell.Kind {
	case record.Null, record.Unchanged:
		return value{cell: cell}
	case record.Bool:
		v = boolean(cell.Int != 0)
	case record.Int:
		v = integer(cell.Int)
	case record.Date:
		v = date(time.Unix(cell.Int*86_400, 0))
	case record.Time, record.Timestamp, record.Instant:
		v = date(time.UnixMicro(cell.Int))
	default:
		v.kind = textKind
	}
	if v.form, v.cell = cell.Kind, cell; v.kind == textKind || v.kind == dateKind {
		var buffer [64]byte
		v.text = string(cells.AppendText(buffer[:0], *cell))
	}
	return v
}

// spelledDate reads the text in which rows spell dates.
func spelledDate(subject value) (value, bool) {
	spelled := cells.Text(subject.text)
	if day, ok := cells.Parse(record.Date, spelled.Bytes); ok {
		return fromCell(&day), true
	}
	for _, kind := range []record.Kind{record.Instant, record.Time} {
		if moment, ok := cells.MomentOf(kind, spelled); ok {
			return date(time.UnixMicro(moment.Micros).Add(time.Duration(moment.Nanos))), true
		}
	}
	return null, false
}

func (v value) asCell() record.Value {
	switch {
	case v.isNull():
		return record.Value{}
	case v.kind == booleanKind:
		return cells.Bool(v.isTrue())
	case v.kind == integerKind:
		return cells.Int(v.whole)
	case v.kind == decimalKind && v.form == record.Float64:
		return cells.Float64(v.decimal)
	case v.form == record.Decimal:
		if n, err := exactly(v); err == nil {
			return record.Value{Kind: record.Decimal, Bytes: []byte(n.value().text)}
		}
	case v.kind == dateKind && v.form == record.Date:
		return record.Value{Kind: record.Date, Int: v.whole / 86_400_000}
	case v.kind == dateKind && max(v.whole, -v.whole) < (1<<63-1)/1000:
		cell, _ := cells.Moment{Kind: v.form, Micros: v.whole*1000 + int64(v.nanos/1000), Nanos: int(v.nanos % 1000)}.Value(nil)
		return cell
	}
	return cells.Text(v.String())
}
