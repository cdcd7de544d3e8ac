package postgres

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// decoder turns the messages within a transaction into changes.
type decoder struct {
	log *changeLog
	// A table is the stream's by its name at the time or, as while it was renamed, by its oid.
	named map[schema.TableName]bool
	byOID map[uint32]schema.TableName
	// layouts has nil for a table that is not the stream's.
	layouts map[uint32]*layout
	// types is by declared type. bases names the built-in types under domains, which may be gone by now.
	types map[typeID]typeInfo
	bases map[uint32]string

	change        change.Change
	before, after record.Row
	// scratch holds the text of the rows' amounts of money.
	scratch []byte
}

// layout is how a table's rows come.
type layout struct {
	table *change.Table
	types []typeInfo
	inKey []bool
}

func newDecoder(ctx context.Context, log *changeLog, l *link, tables []schema.TableName) (decoder, error) {
	d := decoder{
		log: log, named: map[schema.TableName]bool{}, byOID: map[uint32]schema.TableName{},
		layouts: map[uint32]*layout{}, types: map[typeID]typeInfo{}, bases: map[uint32]string{},
	}
	err := l.each(ctx, wantedSQL(tables)+"SELECT place, id FROM wanted", func(e entry) {
		name := tables[e.number("place")-1]
		d.named[name], d.byOID[uint32(e.number("id"))] = true, name
	})
	return d, err
}

var errGarbled = &dialect.Error{Cause: dialect.Unusable, Err: errMalformed}

func (d *decoder) decode(ctx context.Context, kind pglogrepl.MessageType, body []byte, visit func(*change.Change) error) error {
	switch kind {
	case pglogrepl.MessageTypeInsert:
		return d.row(change.Insert, body, visit)
	case pglogrepl.MessageTypeUpdate:
		return d.row(change.Update, body, visit)
	case pglogrepl.MessageTypeDelete:
		return d.row(change.Delete, body, visit)
	case pglogrepl.MessageTypeTruncate:
		return d.truncate(body, visit)
	case pglogrepl.MessageTypeRelation:
		return d.relation(ctx, body)
	case pglogrepl.MessageTypeType:
		var named pglogrepl.TypeMessage
		if named.Decode(body) != nil {
			return errGarbled
		}
		if named.Namespace == "" {
			d.bases[named.DataType] = named.Name
		}
		return nil
	case pglogrepl.MessageTypeOrigin:
		return nil
	}
	return errGarbled
}

func (d *decoder) truncate(body []byte, visit func(*change.Change) error) error {
	var truncate pglogrepl.TruncateMessage
	if truncate.Decode(body) != nil {
		return errGarbled
	}
	for _, oid := range truncate.RelationIDs {
		if t, known := d.layouts[oid]; !known {
			return errGarbled
		} else if t != nil {
			d.change = change.Change{Operation: change.Truncate, Table: t.table, Transaction: d.change.Transaction}
			if err := visit(&d.change); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) relation(ctx context.Context, body []byte) error {
	var relation pglogrepl.RelationMessage
	if relation.Decode(body) != nil {
		return errGarbled
	}
	name := schema.TableName{Schema: relation.Namespace, Name: relation.RelationName}
	if !d.named[name] {
		if name = d.byOID[relation.RelationID]; !d.named[name] {
			d.layouts[relation.RelationID] = nil
			return nil
		}
	}
	if err := d.learn(ctx, relation.Columns); err != nil {
		return err
	}
	t := &layout{table: &change.Table{Name: name}}
	for i, column := range relation.Columns {
		info, inKey := d.types[typeID{column.DataType, column.TypeModifier}], column.Flags&1 != 0
		t.types, t.inKey, t.table.Fields = append(t.types, info), append(t.inKey, inKey), append(t.table.Fields, info.field(column.Name))
		if inKey && relation.ReplicaIdentity != 'f' {
			t.table.Key = append(t.table.Key, i)
		}
	}
	// The server repeats itself, as after ANALYZE.
	if old := d.layouts[relation.RelationID]; old != nil && reflect.DeepEqual(old.table, t.table) {
		t.table = old.table
	}
	d.layouts[relation.RelationID] = t
	return nil
}

// basesSQL follows declared (place, type, modifier) through its domains. A type that is gone gives no row.
const basesSQL = `, bases (place, type, modifier) AS (SELECT * FROM declared
	UNION ALL SELECT place, typbasetype, typtypmod FROM bases JOIN pg_catalog.pg_type t ON t.oid = type AND typtype = 'd'),
based AS (SELECT bases.* FROM bases JOIN pg_catalog.pg_type t ON t.oid = type AND typtype <> 'd') `

// learn finds the types that a query of the columns would give.
func (d *decoder) learn(ctx context.Context, columns []*pglogrepl.RelationMessageColumn) error {
	var unknown []typeID
	var declared []string
	for _, column := range columns {
		id := typeID{column.DataType, column.TypeModifier}
		if _, known := d.types[id]; !known && !slices.Contains(unknown, id) {
			declared = append(declared, fmt.Sprintf("(%d, %d::oid, %d)", len(unknown), id.oid, id.modifier))
			unknown = append(unknown, id)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return d.log.with(ctx, func(c *conn) error {
		found, err := c.link.script(ctx, "WITH RECURSIVE declared (place, type, modifier) AS (VALUES "+strings.Join(declared, ", ")+")"+
			basesSQL+"SELECT based.type, based.modifier FROM declared LEFT JOIN based USING (place) ORDER BY place")
		if err != nil {
			return err
		}
		fields := make([]pgproto3.FieldDescription, len(unknown))
		for i, row := range found.rows {
			if row[0] == "" {
				base, err := c.link.first(ctx, "SELECT coalesce(pg_catalog.to_regtype("+
					quoteText("pg_catalog."+quote(cmp.Or(d.bases[unknown[i].oid], "text")))+"), 'pg_catalog.text')::oid AS id")
				if err != nil {
					return err
				}
				row = []string{base.text("id"), noModifier}
			}
			fields[i] = pgproto3.FieldDescription{DataTypeOID: uint32(number(row[0])), TypeModifier: int32(number(row[1]))}
		}
		if err := c.learnTypes(ctx, fields); err != nil {
			return err
		}
		types, _ := c.db.knownTypes(fields)
		for i, info := range types {
			if found.rows[i][0] == "" {
				info.sql = ""
			}
			d.types[unknown[i]] = info
		}
		return nil
	})
}

// The marks before a row: the old key, the whole old row, the new row.
const oldKey, oldRow, newRow = 'K', 'O', 'N'

func (d *decoder) row(operation change.Operation, body []byte, visit func(*change.Change) error) (err error) {
	if len(body) < 5 {
		return errGarbled
	}
	t, known := d.layouts[bigEndian.Uint32(body)]
	if !known {
		return errGarbled
	} else if t == nil {
		return nil
	}
	c := &d.change
	*c = change.Change{Operation: operation, Table: t.table, Transaction: c.Transaction}
	if len(d.after) < len(t.types) {
		d.before, d.after = make(record.Row, len(t.types)), make(record.Row, len(t.types))
	}
	body, d.scratch = body[4:], d.scratch[:0]
	if mark := body[0]; mark == oldKey || mark == oldRow {
		c.Before = d.before[:len(t.types)]
		if body, err = d.tuple(t, c.Before, body[1:], mark == oldKey); err != nil {
			return err
		}
	}
	if operation != change.Delete {
		if len(body) == 0 || body[0] != newRow {
			return errGarbled
		}
		c.After = d.after[:len(t.types)]
		if body, err = d.tuple(t, c.After, body[1:], false); err != nil {
			return err
		}
		for i := range c.Before {
			if c.After[i].Kind == record.Unchanged {
				c.After[i] = c.Before[i]
			}
		}
	}
	if len(body) > 0 {
		return errGarbled
	}
	return visit(c)
}

// tuple fills a row, and returns what follows it. Text and bytes stay where the socket put them.
func (d *decoder) tuple(t *layout, row record.Row, body []byte, keyOnly bool) ([]byte, error) {
	if len(body) < 2 || int(bigEndian.Uint16(body)) != len(row) {
		return nil, errGarbled
	}
	body = body[2:]
	for i := range row {
		if len(body) == 0 {
			return nil, errGarbled
		}
		kind := body[0]
		switch body = body[1:]; {
		case kind == pglogrepl.TupleDataTypeToast, kind == pglogrepl.TupleDataTypeNull && keyOnly && !t.inKey[i]:
			row[i] = record.Value{Kind: record.Unchanged}
		case kind == pglogrepl.TupleDataTypeNull:
			row[i] = record.Value{}
		case kind != pglogrepl.TupleDataTypeText || len(body) < 4 || int64(bigEndian.Uint32(body)) > int64(len(body)-4):
			return nil, errGarbled
		default:
			end := 4 + int(bigEndian.Uint32(body))
			text := body[4:end:end]
			body = body[end:]
			if d.scratch, row[i] = t.types[i].fromText(d.scratch, text); row[i].Kind == record.Null {
				return nil, t.refuse(i, fmt.Errorf("the log has %.100q, which is not how the server spells this type", text))
			}
			if size := len(row[i].Bytes); size > dialect.MaxValueBytes {
				return nil, t.refuse(i, &oversized{i, size})
			}
		}
	}
	return body, nil
}

func (t *layout) refuse(column int, err error) error {
	name := t.table.Fields[column].Name
	return badValue(name, fmt.Errorf("table %s: column %s: %w", t.table.Name, name, err))
}
