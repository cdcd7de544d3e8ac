package oracle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func openView(t *testing.T, f *Fake, request dialect.ViewRequest) (dialect.View, error) {
	request.Tables = append(request.Tables, tableT)
	v, err := f.Database(t, "").View(t.Context(), request)
	if err == nil {
		t.Cleanup(func() { _ = v.Close() })
	}
	return v, err
}

const markOf = "oracle PDB, system 42 at SCN "

var (
	absent = scripted.Reply{Err: Ora(942, "table or view does not exist")}
	tooOld = scripted.Reply{Err: Ora(1555, "snapshot too old")}
)

func TestEveryQueryOfAViewIsAsOfItsSCN(t *testing.T) {
	f := NewFake(t)
	f.Add(numbered(2))
	v, err := openView(t, f, dialect.ViewRequest{Readers: 2})
	must(t, err)
	f.SCN.Add(5)
	conn := lease(t, v.Reader)
	got, err := readAll(t, conn, `SELECT "ID" FROM "T" ORDER BY "ID"`)
	must(t, err)
	equal(t, got, "integer 0", "integer 1")
	equal(t, f.Sent(`ORDER BY "ID".\) AS OF`), "SELECT * FROM (SELECT \"ID\" FROM \"T\" ORDER BY \"ID\"\n) AS OF SCN 1000")
	equal(t, []string{v.Mark(), v.Weakness()}, markOf+"1000", "")
	golden.Check(t, "view", distinct(f.Sent("SCN|scn")))

	_, err = conn.Exec(t.Context(), "DELETE FROM t")
	fails(t, err, dialect.BadStatement, "takes no DELETE")
	// What cannot be a subquery is not read as of now instead.
	f.Always(`1 = 0`, scripted.Reply{Err: Ora(918, "column ambiguously defined")})
	_, err = readAll(t, conn, `SELECT "ID", "ID" FROM "T"`)
	fails(t, err, dialect.BadStatement, "ORA-00918")

	f.Add(numbered(2))
	for _, code := range []int{1555, 1466, 8180, 8181, 8103} {
		f.Always(`AS OF`, scripted.Reply{Err: Ora(code, "gone")})
		_, err = readAll(t, conn, `SELECT "ID" FROM "T"`)
		fails(t, err, dialect.ViewLost, "at SCN 1000")
	}
	equal(t, f.Sent("SCN 1005"))
}

func TestResume(t *testing.T) {
	for resume, want := range map[string]string{
		markOf + "900": "900", markOf + "7": "1000", "oracle OTHER, system 43 at SCN 900": "1000", markOf + "900 OR 1": "1000",
	} {
		f := NewFake(t)
		f.Add(numbered(1))
		f.Always(`"T" AS OF SCN 7 `, tooOld)
		v, err := openView(t, f, dialect.ViewRequest{Resume: resume})
		must(t, err)
		equal(t, []string{v.Mark()}, markOf+want)
	}
}

func TestAViewWaitsForATableThatIsSecondsOld(t *testing.T) {
	f := NewFake(t)
	f.Add(numbered(1))
	f.On(`"T" AS OF SCN 100[01] `, func(scripted.Call) scripted.Reply {
		f.SCN.Add(1)
		return scripted.Reply{Err: Ora(1466, "unable to read data - table definition has changed")}
	})
	v, err := openView(t, f, dialect.ViewRequest{})
	must(t, err)
	equal(t, []string{v.Mark()}, markOf+"1002")
}

func TestAnOrdinaryUserWaitsForAnSCNThatIsNotBehind(t *testing.T) {
	f := NewFake(t)
	f.Always(`current_scn`, absent)
	f.Always(`DBMS_FLASHBACK`, scripted.Reply{Err: Ora(904, "invalid identifier")})
	f.On(`TIMESTAMP_TO_SCN`, func(scripted.Call) scripted.Reply { return Texts(fmt.Sprint(f.SCN.Add(1) / 3)) })
	v, err := f.Database(t, "").View(t.Context(), dialect.ViewRequest{})
	must(t, err)
	defer v.Close()
	equal(t, []string{v.Mark()}, markOf+"335")
	golden.Check(t, "view_of_an_ordinary_user", distinct(f.Sent("DBMS_FLASHBACK|TIMESTAMP_TO_SCN|last_ddl_time")))
}

func TestAViewWithoutFlashback(t *testing.T) {
	const grant = `GRANT FLASHBACK ON "APP"."T" TO "APP"`
	f := NewFake(t)
	f.Add(numbered(1))
	f.Always(`"T" AS OF`, scripted.Reply{Err: Ora(1031, "insufficient privileges")})
	_, err := openView(t, f, dialect.ViewRequest{Readers: 2})
	fails(t, err, dialect.Denied, grant)

	for readers, weak := range map[int]bool{1: false, 2: true} {
		before := len(f.Sent("READ ONLY"))
		v, err := openView(t, f, dialect.ViewRequest{Readers: readers, Weaker: weak})
		must(t, err)
		if v.Mark() != "" || strings.Contains(v.Weakness(), grant) != weak || len(f.Sent("READ ONLY")) != before+readers {
			t.Errorf("%d readers have the mark %q and the weakness %q", readers, v.Mark(), v.Weakness())
		}
		conn := lease(t, v.Reader)
		got, err := readAll(t, conn, `SELECT "ID" FROM "T"`)
		must(t, err)
		equal(t, got, "integer 0")
		_, err = conn.Exec(t.Context(), "BEGIN COMMIT; END;")
		fails(t, err, dialect.BadStatement, "takes no BEGIN")
	}
	golden.Check(t, "view_without_flashback", distinct(f.Sent("READ ONLY")))
}

func TestPagingSQL(t *testing.T) {
	var statements []string
	page := func(sql string, v record.Value, want string) {
		t.Helper()
		literal, err := syntax{}.Literal(columnsOf("K " + sql)[0], v)
		must(t, err)
		equal(t, []string{literal}, want)
		statements = append(statements, syntax{}.Select(dialect.Select{Table: tableT, Where: []string{`"K" > ` + literal}}))
	}
	page("NUMBER(9)", integer(-5), "-5")
	page("NUMBER", decimal("0."+strings.Repeat("0", 50)+"12"), "1.2E-51")
	page("BINARY_FLOAT", value.Float32(0.1), "TO_BINARY_FLOAT('1.00000001E-01')")
	page("VARCHAR2(9)", text("o'k ?"), "'o''k ?'")
	page("VARCHAR2(9)", text("a\x00"), "('a' || CHR(0))")
	page("VARCHAR2(9)", text(""), "CHR(0)")
	page("CHAR(3)", text(""), "' '")
	page("CHAR(3)", text("a\x00"), "CAST(('a' || CHR(0)) AS CHAR(3 BYTE))")
	page("NVARCHAR2(9)", text(`\😀'`), `UNISTR('\005C\D83D\DE00''')`)
	page("NCHAR(3)", text("a"), "CAST(UNISTR('a') AS NCHAR(3))")
	page("RAW(2)", blob("\x00\xff"), "HEXTORAW('00FF')")
	page("DATE", text("1500-02-29 00:00:00"), "TO_DATE('1500-02-29 00:00:00', 'SYYYY-MM-DD HH24:MI:SS')")
	page("TIMESTAMP(0)", text("2020-01-02 03:04:05.000000001"), "TO_TIMESTAMP('2020-01-02 03:04:05.000000001', 'SYYYY-MM-DD HH24:MI:SS.FF9')")
	page("TIMESTAMP WITH TIME ZONE", text("2020-01-02 03:04:05+01:00[+01:00]"),
		"FROM_TZ(TO_TIMESTAMP('2020-01-02 02:04:05.000000000', 'SYYYY-MM-DD HH24:MI:SS.FF9'), '+00:00') AT TIME ZONE TRIM('+01:00')")
	page("INTERVAL DAY TO SECOND", text("-25:00:00"), "TO_DSINTERVAL('-1 01:00:00.000000000')")
	for _, sql := range []string{"CLOB", "LONG", "XMLTYPE", "BFILE"} {
		_, err := syntax{}.Literal(columnsOf("K " + sql)[0], text("a"))
		fails(t, err, dialect.BadStatement, "cannot be a key")
	}
	keys := []string{`"A"`, `"B"`}
	after := syntax{}.Compare(keys, ">", []string{"1", "2"})
	equal(t, []string{after}, `("A" >= 1 AND ("A" > 1 OR ("A" = 1 AND "B" > 2)))`)
	golden.Check(t, "paging", append(statements,
		syntax{}.Select(dialect.Select{Table: tableT, Columns: keys, Where: []string{after}, OrderBy: keys, Offset: 9, Limit: 1}),
		syntax{}.Select(dialect.Select{Table: tableT, Columns: keys, OrderBy: keys, Descending: true, Limit: 1, ShareLock: true}),
		syntax{}.Select(dialect.Select{Table: schema.TableName{Name: "q"}, Query: "SELECT 1 FROM dual -- one", Columns: []string{syntax{}.Count()}})))
}
