package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// nativeTable is schema.Definition.Native.
type nativeTable struct {
	strict, withoutRowid, autoincrement bool
	// sql is the statement that made it.
	sql string
}

// nativeColumn is schema.ColumnDefinition.Native.
type nativeColumn struct {
	// declared is the type as it was written, and shown as a pragma gives it.
	declared, shown, collation, onNull string
}

// schemaReader reads a file's catalogue. It asks for each table apart, since a
// query costs no round trip, and one broken view must not hide the rest.
type schemaReader struct {
	*link
	catalogue *schema.Catalogue
	// tables and indexSQL go by names in lower case.
	tables   map[string]*tableReading
	indexSQL map[string]string
	// fileBytes leaves out free pages.
	fileBytes int64
}

type tableReading struct {
	*schema.Definition
	native *nativeTable
	text   *tableText
	// key has the primary key's columns in order.
	key []string
}

func (c *conn) Catalogue(ctx context.Context, _ func(string) bool) (*schema.Catalogue, error) {
	r := &schemaReader{link: c.link, catalogue: &schema.Catalogue{}, tables: map[string]*tableReading{}, indexSQL: map[string]string{}}
	err := c.run(ctx, func() error {
		if !c.db.InTransaction() {
			defer func() { _ = c.db.Exec("ROLLBACK") }()
			if err := beginReading(c.db); err != nil {
				return err
			}
		}
		return r.read(ctx)
	})
	if err != nil {
		return nil, err
	}
	return r.catalogue, nil
}

// pragma asks about a table or an index.
func (l *link) pragma(name, subject string) ([][]string, error) {
	return l.fetch("PRAGMA main." + name + "(" + dialect.QuoteWith("'", subject) + ")")
}

func (r *schemaReader) read(ctx context.Context) (err error) {
	if r.catalogue.Server, err = r.survey(); err != nil {
		return err
	}
	if err := r.listTables(); err != nil {
		return err
	}
	tables := slices.SortedFunc(maps.Values(r.tables), func(a, b *tableReading) int { return cmp.Compare(a.Name.Name, b.Name.Name) })
	for _, t := range tables {
		err := cmp.Or(ctx.Err(), r.readTable(t))
		if t.Form == schema.View && isRefusal(err) {
			r.catalogue.Others = append(r.catalogue.Others, schema.Object{Kind: "unreadable view or virtual table", Name: t.Name})
			continue
		}
		if err != nil {
			return err
		}
		r.catalogue.Tables = append(r.catalogue.Tables, t.Definition)
	}
	for _, t := range tables {
		if t.Form != schema.Base {
			continue
		}
		if err := r.readForeignKeys(t); err != nil {
			return err
		}
	}
	return r.readCounters()
}

// isRefusal is true of an error that is about one statement, and not about the file.
func isRefusal(err error) bool {
	cause := dialect.CauseOf(classify(err, ""))
	return err != nil && (cause == dialect.BadStatement || cause == dialect.Missing)
}

func (r *schemaReader) listTables() error {
	size, err := r.fetch("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
	if err != nil {
		return err
	}
	r.fileBytes = integer(size[0][0])
	// A shadow table holds the insides of a virtual one.
	listed, err := r.fetch(`SELECT name, type, wr, strict FROM pragma_table_list
		WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`)
	if err != nil {
		return err
	}
	for _, row := range listed {
		name, native := schema.TableName{Schema: mainSchema, Name: row[0]}, &nativeTable{withoutRowid: row[2] == "1", strict: row[3] == "1"}
		t := &tableReading{Definition: &schema.Definition{Name: name, Was: name, Transactional: true}, native: native, text: &tableText{}}
		if t.Form = schema.View; row[1] == "table" {
			t.Form, t.Native = schema.Base, native
		}
		r.tables[sqlexpr.Fold(row[0])] = t
	}
	objects, err := r.fetch("SELECT type, name, tbl_name, sql, rootpage FROM main.sqlite_schema")
	for _, row := range objects {
		switch t := r.tables[sqlexpr.Fold(row[2])]; {
		case t == nil:
		case row[0] == "index":
			r.indexSQL[sqlexpr.Fold(row[1])] = row[3]
		case row[0] == "trigger":
			t.Triggers = append(t.Triggers, schema.Trigger{Name: row[1], Enabled: true})
		case t.Form == schema.Base:
			t.text, t.Stamp = readTableText(row[3]), fmt.Sprintf("%s %08x", row[4], crc32.ChecksumIEEE([]byte(row[3])))
			t.native.autoincrement, t.native.sql = t.text.autoincrement, row[3]
		}
	}
	return err
}

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func (r *schemaReader) readTable(t *tableReading) error {
	if err := r.readColumns(t); err != nil || t.Form == schema.View {
		return err
	}
	if err := r.readIndexes(t); err != nil {
		return err
	}
	for i, text := range t.text.columns {
		if c := &t.Columns[i]; c.Generated {
			c.Computed = r.expression(t, text.computed)
		}
	}
	for _, check := range t.text.checks {
		t.Checks = append(t.Checks, schema.Check{Name: check.name, Condition: r.expression(t, check.condition)})
	}
	t.lackIf(t.native.withoutRowid, "", "WITHOUT ROWID")
	return r.estimate(t)
}

func (t *tableReading) lackIf(has bool, column, feature string) {
	if column != "" {
		feature = "column " + column + ": " + feature
	}
	if has {
		t.Lacks = append(t.Lacks, schema.Lack{Subject: feature, Column: column, Native: true})
	}
}

// readCounters finds each table's next key. Without AUTOINCREMENT that follows the highest row.
func (r *schemaReader) readCounters() error {
	highest, err := r.fetch("SELECT name, seq FROM main.sqlite_sequence")
	if err != nil && !isRefusal(err) {
		return err
	}
	for _, row := range highest {
		if t := r.tables[sqlexpr.Fold(row[0])]; t != nil && t.native.autoincrement {
			advance(t.Column(t.key[0]).Counter, integer(row[1]))
		}
	}
	return nil
}

func advance(counter *schema.Counter, used int64) {
	counter.Next = max(counter.Next, min(used, math.MaxInt64-1)+1)
}

// expression reads one that may use the table's columns.
func (r *schemaReader) expression(t *tableReading, sql string) *schema.Expression {
	e := readExpression(sql, t.Definition, r.catalogue.Server)
	for _, name := range e.Columns {
		if collation := t.Column(name).Native.(*nativeColumn).collation; collation != "" && !strings.EqualFold(collation, "NOCASE") {
			e.Tree = nil
		}
	}
	if e.Tree != nil {
		return e
	}
	// The program that made the file may have had functions of its own.
	statement, err := r.db.Prepare("SELECT (" + sql + "\n) FROM " + quoteTable(t.Name))
	if err == nil {
		statement.Close()
	} else if what, name, _ := strings.Cut(err.Error(), ": "); what == "no such function" || what == "no such collation sequence" {
		e.Needs = strings.Fields(what)[2] + " " + name
	}
	return e
}
