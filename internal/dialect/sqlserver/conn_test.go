package sqlserver_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlserver"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"sqlserver://ann:secret@db/shop":                       "db:1433 shop",
		"mssql://CORP%5Cann:secret@[::1]:7/my%20shop":          "[::1]:7 my shop",
		"sqlserver://ann:secret@db/shop?instance=EXPRESS":      `db\EXPRESS shop`,
		"sqlserver://ann:secret@db/EXPRESS?Database=shop":      `db\EXPRESS shop`,
		"sqlserver://ann:secret@db:7/EXPRESS?database=shop":    "db:7 shop",
		"sqlserver://ann:secret@db?database=shop&app+name=etl": "db:1433 shop",
	} {
		address, database, err := sqlserver.Place(url)
		must(t, err)
		equal(t, address+" "+database, want)
	}
	for url, words := range map[string]string{
		"sqlserver://ann:secret@db":                                                 "needs a database",
		"sqlserver://ann:secret@db/a?database=b&instance=c":                         "remove one",
		"sqlserver://ann:secret@db/shop?guid+conversion=true":                       "unknown parameter",
		"sqlserver://ann:secret@db/shop?timezone=Asia/Tokyo":                        "unknown parameter",
		"sqlserver://ann:secret@db/shop?encrypt=true&Encrypt=no":                    "twice",
		"sqlserver://ann:secret@db/shop?encrypt=secret":                             "encrypt must be",
		"sqlserver://ann:secret@db/shop?encrypt=strict&trustservercertificate=true": "always checks",
		"sqlserver://ann:secret@db:0/shop":                                          "port",
		"sqlserver://ann:1/secret@db/shop":                                          "percent-escaped",
		`sqlserver://ann:secret@db\EXPRESS/shop`:                                    "?instance=NAME",
		"sqlserver://ann:secret@db,1433/shop":                                       "HOST:1433",
		"sqlserver://db;password=secret":                                            "must look like",
	} {
		err := sqlserver.Check(url)
		if fails(t, err, dialect.Unusable, words); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%v quotes the password", err)
		}
	}
}

func TestTLS(t *testing.T) {
	const name = "db.levada.test"
	certificate, caFile := tds.Certificate(t, name)
	secure, plain := newSecureFake(t, certificate), newFake(t)
	checked := dialect.Options{CAFile: caFile, ServerName: name}
	for _, c := range []struct {
		server     *fake
		parameters string
		options    dialect.Options
		encrypted  bool
		complaint  string
	}{
		{secure, "", dialect.Options{}, true, ""},
		{plain, "", dialect.Options{}, false, ""},
		{secure, "?encrypt=disable", dialect.Options{}, false, ""},
		{secure, "?encrypt=true&TrustServerCertificate=true", dialect.Options{}, true, ""},
		{secure, "", checked, true, ""},
		{secure, "?encrypt=strict", checked, true, ""},
		{secure, "", dialect.Options{CAFile: caFile}, false, "tls_server_name"},
		{secure, "?encrypt=strict", dialect.Options{CAFile: caFile, ServerName: "other"}, false, "tls_server_name"},
		{secure, "?encrypt=true&hostnameincertificate=" + name, dialect.Options{}, false, "tls_ca_file"},
		{plain, "", checked, false, "does not support encryption"},
		{plain, "?encrypt=true&trustservercertificate=true", dialect.Options{}, false, "does not support encryption"},
	} {
		db, err := sqlserver.Open(c.server.url()+c.parameters, c.options)
		must(t, err)
		if conn, err := db.Reader(t.Context()); c.complaint != "" {
			fails(t, err, dialect.Unusable, c.complaint)
		} else {
			must(t, err)
			conn.Release()
			logins := c.server.seen("levada: session")
			equal(t, logins[len(logins)-1].Encrypted, c.encrypted)
		}
		must(t, db.Close())
	}
}

func TestLoginsThatCannotSucceed(t *testing.T) {
	f := newFake(t)
	db, err := sqlserver.Open("sqlserver://ann:secret@"+f.address+"/shop", dialect.Options{})
	must(t, err)
	defer db.Close()
	_, err = db.Reader(t.Context())
	fails(t, err, dialect.Unusable, "Login failed for user (error 18456); check the user")

	f.amend("session", facts{"version": "12.0.2000.8"})
	_, err = f.open(dialect.Options{}).Reader(t.Context())
	fails(t, err, dialect.Unusable, "2016 or later")
	f.amend("session", facts{"edition": 5}) // Azure has that version for ever
	f.connect()
}

func TestErrorsAreSortedByNumber(t *testing.T) {
	f := newFake(t)
	db := f.open(dialect.Options{})
	for _, c := range []struct {
		tds.Error
		cause         dialect.Cause
		words, column string
	}{
		{tds.Error{Number: 2601}, dialect.Duplicate, "error 2601", ""},
		{tds.Error{Number: 515, Message: "Cannot insert the value NULL into column 'due', table 'shop.dbo.t'; column does not allow nulls."}, dialect.BadData, "", "due"},
		{tds.Error{Number: 2628, Message: "String or binary data would be truncated in table 'shop.dbo.t', column 'note'. Truncated value: 'a'."}, dialect.BadData, "", "note"},
		{tds.Error{Number: 9420}, dialect.BadData, "", ""},
		{tds.Error{Number: 102}, dialect.BadStatement, "", ""},
		{tds.Error{Number: 208}, dialect.Missing, "", ""},
		{tds.Error{Number: 229, Message: "The INSERT permission was denied on the object 't', database 'shop', schema 'dbo'."}, dialect.Denied, "GRANT INSERT ON [dbo].[t]", ""},
		{tds.Error{Number: 262, Message: "CREATE TABLE permission denied in database 'shop'."}, dialect.Denied, "GRANT CREATE TABLE", ""},
		{tds.Error{Number: 1205, Class: 13}, dialect.Transient, "", ""},
		{tds.Error{Number: 3948}, dialect.Transient, "", ""},
		{tds.Error{Number: 513}, dialect.BadData, "", ""},
		{tds.Error{Number: 9002, Class: 17}, dialect.Transient, "log is full", ""},
		{tds.Error{Number: 824, Class: 24}, dialect.Transient, "was lost", ""},
	} {
		f.always("^DELETE", tds.Reply{Errors: []tds.Error{c.Error, {Number: 1750, Message: "See previous errors."}, c.Error}})
		conn, err := db.Writer(t.Context())
		must(t, err)
		_, err = conn.Exec(t.Context(), "DELETE t")
		conn.Release()
		fails(t, err, c.cause, c.words)
		if failure, ok := errors.AsType[*dialect.Error](err); ok {
			equal(t, failure.Column, c.column)
		}
	}
}

func TestParameters(t *testing.T) {
	f := newFake(t)
	conn := f.connect()
	_, err := conn.Exec(t.Context(), "UPDATE [a]]?] SET b = ?, c = ?, d = ?, e = ? /* /* ? */ ? */ WHERE f = N'?'",
		null, record.Value{Kind: record.Bytes}, decimal("-0.050"), text("é"))
	must(t, err)
	sent := f.seen("^UPDATE")[0]
	equal(t, sent.SQL, "UPDATE [a]]?] SET b = NULL, c = @p2, d = CAST(@p3 AS decimal(3,3)), e = @p4 /* /* ? */ ? */ WHERE f = N'?'")
	if equal(t, sent.Rows[0], tds.Row{{}, tds.UTF16("-0.050"), tds.UTF16("é")}); sent.Rows[0][0] == nil {
		t.Error("empty bytes became NULL")
	}
	_, err = conn.Exec(t.Context(), "SELECT ?, ?", null)
	fails(t, err, dialect.BadStatement, "2 parameters")
	_, err = conn.Exec(t.Context(), "SELECT ?", text("\xff"))
	fails(t, err, dialect.BadData, "UTF-8")
}

func TestASessionThatWasChangedIsPinnedAgainAndNotReused(t *testing.T) {
	long := make([]byte, 9000)
	f := newFake(t, oneColumn("varbinary(max)", long))
	db := f.open(dialect.Options{})
	for _, sql := range []string{"SET TEXTSIZE 10", "DELETE t; SET TEXTSIZE 10"} {
		conn, err := db.Reader(t.Context())
		must(t, err)
		_, err = conn.Exec(t.Context(), sql)
		must(t, err)
		rows, err := readAll(t, conn, "SELECT * FROM [t]")
		must(t, err)
		equal(t, len(rows[0][0].Bytes), len(long))
		conn.Release()
	}
	equal(t, len(f.seen("levada: session")), 2)
}

func TestSilence(t *testing.T) {
	for name, c := range map[string]struct {
		seen facts
		cut  bool
	}{
		"at work": {facts{"others": 9, "present": 1, "requests": 1}, false},
		"unseen":  {facts{"others": 0}, false},
		"idle":    {facts{"others": 9, "present": 1}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFake(t)
			f.set("visit", c.seen)
			f.on("^WAITFOR", func(tds.Request) tds.Reply {
				for t.Context().Err() == nil && (c.cut || len(f.seen("levada: visit")) < 2) {
					time.Sleep(10 * time.Millisecond)
				}
				return tds.Reply{}
			})
			conn, err := f.open(dialect.Options{StallTimeout: 200 * time.Millisecond}).Reader(t.Context())
			must(t, err)
			defer conn.Release()
			if _, err = conn.Exec(t.Context(), "WAITFOR DELAY '01:00'"); c.cut {
				fails(t, err, dialect.Transient, "stalled")
			} else {
				must(t, err)
			}
			equal(t, len(f.seen("^KILL 51$")) > 0, c.cut)
		})
	}
}

func TestTheNextLeaseEndsAnOrphan(t *testing.T) {
	f := newFake(t)
	f.set("visit", facts{"present": 1})
	f.always("^KILL", refusal(6102, "User does not have permission to use the KILL statement."))
	ctx, cancel := context.WithCancel(t.Context())
	f.on("^WAITFOR", func(tds.Request) tds.Reply {
		cancel()
		<-t.Context().Done()
		return tds.Reply{}
	})
	db := f.open(dialect.Options{})
	conn, err := db.Writer(t.Context())
	must(t, err)
	if _, err := conn.Exec(ctx, "WAITFOR DELAY '01:00'"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	conn.Release()
	conn, err = db.Writer(t.Context())
	must(t, err)
	conn.Release()
	equal(t, len(f.seen("^KILL 51$")), 1)
}
