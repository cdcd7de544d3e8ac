package oracle

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var (
	null    = record.Value{}
	text    = value.Text
	integer = value.Int
)

func decimal(s string) record.Value { return record.Value{Kind: record.Decimal, Bytes: []byte(s)} }
func blob(s string) record.Value    { return record.Value{Kind: record.Bytes, Bytes: []byte(s)} }

func parsed(kind record.Kind, s string) record.Value {
	v, ok := value.Parse(kind, []byte(s))
	if !ok {
		panic(s)
	}
	return v
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got []T, want ...T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("-want +got:\n%.3000s", difference)
	}
}

func fails(t testing.TB, err error, cause dialect.Cause, words string) {
	t.Helper()
	if failure, ok := errors.AsType[*dialect.Error](err); !ok || failure.Cause != cause || !strings.Contains(err.Error(), words) || errors.Is(err, io.EOF) {
		t.Errorf("got %v of cause %d, want cause %d and %q", err, dialect.CauseOf(err), cause, words)
	}
}

func lease(t *testing.T, from dialect.Leaser) dialect.Conn {
	t.Helper()
	conn, err := from(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	return conn
}

func begin(t *testing.T, db dialect.Database) dialect.Conn {
	t.Helper()
	conn := lease(t, db.Writer)
	must(t, conn.Begin(t.Context()))
	return conn
}

func show(v record.Value) string { return fmt.Sprintf("%s %s", v.Kind, value.AppendText(nil, v)) }

// readAll shows each value, and checks that its field admits it.
func readAll(t *testing.T, conn dialect.Conn, sql string, args ...record.Value) (shown []string, _ error) {
	t.Helper()
	result, err := conn.Query(t.Context(), sql, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for {
		row, err := result.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return shown, nil
		} else if err != nil {
			return shown, err
		}
		for i, field := range result.Schema().Fields {
			if kind := row[i].Kind; kind != record.Null && kind != field.Kind && !slices.Contains(field.Also, kind) {
				t.Errorf("field %+v does not admit %s", field, show(row[i]))
			}
			shown = append(shown, show(row[i]))
		}
	}
}

type rowList []record.Row

func (l *rowList) Read() (row record.Row, _ error) {
	if len(*l) == 0 {
		return nil, io.EOF
	}
	row, *l = (*l)[0], (*l)[1:]
	return row, nil
}

// columnsOf takes a name, a space and a type for each.
func columnsOf(definitions ...string) (columns []schema.Column) {
	for _, definition := range definitions {
		name, sql, _ := strings.Cut(definition, " ")
		t, _ := syntax{}.ReadType(sql, syntax{}.Typical(""))
		columns = append(columns, schema.Column{Name: name, Type: t})
	}
	return columns
}

var tableT = schema.TableName{Schema: "APP", Name: "T"}

// distinct keeps the first of each statement, and none that the scripted driver makes up.
func distinct(statements []string) (kept []string) {
	for _, sql := range statements {
		if !slices.Contains(kept, sql) && !slices.Contains([]string{"BEGIN", "COMMIT", "ROLLBACK", "PING"}, sql) {
			kept = append(kept, sql)
		}
	}
	return kept
}
