package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// table is a description with what only a load needs to know.
type table struct {
	schema.Table
	// class is table, view, virtual or shadow.
	class  string
	strict bool
	// rowid names the INTEGER PRIMARY KEY, if there is one.
	rowid string
}

func (c *conn) Describe(ctx context.Context, name schema.TableName) (described *schema.Table, err error) {
	err = c.run(ctx, func() error {
		found, err := c.describe(name)
		if err == nil {
			described = &found.Table
		}
		return err
	})
	return described, err
}

func (c *conn) Identify(context.Context) (dialect.Identity, error) {
	return dialect.NewIdentity("sqlite", filepath.Base(c.file.path), ""), nil
}

func (l *link) describe(name schema.TableName) (*table, error) {
	t, err := l.findTable(name)
	if err != nil {
		return nil, err
	}
	// Hidden is 1 for the inner columns of a virtual table, and more for generated ones.
	columns, err := l.fetch(`SELECT name, type, [notnull], dflt_value IS NOT NULL, pk, hidden > 1
		FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1 ORDER BY cid`, t.Name.Name, t.Name.Schema)
	if err != nil {
		return nil, err
	}
	unique, err := l.fetch(`SELECT origin FROM pragma_index_list(?, ?) WHERE [unique]`, t.Name.Name, t.Name.Schema)
	if err != nil {
		return nil, err
	}
	// Every primary key has an index, except one that is the rowid.
	keyIndexed := slices.ContainsFunc(unique, func(index []string) bool { return index[0] == "pk" })
	keyOrder := map[string]int{}
	for _, row := range columns {
		column := schema.Column{Name: row[0], Type: schema.Type{SQL: row[1]}, NotNull: row[2] == "1", HasDefault: row[3] == "1", Generated: row[5] == "1"}
		column.Type.ForNumbers = isForNumbers(row[1])
		if t.strict {
			column.Type.Kind = strictKinds[strings.ToUpper(row[1])]
		}
		if position, _ := strconv.Atoi(row[4]); position > 0 {
			keyOrder[column.Name] = position
			t.PrimaryKey = append(t.PrimaryKey, column.Name)
			if !keyIndexed && t.class != "virtual" {
				t.rowid = column.Name
				column.Type.Kind, column.NotNull, column.HasDefault = record.Int, true, true
			}
		}
		t.Columns = append(t.Columns, column)
	}
	t.Unique = len(unique)+len(t.PrimaryKey) > 0
	slices.SortFunc(t.PrimaryKey, func(a, b string) int { return cmp.Compare(keyOrder[a], keyOrder[b]) })
	return t, nil
}

// strictKinds are the only declared types that bind a column to one kind. TEXT
// is not among them, since it also holds bytes that are not UTF-8.
var strictKinds = map[string]record.Kind{"INT": record.Int, "INTEGER": record.Int, "REAL": record.Float64, "BLOB": record.Bytes}

func (l *link) findTable(name schema.TableName) (*table, error) {
	// Reading the catalogue brings the connection's copy of it up to date.
	if err := l.db.Exec(touch); err != nil {
		return nil, err
	}
	const query = "SELECT schema, name, type, strict FROM pragma_table_list%s ORDER BY schema <> 'temp', schema <> 'main'"
	tables, err := l.fetch(fmt.Sprintf(query, "(?)"), name.Name)
	if err == nil && len(tables) == 0 { // SQLite itself overlooks the case of ASCII letters alone
		tables, err = l.fetch(fmt.Sprintf(query, ""))
	}
	if err != nil {
		return nil, err
	}
	tables = slices.DeleteFunc(tables, func(row []string) bool {
		return !strings.EqualFold(row[1], name.Name) || name.Schema != "" && !strings.EqualFold(row[0], name.Schema)
	})
	exact := slices.IndexFunc(tables, func(row []string) bool { return row[1] == name.Name })
	switch {
	case len(tables) == 0:
		return nil, dialect.Errorf(dialect.Missing, "table %s does not exist in %s", name, l.file.path)
	case exact < 0 && len(tables) > 1:
		return nil, dialect.Errorf(dialect.Missing, "table %s does not exist in %s; write %s or %s exactly", name, l.file.path, tables[0][1], tables[1][1])
	}
	row := tables[max(exact, 0)]
	return &table{
		Table: schema.Table{Name: schema.TableName{Schema: row[0], Name: row[1]}, Transactional: true},
		class: row[2], strict: row[3] == "1",
	}, nil
}
