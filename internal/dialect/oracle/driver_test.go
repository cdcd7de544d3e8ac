package oracle

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/converters"
	"github.com/sijms/go-ora/v2/network"
	"github.com/sijms/go-ora/v2/trace"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// The tests here run the real driver's own code, on a connection that has no server.

func serverless(t *testing.T, charsetID int) *goora.Connection {
	conn, err := goora.NewConnection("oracle://u:p@nowhere.invalid:1/s", nil)
	must(t, err)
	conn.State = goora.Opened
	*field[*goora.TCPNego](conn, "tcpNego") = &goora.TCPNego{ServerCharset: charsetID, ServernCharset: standardUTF16ID}
	*field[converters.IStringConverter](conn, "sStrConv") = converters.NewStringConverter(charsetID)
	*field[converters.IStringConverter](conn, "nStrConv") = converters.NewStringConverter(standardUTF16ID)
	*field[*network.Session](conn, "session") = network.NewSessionWithInputBufferForDebug(nil)
	*field[trace.Tracer](conn, "tracer") = trace.NilTracer()
	driverInternals{conn}.convertStrictly()
	return conn
}

func TestTheDriverHasTheInternalsThatWeReach(t *testing.T) {
	conn := serverless(t, standardUTF8ID)
	inside, stmt := driverInternals{conn}, goora.NewStmt("SELECT 1 FROM dual", conn)
	inside.prefetch(25, configurations.STREAM)
	// With no socket it fails, but only after it has taken our settings.
	_ = shielded(func() error { _, err := stmt.Query_(nil); return err })
	if rows := *field[int](stmt, "_noOfRowsToFetch"); rows != 24 || !inside.unfinished(stmt) || inside.columns(stmt, nil) != nil {
		t.Errorf("it would fetch %d rows", rows)
	}
	inside.pace(stmt, 7)
	equal(t, []int{*field[int](stmt, "_noOfRowsToFetch")}, 7)

	session := *field[*network.Session](conn, "session")
	for code, want := range map[int]bool{0: false, errNoData: true} {
		if session.Summary = (&network.SummaryObject{RetCode: code}); session.HasError() || inside.foundNoData() != want {
			t.Errorf("ORA-%d is an error to the driver, or is not found", code)
		}
	}
}

// onTheWire gives an array to the driver, and returns its type and its elements as they would be sent.
func onTheWire(t *testing.T, conn *goora.Connection, array any) (info goora.ParameterInfo, elements []string) {
	stmt := goora.NewStmt(loadTag+"INSERT INTO t VALUES (:1)", conn)
	if _, err := stmt.Exec([]driver.Value{array}); err == nil || !strings.Contains(err.Error(), "closed connection") {
		t.Fatalf("%T did not get as far as the socket: %v", array, err)
	}
	for _, element := range (*field[driver.Value](&stmt.Pars[0], "iPrimValue")).([][]byte) {
		elements = append(elements, fmt.Sprintf("%x", element))
	}
	return stmt.Pars[0], elements
}

func TestArraysAsTheDriverEncodesThem(t *testing.T) {
	for _, c := range []struct {
		sql        string
		charsetID  int
		v          record.Value
		wire, form int
		want       string
	}{
		{"NUMBER(18)", standardUTF8ID, integer(-999999999999999999), 2, 0, "36" + strings.Repeat("02", 9) + "66"},
		{"NUMBER(9)", standardUTF8ID, integer(100), 2, 0, "c202"},
		{"NUMBER(9)", standardUTF8ID, integer(0), 2, 0, "80"},
		{"NUMBER", standardUTF8ID, decimal("0.5"), 1, 1, "302e35"},
		{"VARCHAR2(9)", standardUTF8ID, text("😀"), 1, 1, "f09f9880"},
		{"VARCHAR2(9)", oldUTF8ID, text("😀"), 1, 1, "eda0bdedb880"},
		{"VARCHAR2(9)", 178, text("€"), 1, 1, "80"},
		{"NVARCHAR2(9)", 178, text("ж😀"), 1, 2, "0436d83dde00"},
		{"RAW(9)", standardUTF8ID, blob("\x00\xff"), 23, 0, "00ff"},
		{"BLOB", standardUTF8ID, blob("\x00"), 23, 0, "00"},
	} {
		s := parseShape(c.sql)
		column := &columnBatch{encoder: encoder{s, standardUTF8}, isInt: s.kind() == record.Int}
		// The last element decides the type, so it is the NULL.
		for _, v := range []record.Value{null, c.v, null} {
			encoded, err := column.encode(v, &server{})
			must(t, err)
			column.cells = append(column.cells, encoded)
		}
		var bound binds
		column.bind(&bound, 0, 3)
		info, elements := onTheWire(t, serverless(t, c.charsetID), bound[0])
		equal(t, elements, "", c.want, "")
		if int(info.DataType) != c.wire || info.CharsetForm != c.form || info.MaxLen < len(c.want)/2 {
			t.Errorf("%s goes as type %d of form %d and %d bytes", c.sql, info.DataType, info.CharsetForm, info.MaxLen)
		}
	}
	// A LOB that is NULL makes no temporary one, which would need a server.
	for sql, wire := range map[string]goora.TNSType{"CLOB": goora.OCIClobLocator, "NCLOB": goora.OCIClobLocator, "BLOB": goora.OCIBlobLocator} {
		column := &columnBatch{encoder: encoder{parseShape(sql), standardUTF8}}
		info, elements := onTheWire(t, serverless(t, standardUTF8ID), column.locators([]cell{{}, {valid: true, text: "small"}}))
		if equal(t, elements, "", ""); info.DataType != wire {
			t.Errorf("%s goes as type %d", sql, info.DataType)
		}
	}
}

func TestWhatTheDriverDecodesAndWhatItLoses(t *testing.T) {
	decoded := func(stored ...byte) string {
		var n goora.Number
		*field[[]byte](&n, "data") = stored
		spelled, err := n.String()
		must(t, err)
		v, _, _ := readNumber(spelled, nil)
		return show(v)
	}
	equal(t, []string{
		decoded(0x80), decoded(0xc0, 51), decoded(0xc2, 2), decoded(0x3e, 100, 51, 102), decoded(0xbe, 5, 21), decoded(0xff, 101),
		decoded(append([]byte{0xd3}, strings.Repeat("\x64", 19)...)...),
	}, "decimal 0", "decimal 0.5", "decimal 100", "decimal -1.5", "decimal 0.0000042", "text Infinity", "decimal "+strings.Repeat("9", 38))
	equal(t, []string{converters.ConvertIntervalYM_DTY([]byte{0x80, 0, 0, 0, 59})}, "-00-01")

	// These are why shape.reading exists. If the driver mends one, its conversion can go.
	julian, err := converters.DecodeDate([]byte{115, 100, 2, 29, 1, 1, 1})
	must(t, err)
	equal(t, []string{decoded(0x80, 2), julian.Format("2006-01-02"), converters.ConvertIntervalDS_DTY([]byte{0x80, 0, 0, 0, 60, 60, 60, 0x80, 0, 0, 5})},
		"decimal 0", "1500-03-01", "+00 00:00:00.000000")
}

func TestBytesThatAreNoTextDoNotBecomeQuestionMarks(t *testing.T) {
	for _, c := range []struct {
		set       charset
		raw, want string
	}{
		{"US7ASCII", "why?", "why?"}, {"US7ASCII", "caf\xe9", ""}, {"WE8MSWIN1252", "\x80?", "€?"}, {"JA16SJIS", "\x82\xa0?", "あ?"},
		{oldUTF8, "a\xed\xa0\xbd\xed\xb8\x80é", "a😀é"}, {oldUTF8, "\xed\xa0\xbd", ""},
		{standardUTF16, "\xff\xfd", "\ufffd"}, {standardUTF16, "\xd8\x3d\x00a", ""},
	} {
		if got := c.set.converter().Decode([]byte(c.raw)); dialect.When(utf8.ValidString(got), got) != c.want {
			t.Errorf("%q in %s is %q, want %q", c.raw, c.set, got, c.want)
		}
	}
}

func TestTheDriverKnowsTheKindOfOurStatements(t *testing.T) {
	for sql, want := range map[string]goora.StmtType{
		"-- it's mine\n/* a */ -- b\nSELECT 1 FROM dual": goora.SELECT,
		loadTag + "MERGE INTO t":                         goora.DML,
		syntax{}.CreateLedger(tableT):                    goora.PLSQL,
	} {
		stmt := goora.NewStmt(withoutLeadingLineComments(sql), nil)
		if got := reflect.ValueOf(stmt).Elem().FieldByName("stmtType").Int(); got != int64(want) {
			t.Errorf("%s is of kind %d", sql, got)
		}
	}
}
