package records

import (
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/processors/formats"
)

func TestQueryRecord(t *testing.T) {
	for keepEmpty, want := range map[string][]string{"true": {"30 20", ""}, "false": {"30 20"}} {
		r := pickyRunner(t, queryRecordSpec, texts{
			"include-zero-record-flowfiles": keepEmpty, "cache-schema": "true", "dbf-default-precision": "10", "Default Decimal Scale": "0",
			"large": "SELECT n FROM FLOWFILE WHERE n > ${limit:replaceNull(10)} ORDER BY n DESC",
			"share": "SELECT 60 / n FROM FLOWFILE",
		})
		refused, good := fileOfInts(t, 20, 0), fileOfInts(t, 20, 5, 30)
		r.Enqueue(refused, texts{"why": "query share: division by zero"})
		r.Enqueue(good, texts{"filename": "orders", queryError: "old"})
		r.Enqueue(fileOfInts(t, 20), texts{"limit": "25"})
		r.Enqueue(fileOfInts(t, 20), texts{"limit": "nope", "why": `query large: there is no column "nope"`})
		r.Enqueue(fileOfInts(t, -60), texts{"why": "query share: row 1: unwritable"})
		r.Enqueue(fileOfInts(t, 1), texts{"record.count": "2", "why": "truncated"})
		r.Enqueue([]byte("no Avro"), texts{"why": "malformed Avro"})
		r.Run()
		same(t, "large", firstColumns(t, r.Output("large")), want)
		same(t, "share", firstColumns(t, r.Output("share")), []string{"3 12 2", "3"})
		same(t, "original", r.Output("original")[0].Content, good)
		a := r.Output("large")[0].Attributes
		same(t, "attributes", []string{a["filename"], a["mime.type"], a[queryError], a[queryRoute]}, []string{"orders", "picky", "", "large"})
		failuresMention(t, r, queryError, 5)
		same(t, "failed content", r.Output("failure")[0].Content, refused)
	}
}

func TestQueryRecordIsCheckedAtValidate(t *testing.T) {
	for want, properties := range map[string]texts{
		"there is no query":      {},
		"another name":           {"original": "SELECT 1"},
		"RPATH is not supported": {"city": "SELECT RPATH(address, '/city') FROM FLOWFILE"},
		"expected SELECT":        {"gone": "DROP TABLE FLOWFILE"},
	} {
		if err := pickyRunner(t, queryRecordSpec, properties).TryRun(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func queryService(name, kind string, properties texts) flowtest.Service {
	specs := formats.Services()
	at := slices.IndexFunc(specs, func(spec flow.ServiceSpec) bool { return spec.Type == kind })
	return flowtest.Service{Name: name, Spec: specs[at], Properties: properties}
}

func TestAColumnWithNoValuesMakesNoTextOfNumbers(t *testing.T) {
	for reader, content := range map[string]string{
		"CSVReader": "sale,price\n,10\n,9\n", "JsonTreeReader": `{"sale":null,"price":10} {"price":9}`,
	} {
		r := flowtest.New(t, queryRecordSpec,
			texts{"record_reader": "in", "record_writer": "out", "rows": "SELECT sale, COALESCE(sale, price) AS due FROM FLOWFILE ORDER BY due"},
			queryService("in", reader, nil), queryService("out", "JsonRecordSetWriter", nil))
		r.Enqueue([]byte(content), nil)
		r.Run()
		same(t, reader, string(r.Output("rows")[0].Content), `[{"sale":null,"due":9},{"sale":null,"due":10}]`)
	}
}

func TestQueryRecordThroughParquet(t *testing.T) {
	query := func(sql string, services ...flowtest.Service) *flowtest.Runner {
		return flowtest.New(t, queryRecordSpec, texts{"record_reader": "in", "record_writer": "out", "rows": sql}, services...)
	}
	to := query("SELECT n, n * 1.50 AS price, CAST('infinity' AS DATE) AS until FROM FLOWFILE", queryService("in", "AvroReader", nil),
		queryService("out", "ParquetRecordSetWriter", texts{
			"text_columns": "${odd}", "compression-type": "UNCOMPRESSED", "Schema Write Strategy": "no-schema",
			"schema-access-strategy": "inherit-record-schema", "cache-size": "1000", "avro-write-old-list-structure": "true",
		}))
	to.Enqueue(fileOfInts(t, 7, 3), texts{"odd": "other, until"})
	to.Enqueue(fileOfInts(t, 7), texts{"why": `row 1: column until: the text "infinity" has no form in a Parquet column of date; add the column to text_columns`})
	to.Run()
	failuresMention(t, to, queryError, 1)
	written := to.Output("rows")[0]
	same(t, "mime.type", written.Attributes["mime.type"], "application/parquet")

	back := query("SELECT price FROM FLOWFILE WHERE until > '9999-12-31' ORDER BY price", queryService("in", "ParquetReader", nil), queryService("out", "AvroRecordSetWriter", nil))
	back.Enqueue(written.Content, texts{"record.count": "2"})
	back.Run()
	same(t, "rows", firstColumns(t, back.Output("rows")), []string{"decimal:4.50 decimal:10.50"})
}
