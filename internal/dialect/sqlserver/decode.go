package sqlserver

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

type driverRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypePrecisionScale
}

// decoder turns the driver's values of one column into ours. What it spells lasts until its next value.
type decoder struct {
	typ  columnType
	kind record.Kind
	// misread, if not nil, is the code page by which the driver decodes what is in the page meant, or else in UTF-8.
	misread codePage
	meant   *driverTable
	scratch []byte
	guesses [guessKinds]int64
}

func describeResult(result driverRows) (fields []record.Field, decoders []decoder) {
	for i, name := range result.Columns() {
		t := resultType(result, i)
		holds := t.holds("")
		field := record.Field{Name: name, Kind: holds.Kind, SQLType: holds.SQL}
		switch {
		case holds.Kind == record.Decimal:
			field.Precision, field.Scale = holds.Precision, holds.Scale
		case holds.Kind == record.Int && t.name != "bigint":
			field.Bits = 32
		case holds.Special != nil:
			field.Also = []record.Kind{record.String}
		}
		d := decoder{typ: t, kind: holds.Kind}
		if t.isNarrow() {
			d.misread, d.meant = misreadPage(result, i)
		}
		fields, decoders = append(fields, field), append(decoders, d)
	}
	return fields, decoders
}

// resultType asks for the length only of types that have one: the driver panics at those of users.
func resultType(result driverRows, i int) columnType {
	t := columnType{name: strings.ToLower(result.ColumnTypeDatabaseTypeName(i))}
	switch builtIns[t.name].shape {
	case withLength:
		length, _ := result.ColumnTypeLength(i)
		t.size = sized(t.name, int(min(length, maxInRow+1))).size
	case withDigits, withScale:
		precision, scale, _ := result.ColumnTypePrecisionScale(i)
		t.size, t.scale = int(precision), int(scale)
	}
	return t
}

// utf8Flag marks a collation on the wire. The driver does not ask for UTF-8, and so
// should get nvarchar in its place; if it gets it all the same, it overlooks the mark.
const utf8Flag = 1 << 26

func misreadPage(result driverRows, i int) (misread codePage, meant *driverTable) {
	columns := reflect.Indirect(reflect.ValueOf(result)).FieldByName("cols")
	if !columns.IsValid() {
		return nil, nil
	}
	wire := columns.Index(i).FieldByName("ti").FieldByName("Collation")
	collation := driverCollation{uint32(wire.FieldByName("LcidAndFlags").Uint()), uint8(wire.FieldByName("SortId").Uint())}
	table := tableOfCollation(collation)
	if number, overlooked := overlookedSorts[collation.sortID]; overlooked {
		meant = tableOfCollation(singleBytePages[number])
	}
	if table == nil || meant == nil && collation.locale&utf8Flag == 0 {
		return nil, nil
	}
	for number, known := range singleBytePages {
		if tableOfCollation(known) == table {
			return codePages()[number], meant
		}
	}
	return codePage{}, meant
}

const replacement = "\uFFFD"

var (
	errUndecoded = errors.New("it holds bytes that the driver cannot decode; read it through a query, as CAST(... AS nvarchar(max))")
	errTooLarge  = fmt.Errorf("it holds a value of more than %d MiB, the most that Levada moves", dialect.MaxValueBytes>>20)
)

func (d *decoder) decode(cell driver.Value) (record.Value, error) {
	if cell != nil && d.typ.name == "sql_variant" {
		return d.variant(cell)
	}
	switch cell := cell.(type) {
	case nil:
		return record.Value{}, nil
	case int64:
		return value.Int(cell), nil
	case bool:
		return value.Bool(cell), nil
	case float64:
		if d.kind == record.Float32 {
			return value.Float32(float32(cell)), nil
		}
		return value.Float64(cell), nil
	case string:
		return d.text(cell)
	case time.Time:
		return d.moment(d.kind, cell), nil
	case []byte:
		if d.kind == record.UUID {
			return d.uuid(cell), nil
		}
		if len(cell) > dialect.MaxValueBytes {
			return record.Value{}, errTooLarge
		}
		return record.Value{Kind: d.kind, Bytes: cell}, nil
	}
	return record.Value{}, fmt.Errorf("the driver gave a %T for a %s", cell, d.typ)
}

func (d *decoder) text(text string) (v record.Value, err error) {
	if d.typ.isPadded() {
		text = strings.TrimRight(text, " ")
	}
	v = value.Text(text)
	replaced := strings.Count(text, replacement)
	switch {
	case d.misread != nil:
		d.scratch, err = d.misread.append(slices.Grow(d.scratch[:0], 1), v.Bytes)
		if v.Bytes = d.scratch; d.meant != nil {
			v.Bytes = d.meant.decode(d.scratch)
		}
		if err != nil || !utf8.Valid(v.Bytes) || d.meant != nil && bytes.ContainsRune(v.Bytes, utf8.RuneError) {
			return v, errUndecoded
		}
	case d.typ.isNarrow():
		// No code page has U+FFFD. Under a collation that has no code page, the driver passes the bytes on.
		if replaced > 0 || !utf8.ValidString(text) {
			return v, errUndecoded
		}
	case d.typ.name != "xml": // which cannot hold half a pair
		d.guesses[genuineReplacement] += int64(replaced)
	}
	if len(v.Bytes) > dialect.MaxValueBytes {
		return v, errTooLarge
	}
	return v, nil
}

func (d *decoder) moment(kind record.Kind, at time.Time) (v record.Value) {
	m := value.Moment{Kind: kind, Micros: at.UnixMicro(), Nanos: at.Nanosecond() % 1000}
	switch days, clock := value.SplitDay(m.Micros); kind {
	case record.Date:
		return record.Value{Kind: kind, Int: days}
	case record.Time:
		m.Micros = clock
	case record.Instant:
		_, m.Offset = at.Zone()
	}
	v, d.scratch = m.Value(d.scratch[:0])
	return v
}

// swapGUID goes between a UUID's bytes and the server's, whose first three groups are little-endian.
func swapGUID(raw []byte) {
	slices.Reverse(raw[0:4])
	slices.Reverse(raw[4:6])
	slices.Reverse(raw[6:8])
}

func (d *decoder) uuid(wire []byte) record.Value {
	var raw [16]byte
	copy(raw[:], wire)
	swapGUID(raw[:])
	d.scratch = value.AppendUUID(d.scratch[:0], raw[:])
	return record.Value{Kind: record.UUID, Bytes: d.scratch}
}
