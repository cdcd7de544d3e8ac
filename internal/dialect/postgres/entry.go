package postgres

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/internal/dialect"
)

// entry is a row that a query of ours gave, in text. NULL is "".
type entry struct {
	places map[string]int
	cells  []string
}

// each runs statements of our own, and visits the rows of them all as they come.
func (l *link) each(ctx context.Context, sql string, visit func(entry)) error {
	if err := checkSQL(sql); err != nil {
		return err
	}
	var places map[string]int
	return l.exchange(ctx, func(kind byte, body []byte) error {
		switch kind {
		case msgRowDescription:
			var description pgproto3.RowDescription
			if err := description.Decode(body); err != nil {
				return err
			}
			places = make(map[string]int, len(description.Fields))
			for i, field := range description.Fields {
				places[string(field.Name)] = i
			}
		case msgDataRow:
			var row answer
			if err := row.visit(kind, body); err != nil {
				return err
			}
			visit(entry{places, row.rows[0]})
		}
		return nil
	}, &pgproto3.Query{String: sql})
}

// first returns the first row of a query that must have one.
func (l *link) first(ctx context.Context, sql string) (found entry, err error) {
	err = l.each(ctx, sql, func(e entry) {
		if found.places == nil {
			found = e
		}
	})
	if err == nil && found.places == nil {
		err = dialect.Errorf(dialect.Unusable, "the server's catalogue is not like PostgreSQL's")
	}
	return found, err
}

func (e entry) text(field string) string {
	place, ok := e.places[field]
	if !ok {
		panic("the query has no field " + field)
	}
	return e.cells[place]
}

func (e entry) is(field string) bool { return e.text(field) == "t" }

func (e entry) number(field string) int64 { return number(e.text(field)) }

// numbers takes an array or a vector of numbers apart.
func (e entry) numbers(field string) []string {
	return strings.FieldsFunc(e.text(field), func(r rune) bool { return strings.ContainsRune("{, }", r) })
}

// decoded reads a field that the query made with to_json or its like.
func decoded[T any](e entry, field string) (v T) {
	if text := e.text(field); text != "" {
		_ = json.Unmarshal([]byte(text), &v) // the server's own JSON, of the shape that the query gave it
	}
	return v
}
