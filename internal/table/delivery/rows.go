package delivery

import (
	"io"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// maxRejects is the number of rejected rows at which a transaction ends.
const maxRejects = 1000

// fittedRows yields a chunk's rows in the form that its table takes, and notes
// those that do not fit. It ends early once there are maxRejects of them.
type fittedRows struct {
	*Fitting
	source dialect.RowSource
	// row gathers the values, unless the fields are the columns in their order.
	row record.Row
	// strict makes a row that does not fit a *Refusal.
	strict bool

	// next is the index of the next row of source, and done says that there is none.
	next    int64
	done    bool
	rejects []Reject
}

func (j *Job) fitted() (*fittedRows, error) {
	source, err := j.Rows()
	if err != nil {
		return nil, err
	}
	rows := &fittedRows{Fitting: NewFitting(j.Plan), source: source, strict: j.AllOrNothing || j.Replan != nil, next: j.Start}
	for i := range j.Plan.Load.Columns {
		if j.Plan.Fields[i] != i && rows.row == nil {
			rows.row = make(record.Row, len(j.Plan.Fields))
		}
	}
	return rows, nil
}

func (r *fittedRows) Read() (record.Row, error) {
	for !r.done && len(r.rejects) < maxRejects {
		values, err := r.source.Read()
		if err != nil {
			r.done = isEnd(err)
			return nil, err
		}
		r.next++
		row := r.arrange(values)
		column, err := r.Fit(row)
		if err == nil {
			return row, nil
		}
		reject := newReject(r.next-1, r.plan.Load.Columns[column].Name, err)
		if r.strict {
			return nil, &Refusal{reject}
		}
		r.rejects = append(r.rejects, reject)
	}
	return nil, io.EOF
}

// arrange puts the values in the order of the columns.
func (r *fittedRows) arrange(values record.Row) record.Row {
	if r.row == nil {
		return values[:len(r.fitters)]
	}
	for i, field := range r.plan.Fields {
		r.row[i] = values[field]
	}
	return r.row
}

// isEnd tells the end of the rows from a fault that wraps io.EOF, as a lost
// connection may.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // see above
}

func drain(rows dialect.RowSource) error {
	for {
		if _, err := rows.Read(); isEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
