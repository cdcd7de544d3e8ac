package database

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/processors/formats"
)

func formatNamed(name, kind string, properties settings) flowtest.Service {
	specs := formats.Services()
	at := slices.IndexFunc(specs, func(spec flow.ServiceSpec) bool { return spec.Type == kind })
	return flowtest.Service{Name: name, Spec: specs[at], Properties: properties}
}

func newTableUpdate(t *testing.T, url string, overrides settings) *flowtest.Runner {
	properties := settings{"database": "db", "table_name": "t", "record_reader": "avro", "create_table_strategy": "Create If Not Exists"}
	maps.Copy(properties, overrides)
	return flowtest.New(t, updateDatabaseTableSpec, properties, serviceAt(url),
		formatNamed("avro", "AvroReader", nil), formatNamed("avro_out", "AvroRecordSetWriter", nil))
}

func TestUpdateTableMakesColumnsThatHoldTheRows(t *testing.T) {
	source := dbtest.Postgres(t)
	const query = `SELECT 9223372036854775807 AS "Id", 'Zoë 😀'::varchar(7) AS "odd ""name", 12345678901234567890.125::numeric(23,3) AS total,
		'2024-02-29 01:02:03.456'::timestamp(3) AS at, '2024-02-29'::date AS day, '\x00ff'::bytea AS raw, '{"a": 1}'::json AS doc`
	read := flowtest.New(t, executeSQLSpec, withDatabase(settings{"sql_query": query}), serviceAt(source.URL))
	read.Run()
	rows := read.Output("success")[0]
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE grown (id bigint)"+map[string]string{"mysql": " CHARACTER SET latin1"}[db.Engine])
		named := settings{"table_name": "${table}"}
		update, put := newTableUpdate(t, db.URL, settings{"table_name": "${table}", "primary_key_fields": "id"}), newPut(t, db.URL, named)
		back := flowtest.New(t, executeSQLSpec, withDatabase(settings{}), serviceAt(db.URL))
		for _, table := range []string{"Made", "grown"} {
			update.Enqueue(rows.Content, settings{"table": table})
			put.Enqueue(rows.Content, settings{"table": table})
			back.Enqueue([]byte("SELECT * FROM "+table), nil)
		}
		update.Enqueue(rows.Content, settings{"table": "Made"})
		put.Enqueue(rows.Content, settings{"table": "Made"})
		update.Run()
		expect(t, "output.table", attributeOfEach(update.Output("success"), "output.table")+attributeOfEach(update.Output("failure"), updateTableError),
			"Made,grown,Made")
		put.Run()
		expect(t, "the row that breaks the key", attributeOfEach(put.Output("failure"), putKeyAttribute), "Id=9223372036854775807")
		back.Run()
		expect(t, "the rows", rowsIn(t, back.Output("success")...), rowsIn(t, rows, rows))
		if db.Engine == "postgres" {
			expectStored(t, db, "SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute "+
				"WHERE attrelid = 'made'::regclass AND attnum IN (1, 2, 3, 4) ORDER BY attnum",
				"id bigint", `odd "name character varying(7)`, "total numeric(23,3)", "at timestamp(3) without time zone")
		}
	})
}

func TestUpdateTableFailsWhatItCannotMake(t *testing.T) {
	db := dbtest.Postgres(t)
	r := newTableUpdate(t, db.URL, settings{"primary_key_fields": "${key}"})
	r.Enqueue([]byte("not Avro"), nil)
	r.Enqueue(avroOf(t, "a|A"), nil)
	r.Enqueue(avroOf(t, strings.Repeat("n", 64)), nil)
	r.Enqueue(avroOf(t, "name"), settings{"key": "nane"})
	r.Run()
	expectWords(t, attributeOfEach(expectRouted(t, r, "failure", 4), updateTableError), "Avro", "would share", "too long", `did you mean "name"`)

	r = newTableUpdate(t, db.URL, settings{"create_table_strategy": "Fail If Not Exists"})
	r.Enqueue(avroOf(t, "a"), nil)
	r.Run()
	expectWords(t, attributeOfEach(expectRouted(t, r, "failure", 1), updateTableError), "create_table_strategy")
}

func TestUpdateTableKeepsCodesOutOfNumbers(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		r := flowtest.New(t, updateDatabaseTableSpec, settings{
			"database": "db", "table_name": "t", "record_reader": "csv", "create_table_strategy": createIfMissing,
			"update_field_names": "true", "record_writer": "out",
		}, serviceAt(db.URL), formatNamed("csv", "CSVReader", nil), formatNamed("out", "CSVRecordSetWriter", nil))
		for _, content := range []string{"zip,note\n12345,007\n", "zip,note\n1,a\n00501,b\n", "ZIP,note\n0,007\nn/a,b\n"} {
			r.Enqueue([]byte(content), nil)
		}
		r.Run()
		expectWords(t, expectRouted(t, r, "failure", 1)[0].Attributes[updateTableError], "row 2", "column zip", "00501")
		expect(t, "rows that were checked", string(expectRouted(t, r, "success", 2)[1].Content), "zip,note\n0,007\nn/a,b\n")
	})
}

func TestUpdateTableRenamesFields(t *testing.T) {
	db := dbtest.SQLite(t)
	db.Exec(t, "CREATE TABLE t (order_id text)")
	r := newTableUpdate(t, db.URL, settings{"update_field_names": "true", "record_writer": "avro_out"})
	r.Enqueue(avroOf(t, "OrderID|note", "1|a"), nil)
	r.Run()
	renamed := expectRouted(t, r, "success", 1)[0]
	expect(t, "it has the column's name", bytes.Contains(renamed.Content, []byte(`"order_id"`)), true)
	expect(t, "the rows", rowsIn(t, renamed), []string{"1|a"})
	expectStored(t, db, "SELECT name FROM pragma_table_info('t')", "order_id", "note")
}

func TestUpdateTableSharesTheWorkWithOthers(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		runners, faults := make([]*flowtest.Runner, 3), make([]error, 3)
		for i := range runners {
			runners[i] = newTableUpdate(t, db.URL, settings{"primary_key_fields": "a"})
			runners[i].Enqueue(avroOf(t, "a"), nil)
			runners[i].Enqueue(avroOf(t, "a|b|c|d|e|f"), nil)
		}
		var group sync.WaitGroup
		for i, r := range runners {
			group.Go(func() { faults[i] = r.TryRun() })
		}
		if group.Wait(); errors.Join(faults...) != nil {
			t.Fatal(faults)
		}
		for _, r := range runners {
			expect(t, "the reasons", attributeOfEach(r.Output("failure"), updateTableError), "")
		}
		expectStored(t, db, "SELECT a, b, c, d, e, f FROM t")
	})
}
