package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func readCatalogue(t testing.TB, db dialect.Database) *schema.Catalogue {
	t.Helper()
	conn := lease(t, db)
	defer conn.Release()
	catalogue, err := conn.Catalogue(t.Context(), nil)
	must(t, err)
	return catalogue
}

// catalogueOf makes tables in a fresh database, and reads them.
func catalogueOf(t testing.TB, ddl string) (*dbtest.Database, *schema.Catalogue) {
	t.Helper()
	server := dbtest.MariaDB(t)
	server.Exec(t, ddl)
	return server, readCatalogue(t, open(t, server.URL, dialect.Options{}))
}

func tableNamed(t testing.TB, catalogue *schema.Catalogue, name string) *schema.Definition {
	t.Helper()
	i := slices.IndexFunc(catalogue.Tables, func(table *schema.Definition) bool { return table.Name.Name == name })
	if i < 0 {
		t.Fatalf("the catalogue has no table %s", name)
	}
	return catalogue.Tables[i]
}

// built is a database that a design has been applied to.
type built struct {
	*dbtest.Database
	db     dialect.Database
	wanted *schema.Catalogue
	design *dialect.Design
}

// create designs the tables for a fresh database, and makes them as they are before a load.
func create(t testing.TB, wanted *schema.Catalogue) *built {
	t.Helper()
	b := &built{Database: dbtest.MariaDB(t), wanted: wanted}
	b.db = open(t, b.URL, dialect.Options{SkipForeignKeys: true})
	for _, table := range wanted.Tables {
		table.Name.Schema = b.Name
		for i := range table.ForeignKeys {
			table.ForeignKeys[i].Parent.Schema = b.Name
		}
	}
	b.design = b.db.Design(wanted, readCatalogue(t, b.db).Server)
	b.apply(t, b.design.Before...)
	conn := lease(t, b.db)
	defer conn.Release()
	for i, table := range b.design.Tables {
		b.apply(t, table.Create)
		got := describe(t, conn, wanted.Tables[i].Name.Name).Columns
		for j, column := range wanted.Tables[i].Columns {
			if column.Override != "" {
				got[j] = table.Columns[j]
			}
		}
		if diff := cmp.Diff(table.Columns, got, cmpopts.IgnoreFields(schema.Type{}, "Special")); diff != "" {
			t.Errorf("%s: -designed +described:\n%s", table.Create.What, diff)
		}
	}
	return b
}

// complete does all that follows a load.
func (b *built) complete(t testing.TB) *built {
	t.Helper()
	for _, table := range b.design.Tables {
		b.apply(t, slices.Concat(table.Index...)...)
	}
	for _, table := range b.design.Tables {
		for _, key := range table.ForeignKeys {
			b.apply(t, key.Add)
		}
		b.apply(t, table.Finish...)
	}
	b.apply(t, b.design.After...)
	return b
}

// apply runs each step twice, as a process does that races its killed predecessor.
func (b *built) apply(t testing.TB, steps ...dialect.Step) {
	t.Helper()
	for _, step := range steps {
		for _, mayBeDone := range []bool{true, false} {
			if err := dialect.Apply(t.Context(), b.db, step, mayBeDone); err != nil {
				t.Fatalf("%.3000s\n%v", step.SQL, err)
			}
		}
	}
}

func noteLines(design *dialect.Design) (lines []string) {
	notes := design.Notes
	for _, table := range design.Tables {
		notes = slices.Concat(notes, table.Notes)
	}
	for _, note := range notes {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s: %s %s", note.Kind, note.Subject, note.Text, note.Fix)))
	}
	return lines
}

// wantNotes wants one note for each pattern, and no other.
func wantNotes(t testing.TB, design *dialect.Design, patterns ...string) {
	t.Helper()
	lines := noteLines(design)
	for _, pattern := range patterns {
		if i := slices.IndexFunc(lines, regexp.MustCompile(pattern).MatchString); i >= 0 {
			lines = slices.Delete(lines, i, i+1)
		} else {
			t.Errorf("no note matches %q", pattern)
		}
	}
	for _, line := range lines {
		t.Errorf("unwanted note: %s", line)
	}
}

// creation is SHOW CREATE TABLE, with the keys and constraints sorted.
func creation(t testing.TB, server *dbtest.Database, table string) []string {
	t.Helper()
	text := strings.ReplaceAll(server.Rows(t, "SHOW CREATE TABLE "+quoteName(table))[0], quoteName(server.Name)+".", "")
	var lines, keys []string
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimSuffix(line, ","); strings.Contains(line, "KEY ") || strings.HasPrefix(line, "  CONSTRAINT") {
			keys = append(keys, line)
		} else {
			lines = append(lines, line)
		}
	}
	return append(lines, slices.Sorted(slices.Values(keys))...)
}

func wantCreation(t testing.TB, server *dbtest.Database, table string, parts ...string) {
	t.Helper()
	text := strings.Join(creation(t, server, table), "\n")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%.3000s", part, text)
		}
	}
}

func wantRefusal(t testing.TB, server *dbtest.Database, sql, mention string) {
	t.Helper()
	if err := server.Run(sql); err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("%.200s gave %v, want %q", sql, err, mention)
	}
}

// forProduct chooses by the server that the tests run on.
func forProduct[T any](server *dbtest.Database, mariaDB, mySQL T) T {
	if server.Server.IsMariaDB() {
		return mariaDB
	}
	return mySQL
}
