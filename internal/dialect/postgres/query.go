package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// Query takes two round trips: the format of each column must be chosen before
// the statement runs. The server refuses to run it if its types have changed
// in between.
func (c *conn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	parse, bind, err := c.statement(ctx, sql, args)
	if err != nil {
		return nil, err
	}
	if c.link.altered {
		// The server does not report a change of these, and it would change values.
		if err := c.link.run(ctx, "SET extra_float_digits = 3; SET bytea_output = hex; SET lc_monetary = 'C'"); err != nil {
			return nil, err
		}
	}
	fields, types, err := c.prepare(ctx, parse)
	if err != nil {
		return nil, err
	}
	r := &rows{conn: c, link: c.link, row: make(record.Row, len(fields))}
	for i, t := range types {
		r.schema.Fields = append(r.schema.Fields, t.field(string(fields[i].Name)))
		r.plan = append(r.plan, t.codec)
		format := int16(pgproto3.BinaryFormat)
		// Strings are the same in either format, and the server copies them less as text.
		if codecs[t.codec].kind == record.String {
			format = pgproto3.TextFormat
		}
		bind.ResultFormatCodes = append(bind.ResultFormatCodes, format)
	}
	if err := c.link.begin(ctx, bind, &pgproto3.Execute{}, &pgproto3.Sync{}); err != nil {
		return nil, err
	}
	c.rows = r
	if err := r.start(); err != nil {
		return nil, err
	}
	return r, nil
}

// prepare makes a statement the session's unnamed one, and returns its fields
// and their types. Inside a transaction it also locks the statement's tables
// against change.
func (c *conn) prepare(ctx context.Context, parse *pgproto3.Parse) ([]pgproto3.FieldDescription, []typeInfo, error) {
	for {
		var description pgproto3.RowDescription
		err := c.link.exchange(ctx, func(kind byte, body []byte) error {
			if kind == msgRowDescription {
				return description.Decode(slices.Clone(body))
			}
			return nil
		}, parse, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{})
		if err != nil {
			return nil, nil, err
		}
		if types, ok := c.db.knownTypes(description.Fields); ok {
			return description.Fields, types, nil
		}
		// This displaces the statement, which must then be prepared again.
		if err := c.learnTypes(ctx, description.Fields); err != nil {
			return nil, nil, err
		}
	}
}
