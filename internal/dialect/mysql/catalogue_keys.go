package mysql

import (
	"context"
	"regexp"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// nativeIndex is schema.Index.Native.
type nativeIndex struct {
	// hidden is MySQL's INVISIBLE and MariaDB's IGNORED.
	hidden bool
	// parser is that of a full-text index, quoted.
	parser string
}

// columnCheck is the schema.Check.Native of a check that is part of a column.
type columnCheck struct{ column string }

// The values of schema.Index.Method that a target of this engine gets.
const (
	methodFulltext = "fulltext"
	methodSpatial  = "spatial"
	methodHash     = "hash"
)

func (r *schemaReader) readIndexes(ctx context.Context) error {
	columns := "TABLE_NAME, INDEX_NAME, NON_UNIQUE, INDEX_TYPE, INDEX_COMMENT, COLUMN_NAME, SUB_PART, COLLATION, " +
		r.link.server.pick("IGNORED = 'YES', NULL", "IS_VISIBLE = 'NO', EXPRESSION")
	// MariaDB lists indexes in the table's own order, by which its optimizer breaks ties. MySQL does not show that.
	order := r.link.server.pick("NULL", "INDEX_NAME <> 'PRIMARY', CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX")
	sql := r.query(columns, "STATISTICS WHERE TABLE_SCHEMA", order)
	err := r.each(ctx, sql, func(t *tableReading, row []string) error {
		name, primary := row[0], row[0] == "PRIMARY"
		if primary {
			name = ""
		}
		if len(t.Indexes) == 0 || t.Indexes[len(t.Indexes)-1].Name != name {
			index := schema.Index{Name: name, Primary: primary, Unique: row[1] == "0", Comment: row[3], Native: &nativeIndex{hidden: row[7] == "1"}}
			// A hash is the ordinary index of a MEMORY table, and elsewhere a unique key of long values.
			if row[2] != "BTREE" && (row[2] != "HASH" || t.native.engine != "MEMORY" && index.Unique && !primary) {
				index.Method = strings.ToLower(row[2])
			}
			t.Indexes = append(t.Indexes, index)
		}
		index := &t.Indexes[len(t.Indexes)-1]
		part := schema.IndexPart{Column: row[4], Descending: row[6] == "D"}
		if index.Method == "" || index.Method == methodHash {
			part.Prefix = int(toInt(row[5]))
		}
		switch {
		case row[8] != "":
			part.Expression = t.expression(r.link.server.unescape(row[8]))
		case t.native.versioned && index.Unique && (part.Column == t.native.rowEnd || t.Column(part.Column) == nil):
			return nil // the server adds the end of a row's life, which all current rows share
		}
		index.Parts = append(index.Parts, part)
		return nil
	})
	for _, t := range r.tables {
		if err == nil && !r.link.server.mariaDB {
			err = r.readParsers(ctx, t)
		}
	}
	return err
}

func (r *schemaReader) readForeignKeys(ctx context.Context) error {
	found, err := r.link.texts(ctx, r.query("TABLE_NAME, CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE",
		"REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA", "1"))
	if err != nil {
		return err
	}
	actions := map[[2]string][]string{}
	for _, row := range found {
		actions[[2]string(row)] = row[2:]
	}
	sql := r.query("TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME",
		"KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA", "CAST(CONSTRAINT_NAME AS BINARY), ORDINAL_POSITION")
	return r.each(ctx, sql, func(t *tableReading, row []string) error {
		if name := row[0]; len(t.ForeignKeys) == 0 || t.ForeignKeys[len(t.ForeignKeys)-1].Name != name {
			both := actions[[2]string{t.Name.Name, name}]
			if both == nil {
				if both, err = r.hiddenActions(ctx, t, name); err != nil {
					return err
				}
			}
			key := schema.ForeignKey{Name: name, Parent: schema.TableName{Schema: row[2], Name: row[3]}}
			if both != nil {
				key.OnDelete, key.OnUpdate = strings.TrimPrefix(both[0], noAction), strings.TrimPrefix(both[1], noAction)
			} else {
				t.Lacks = append(t.Lacks, schema.Lack{Subject: "foreign key " + name + ": its actions, which the user may not see"})
			}
			t.ForeignKeys = append(t.ForeignKeys, key)
		}
		key := &t.ForeignKeys[len(t.ForeignKeys)-1]
		key.Columns = append(key.Columns, t.spelling(row[1]))
		parentColumn := row[4]
		if parent := r.byName[key.Parent.Name]; parent != nil && key.Parent.Schema == r.schema {
			parentColumn = parent.spelling(parentColumn)
		}
		key.ParentColumns = append(key.ParentColumns, parentColumn)
		return nil
	})
}

// spelling gives a column's own letter case. A key that was made before its parent keeps its author's.
func (t *tableReading) spelling(name string) string {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return t.Columns[i].Name
		}
	}
	return name
}

const noAction = "NO ACTION"

func unquoteName(quoted string) string {
	return strings.ReplaceAll(quoted[1:len(quoted)-1], "``", "`")
}

func (r *schemaReader) readChecks(ctx context.Context) error {
	if !r.link.server.mariaDB {
		return r.readMySQLChecks(ctx)
	}
	sql := r.query("TABLE_NAME, CONSTRAINT_NAME, CHECK_CLAUSE, LEVEL", "CHECK_CONSTRAINTS WHERE CONSTRAINT_SCHEMA", "CONSTRAINT_NAME")
	return r.each(ctx, sql, func(t *tableReading, row []string) error {
		name, clause := row[0], row[1]
		check, line := schema.Check{Name: name}, "CONSTRAINT "+quoteName(name)+" CHECK"
		if row[2] == "Column" {
			if column := t.jsonColumn(clause); column != nil {
				column.Family = schema.JSON
				return nil
			}
			check, line = schema.Check{Native: columnCheck{name}}, quoteName(name)
		}
		var err error
		check.Condition, err = r.expression(ctx, t, clause, line)
		t.Checks = append(t.Checks, check)
		return err
	})
}

var jsonCheck = regexp.MustCompile(`^json_valid\((` + namePattern + `)\)$`)

// jsonColumn returns the LONGTEXT that this check makes MariaDB's JSON, or nil.
func (t *tableReading) jsonColumn(clause string) *schema.ColumnDefinition {
	if match := jsonCheck.FindStringSubmatch(clause); match != nil {
		if column := t.Column(unquoteName(match[1])); column != nil && parseType(column.Type.SQL).name == "longtext" {
			return column
		}
	}
	return nil
}

// readMySQLChecks relies on a check's name being unique in its schema.
func (r *schemaReader) readMySQLChecks(ctx context.Context) error {
	clauses, err := r.link.textMap(ctx, r.query("CONSTRAINT_NAME, CHECK_CLAUSE", "CHECK_CONSTRAINTS WHERE CONSTRAINT_SCHEMA", "1"))
	if err != nil {
		return err
	}
	sql := r.query("TABLE_NAME, CONSTRAINT_NAME, ENFORCED", "TABLE_CONSTRAINTS WHERE CONSTRAINT_TYPE = 'CHECK' AND TABLE_SCHEMA", "CONSTRAINT_NAME")
	return r.each(ctx, sql, func(t *tableReading, row []string) error {
		if clause, found := clauses[row[0]]; found {
			t.Checks = append(t.Checks, schema.Check{Name: row[0], Condition: t.expression(r.link.server.unescape(clause)), Unvalidated: row[1] == "NO"})
		}
		return nil
	})
}
