package database

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
)

func newPutFrom(t *testing.T, url, format string, reader, overrides settings) *flowtest.Runner {
	properties := settings{"database": "db", "table_name": "t", "record_reader": "reader"}
	maps.Copy(properties, overrides)
	return flowtest.New(t, putDatabaseRecordSpec, properties, serviceAt(url), formatNamed("reader", format, reader))
}

func TestPutLoadsRejectedCSVRowsOnceTheReaderKnowsTheirSpelling(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (order_id int, zip varchar(9), code varchar(9), due date, total decimal(9,3))")
		names := settings{"unmatched_field_behavior": "ignore"}
		r := newPutFrom(t, db.URL, "CSVReader", settings{"decimal_separator": "."}, names)
		r.Enqueue([]byte(`Order ID,zip,code,due,total
1,00501,\x41,2024-01-31,1.5
2,00502,\x42,01.02.2024,2
3,00503,\x43,2024-01-31,"3,25"
4,00504,\x44,01.02.2024,1.234
`), nil)
		r.Run()
		rejected := expectRouted(t, r, "failure", 3)
		expect(t, "they are Avro", rowsIn(t, rejected[0]), []string{"2|00502|B|01.02.2024|2"})
		expectWords(t, rejected[0].Attributes[putErrorAttribute], "row 2", "column due", "date_format")
		expectWords(t, rejected[1].Attributes[putErrorAttribute], "row 3", "column total", "decimal_separator")

		r = newPutFrom(t, db.URL, "CSVReader", settings{"date_format": "dd.MM.yyyy", "decimal_separator": ",", "schema_access_strategy": "csv_header_derived"}, names)
		for _, row := range rejected {
			delete(row.Attributes, "uuid")
			r.Enqueue(row.Content, row.Attributes)
		}
		r.Enqueue([]byte("order_id;total\n5;0,5\n"), settings{putFormatAttribute: "avro"})
		r.Run()
		expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[putErrorAttribute], `"1.234" is not a number`)
		expectStored(t, db, "SELECT order_id, zip, code, CAST(due AS char(10)), CAST(total AS char(5)) FROM t ORDER BY 1",
			`1|00501|\x41|2024-01-31|1.500`, `2|00502|\x42|2024-02-01|2.000`, `3|00503|\x43|2024-01-31|3.250`, "5|NULL|NULL|NULL|0.500")
	})
}

func TestPutReadsEpochsAndEncodedBytesFromJSON(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE t (at timestamp, raw bytea)")
	r := newPutFrom(t, db.URL, "JsonTreeReader", settings{"timestamp_format": "epoch_millis"}, settings{"binary_string_format": "Base64"})
	r.Enqueue([]byte(`[{"at": 86400123, "raw": "AP8="}, {"at": 0, "raw": "!"}]`), nil)
	r.Run()
	expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[putErrorAttribute], "is not base64")
	expectStored(t, db, "SELECT at::text, encode(raw, 'hex') FROM t", "1970-01-02 00:00:00.123|00ff")
}

// More bad rows than one transaction takes come before the end.
func TestPutLoadsALongCSVFileWholeOrNotAtAll(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id int, n int NOT NULL)")
	var content strings.Builder
	content.WriteString("id,n\n0,0\n")
	for id := range 1001 {
		fmt.Fprintf(&content, "%d,\n", id+1)
	}
	content.WriteString("2000,1\n")
	r := newPutFrom(t, db.URL, "CSVReader", nil, nil)
	r.Enqueue([]byte(content.String()+`3000,"open`), nil)
	r.Enqueue([]byte(content.String()), settings{"record.count": "1004"})
	r.Run()
	expectWords(t, attributeOfEach(expectRouted(t, r, "failure", 2), putErrorAttribute), "quote", "record.count says 1004")
	expectStored(t, db, "SELECT id FROM t")

	r.Enqueue([]byte(content.String()), nil)
	r.Run()
	expect(t, "the last bad row", rowsIn(t, expectRouted(t, r, "failure", 1001)[1000]), []string{"1001|NULL"})
	expectStored(t, db, "SELECT id FROM t ORDER BY id", "0", "2000")
}

func TestPutNoticesAColumnThatWasJustAdded(t *testing.T) {
	db := dbtest.Postgres(t)
	db.Exec(t, `CREATE TABLE t (id text);
		CREATE FUNCTION grow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ALTER TABLE t ADD IF NOT EXISTS note text; RETURN NULL; END';
		CREATE TABLE signal (id text); CREATE TRIGGER grow AFTER INSERT ON signal EXECUTE FUNCTION grow()`)
	r := newPut(t, db.URL, settings{"table_name": "${table}", "unmatched_field_behavior": "ignore"})
	r.Enqueue(avroOf(t, "id", "1"), settings{"table": "t"})
	r.Enqueue(avroOf(t, "id", "1"), settings{"table": "signal"})
	r.Enqueue(avroOf(t, "id|note", "2|kept"), settings{"table": "t"})
	r.Run()
	expectStored(t, db, "SELECT id, note FROM t ORDER BY id", "1|NULL", "2|kept")
}

func TestPutChecksTheNameOfItsDatabase(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id int)")
		own := db.Rows(t, map[string]string{"postgres": "SELECT current_database()", "mysql": "SELECT database()"}[db.Engine])[0]
		r := newPut(t, db.URL, settings{"table_name": "T", "put-db-record-catalog-name": "${catalog}"})
		r.Enqueue(avroOf(t, "ID", "1"), settings{"catalog": own})
		r.Enqueue(avroOf(t, "ID", "2"), settings{"catalog": "elsewhere"})
		r.Run()
		expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[putErrorAttribute], "elsewhere")
		expectStored(t, db, "SELECT id FROM t", "1")
	})
}

func TestResultsGoToARecordWriter(t *testing.T) {
	db := dbtest.SQLite(t)
	createNumbers(t, db, 3)
	writer := formatNamed("out", "CSVRecordSetWriter", nil)
	r := flowtest.New(t, executeSQLRecordSpec,
		withDatabase(settings{"esqlrecord-record-writer": "out", "esqlrecord-normalize": "true", "esql-max-rows": "2"}), serviceAt(db.URL), writer)
	r.Enqueue([]byte(`SELECT id AS "1st id" FROM numbers`), nil)
	r.Enqueue([]byte(`SELECT id AS "a b", id AS "a-b" FROM numbers`), nil)
	r.Run()
	parts := expectRouted(t, r, "success", 2)
	expect(t, "the content", string(parts[0].Content)+string(parts[1].Content), "_1st_id\n1\n2\n_1st_id\n3\n")
	expect(t, "the attributes", attributeOfEach(parts, "record.count")+" "+parts[0].Attributes["mime.type"], "2,1 text/csv")
	expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes["executesql.error.message"], "would both be named a_b")

	r = flowtest.New(t, queryDatabaseTableRecordSpec, withDatabase(settings{"table_name": "numbers", "record_writer": "out"}), serviceAt(db.URL), writer)
	r.Run()
	expect(t, "the table", string(expectRouted(t, r, "success", 1)[0].Content), "id\n1\n2\n3\n")
}
