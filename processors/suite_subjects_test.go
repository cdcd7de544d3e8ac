package processors_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/value"
)

// subject says how to put a processor to work on the table orders.
type subject struct {
	// input is the format of the files that it is fed, or empty for a source.
	input string
	// properties are YAML, in which IN, OUT and SERVER stand for the input's directory, an empty one and an HTTP server.
	properties string
	// feeder is what feeds it, if that is not GetFile.
	feeder string
	// migrates is the target of the migration that it is part of: "table", "bucket" or "both".
	migrates string
	// follows is the engine whose log it works on. With migrates, that ends in a cut-over.
	follows func(testing.TB) *dbtest.Database
	// refusal is part of the reason for which it refuses a very large input.
	refusal string
}

var subjects = map[string]subject{
	"PlanMigration": {migrates: "table"}, "IndexTable": {migrates: "table"}, "AddForeignKeys": {migrates: "table"}, "VerifyTable": {migrates: "table"},
	"ExportChunk": {migrates: "bucket"}, "WriteManifest": {migrates: "bucket"}, "ShareChunks": {migrates: "both"},

	"CaptureChangePostgreSQL": {follows: dbtest.LoggedPostgres}, "CaptureChangeMySQL": {follows: dbtest.LoggedMariaDB}, "ApplyChanges": {follows: dbtest.LoggedPostgres},
	"SuperviseReplication": {follows: dbtest.LoggedPostgres, migrates: "table"},

	"ListDatabaseTables":       {properties: "{database: source, include_count: true}"},
	"GenerateTableFetch":       {properties: "{database: source, table_name: orders, partition_size: 500}"},
	"ExecuteSQL":               {properties: "{database: source, sql_query: SELECT * FROM orders}"},
	"ExecuteSQLRecord":         {properties: "{database: source, sql_query: SELECT * FROM orders, record_writer: csv_out}"},
	"QueryDatabaseTable":       {properties: "{database: source, table_name: orders, maximum_value_columns: id, max_rows_per_flowfile: 500, output_batch_size: 1}"},
	"QueryDatabaseTableRecord": {properties: "{database: source, table_name: orders, maximum_value_columns: id, record_writer: json_out}"},
	"PutDatabaseRecord":        {input: "csv", properties: "{database: target, table_name: orders, record_reader: csv}"},
	"PutSQL":                   {input: "sql", properties: "{database: target}", refusal: "a statement may have"},
	"UpdateDatabaseTable":      {input: "json", properties: "{database: target, table_name: made, record_reader: json, create_table_strategy: create_if_not_exists}"},

	"ConvertRecord":     {input: "avro", properties: "{record_reader: avro, record_writer: parquet_out}"},
	"ConvertAvroToJSON": {input: "avro"},
	"SplitAvro":         {input: "avro", properties: "{output_size: 300}"},
	"SplitRecord":       {input: "csv", properties: "{record_reader: csv, record_writer: avro_out, records_per_split: 300}"},
	"MergeRecord":       {input: "avro", properties: "{record_reader: avro, record_writer: avro_out, minimum_number_of_records: 1000}"},
	"QueryRecord":       {input: "csv", properties: "{record_reader: csv, record_writer: csv_out, sorted: SELECT * FROM FLOWFILE ORDER BY total DESC}"},
	"UpdateRecord":      {input: "json", properties: "{record_reader: json, record_writer: csv_out, /note: '${field.value:toUpper()}'}"},

	"EvaluateJsonPath": {input: "json", properties: "{last: '$[1].note'}"},
	"SplitJson":        {input: "json", properties: "{jsonpath_expression: $}"},
	"AttributesToJSON": {input: "csv", properties: "{attributes_list: filename, destination: flowfile-content}"},
	"ReplaceText":      {input: "csv", properties: "{search_value: '^([0-9]+),', replacement_value: '$1;'}"},

	"GetFile":     {properties: "{input_directory: IN}"},
	"ListFile":    {properties: "{input_directory: IN}"},
	"FetchFile":   {input: "csv", feeder: "{type: ListFile, properties: {input_directory: IN}}", properties: "{completion_strategy: move_file, move_destination_directory: OUT}"},
	"PutFile":     {input: "csv", properties: "{directory: OUT}"},
	"ListObjects": {properties: "{bucket: file://IN}"},
	"FetchObject": {input: "csv", feeder: "{type: ListObjects, properties: {bucket: file://IN}}", properties: "{bucket: file://IN}"},
	"PutObject":   {input: "csv", properties: "{bucket: file://OUT}"},
	"InvokeHTTP":  {input: "csv", properties: "{http_url: SERVER, http_method: POST}"},

	"GenerateFlowFile": {properties: "{count: 3, custom_text: water}"},
	"UpdateAttribute":  {input: "csv", properties: "{size: '${fileSize}'}"},
	"RouteOnAttribute": {input: "csv", properties: "{large: '${fileSize:gt(1)}'}"},
	"LogAttribute":     {input: "csv", properties: "{log_payload: true, log_level: debug}"},
	"LogMessage":       {input: "csv", properties: "{log_message: '${filename}', log_level: debug}"},
	"ControlRate":      {input: "csv", properties: "{rate_control_criteria: flowfile_count, maximum_rate: 2, time_duration: 10ms}"},
	"RetryFlowFile":    {input: "csv"}, "Funnel": {input: "csv"}, "InputPort": {input: "csv"}, "OutputPort": {input: "csv"},
}

const formatServices = `  csv: {type: CSVReader}
  json: {type: JsonTreeReader}
  avro: {type: AvroReader}
  parquet: {type: ParquetReader}
  csv_out: {type: CSVRecordSetWriter}
  json_out: {type: JsonRecordSetWriter}
  avro_out: {type: AvroRecordSetWriter}
  parquet_out: {type: ParquetRecordSetWriter}
`

const ordersTable = "CREATE TABLE orders (id INTEGER NOT NULL, total TEXT, note TEXT);"

// orders is one table, as a database and as files of each format.
type orders struct {
	dir, note   string
	files, rows int
	source      *dbtest.Database
}

// newOrders makes so many files of so many rows.
func newOrders(t *testing.T, files, rows, width int) *orders {
	o := &orders{dir: t.TempDir(), note: strings.Repeat("é", width/2), files: files, rows: rows, source: dbtest.SQLite(t)}
	o.source.Exec(t, fmt.Sprintf(`CREATE TABLE orders (id INTEGER PRIMARY KEY, total TEXT, note TEXT);
		CREATE TABLE lines (order_id INTEGER REFERENCES orders (id)); CREATE INDEX by_order ON lines (order_id); INSERT INTO lines VALUES (1);
		WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d) INSERT INTO orders SELECT n, n || '.50', '%s' FROM s`, files*rows, o.note))
	for _, format := range []string{"csv", "json", "sql", "avro"} {
		for part := range files {
			file, err := os.Create(filepath.Join(o.dir, fmt.Sprint(part, ".", format)))
			must(t, err)
			out := bufio.NewWriter(file)
			must(t, o.write(out, format, part*rows+1))
			must(t, out.Flush())
			must(t, file.Close())
		}
	}
	return o
}

func (o *orders) write(out io.Writer, format string, first int) error {
	if format == "avro" {
		fields := []record.Field{{Name: "id", Kind: record.Int}, {Name: "total", Kind: record.String}, {Name: "note", Kind: record.String}}
		writer, err := avro.NewWriter(out, &record.Schema{Name: "orders", Fields: fields}, avro.WriterOptions{})
		for id := first; id < first+o.rows && err == nil; id++ {
			err = writer.Write(record.Row{value.Int(int64(id)), value.Text(fmt.Sprint(id, ".50")), value.Text(o.note)})
		}
		if err != nil {
			return err
		}
		return writer.Close()
	}
	// What comes before the first row and before each other, the row, and the end.
	shape := map[string][4]string{
		"csv":  {"id,total,note\n", "\n", "%d,%[1]d.50,%s", "\n"},
		"json": {"[", ",\n", `{"id":%d,"total":%[1]d.50,"note":"%s"}`, "]"},
		"sql":  {"INSERT INTO orders VALUES ", ",\n", "(%d, '%[1]d.50', '%s')", ""},
	}[format]
	for i := range o.rows {
		fmt.Fprintf(out, shape[min(i, 1)]+shape[2], first+i, o.note)
	}
	_, err := io.WriteString(out, shape[3])
	return err
}

// site is what one run of a subject may change.
type site struct {
	in, out string
	target  *dbtest.Database
	// flow is YAML. The subject is named so, and sends each of its relationships to a Funnel of that name.
	flow          string
	relationships []string
	// followed is the source of a flow that runs until it is cut over.
	followed *dbtest.Database
}

func (o *orders) site(t *testing.T, processorType string) *site {
	subject, found := subjects[processorType]
	if !found {
		t.Fatal("add it to the subjects")
	}
	s := &site{in: t.TempDir(), out: t.TempDir(), target: dbtest.SQLite(t)}
	if subject.follows != nil {
		o.follow(t, s, subject)
		return s
	}
	if subject.migrates != "" {
		request := migrate.Request{Source: migrate.End{URL: o.source.URL}, Targets: []migrate.End{{URL: s.target.URL}}, Values: plan.Values{"verify": {"true"}}}
		if subject.migrates == "bucket" {
			request.Targets[0].URL, request.Values["format"] = "file://"+s.out, []string{"avro"}
		}
		if subject.migrates == "both" {
			request.Targets[0].Number, request.Values["format"] = 1, []string{"avro"}
			request.Targets = append(request.Targets, migrate.End{URL: "file://" + s.out, Number: 2})
		}
		var err error
		s.flow, err = request.Flow()
		must(t, err)
		return s
	}
	s.target.Exec(t, ordersTable)
	for part := range o.files {
		name := fmt.Sprint(part, ".", cmp.Or(subject.input, "csv"))
		must(t, os.Link(filepath.Join(o.dir, name), filepath.Join(s.in, name)))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, size)
	}))
	t.Cleanup(server.Close)

	s.relationships = relationshipsOf(processorType, subject.properties)
	nodes := fmt.Sprintf("  subject: {type: %s, properties: %s}\n", processorType, cmp.Or(subject.properties, "{}"))
	var connections string
	if subject.input != "" {
		nodes += "  feed: " + cmp.Or(subject.feeder, "{type: GetFile, properties: {input_directory: IN}}") + "\n"
		connections = "  - {from: feed, to: subject}\n"
	}
	for _, relationship := range s.relationships {
		name, fate := strings.ReplaceAll(relationship, ".", "-"), "terminate"
		if relationship == "failure" {
			fate = "hold"
		}
		nodes += fmt.Sprintf("  %s: {type: Funnel, %s: success}\n", name, fate)
		connections += fmt.Sprintf("  - {from: subject, to: %s, relationships: %s}\n", name, relationship)
	}
	nodes = strings.NewReplacer(" IN}", " "+s.in+"}", "//IN", "//"+s.in, "OUT", s.out, "SERVER", server.URL).Replace(nodes)
	s.flow = fmt.Sprintf("services:\n  source: {type: Database, properties: {url: %q}}\n  target: {type: Database, properties: {url: %q}}\n%sprocessors:\n%sconnections:\n%s",
		o.source.URL, s.target.URL, formatServices, nodes, connections)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
