package oracle

import (
	"context"
	"errors"
	"strings"
	"testing"

	goora "github.com/sijms/go-ora/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestSessions(t *testing.T) {
	f := NewFake(t)
	f.facts("19.0.0.0.0|AL32UTF8|AL16UTF16", "ALTER SYSTEM")
	f.Always("COMMIT_WAIT", scripted.Reply{Err: Ora(1031, "insufficient privileges")})
	f.Always(`gv\$session`, Texts("5|INACTIVE|SQL*Net message from client"))
	f.Always("KILL SESSION", scripted.Reply{})
	f.Always("log_mode", Texts("NOARCHIVELOG|YES"))
	db := f.Database(t, "?schema=hr")
	first := lease(t, db.Reader)
	server, err := first.Survey(t.Context())
	must(t, err)
	equal[any](t, []any{server.Version, server.ID, server.Settings[settingStringSize], server.MayCreate("APP")}, "19", "ORCL 42", "STANDARD", false)
	needs, err := first.Capture(t.Context())
	must(t, err)
	equal(t, []bool{needs[0].Met, needs[1].Met, needs[2].Met, needs[3].Met}, true, false, true, false)

	// A session whose connection is lost is ended by the next.
	first.(*conn).link.cut()
	first.Release()
	lease(t, db.Reader)
	equal(t, f.Sent("KILL"), "ALTER SYSTEM KILL SESSION '77,5,@1' IMMEDIATE")
	golden.Check(t, "session", distinct(f.Sent("")))

	for _, c := range []struct {
		reply   scripted.Reply
		working bool
	}{
		{Texts("5|ACTIVE|enq: TX - row lock contention"), true}, {Texts("5|ACTIVE|SQL*Net more data to client"), false},
		{Texts(), false}, {scripted.Reply{Err: Ora(942, "table or view does not exist")}, true},
	} {
		f.Always(`gv\$session`, c.reply)
		if working, err := db.(*database).working(t.Context(), session{}); working != c.working || err != nil {
			t.Errorf("%v is taken as working: %t, %v", c.reply, working, err)
		}
	}

	old := NewFake(t)
	old.facts("12.1.0.2.0|AL32UTF8|AL16UTF16", "")
	_, err = old.Database(t, "").Reader(t.Context())
	fails(t, err, dialect.Unusable, "12.2 or later")
}

func TestACancelledStatementIsKilledWhereTheUserMay(t *testing.T) {
	for privileges, killed := range map[string]bool{"ALTER SYSTEM": true, "": false} {
		f := NewFake(t)
		f.facts("19.0|AL32UTF8|AL16UTF16", privileges)
		f.Always(`gv\$session`, Texts("5|ACTIVE|"))
		ctx, cancel := context.WithCancel(t.Context())
		f.On("slow", func(scripted.Call) scripted.Reply {
			cancel()
			return scripted.Reply{Err: Ora(1013, "user requested cancel of current operation")}
		})
		db := f.Database(t, "")
		conn := begin(t, db)
		if _, err := conn.Exec(ctx, "SELECT slow FROM t"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		fails(t, conn.Commit(t.Context()), dialect.Transient, "lost")
		conn.Release()
		must(t, db.Close())
		equal(t, []bool{len(f.Sent("KILL")) > 0, len(f.Sent("^COMMIT")) > 0}, killed, false)
	}
}

func TestAStatementOutsideATransactionIsCommittedAndLeavesNoSettingBehind(t *testing.T) {
	f := NewFake(t)
	f.Always(`^CALL|^DELETE`, scripted.Reply{Affected: 3})
	db := f.Database(t, "")
	conn, before := lease(t, db.Writer), len(f.Calls())
	called, err := conn.Exec(t.Context(), "CALL p()")
	must(t, err)
	deleted, err := conn.Exec(t.Context(), "DELETE FROM t")
	must(t, err)
	equal(t, []int64{called, deleted}, 0, 3)
	equal(t, f.Sent("")[before:], "BEGIN", "CALL p()", "COMMIT", pinMeaning, "BEGIN", "DELETE FROM t", "COMMIT")
	conn.Release()
	begin(t, db).Release()
	equal(t, []int{len(f.Sent("product_component_version")), len(f.Sent("^ROLLBACK$"))}, 2, 1)
}

func TestAnAttemptWhoseSavepointIsGoneLosesTheTransaction(t *testing.T) {
	f := NewFake(t)
	f.Always("^ROLLBACK TO", scripted.Reply{Err: Ora(1086, "savepoint never established")})
	conn := begin(t, f.Database(t, ""))
	fails(t, conn.Attempt(t.Context(), func() error { return dialect.Errorf(dialect.BadData, "a bad row") }), dialect.Transient, "a bad row")
	fails(t, conn.Commit(t.Context()), dialect.Transient, "lost")
	equal(t, f.Sent("^COMMIT"))
}

func TestParameters(t *testing.T) {
	own := &server{charset: "WE8MSWIN1252", national: standardUTF16}
	long := strings.Repeat("é", 2000)
	sql, bound, err := bindArguments(`SELECT q'[it's ?]', nq'!?'!', 'o''?', "?" /* ? */, ??, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? -- ?`+"\nFROM dual", []record.Value{
		null, value.Bool(true), decimal("-0.5"), value.Float64(0.5), parsed(record.Date, "1969-12-31"), parsed(record.Time, "01:02:03"),
		text("é"), text("ж"), text(long), blob("\x00"),
	}, own)
	must(t, err)
	equal(t, []string{sql}, `SELECT q'[it's ?]', nq'!?'!', 'o''?', "?" /* ? */, ?, :p1, :p2, TO_NUMBER(:p3), TO_BINARY_DOUBLE(:p4), `+
		`TO_DATE(:p5, 'SYYYY-MM-DD HH24:MI:SS'), TO_DSINTERVAL(:p6), :p7, :p8, :p9, :p10 -- ?`+"\nFROM dual")
	if clob, ok := bound[8].(goora.Clob); !ok || clob.String != long {
		t.Errorf("a long text is bound as %T", bound[8])
	}
	bound[8] = nil
	equal[any](t, bound, "", int64(1), "-0.5", "5.0000000000000000E-01", "1969-12-31 00:00:00", "0 01:02:03.000000000", "é", goora.NVarChar("ж"), nil, []byte{0})

	_, _, err = bindArguments("SELECT ?, ?", []record.Value{null}, own)
	fails(t, err, dialect.BadStatement, "2 parameters")
	_, _, err = bindArguments("SELECT ?", []record.Value{text("")}, own)
	fails(t, err, dialect.BadData, "NULL of an empty value")

	f := NewFake(t)
	f.facts("19.0|WE8MSWIN1252|AL16UTF16", "")
	_, err = lease(t, f.Database(t, "").Writer).Exec(t.Context(), "DELETE FROM t WHERE v = 'ж'")
	fails(t, err, dialect.BadStatement, "lacks")
}
