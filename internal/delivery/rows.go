package delivery

import (
	"io"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
)

// maxRejects is the number of rejected rows at which a transaction ends.
const maxRejects = 1000

// fittedRows yields a chunk's rows in the form that its table takes, and notes
// those that do not fit. It ends early once there are maxRejects of them.
type fittedRows struct {
	source  dialect.RowSource
	plan    *Plan
	fitters []*schema.Fitter
	row     record.Row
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
	rows := &fittedRows{
		source: source, plan: j.Plan, row: make(record.Row, len(j.Plan.Fields)),
		strict: j.AllOrNothing || j.Replan != nil, next: j.Start,
	}
	for _, column := range j.Plan.Load.Columns {
		rows.fitters = append(rows.fitters, schema.NewFitter(column))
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
		column, err := r.fit(values)
		if err == nil {
			return r.row, nil
		}
		reject := newReject(r.next-1, r.plan.Load.Columns[column].Name, err)
		if r.strict {
			return nil, &Refusal{reject}
		}
		r.rejects = append(r.rejects, reject)
	}
	return nil, io.EOF
}

func (r *fittedRows) fit(values record.Row) (column int, err error) {
	for i, field := range r.plan.Fields {
		r.row[i] = values[field]
		if err := r.fitters[i].Fit(&r.row[i]); err != nil {
			return i, err
		}
	}
	return 0, nil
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
