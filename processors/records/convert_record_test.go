package records

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/processors/formats"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

// unwritable is the number that pickyWriter refuses.
const unwritable = -1

// pickyWriter writes Avro, as a format that cannot hold every value.
type pickyWriter struct{ record.Writer }

func (pickyWriter) Create(file *flow.FlowFile, out io.Writer, schema *record.Schema) (record.Writer, error) {
	file.Set("mime.type", "picky")
	w, err := avro.NewWriter(out, schema, avro.WriterOptions{})
	return pickyWriter{w}, err
}

func (w pickyWriter) Write(row record.Row) error {
	if row[0].Int == unwritable {
		return errors.New("unwritable")
	}
	return w.Writer.Write(row)
}

func (w pickyWriter) Close() error {
	if w.Writer == nil {
		return nil
	}
	return w.Writer.Close()
}

func avroToPicky() []flowtest.Service {
	all := formats.Services()
	return []flowtest.Service{
		{Name: "in", Spec: all[slices.IndexFunc(all, func(spec flow.ServiceSpec) bool { return spec.Type == "AvroReader" })]},
		{Name: "out", Spec: flow.ServiceSpec{
			Type: "Picky", Provides: recordio.WriterType, New: func(flow.Config) (io.Closer, error) { return pickyWriter{}, nil },
		}},
	}
}

func pickyRunner(t *testing.T, spec flow.ProcessorSpec, properties texts) *flowtest.Runner {
	properties["record_reader"], properties["record_writer"] = "in", "out"
	return flowtest.New(t, spec, properties, avroToPicky()...)
}

// columnFile makes an Avro file of one column.
func columnFile(t *testing.T, field record.Field, values ...record.Value) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := avro.NewWriter(&file, &record.Schema{Fields: []record.Field{field}}, avro.WriterOptions{})
	check(t, err)
	for _, v := range values {
		check(t, w.Write(record.Row{v}))
	}
	check(t, w.Close())
	return file.Bytes()
}

func fileOfInts(t *testing.T, numbers ...int64) []byte {
	var values []record.Value
	for _, n := range numbers {
		values = append(values, value.Int(n))
	}
	return columnFile(t, record.Field{Name: "n", Kind: record.Int}, values...)
}

// firstColumns spells the first column of each file, and checks its record.count.
func firstColumns(t *testing.T, files []flowtest.File) (columns []string) {
	t.Helper()
	for _, file := range files {
		r, err := avro.NewReader(bytes.NewReader(file.Content))
		check(t, err)
		var cells []string
		for row, err := r.Read(); !errors.Is(err, io.EOF); row, err = r.Read() {
			if check(t, err); row[0].Kind == record.Int {
				cells = append(cells, strconv.FormatInt(row[0].Int, 10))
			} else {
				cells = append(cells, row[0].Kind.String()+":"+string(row[0].Bytes))
			}
		}
		same(t, "record.count", file.Attributes["record.count"], strconv.Itoa(len(cells)))
		columns = append(columns, strings.Join(cells, " "))
	}
	return columns
}

// failuresMention checks that each failure has in the attribute what its attribute "why" says.
func failuresMention(t *testing.T, r *flowtest.Runner, attribute string, count int) {
	t.Helper()
	same(t, "failures", len(r.Output("failure")), count)
	for _, file := range r.Output("failure") {
		if a := file.Attributes; a["why"] == "" || !strings.Contains(a[attribute], a["why"]) || a["mime.type"] != "" {
			t.Errorf("a failure has the attributes %v", a)
		}
	}
}

func TestConvertRecord(t *testing.T) {
	for keepEmpty, want := range map[string][]string{"true": {"1 2", ""}, "false": {"1 2"}} {
		r := pickyRunner(t, convertRecordSpec, texts{"include-zero-record-flowfiles": keepEmpty})
		refused := fileOfInts(t, 1, unwritable)
		r.Enqueue(refused, texts{"why": "row 2: unwritable"})
		r.Enqueue(fileOfInts(t, 1, 2), texts{"filename": "orders", convertError: "old"})
		r.Enqueue([]byte("no Avro"), texts{"why": "malformed Avro"})
		r.Enqueue(fileOfInts(t, 1), texts{"record.count": "2", "why": "truncated"})
		r.Enqueue(fileOfInts(t), nil)
		r.Run()
		same(t, "rows", firstColumns(t, r.Output("success")), want)
		a := r.Output("success")[0].Attributes
		same(t, "attributes", []string{a["filename"], a["mime.type"], a[convertError]}, []string{"orders", "picky", ""})
		failuresMention(t, r, convertError, 3)
		same(t, "failed content", r.Output("failure")[0].Content, refused)
	}
}
