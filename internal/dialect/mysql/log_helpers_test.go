package mysql

import (
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// following is a stream of some tables, with its reader.
type following struct {
	*testing.T
	server *dbtest.Database
	db     dialect.Database
	log    dialect.Log
	stream dialect.Stream
	start  string
	reader dialect.LogReader
}

func streamOf(t *testing.T, server *dbtest.Database, tables ...string) *following {
	f := &following{T: t, server: server, db: open(t, server.URL, dialect.Options{}), stream: dialect.Stream{Name: "levada_" + server.Name}}
	f.log = f.db.(dialect.Logged).Log()
	for _, name := range tables {
		f.stream.Tables = append(f.stream.Tables, schema.TableName{Schema: server.Name, Name: name})
	}
	return f
}

func follow(t *testing.T, server *dbtest.Database, tables ...string) *following {
	t.Helper()
	f := streamOf(t, server, tables...)
	var err error
	f.start, err = f.log.Establish(t.Context(), f.stream, "")
	must(t, err)
	f.readFrom(f.start)
	return f
}

func (f *following) readFrom(position string) {
	f.Helper()
	reader, err := f.log.Read(f.Context(), f.stream, position)
	must(f, err)
	f.Cleanup(func() { reader.Close() })
	f.reader = reader
}

func (f *following) head() string {
	f.Helper()
	head, err := f.log.Head(f.Context())
	must(f, err)
	return head
}

func (f *following) drain(visit func(*change.Change)) {
	f.Helper()
	for head := f.head(); !f.log.Reached(f.reader.Position(), head); {
		began, err := f.reader.Next(f.Context(), time.Now().Add(time.Minute), func(c *change.Change) error { visit(c); return nil })
		if must(f, err); !began {
			f.Fatalf("the reader stays at %s, before %s", f.reader.Position(), head)
		}
	}
}

// changes spells those that have not been read yet.
func (f *following) changes() (lines []string) {
	f.Helper()
	f.drain(func(c *change.Change) {
		words := []string{c.Operation.String(), c.Table.Name.Name}
		for _, row := range []record.Row{c.Before, c.After} {
			if row != nil {
				words = append(words, show([]record.Row{row})...)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	})
	return lines
}

// after runs statements in one privileged session, and checks their changes.
func (f *following) after(statements string, want ...string) {
	f.Helper()
	f.server.AdminExec(f, statements)
	if got := f.changes(); strings.Join(got, "\n") != strings.Join(want, "\n") {
		f.Errorf("%s:\n got %.1000q\nwant %.1000q", statements, got, want)
	}
}

func either(server *dbtest.Database, mariaDB, mySQL string) string {
	if server.IsMySQL() {
		return mySQL
	}
	return mariaDB
}
