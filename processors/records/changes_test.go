package records

import (
	"bytes"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestABatchOfChangesIsRecords(t *testing.T) {
	var body bytes.Buffer
	w := change.NewWriter(&body)
	table := &change.Table{Name: schema.TableName{Name: "t"}, Fields: []record.Field{{Name: "the id", Kind: record.Int}, {Name: "note", Kind: record.String}}}
	err := w.Write(&change.Change{Operation: change.Update, Table: table, After: record.Row{value.Int(1), {Kind: record.Unchanged}}})
	header, _ := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	in, out := queryService("in", "AvroReader", nil), queryService("out", "JsonRecordSetWriter", nil)
	query := flowtest.New(t, queryRecordSpec, texts{
		"record_reader": "in", "record_writer": "out", "success": `SELECT "table", "after" FROM FLOWFILE WHERE operation = 'update'`,
	}, in, out)
	convert := flowtest.New(t, convertRecordSpec, texts{"record_reader": "in", "record_writer": "out"}, in, out)
	for _, r := range []*flowtest.Runner{query, convert} {
		r.Enqueue(append(header, body.Bytes()...), nil)
		r.Run()
		if got := r.Output("success")[0].Content; !bytes.Contains(got, []byte(`"after":{"the id":1,"note":{"unchanged":true}}`)) {
			t.Errorf("got %s", got)
		}
	}
}
