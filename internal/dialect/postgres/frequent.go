package postgres

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// unnesting is a Frequent load that COPY cannot do. The rows travel as one array for each
// column, so it needs no temporary table, and the planner knows how many they are. In its
// SQL they are s, with columns named by their index, and the target is t.
type unnesting struct {
	*target
	link    *link
	encoder *encoder
	arrays  []array
	// rows and bytes measure the arrays, and affected counts for the whole load.
	rows, bytes, affected int64
}

type array struct {
	step
	// data begins with room for the header.
	data []byte
}

const (
	arrayHeaderSize = 20
	arraysBytes     = 1 << 20
	// manyKeys are worth a round trip to do quickly.
	manyKeys = 200
)

// arrayTypes has the type in which each codec travels, and that of its array. Text is cast on the server.
var arrayTypes = [...][2]uint32{
	opaque: {pgtype.TextOID, pgtype.TextArrayOID}, verbatim: {pgtype.TextOID, pgtype.TextArrayOID}, padded: {pgtype.TextOID, pgtype.TextArrayOID},
	jsonb: {pgtype.TextOID, pgtype.TextArrayOID}, bytea: {pgtype.ByteaOID, pgtype.ByteaArrayOID}, boolean: {pgtype.BoolOID, pgtype.BoolArrayOID},
	int2: {pgtype.Int2OID, pgtype.Int2ArrayOID}, int4: {pgtype.Int4OID, pgtype.Int4ArrayOID}, int8: {pgtype.Int8OID, pgtype.Int8ArrayOID},
	float4: {pgtype.Float4OID, pgtype.Float4ArrayOID}, float8: {pgtype.Float8OID, pgtype.Float8ArrayOID},
	numeric: {pgtype.NumericOID, pgtype.NumericArrayOID}, money: {moneyOID, moneyArrayOID}, date: {pgtype.DateOID, pgtype.DateArrayOID},
	clock: {pgtype.TimeOID, pgtype.TimeArrayOID}, timestamp: {pgtype.TimestampOID, pgtype.TimestampArrayOID},
	instant: {pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID}, uuid: {pgtype.UUIDOID, pgtype.UUIDArrayOID},
}

const moneyArrayOID = 791

func (l *link) unnest(ctx context.Context, t *target, rows dialect.RowSource) (int64, error) {
	u := &unnesting{target: t, link: l, encoder: newEncoder(t, indexes(t.Columns), "")}
	for _, s := range u.encoder.plan {
		u.arrays = append(u.arrays, array{s, make([]byte, arrayHeaderSize, 256)})
	}
	for read := int64(0); ; read++ {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // An error that wraps EOF is a cut stream, not the end.
			if err = u.flush(ctx); t.Statement == dialect.DeleteOne {
				read = u.affected
			}
			return read, err
		}
		if err == nil {
			err = u.add(row)
		}
		if err == nil && u.bytes >= arraysBytes {
			err = u.flush(ctx)
		}
		if err != nil {
			return read, err
		}
	}
}

// add uses that an element of an array is spelled as a field of a binary COPY.
func (u *unnesting) add(row record.Row) error {
	if len(row) != len(u.arrays) {
		return dialect.Errorf(dialect.BadStatement, "a row has %d values for %d columns", len(row), len(u.arrays))
	}
	e, plan := u.encoder, u.encoder.plan[:1]
	for i := range u.arrays {
		a, v := &u.arrays[i], &row[i]
		before := len(a.data)
		switch {
		case v.Kind == record.Null:
			a.data, a.sawNull = append(a.data, binaryNull...), true
		case a.codec > bytea:
			plan[0] = a.step
			e.plan, e.out = plan, e.out[:0]
			if err := e.encodeBinary(row); err != nil {
				return err
			}
			a.data = append(a.data, e.out[2:]...)
		case v.Kind != a.kind, len(v.Bytes) > dialect.MaxValueBytes, a.fraction >= 0 && hasMoreDigits(v.Bytes, a.fraction):
			return e.refuse(&a.step, v)
		default:
			a.data = append(bigEndian.AppendUint32(a.data, uint32(len(v.Bytes))), v.Bytes...)
		}
		u.bytes += int64(len(a.data) - before)
	}
	u.rows++
	return nil
}

func (u *unnesting) flush(ctx context.Context) error {
	if u.rows == 0 {
		return nil
	}
	var err error
	if u.rows > manyKeys && len(u.Keys) > 0 {
		// The planner takes each look into the index for a read of the disk, and would rather scan the table for every load.
		err = u.link.run(ctx, "SET LOCAL random_page_cost = 1")
	}
	switch {
	case err != nil:
	case u.Statement == dialect.Upsert:
		err = u.upsert(ctx)
	case u.Statement == dialect.DeleteOne:
		err = u.deleteOne(ctx)
	default:
		err = u.change(ctx)
	}
	for i := range u.arrays {
		u.arrays[i].data, u.arrays[i].sawNull = u.arrays[i].data[:arrayHeaderSize], false
	}
	u.rows, u.bytes = 0, 0
	return blame(err, u.Columns)
}

// run gives a statement the arrays.
func (u *unnesting) run(ctx context.Context, sql string) (a answer, err error) {
	parse, bind := &pgproto3.Parse{Query: sql}, &pgproto3.Bind{ParameterFormatCodes: []int16{pgproto3.BinaryFormat}}
	for _, array := range u.arrays {
		types := arrayTypes[array.codec]
		// One dimension, perhaps with NULLs, the type, the length and the first index.
		for i, word := range []uint32{1, 1, types[0], uint32(u.rows), 1} {
			bigEndian.PutUint32(array.data[4*i:], word)
		}
		parse.ParameterOIDs, bind.Parameters = append(parse.ParameterOIDs, types[1]), append(bind.Parameters, array.data)
	}
	err = u.link.exchange(ctx, a.visit, parse, bind, &pgproto3.Execute{}, &pgproto3.Sync{})
	return a, err
}

// source spells s. A cast to a type with its modifier would cut what an assignment refuses.
func (u *unnesting) source() string {
	return "(SELECT " + u.each(indexes(u.Columns), ", ", func(i int) string {
		return fmt.Sprintf("CAST(pg_catalog.unnest($%d) AS %s) AS c%d", i+1, u.types[i].bare, i)
	}) + ") s"
}

func (u *unnesting) each(columns []int, separator string, spell func(column int) string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = spell(column)
	}
	return strings.Join(parts, separator)
}

func given(column int) string { return "s.c" + strconv.Itoa(column) }

func (u *unnesting) name(column int) string { return quote(u.Columns[column].Name) }

func (u *unnesting) own() string {
	if u.Only {
		return "ONLY " + u.table + " t"
	}
	return u.table + " t"
}

func (u *unnesting) match() string {
	return u.each(u.Keys, " AND ", func(i int) string {
		if u.arrays[i].sawNull {
			return "t." + u.name(i) + " IS NOT DISTINCT FROM " + given(i)
		}
		return "t." + u.name(i) + " = " + given(i)
	})
}

// settable are the columns that are not keys. It refuses a row that would change what no UPDATE may change.
func (u *unnesting) settable(ctx context.Context) (columns []int, err error) {
	for i, column := range u.Columns {
		switch {
		case slices.Contains(u.Keys, i):
		case !slices.Contains(u.identities, column.Name):
			columns = append(columns, i)
		default:
			differing, err := u.count(ctx, u.match()+" AND t."+u.name(i)+" IS DISTINCT FROM "+given(i))
			if err != nil {
				return nil, err
			}
			if differing > 0 {
				return nil, errIdentity(column.Name)
			}
		}
	}
	return columns, nil
}

// count is that of the target's rows which meet a condition with one of ours.
func (u *unnesting) count(ctx context.Context, condition string) (int64, error) {
	found, err := u.run(ctx, "SELECT count(*) FROM "+u.own()+" WHERE EXISTS (SELECT FROM "+u.source()+" WHERE "+condition+")")
	if err != nil {
		return 0, err
	}
	return number(found.rows[0][0]), nil
}

func (u *unnesting) upsert(ctx context.Context) error {
	settable, err := u.settable(ctx)
	if err != nil {
		return err
	}
	action := "NOTHING"
	// Most rows are there, and ON CONFLICT would lock each before it changes it.
	if len(settable) > 0 && u.rows > manyKeys && u.triggers == 0 && !u.indirect {
		done, err := u.run(ctx, u.update(settable)+u.source()+" WHERE "+u.match())
		if err != nil || done.count() == u.rows {
			return err
		}
	} else if len(settable) > 0 {
		action = "UPDATE SET " + u.spell(settable, ", ", func(name string) string { return name + " = excluded." + name })
	}
	done, err := u.run(ctx, fmt.Sprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT * FROM %s ON CONFLICT (%s) DO %s",
		u.table, u.list("", indexes(u.Columns)), u.source(), u.list("", u.Keys), action))
	if err != nil || u.triggers&(onInsert|onUpdate) == 0 {
		return err
	}
	stored := done.count()
	if len(settable) == 0 {
		stored, err = u.count(ctx, u.match())
	}
	if err == nil && stored < u.rows {
		return u.skipped()
	}
	return err
}

// update spells a statement up to its source.
func (u *unnesting) update(columns []int) string {
	return "UPDATE " + u.own() + " SET " + u.each(columns, ", ", func(i int) string { return u.name(i) + " = " + given(i) }) + " FROM "
}

// change updates or deletes the rows that match.
func (u *unnesting) change(ctx context.Context) (err error) {
	events, sql := int64(onDelete), "DELETE FROM "+u.own()+" USING "
	if u.Statement == dialect.Update {
		settable, err := u.settable(ctx)
		if err != nil || len(settable) == 0 {
			return err
		}
		events, sql = onUpdate, u.update(settable)
	}
	var want int64
	if u.triggers&events != 0 {
		if want, err = u.count(ctx, u.match()); err != nil {
			return err
		}
	}
	done, err := u.run(ctx, sql+u.source()+" WHERE "+u.match())
	if err == nil && done.count() < want {
		return u.skipped()
	}
	return err
}

// deleteOne compares rows by their text, which every type has and which tells all values apart.
func (u *unnesting) deleteOne(ctx context.Context) error {
	all := indexes(u.Columns)
	text := func(spell func(int) string) string {
		return "ROW(" + u.each(all, ", ", spell) + `)::pg_catalog.text COLLATE "C"`
	}
	// These spare most rows that, and let an index serve.
	narrowing := "true"
	for i, a := range u.arrays {
		isText := u.types[i].oid == pgtype.TextOID || u.types[i].oid == pgtype.VarcharOID
		if !a.sawNull && (a.codec > boolean && a.codec != money || isText) {
			narrowing += fmt.Sprintf(" AND t.%s = ANY ($%d)", u.name(i), i+1)
		}
	}
	done, err := u.run(ctx, fmt.Sprintf(`DELETE FROM %[1]s USING (
		SELECT t.tableoid AS part, t.ctid AS place, s.copies, pg_catalog.row_number() OVER (PARTITION BY s.image) AS copy
		FROM %[1]s JOIN (SELECT %[2]s AS image, count(*) AS copies FROM %[3]s GROUP BY 1) s ON %[4]s = s.image WHERE %[5]s) found
		WHERE t.ctid = found.place AND t.tableoid = found.part AND found.copy <= found.copies`,
		u.own(), text(func(i int) string { return "CAST(" + given(i) + " AS " + u.types[i].sql + ")" }), u.source(),
		text(func(i int) string { return "t." + u.name(i) }), narrowing))
	u.affected += done.count()
	return err
}
