package apply

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// feed is a dialect.RowSource of fitted rows.
type feed struct {
	shape *shape
	next  func() record.Row
	// lenient passes over a row that does not fit, since the target cannot have it.
	lenient bool
	sent    int64
}

func (f *feed) Read() (record.Row, error) {
	for row := f.next(); row != nil; row = f.next() {
		if err := f.shape.fit(row); err == nil {
			f.sent++
			return row, nil
		} else if !f.lenient {
			return nil, err
		}
	}
	return nil, io.EOF
}

// load writes some columns of the effects, which begin with the key. It counts the rows that a DeleteOne has not found.
func (p *pass) load(t *table, statement dialect.Statement, columns []int, effects []*effect) (missing int64, err error) {
	if len(effects) == 0 || p.doubted(t) {
		return 0, nil
	}
	shape := t.shapes.of(t, columns)
	return p.send(t, statement, shape, t.keys, func() record.Row {
		if len(effects) == 0 {
			return nil
		}
		values := effects[0].row
		if statement == dialect.Delete {
			values = effects[0].key
		}
		effects, p.values = effects[1:], values.values(p.values)
		return shape.gather(p.values)
	})
}

// loadRows takes rows that are in the order of the columns.
func (p *pass) loadRows(t *table, statement dialect.Statement, columns []int, keys int, rows []record.Row) (int64, error) {
	if len(rows) == 0 {
		return 0, nil
	}
	shape := t.shapes.of(t, columns)
	return p.send(t, statement, shape, keys, func() record.Row {
		if len(rows) == 0 {
			return nil
		}
		copy(shape.row, rows[0])
		rows = rows[1:]
		return shape.row
	})
}

func (p *pass) send(t *table, statement dialect.Statement, shape *shape, keys int, next func() record.Row) (missing int64, err error) {
	load := dialect.Load{Table: t.Target.Name, Statement: statement, Columns: shape.columns, Frequent: true, Only: t.only()}
	if statement == dialect.Update {
		for _, at := range t.written {
			load.Kept = append(load.Kept, t.columns[at].to.Name)
		}
	}
	if statement != dialect.Insert {
		for i := range keys {
			load.Keys = append(load.Keys, i)
		}
	}
	rows := &feed{shape: shape, next: next, lenient: statement == dialect.Delete || statement == dialect.DeleteOne}
	count, err := p.conn.Load(p.ctx, load, rows)
	return rows.sent - count, err
}

// keysInQuery bounds a condition.
const keysInQuery = 200

// fitted gives copies of those tuples that the columns can hold and that can equal something.
func (t *table) fitted(columns []int, tuples []record.Row) (fitted []record.Row) {
	shape := t.shapes.of(t, columns)
	for _, tuple := range tuples {
		if copy(shape.row, tuple); shape.fit(shape.row) == nil && !slices.ContainsFunc(shape.row, isNull) {
			fitted = append(fitted, imageOf(shape.row).values(nil))
		}
	}
	return fitted
}

// mends reports that a rule changes one of the tuples, so that the target's rows cannot be told by it.
func (t *table) mends(columns []int, tuples []record.Row) bool {
	if len(t.Rules) == 0 {
		return false
	}
	shape := t.shapes.of(t, columns)
	return slices.ContainsFunc(tuples, func(tuple record.Row) bool {
		copy(shape.row, tuple)
		return shape.fit(shape.row) == nil && len(shape.fitting.AppendUsed(nil)) > 0
	})
}

// among spells the condition that the columns have one of the tuples.
func among(syntax dialect.Syntax, columns []schema.Column, tuples []record.Row) (condition string, args []record.Value) {
	choices := make([]string, len(tuples))
	for i, tuple := range tuples {
		terms := make([]string, len(columns))
		for j, c := range columns {
			literal, err := syntax.Literal(c, tuple[j])
			if err != nil {
				literal, args = "?", append(args, tuple[j])
			}
			if terms[j] = literal; len(columns) > 1 {
				terms[j] = syntax.Quote(c.Name) + " = " + literal
			}
		}
		choices[i] = strings.Join(terms, " AND ")
	}
	if len(columns) == 1 {
		return syntax.Quote(columns[0].Name) + " IN (" + strings.Join(choices, ", ") + ")", args
	}
	return "(" + strings.Join(choices, ") OR (") + ")", args
}

// find visits the target's rows in which the columns have one of the fitted tuples. A limit of 0 is none.
func (p *pass) find(t *table, wanted []string, columns []int, tuples []record.Row, limit int, visit func(record.Row) error) error {
	if len(tuples) == 0 {
		return nil
	}
	condition, args := among(p.setup.Target, t.shapes.of(t, columns).columns, tuples)
	query := dialect.Select{Columns: wanted, Table: t.Target.Name, Only: t.only(), Where: []string{condition}, Limit: int64(limit)}
	rows, err := p.conn.Query(p.ctx, p.setup.Target.Select(query), args...)
	if err != nil {
		return err
	}
	return dialect.VisitRows(rows, visit)
}

// missing finds the effects whose key the target lacks. It counts and halves, since only the server can compare keys.
func (p *pass) missing(t *table, effects []*effect) ([]*effect, error) {
	if len(effects) <= keysInQuery {
		keys := make([]record.Row, len(effects))
		for i, e := range effects {
			keys[i] = e.key.values(nil)
		}
		found := 0
		err := p.find(t, []string{p.setup.Target.Count()}, t.key, t.fitted(t.key, keys), 0, func(row record.Row) (err error) {
			found, err = strconv.Atoi(string(value.AppendText(nil, row[0])))
			return err
		})
		if err != nil || found >= len(effects) {
			return nil, err
		}
		if found == 0 {
			return effects, nil
		}
	}
	first, err := p.missing(t, effects[:len(effects)/2])
	if err != nil {
		return nil, err
	}
	second, err := p.missing(t, effects[len(effects)/2:])
	return slices.Concat(first, second), err
}

func (p *pass) has(t *table, key image) (bool, error) {
	missing, err := p.missing(t, []*effect{{key: key}})
	return len(missing) == 0, err
}
