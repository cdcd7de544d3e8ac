package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// admitBytes ends the rows of one round trip.
const admitBytes = 4 << 20

// castsSQL gives base types, since a stored value need not pass a domain's check that is NOT VALID.
const castsSQL = `, declared (place, type, modifier) AS (SELECT attnum, atttypid, atttypmod FROM wanted JOIN pg_catalog.pg_attribute ON attrelid = id
	WHERE attnum > 0 AND NOT attisdropped)` + basesSQL + `
SELECT attname, type, pg_catalog.format_type(type, modifier) || coalesce((SELECT pg_catalog.format(' COLLATE %s.%I', collnamespace::pg_catalog.regnamespace, collname)
	FROM pg_catalog.pg_collation WHERE oid = attcollation), '') AS sql
FROM based JOIN pg_catalog.pg_attribute ON attrelid = (SELECT id FROM wanted) AND attnum = place`

func (g *changeLog) Admit(ctx context.Context, table *schema.Definition, condition string, columns []string, rows []record.Row) ([]bool, error) {
	if err := checkSQL(condition); err != nil || len(rows) == 0 {
		return nil, err
	}
	name, admitted := cmp.Or(table.Was, table.Name), make([]bool, 0, len(rows))
	err := g.with(ctx, func(c *conn) error {
		casts := map[string]entry{}
		err := c.link.each(ctx, "BEGIN READ ONLY; SET LOCAL jit = off; "+wantedSQL([]schema.TableName{name})+castsSQL, func(e entry) { casts[e.text("attname")] = e })
		if err != nil {
			return err
		}
		typed, isMoney := make([]string, len(columns)), make([]bool, len(columns))
		for i, column := range columns {
			cast, ok := casts[column]
			if !ok {
				return dialect.Errorf(dialect.Missing, "table %s has no column %s", name, column)
			}
			typed[i], isMoney[i] = fmt.Sprintf("(levada_row ->> %d)::%s AS %s", i, cast.text("sql"), quote(column)), cast.number("type") == moneyOID
		}
		// OFFSET 0 has each value read once, however often the condition names it.
		sql := "SELECT EXISTS (SELECT FROM (SELECT " + strings.Join(typed, ", ") + " OFFSET 0) AS " + quote(name.Name) + " WHERE (" + withoutSchema(condition, name) +
			"\n)) FROM pg_catalog.jsonb_array_elements($1::pg_catalog.jsonb) WITH ORDINALITY AS levada_rows (levada_row, levada_place) ORDER BY levada_place"
		for len(admitted) < len(rows) {
			batch, count, err := spellRows(rows[len(admitted):], isMoney, c.link.moneyScale)
			if err != nil {
				return err
			}
			var verdicts answer
			err = c.link.exchange(ctx, verdicts.visit, &pgproto3.Parse{Query: sql}, &pgproto3.Bind{Parameters: [][]byte{batch}}, &pgproto3.Execute{}, &pgproto3.Sync{})
			if err != nil {
				return err
			}
			if len(verdicts.rows) != count {
				return dialect.Errorf(dialect.BadStatement, "the filter of table %s is not one condition", name)
			}
			for _, row := range verdicts.rows {
				admitted = append(admitted, row[0] == "t")
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return admitted, nil
}

// withoutSchema turns SCHEMA.TABLE.COLUMN into TABLE.COLUMN, since an alias has no schema.
func withoutSchema(condition string, table schema.TableName) string {
	names := func(token sqlexpr.Token, name string) bool {
		return token.Kind == sqlexpr.WordToken && strings.ToLower(token.Text) == name || token.Kind == sqlexpr.NameToken && token.Text == name
	}
	return replaceTokens(condition, func(t []sqlexpr.Token) (string, int) {
		if len(t) > 4 && names(t[0], table.Schema) && t[1].Text == "." && names(t[2], table.Name) && t[3].Text == "." {
			return quote(table.Name), 3
		}
		return "", 0
	})
}

// spellRows spells the first rows as a JSON array of arrays of the server's text.
func spellRows(rows []record.Row, isMoney []bool, moneyScale int) (out []byte, count int, err error) {
	var text []byte
	for out = append(out, '['); count < len(rows) && len(out) < admitBytes; count++ {
		out = append(out, '[')
		for i, v := range rows[count] {
			var ok bool
			switch {
			case v.Kind == record.Null:
				out = append(out, "null,"...)
				continue
			case v.Kind == record.Unchanged:
				return nil, 0, dialect.Errorf(dialect.BadData, "column %d has no value", i+1)
			case v.Kind == record.Bytes:
				text = hex.AppendEncode(append(text[:0], `\x`...), v.Bytes)
			case isMoney[i]:
				if text, ok = appendMoneyText(text[:0], v, moneyScale); !ok {
					return nil, 0, dialect.Errorf(dialect.BadData, "column %d is not an amount of money", i+1)
				}
			default:
				text = appendText(text[:0], v)
			}
			if out, err = jsontext.AppendQuote(out, text); err != nil {
				return nil, 0, dialect.Errorf(dialect.BadData, "column %d: %w", i+1, err)
			}
			out = append(out, ',')
		}
		// The last element is never read, and ends a row of no columns too.
		out = append(out, "0],"...)
	}
	out[len(out)-1] = ']'
	return out, count, nil
}
