package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

const innoDB = "InnoDB"

// nativeTable is schema.Definition.Native.
type nativeTable struct {
	engine, collation string
	// options is CREATE_OPTIONS.
	options string
	// versioned marks MariaDB's system versioning, and rowEnd names the column
	// that ends a row's life, if that is declared.
	versioned bool
	rowEnd    string
	parts     *partitioning
}

var systemSchemas = []string{"information_schema", "mysql", "performance_schema", "sys"}

func (c *conn) Catalogue(ctx context.Context, also func(schema string) bool) (catalogue *schema.Catalogue, err error) {
	err = c.do(ctx, func() error {
		catalogue, err = c.link.catalogue(ctx, also)
		return err
	})
	return catalogue, err
}

func (l *link) catalogue(ctx context.Context, also func(schema string) bool) (*schema.Catalogue, error) {
	server, err := l.survey(ctx)
	if err != nil {
		return nil, err
	}
	transactional, err := l.textSet(ctx, transactionalEngines)
	if err != nil {
		return nil, err
	}
	names, _, err := l.databases(ctx, also)
	if err != nil {
		return nil, err
	}
	catalogue := &schema.Catalogue{Server: server}
	for _, name := range names {
		r := &schemaReader{link: l, catalogue: catalogue, schema: name, transactional: transactional, byName: map[string]*tableReading{}}
		if err := r.read(ctx); err != nil {
			return nil, fmt.Errorf("read the catalogue of %s: %w", name, err)
		}
	}
	linkSequences(catalogue)
	slices.SortFunc(catalogue.Tables, func(a, b *schema.Definition) int {
		return cmp.Or(cmp.Compare(a.Name.Schema, b.Name.Schema), cmp.Compare(a.Name.Name, b.Name.Name))
	})
	return catalogue, nil
}

// databases parts those that the user may see into the ones that a catalogue reads, and the users' others.
func (l *link) databases(ctx context.Context, also func(schema string) bool) (read, others []string, err error) {
	found, err := l.texts(ctx, "SELECT SCHEMA_NAME, DATABASE() FROM information_schema.SCHEMATA ORDER BY SCHEMA_NAME")
	for _, row := range found {
		switch name, home := row[0], row[1]; {
		case name != home && slices.Contains(systemSchemas, name):
		case name == home || also != nil && also(name):
			read = append(read, name)
		default:
			others = append(others, name)
		}
	}
	return read, others, err
}

// schemaReader reads one database. MariaDB fills each table of information_schema
// anew for every query and joins them without an index, so each is asked by
// itself and the joining is done here. Only what information_schema hides or
// garbles costs a query for its table.
type schemaReader struct {
	link          *link
	catalogue     *schema.Catalogue
	schema        string
	transactional map[string]bool

	tables    []*tableReading
	byName    map[string]*tableReading
	sequences []schema.TableName
}

// tableReading is a table with what is needed only until it is complete.
type tableReading struct {
	*schema.Definition
	native        *nativeTable
	autoIncrement uint64
	indexBytes    int64
	creation      string
	// expressions have only their SQL so far.
	expressions []*schema.Expression
}

func (t *tableReading) expression(sql string) *schema.Expression {
	e := &schema.Expression{SQL: sql}
	t.expressions = append(t.expressions, e)
	return e
}

func (r *schemaReader) read(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		r.readTables, r.readGrants, r.readColumns, r.readChecks, r.readIndexes, r.readForeignKeys,
		r.readPartitions, r.readTriggers, r.readSequences, r.readOthers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, t := range r.tables {
		if t.Form == schema.View && len(t.Columns) == 0 { // it refers to something that is gone
			r.other("view", t.Name.Name)
			continue
		}
		for _, e := range t.expressions {
			*e = *readExpression(e.SQL, t.Definition, r.catalogue.Server)
		}
		t.estimate()
		r.catalogue.Tables = append(r.catalogue.Tables, t.Definition)
	}
	return nil
}

// query asks one table of information_schema. The clause ends with a column that holds the schema.
func (r *schemaReader) query(columns, from, order string) string {
	return "SELECT " + columns + " FROM information_schema." + from + " = " + quoteText(r.schema) + " ORDER BY " + order
}

// each visits the rows of a query whose first column names a table, without that column.
func (r *schemaReader) each(ctx context.Context, sql string, visit func(t *tableReading, row []string) error) error {
	found, err := r.link.texts(ctx, sql)
	for _, row := range found {
		if t := r.byName[row[0]]; t != nil && err == nil {
			err = visit(t, row[1:])
		}
	}
	return err
}

// pick chooses between MariaDB's spelling and MySQL's.
func (s server) pick(mariaDB, mySQL string) string {
	if s.mariaDB {
		return mariaDB
	}
	return mySQL
}

func toInt(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // saturates
	return n
}

func (r *schemaReader) readTables(ctx context.Context) error {
	found, err := r.link.texts(ctx, r.query("TABLE_NAME, TABLE_TYPE, ENGINE, TABLE_COLLATION, CREATE_OPTIONS, TABLE_COMMENT, "+
		"TABLE_ROWS, DATA_LENGTH, INDEX_LENGTH, AUTO_INCREMENT, CREATE_TIME", "TABLES WHERE TABLE_SCHEMA", "TABLE_NAME"))
	for _, row := range found {
		name, kind := schema.TableName{Schema: r.schema, Name: row[0]}, row[1]
		if kind == "SEQUENCE" {
			r.sequences = append(r.sequences, name)
			continue
		}
		native := &nativeTable{engine: row[2], collation: row[3], options: row[4], versioned: kind == "SYSTEM VERSIONED"}
		t := &tableReading{native: native, indexBytes: toInt(row[8]), Definition: &schema.Definition{
			Name: name, Was: name, Comment: row[5], Rows: toInt(row[6]), Bytes: toInt(row[7]), Stamp: row[10], Native: native,
			Transactional: r.transactional[native.engine], Partitioned: strings.Contains(native.options, "partitioned"),
		}}
		t.autoIncrement, _ = strconv.ParseUint(row[9], 10, 64)
		if strings.HasSuffix(kind, "VIEW") {
			t.Form, t.Comment = schema.View, ""
		}
		if native.versioned {
			t.Lacks = append(t.Lacks, schema.Lack{Subject: "system versioning", Native: true}, schema.Lack{Subject: "the history of its rows"})
		}
		r.tables, r.byName[name.Name] = append(r.tables, t), t
	}
	return err
}

// estimate corrects the server's figures. After a bulk load it knows the rows at
// once, and their size only when it has gathered statistics again.
func (t *tableReading) estimate() {
	const typicalText, page = 64, 16 << 10
	widths := map[string]int64{}
	var rowWidth, keyWidth int64
	for _, column := range t.Columns {
		widths[column.Name] = min(parseType(column.Type.SQL).width(), typicalText)
		rowWidth += widths[column.Name]
	}
	switch {
	case t.Bytes <= page || t.Bytes < t.Rows*rowWidth/8:
		t.Bytes = max(t.Rows*rowWidth, min(t.Rows, 1)*t.Bytes)
	case t.Rows == 0:
		t.Rows = t.Bytes / max(rowWidth, typicalText)
	}
	for i := range t.Indexes {
		if index := &t.Indexes[i]; !index.Primary { // the primary key is the table itself
			for _, part := range index.Parts {
				index.Bytes += widths[part.Column] + 8
			}
			keyWidth += index.Bytes
		}
	}
	for i := range t.Indexes {
		t.Indexes[i].Bytes *= max(t.indexBytes/max(keyWidth, 1), t.Rows)
	}
}

func (r *schemaReader) readTriggers(ctx context.Context) error {
	return r.each(ctx, r.query("EVENT_OBJECT_TABLE, TRIGGER_NAME", "TRIGGERS WHERE EVENT_OBJECT_SCHEMA", "TRIGGER_NAME"),
		func(t *tableReading, row []string) error {
			t.Triggers = append(t.Triggers, schema.Trigger{Name: row[0], Enabled: true})
			return nil
		})
}

func (r *schemaReader) readOthers(ctx context.Context) error {
	for _, sql := range []string{
		r.query("ROUTINE_TYPE, ROUTINE_NAME", "ROUTINES WHERE ROUTINE_SCHEMA", "ROUTINE_NAME"),
		r.query("'event', EVENT_NAME", "EVENTS WHERE EVENT_SCHEMA", "EVENT_NAME"),
	} {
		found, err := r.link.texts(ctx, sql)
		if err != nil && !hasNumber(err, errNoEvents) {
			return err
		}
		for _, row := range found {
			r.other(strings.ToLower(row[0]), row[1])
		}
	}
	return nil
}

func (r *schemaReader) other(kind, name string) {
	r.catalogue.Others = append(r.catalogue.Others, schema.Object{Kind: kind, Name: schema.TableName{Schema: r.schema, Name: name}})
}
