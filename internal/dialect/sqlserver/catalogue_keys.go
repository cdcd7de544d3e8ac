package sqlserver

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const foreignKeysQuery = `/* levada: foreign keys */ SELECT f.parent_object_id AS id, f.name, f.referenced_object_id AS parent_id,
  f.delete_referential_action_desc AS on_delete, f.update_referential_action_desc AS on_update, f.is_disabled, f.is_not_trusted,
  COL_NAME(k.parent_object_id, k.parent_column_id) AS column_name, COL_NAME(k.referenced_object_id, k.referenced_column_id) AS parent_column
FROM sys.foreign_keys f JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
ORDER BY f.name, f.object_id, k.constraint_column_id`

const checksQuery = `/* levada: checks */ SELECT parent_object_id AS id, name, definition, is_disabled, is_not_trusted FROM sys.check_constraints ORDER BY name`

// The values of sys.indexes.type.
const (
	clusteredIndex       = 1
	clusteredColumnstore = 5
)

var indexMethods = map[int64]string{1: "", 2: "", 3: "xml", 4: "spatial", 5: "columnstore", 6: "columnstore", 7: "hash", 8: "vector", 9: "json"}

// nativeIndex is Index.Native.
type nativeIndex struct {
	id                                       int64
	clustered, constraint, ignoresDuplicates bool
	fillFactor                               int64
	include                                  []string
}

// nativeConstraint is the Native of a foreign key or a check.
type nativeConstraint struct{ disabled bool }

func (c *catalogue) addIndexes(parts []fact) {
	slices.SortStableFunc(parts, byNumbers("index_id", "key_ordinal", "index_column_id"))
	c.each(parts, func(e *entry, f fact) {
		if f.is("is_disabled") { // its rows need not obey it
			e.lack(true, "disabled index "+f["name"], "")
			return
		}
		if len(e.Indexes) == 0 || e.Indexes[len(e.Indexes)-1].Name != f["name"] {
			e.Indexes = append(e.Indexes, newIndex(f, e.Definition))
		}
		index := &e.Indexes[len(e.Indexes)-1]
		switch native := index.Native.(*nativeIndex); {
		case f.number("key_ordinal") > 0 || index.Method != "":
			index.Parts = append(index.Parts, schema.IndexPart{Column: f["column_name"], Descending: f.is("is_descending_key")})
		case f.is("is_included_column"):
			native.include = append(native.include, f["column_name"])
		}
	})
}

func newIndex(f fact, table *schema.Definition) schema.Index {
	kind := f.number("type")
	index := schema.Index{
		Name: f["name"], Primary: f.is("is_primary_key"), Unique: f.is("is_unique"), Method: indexMethods[kind],
		Native: &nativeIndex{
			id: f.number("index_id"), clustered: kind == clusteredIndex || kind == clusteredColumnstore,
			constraint: f.is("is_unique_constraint"), ignoresDuplicates: f.is("ignore_dup_key"), fillFactor: f.number("fill_factor"),
		},
	}
	if f.is("has_filter") {
		index.Where = readExpression(f["filter_definition"], table)
	}
	return index
}

func (c *catalogue) addForeignKeys(parts []fact) {
	action := func(name string) string { return dialect.When(name != "NO_ACTION", strings.ReplaceAll(name, "_", " ")) }
	c.each(parts, func(e *entry, f fact) {
		parent := c.entries[f["parent_id"]]
		if parent == nil {
			e.lack(true, "foreign key "+f["name"]+", whose parent is hidden without GRANT VIEW DEFINITION", "")
			return
		}
		if len(e.ForeignKeys) == 0 || e.ForeignKeys[len(e.ForeignKeys)-1].Name != f["name"] {
			e.ForeignKeys = append(e.ForeignKeys, schema.ForeignKey{
				Name: f["name"], Parent: parent.name, OnDelete: action(f["on_delete"]), OnUpdate: action(f["on_update"]),
				Unvalidated: f.is("is_not_trusted") || f.is("is_disabled"), Native: &nativeConstraint{disabled: f.is("is_disabled")},
			})
		}
		key := &e.ForeignKeys[len(e.ForeignKeys)-1]
		key.Columns, key.ParentColumns = append(key.Columns, f["column_name"]), append(key.ParentColumns, f["parent_column"])
	})
}

func (c *catalogue) addChecks(found []fact) {
	c.each(found, func(e *entry, f fact) {
		e.Checks = append(e.Checks, schema.Check{
			Name: f["name"], Condition: readExpression(f["definition"], e.Definition),
			Unvalidated: f.is("is_not_trusted") || f.is("is_disabled"), Native: &nativeConstraint{disabled: f.is("is_disabled")},
		})
	})
}
