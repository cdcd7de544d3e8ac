package sqlserver_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// keep checks each statement that the endpoint has got, once, but for those that the driver makes up.
func (f *fake) keep(name, except string) {
	f.Helper()
	var statements []string
	skipped := regexp.MustCompile(`FMTONLY|^INSERT BULK|` + except)
	for _, r := range f.seen("") {
		if r.Kind == tds.SQL && !skipped.MatchString(r.SQL) && !slices.Contains(statements, r.SQL) {
			statements = append(statements, r.SQL)
		}
	}
	golden.Check(f, name, statements)
}

const keptElsewhere = `^SET LANGUAGE|^/\* levada`

func TestStatementsOfSessionsAndTheCatalogue(t *testing.T) {
	f := shop(t)
	f.amend("session", facts{"durability": "FORCED"})
	f.set("visit", facts{"present": 1})
	f.set("recount", facts{"n0": 1, "n1": 1, "n2": 1, "n3": 1})
	f.always("^SELECT guessed", tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("sql_variant")}}, Rows: []tds.Row{
		{raw("6a 02 0900 0101000000")}, {raw("24 00" + strings.Repeat("ff", 16))}, {raw("29 01 00 000000")}, {raw("e7 07 0904d00034 0200 fdff")},
	}})
	f.always("^SELECT lost", tds.Reply{Cut: tds.HangUp})
	conn := f.begin()
	_, err := conn.Catalogue(t.Context(), nil)
	must(t, err)
	for _, name := range []string{"CLIENT", "far"} {
		_, err = conn.Describe(t.Context(), schema.TableName{Name: name})
		must(t, err)
	}
	_, err = readAll(t, conn, "SELECT guessed FROM t")
	must(t, err)
	conn, err = f.view(dialect.ViewRequest{Readers: 2}).Reader(t.Context())
	must(t, err)
	conn.Retire()
	conn.Release()
	db := f.open(dialect.Options{})
	for range 2 {
		fails(t, dialect.EachRow(t.Context(), db.Reader, "SELECT lost", nil), dialect.Transient, "lost")
	}
	f.keep("session", "^SELECT (guessed|lost)")
}

func TestStatementsOfLoads(t *testing.T) {
	f := newFake(t, &table{name: "t", columns: []column{
		{name: "code", typ: "varchar(9)", notNull: true, more: facts{"collation_name": "Latin1_General_100_CI_AS_SC_UTF8", "code_page": 65001}},
		{name: "part", typ: "int"}, {name: "id", typ: "int", notNull: true, more: facts{"is_identity": true}},
		{name: "page", typ: "xml"}, {name: "place", typ: "geography"}, {name: "extra", typ: "sql_variant"}, {name: "note", typ: "text"},
	}})
	conn := f.begin()
	for _, statement := range []dialect.Statement{dialect.Insert, dialect.Upsert, dialect.InsertIgnore, dialect.Update, dialect.Delete} {
		plan := planOf(t, conn, "t", statement, 0, 1)
		if statement == dialect.Insert {
			plan.Keys = nil
		}
		must(t, conn.Attempt(t.Context(), func() error {
			_, err := conn.Load(t.Context(), plan, rowsOf(record.Row{text("a"), null, integer(1), null, null, null, null}))
			return err
		}))
	}
	fails(t, conn.Attempt(t.Context(), func() error { return dialect.Errorf(dialect.BadData, "ours") }), dialect.BadData, "ours")
	f.keep("load", keptElsewhere)
}

func TestStatementsOfTheLedger(t *testing.T) {
	f := newFake(t, oneColumn("bigint"))
	f.always(`^INSERT INTO \[ledger`, tds.Reply{Count: 1})
	f.always(`^SELECT (generation|COUNT)`, tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("bigint")}}, Rows: []tds.Row{{bigint(1)}}})
	f.always(`^SELECT TOP \(1\) run`, tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("bigint")}}})
	conn, db := f.connect(), f.open(dialect.Options{})
	ledger := &delivery.Ledger{Database: db, Table: schema.TableName{Name: "ledger"}, Run: "run", Generation: 1}
	_, err := conn.Exec(t.Context(), db.CreateLedger(ledger.Table))
	must(t, err)
	_, err = delivery.Deliver(t.Context(), delivery.Job{
		Database: db, Ledger: ledger, Plan: &delivery.Plan{Load: planOf(t, conn, "t", dialect.Insert), Fields: []int{0}, Transactional: true},
		Rows: func() (dialect.RowSource, error) { return rowsOf(numbers(1)...), nil },
	})
	must(t, err)
	_, err = ledger.Count(t.Context())
	must(t, err)
	ledger.Generation++
	must(t, ledger.Prune(t.Context()))
	must(t, ledger.Leave(t.Context()))
	must(t, ledger.DropIfUnused(t.Context()))
	f.keep("ledger", keptElsewhere)
}

func TestStatementsOfPaging(t *testing.T) {
	f := newFake(t, oneColumn("timestamp"))
	db, name := f.open(dialect.Options{}), schema.TableName{Schema: "dbo", Name: "t"}
	described, err := f.connect().Describe(t.Context(), name)
	must(t, err)
	statements := []string{
		db.Select(dialect.Select{Table: name, Columns: []string{db.Count()}, Where: []string{db.Compare([]string{"a", "b"}, ">=", []string{"1", "2"})}}),
		db.Select(dialect.Select{Table: name, OrderBy: []string{"a", "b", "a"}, Descending: true, Limit: 1, Where: []string{"v < " + described.Columns[0].Ceiling}}),
		db.Select(dialect.Select{Table: name, OrderBy: []string{"a"}, Limit: 1, Offset: 99}),
		db.Select(dialect.Select{Table: schema.TableName{Name: "q"}, Query: "SELECT a FROM t -- all", Limit: 1, Offset: 99}),
	}
	literal := func(typ string, v record.Value) (string, error) {
		return db.Literal(schema.Column{Name: "k", Type: schema.Type{SQL: typ}}, v)
	}
	for _, c := range []struct {
		typ   string
		value record.Value
		want  string
	}{
		{"bit", value.Bool(true), "1"}, {"bigint", integer(-1 << 63), "-9223372036854775808"}, {"money", decimal("-1.5000"), "CAST(-1.5000 AS money)"},
		{"real", value.Float32(0.1), "CAST(1.0000000149011612e-01 AS real)"}, {"float", value.Float64(3), "3e+00"},
		{"varchar(9)", text("o'k"), "'o''k'"}, {"varchar(9)", text("é"), "CAST(N'é' AS varchar(4))"},
		{"char(9) COLLATE Greek_CI_AS", text("α"), "CAST(N'α' COLLATE Greek_CI_AS AS varchar(4))"},
		{"varchar(9)", text("\\\n"), "CAST(0x5c0a AS varchar(2))"}, {"nvarchar(9)", text("\\\n"), "CAST(0x5c000a00 AS nvarchar(2))"},
		{"nchar(9)", text("😀'"), "N'😀'''"}, {"rowversion", blob("\x00\x01"), "0x0001"}, {"hierarchyid", blob("X"), "CAST(0x58 AS hierarchyid)"},
		{"uniqueidentifier", uuid("01020304-0506-0708-090a-0b0c0d0e0f10"), "CAST('01020304-0506-0708-090a-0b0c0d0e0f10' AS uniqueidentifier)"},
		{"date", moment(record.Date, "0001-01-02"), "CAST('0001-01-02' AS date)"}, {"time(7)", text("23:59:59.9999999"), "CAST('23:59:59.9999999' AS time(7))"},
		{"datetime", timestamp("2020-01-02 03:04:05.007"), "CAST('2020-01-02T03:04:05.007' AS datetime)"},
		{"datetime", timestamp("2020-01-02 03:04:05.005"), "CAST('2020-01-02T03:04:05.005' AS datetime2(7))"},
		{"datetimeoffset(7)", text("2021-04-05 06:07:08.1234561+05:45[+05:45]"), "CAST('2021-04-05T06:07:08.1234561+05:45' AS datetimeoffset(7))"},
	} {
		got, err := literal(c.typ, c.value)
		must(t, err)
		equal(t, got, c.want)
		statements = append(statements, db.Select(dialect.Select{Table: name, Where: []string{"k > " + got}}))
	}
	golden.Check(t, "paging", statements)
	for typ, v := range map[string]record.Value{"xml": text("<a/>"), "ntext": text("a"), "int": text("1 OR 1=1"), "date": text("'"), "float": value.Float64(5e-324)} {
		_, err := literal(typ, v)
		fails(t, err, dialect.BadStatement, "cannot be a key")
	}
}

// beyondSqlglot are forms that Microsoft's manual has, on the page named, and that sqlglot
// lacks. Each is replaced by something that it reads, so that it checks the rest of the statement.
var beyondSqlglot = []struct{ page, form, instead string }{
	{"ALTER TABLE", ` WITH NOCHECK ADD `, " ADD "},
	{"ALTER TABLE", ` (?:WITH CHECK CHECK|NOCHECK) CONSTRAINT `, " DROP CONSTRAINT "},
	{"ALTER TABLE", ` ALTER COLUMN `, " ADD "},
	{"ALTER TABLE", ` ADD (CONSTRAINT \S+ DEFAULT .*) FOR (\S+)$`, " ADD $2 int $1"},
	{"DROP INDEX", `^(DROP INDEX .* ON )\S+\.`, "$1"},
	{"CREATE TABLE", ` ROWGUIDCOL`, ""},
	{"CREATE INDEX", `( WHERE .*) (WITH \(FILLFACTOR.*)`, " $2$1"},
	{"IF...ELSE", `^IF (.*?) (SET @|EXEC |DBCC |CREATE TABLE )`, "SELECT 1 WHERE $1; $2"},
	{"EXECUTE", `EXEC sys\.(\w+) ?(.*)`, "SELECT $1($2)"},
	{"DBCC CHECKIDENT", `DBCC CHECKIDENT (\(.*\)) WITH NO_INFOMSGS`, "SELECT checkident$1"},
	{"SAVE TRANSACTION", `^SAVE TRANSACTION `, "BEGIN TRANSACTION "},
	{"SET IDENTITY_INSERT", `^SET IDENTITY_INSERT (.*) (?:ON|OFF)$`, "SELECT * FROM $1"},
	{"UPDATE STATISTICS", `^UPDATE STATISTICS `, "SELECT * FROM "},
}

var wrapped = regexp.MustCompile(`(?s)^EXEC sys\.sp_executesql N'(.*)'$`)

func TestSqlglotReadsEveryStatement(t *testing.T) {
	var statements []string
	for _, sql := range golden.All(t) {
		if inner := wrapped.FindStringSubmatch(sql); inner != nil {
			sql = strings.ReplaceAll(inner[1], "''", "'")
		}
		statements = append(statements, strings.Split(sql, ";\n")...)
	}
	slices.Sort(statements)
	statements = slices.Compact(statements)
	plain := slices.Clone(statements)
	for _, exception := range beyondSqlglot {
		form := regexp.MustCompile("(?s)" + exception.form)
		if !slices.ContainsFunc(statements, form.MatchString) {
			t.Errorf("no statement needs the exception for %s", exception.page)
		}
		for i := range plain {
			plain[i] = form.ReplaceAllString(plain[i], exception.instead)
		}
	}
	changed := 0
	bad := []string{"SELECT TOP (1) FROM WHERE", "CREATE TABLE [t] ([a] int,, [b])x", "MERGE INTO [t] USING (SELECT 1 AS s ON", "SELECT N'open", "ALTER TABLE [t] ENLARGE"}
	for i, complaint := range golden.Parse(t, "tsql", slices.Concat(plain, bad)) {
		switch {
		case i >= len(plain) && complaint == "":
			t.Errorf("sqlglot reads %s", bad[i-len(plain)])
		case i >= len(plain):
		case complaint != "":
			t.Errorf("%s: %s", plain[i], complaint)
		case plain[i] != statements[i]:
			changed++
		}
	}
	t.Logf("%d statements, of which %d have a form that sqlglot lacks", len(statements), changed)
}
