package database

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/table/value"
)

type settings = map[string]string

// newPut loads into the table t, unless the settings name another.
func newPut(t *testing.T, url string, overrides settings) *flowtest.Runner {
	properties := settings{"database": "db", "table_name": "t"}
	maps.Copy(properties, overrides)
	return flowtest.New(t, putDatabaseRecordSpec, properties, serviceAt(url))
}

// avroOf makes an Avro file of text fields from a header such as "id|name"
// and rows such as "1|NULL".
func avroOf(t *testing.T, header string, lines ...string) []byte {
	t.Helper()
	schema := &record.Schema{Name: "input"}
	for name := range strings.SplitSeq(header, "|") {
		schema.Fields = append(schema.Fields, record.Field{Name: name, Kind: record.String})
	}
	var content bytes.Buffer
	writer, err := avro.NewWriter(&content, schema, avro.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		row := make(record.Row, len(schema.Fields))
		for i, cell := range strings.Split(line, "|") {
			if cell != "NULL" {
				row[i] = value.Text(cell)
			}
		}
		err = errors.Join(err, writer.Write(row))
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

// rowsIn is the reverse of avroOf, for the rows of several files.
func rowsIn(t *testing.T, files ...flowtest.File) (lines []string) {
	t.Helper()
	for _, file := range files {
		reader, err := avro.NewReader(bytes.NewReader(file.Content))
		for err == nil {
			var row record.Row
			if row, err = reader.Read(); err == nil {
				cells := slices.Repeat([]string{"NULL"}, len(row))
				for i, v := range row {
					if v.Kind != record.Null {
						cells[i] = string(value.AppendText(nil, v))
					}
				}
				lines = append(lines, strings.Join(cells, "|"))
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	return lines
}

func expectStored(t *testing.T, db *dbtest.Database, query string, want ...string) {
	t.Helper()
	if got := db.Rows(t, query); !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func expectRouted(t *testing.T, r *flowtest.Runner, relationship string, count int) []flowtest.File {
	t.Helper()
	files := r.Output(relationship)
	if len(files) != count {
		for _, file := range r.Output("failure")[:min(3, len(r.Output("failure")))] {
			t.Log(file.Attributes[putErrorAttribute])
		}
		t.Fatalf("%d flowfiles went to %s, want %d", len(files), relationship, count)
	}
	return files
}

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q does not mention %q", text, word)
		}
	}
}

// expectStop checks that the run stopped at once, and not because its attempts were spent.
func expectStop(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil || strings.Contains(err.Error(), "gave up") {
		t.Fatalf("the run ended with %v", err)
	}
	expectWords(t, err.Error(), words...)
}

func serviceAt(url string) flowtest.Service {
	return flowtest.Service{Name: "db", Spec: serviceSpec, Properties: settings{"url": url}}
}

func withDatabase(properties settings) settings {
	properties = maps.Clone(properties)
	properties["database"] = "db"
	return properties
}

func createNumbers(t *testing.T, db *dbtest.Database, count int) {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d)", i+1)
	}
	db.Exec(t, "CREATE TABLE numbers (id int NOT NULL PRIMARY KEY); INSERT INTO numbers VALUES "+strings.Join(rows, ","))
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

var eachServer = dbtest.EachServer

func attributeOfEach(files []flowtest.File, name string) string {
	var values []string
	for _, file := range files {
		values = append(values, file.Attributes[name])
	}
	return strings.Join(values, ",")
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", words)
	}
	expectWords(t, err.Error(), words...)
}
