package sqlserver_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("(-want +got):\n%.3000s", difference)
	}
}

func fails(t testing.TB, err error, cause dialect.Cause, words string) {
	t.Helper()
	if failure, ok := errors.AsType[*dialect.Error](err); !ok || failure.Cause != cause || !strings.Contains(err.Error(), words) || errors.Is(err, io.EOF) {
		t.Errorf("got %v of cause %d, want cause %d and %q", err, dialect.CauseOf(err), cause, words)
	}
}

var (
	null    = record.Value{}
	text    = value.Text
	integer = value.Int
)

func decimal(s string) record.Value { return record.Value{Kind: record.Decimal, Bytes: []byte(s)} }
func blob(s string) record.Value    { return record.Value{Kind: record.Bytes, Bytes: []byte(s)} }
func uuid(s string) record.Value    { return record.Value{Kind: record.UUID, Bytes: []byte(s)} }

// moment goes by the standard library's calendar, so that it checks ours.
func moment(kind record.Kind, spelled string) record.Value {
	at, err := time.Parse(map[record.Kind]string{record.Date: time.DateOnly, record.Time: time.TimeOnly, record.Timestamp: time.DateTime, record.Instant: time.DateTime}[kind], spelled)
	if err != nil {
		panic(err)
	}
	switch kind {
	case record.Date:
		return record.Value{Kind: kind, Int: at.Unix() / 86400}
	case record.Time:
		at = at.AddDate(1970, 0, 0)
	}
	return record.Value{Kind: kind, Int: at.UnixMicro()}
}

func timestamp(spelled string) record.Value { return moment(record.Timestamp, spelled) }

// raw reads hexadecimal digits, which spaces may part.
func raw(digits string) []byte {
	decoded, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		panic(err)
	}
	return append([]byte{}, decoded...)
}

type rowList struct {
	rows []record.Row
	end  error
}

func rowsOf(rows ...record.Row) *rowList { return &rowList{rows, io.EOF} }

func (l *rowList) Read() (record.Row, error) {
	if len(l.rows) == 0 {
		return nil, l.end
	}
	row := l.rows[0]
	l.rows = l.rows[1:]
	return slices.Clone(row), nil
}

// readAll returns copies of the rows, and the error that ended them unless that is io.EOF.
func readAll(t testing.TB, conn dialect.Conn, sql string, args ...record.Value) (all []record.Row, _ error) {
	t.Helper()
	rows, err := conn.Query(t.Context(), sql, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return all, nil
		} else if err != nil {
			return all, err
		}
		row = slices.Clone(row)
		for i, field := range rows.Schema().Fields {
			if kind := row[i].Kind; kind != record.Null && kind != field.Kind && !slices.Contains(field.Also, kind) {
				t.Errorf("field %+v does not admit a %s", field, kind)
			}
			row[i].Bytes = bytes.Clone(row[i].Bytes)
		}
		all = append(all, row)
	}
}

// planOf describes a load of all the columns that a table does not compute.
func planOf(t testing.TB, conn dialect.Conn, name string, statement dialect.Statement, keys ...int) dialect.Load {
	t.Helper()
	found, err := conn.Describe(t.Context(), schema.TableName{Name: name})
	must(t, err)
	return dialect.Load{Table: found.Name, Statement: statement, Keys: keys, Columns: slices.DeleteFunc(found.Columns, func(c schema.Column) bool { return c.Generated })}
}

func oneColumn(typ string, values ...[]byte) *table {
	t := &table{name: "t", columns: []column{{name: "v", typ: typ}}}
	for _, v := range values {
		t.rows = append(t.rows, tds.Row{v})
	}
	return t
}

func spellAll(requests []tds.Request) (spelled []string) {
	for _, r := range requests {
		spelled = append(spelled, spell(r))
	}
	return spelled
}
