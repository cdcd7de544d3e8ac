package translate_test

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a fresh database with one connection to it.
type server struct {
	dialect.Database
	conn  dialect.Conn
	name  string
	plain *dbtest.Database
}

func connect(t *testing.T, engine dbtest.Engine) *server {
	plain := engine.Fresh(t)
	db, err := open.Database(plain.URL, dialect.Options{})
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	conn, err := db.Writer(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	return &server{db, conn, engine.Name, plain}
}

func (s *server) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		if _, err := s.conn.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v in %s", s.name, err, sql)
		}
	}
}

// values spells one column so that the same values read the same on every engine.
func (s *server) values(t *testing.T, column, table string) (texts []string) {
	t.Helper()
	rows, err := s.conn.Query(t.Context(), "SELECT "+column+" FROM "+table+" ORDER BY id")
	must(t, err)
	defer rows.Close()
	for {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return texts
		}
		must(t, err)
		v := row[0]
		if v.Kind == record.Bool {
			v.Kind = record.Int
		}
		if v.Kind == record.Null {
			v = value.Text("<null>")
		}
		texts = append(texts, strings.TrimSuffix(string(value.AppendText(nil, v)), "+00:00"))
	}
}

// eachPair makes tables on every engine, and then has the other engines' designers make them again.
func eachPair(t *testing.T, cases map[string][]example, create func(source *server, examples []example), test func(t *testing.T, p pair, e example, i int)) {
	for _, from := range dbtest.Engines {
		source := connect(t, from)
		create(source, cases[from.Name])
		for _, to := range dbtest.Engines {
			t.Run(from.Name+" to "+to.Name, func(t *testing.T) {
				p := pair{source: source, target: connect(t, to)}
				p.copySchema(t)
				for i, e := range cases[from.Name] {
					test(t, p, e, i)
				}
			})
		}
	}
}

type pair struct {
	source, target *server
	// notes has what was not carried over, by table.
	notes map[string][]schema.Note
}

func (p *pair) copySchema(t *testing.T) {
	wanted, err := p.source.conn.Catalogue(t.Context(), nil)
	must(t, err)
	to, err := p.target.conn.Survey(t.Context())
	must(t, err)
	for _, table := range wanted.Tables {
		table.Name.Schema = to.DefaultSchema
	}
	design := p.target.Design(wanted, to)
	p.notes = map[string][]schema.Note{}
	steps := design.Before
	for i, table := range design.Tables {
		steps = slices.Concat(steps, []dialect.Step{table.Create}, slices.Concat(table.Index...))
		p.notes[wanted.Tables[i].Name.Name] = slices.DeleteFunc(table.Notes, func(n schema.Note) bool { return n.Kind != schema.NotCarried })
		for j, column := range table.Columns {
			if was := wanted.Tables[i]; was.Columns[j].Generated && !column.Generated {
				p.notes[was.Name.Name] = append(p.notes[was.Name.Name], schema.Note{Subject: column.Name, Text: "it is an ordinary column"})
			}
		}
	}
	for _, step := range steps {
		p.target.exec(t, step.SQL...)
	}
}

// carried holds the design to what the example expects of it.
func (p pair) carried(t *testing.T, e example, table, subject string) bool {
	t.Helper()
	at := slices.IndexFunc(p.notes[table], func(n schema.Note) bool { return strings.Contains(n.Subject, subject) })
	switch want := !strings.Contains(e.notTo, p.target.name); {
	case want && at >= 0:
		t.Errorf("%s is not carried: %s", e.sql, p.notes[table][at].Text)
	case !want && at < 0:
		t.Errorf("%s is carried", e.sql)
	}
	return at < 0
}

func TestGeneratedColumnsGiveTheSameValues(t *testing.T) { compareGenerated(t, generated) }

func compareGenerated(t *testing.T, cases map[string][]example) {
	name := func(i int) string { return fmt.Sprintf("g%03d", i) }
	eachPair(t, cases, func(source *server, examples []example) {
		sql := "CREATE TABLE t (" + columnsOf(source.name)
		for i, e := range examples {
			declared, expression, _ := strings.Cut(e.sql, ": ")
			sql += fmt.Sprintf(", %s %s GENERATED ALWAYS AS (%s) STORED", name(i), declared, expression)
		}
		source.exec(t, sql+")", insert("t", rows...))
	}, func(t *testing.T, p pair, e example, i int) {
		if i == 0 {
			p.target.exec(t, insert("t", rows...))
		}
		if !p.carried(t, e, "t", name(i)) {
			return
		}
		if got, want := p.target.values(t, name(i), "t"), p.source.values(t, name(i), "t"); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", e.sql, got, want)
		}
	})
}

func TestChecksAdmitTheSameRows(t *testing.T) {
	admitted := func(t *testing.T, s *server, table string) (verdicts []bool) {
		must(t, s.conn.Begin(t.Context()))
		for _, row := range rows {
			err := s.conn.Attempt(t.Context(), func() error {
				_, err := s.conn.Exec(t.Context(), insert(table, row))
				return err
			})
			if err != nil && dialect.CauseOf(err) != dialect.BadData {
				t.Fatal(err)
			}
			verdicts = append(verdicts, err == nil)
		}
		must(t, s.conn.Commit(t.Context()))
		return verdicts
	}
	eachPair(t, checks, func(source *server, examples []example) {
		for i, e := range examples {
			source.exec(t, fmt.Sprintf("CREATE TABLE t%d (%s, CONSTRAINT c%[1]d CHECK (%[3]s))", i, columnsOf(source.name), e.sql))
		}
	}, func(t *testing.T, p pair, e example, i int) {
		table := fmt.Sprint("t", i)
		if !p.carried(t, e, table, "check") {
			return
		}
		if got, want := admitted(t, p.target, table), admitted(t, p.source, table); !slices.Equal(got, want) || !slices.Contains(want, false) {
			t.Errorf("%s admits %v, and in the source %v", e.sql, got, want)
		}
	})
}

var uuidForm = regexp.MustCompile(`^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$`)

func TestDefaultsGiveTheSameValues(t *testing.T) {
	name := func(i int) string { return fmt.Sprintf("d%03d", i) }
	eachPair(t, defaults, func(source *server, examples []example) {
		sql := "CREATE TABLE t (id int"
		for i, e := range examples {
			sql += ", " + name(i) + " " + e.sql
		}
		source.exec(t, sql+")", "INSERT INTO t (id) VALUES (1)")
	}, func(t *testing.T, p pair, e example, i int) {
		if i == 0 {
			p.target.exec(t, "INSERT INTO t (id) VALUES (1)")
		}
		if !p.carried(t, e, "t", name(i)) {
			return
		}
		got, want := p.target.values(t, name(i), "t")[0], p.source.values(t, name(i), "t")[0]
		digitless := regexp.MustCompile(`\.\d+$|\d`)
		switch {
		case got == want:
		case uuidForm.MatchString(want) && uuidForm.MatchString(got):
		case clockWords.MatchString(e.sql) && digitless.ReplaceAllString(got, "") == digitless.ReplaceAllString(want, "") && len(got) >= 8:
		default:
			t.Errorf("%s gives %q, want %q", e.sql, got, want)
		}
	})
}

var clockWords = regexp.MustCompile(`(?i)now|current_|utc_|curdate|localtime|unix`)

func TestClocksKeepTheirZone(t *testing.T) {
	// These are nine hours ahead. SQLite has only the zone of the process.
	zones := map[string]string{
		"postgres": "SET TIME ZONE 9; ",
		"mariadb":  "SET time_zone = '+09:00'; ",
	}
	eachPair(t, clocks, func(source *server, examples []example) {
		for i, e := range examples {
			source.exec(t, fmt.Sprintf("CREATE TABLE t%d (id int, v %s)", i, e.sql))
		}
	}, func(t *testing.T, p pair, e example, i int) {
		table, want := fmt.Sprint("t", i), time.Now().UTC()
		p.target.plain.Exec(t, zones[p.target.name]+"INSERT INTO "+table+" (id) VALUES (1)")
		if _, offset := time.Now().Zone(); e.local && p.target.name == "sqlite" {
			want = want.Add(time.Duration(offset) * time.Second)
		} else if e.local {
			want = want.Add(9 * time.Hour)
		}
		got, err := time.Parse(time.DateTime, p.target.values(t, "v", table)[0])
		if err != nil || got.Sub(want).Abs() > time.Hour/2 {
			t.Errorf("%s gives %v, want %v: %v", e.sql, got, want, err)
		}
	})
}

func TestUniqueIndexesRefuseTheSameRows(t *testing.T) {
	kept := func(t *testing.T, s *server, table string) []string {
		s.exec(t, "DELETE FROM "+table)
		for _, row := range rows {
			if _, err := s.conn.Exec(t.Context(), insert(table, row)); err != nil && dialect.CauseOf(err) != dialect.Duplicate {
				t.Fatal(err)
			}
		}
		return s.values(t, "id", table)
	}
	eachPair(t, indexes, func(source *server, examples []example) {
		for i, e := range examples {
			source.exec(t, fmt.Sprintf("CREATE TABLE t%d (%s)", i, columnsOf(source.name)), fmt.Sprintf("CREATE UNIQUE INDEX i%d ON t%[1]d %s", i, e.sql))
		}
	}, func(t *testing.T, p pair, e example, i int) {
		table := fmt.Sprint("t", i)
		if p.target.name == "mariadb" && len(p.notes[table]) > 0 || !p.carried(t, e, table, "index") { // only MySQL has some
			return
		}
		if got, want := kept(t, p.target, table), kept(t, p.source, table); !slices.Equal(got, want) || len(want) == len(rows) {
			t.Errorf("%s keeps the rows %v, and in the source %v", e.sql, got, want)
		}
	})
}
