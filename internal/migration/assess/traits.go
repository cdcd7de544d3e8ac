package assess

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// The sizes beyond which a table is listed.
const (
	manyColumns = 50
	manyRows    = 100_000
	manyBytes   = 10_000_000_000
	longRow     = 8 << 10
	largeValue  = 64 << 10
	// indexesListed is how many of the largest indexes a report has.
	indexesListed = 20
)

// Trait lists the tables that share something which deserves a look.
type Trait struct {
	Name   string   `json:"name"`
	Title  string   `json:"title"`
	Tables []Bearer `json:"tables"`
}

// Bearer is a table with a trait. Detail says what in it has the trait.
type Bearer struct {
	Table  string `json:"table"`
	Detail string `json:"detail"`
}

// traits each give a table's detail, or "" for a table without the trait.
var traits = []struct {
	name, title string
	detail      func(t *plan.Table) string
}{
	{"complex_types", "Complex types", columnsThat(isComplex)},
	{"large_types", "Large types", columnsThat(isLarge)},
	{"partitions", "Partitions and inheritance", lineage},
	{"generated_columns", "Generated columns", columnsThat(func(c *schema.ColumnDefinition) bool { return c.Generated })},
	{"no_key", "No key", func(t *plan.Table) string { return when(lacksKey(t), "about "+plural(t.Source.Rows, "row")) }},
	{"foreign_keys", "Foreign keys", references},
	{"many_columns", "Over 50 columns", func(t *plan.Table) string {
		return when(len(t.Source.Columns) > manyColumns, plural(len(t.Source.Columns), "column"))
	}},
	{"many_rows", "Over 100,000 rows", func(t *plan.Table) string {
		return when(t.Source.Rows > manyRows, "about "+plural(t.Source.Rows, "row"))
	}},
	{"large_tables", "Over 10 GB", func(t *plan.Table) string {
		return when(t.Source.Bytes > manyBytes, "about "+size(t.Source.Bytes))
	}},
	{"long_rows", "Very long rows", longRows},
}

func findTraits(tables []*plan.Table) []Trait {
	found := make([]Trait, len(traits))
	for i, trait := range traits {
		found[i] = Trait{trait.name, trait.title, []Bearer{}}
		for _, table := range tables {
			if detail := trait.detail(table); detail != "" {
				found[i].Tables = append(found[i].Tables, Bearer{table.Name, detail})
			}
		}
	}
	return found
}

func columnsThat(match func(*schema.ColumnDefinition) bool) func(*plan.Table) string {
	return func(t *plan.Table) string {
		var columns []string
		for _, pair := range t.Pairs {
			if match(pair.From) {
				columns = append(columns, strings.TrimSpace(pair.From.Name+" "+pair.From.Type.SQL))
			}
		}
		return strings.Join(columns, ", ")
	}
}

func isComplex(c *schema.ColumnDefinition) bool {
	switch c.Family {
	case schema.Other, schema.JSON, schema.XML, schema.Enum, schema.Set, schema.Array, schema.Spatial, schema.Untyped:
		return true
	}
	return false
}

func isLarge(c *schema.ColumnDefinition) bool {
	switch c.Family {
	case schema.JSON, schema.XML:
		return true
	case schema.Text, schema.Binary:
		limit := cmp.Or(c.Type.MaxBytes, c.Type.Length)
		return limit == 0 || limit >= largeValue-1
	}
	return false
}

func lineage(t *plan.Table) string {
	var facts []string
	if t.Source.Partitioned {
		facts = append(facts, "partitioned")
	}
	relation := "inherits from "
	if t.Source.Partition {
		relation = "a partition of "
	}
	for _, parent := range t.Source.Parents {
		facts = append(facts, relation+seenFrom(t, parent))
	}
	return strings.Join(facts, ", ")
}

// seenFrom leaves out the schema that another table shares with this one.
func seenFrom(t *plan.Table, other schema.TableName) string {
	return spelling.Table(other.Schema, other.Name, t.Source.Name.Schema)
}

// keyOf returns the source's columns that tell a table's rows apart, if any do.
func keyOf(t *plan.Table) (columns []string) {
	key := t.Source.PrimaryKey()
	if len(t.Identity) > 0 || key == nil {
		return t.Identity
	}
	for _, part := range key.Parts {
		columns = append(columns, part.Column)
	}
	return columns
}

func lacksKey(t *plan.Table) bool { return !t.Hollow && len(keyOf(t)) == 0 }

func references(t *plan.Table) string {
	var keys []string
	for _, key := range t.Source.ForeignKeys {
		keys = append(keys, fmt.Sprintf("(%s) to %s", strings.Join(key.Columns, ", "), seenFrom(t, key.Parent)))
	}
	return strings.Join(keys, ", ")
}

// longRows passes over a table so small that its size is mostly the empty part of its pages.
func longRows(t *plan.Table) string {
	const tellingBytes = 1 << 20
	average := t.Source.Bytes / max(t.Source.Rows, 1)
	return when(t.Source.Rows > 0 && t.Source.Bytes >= tellingBytes && average > longRow, size(average)+" on average")
}

// Index is an index of the source.
type Index struct {
	Table string `json:"table"`
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

func largestIndexes(tables []*plan.Table) []Index {
	indexes := []Index{}
	for _, table := range tables {
		for _, index := range table.Source.Indexes {
			if index.Bytes > 0 && !table.Hollow {
				indexes = append(indexes, Index{table.Name, cmp.Or(index.Name, "(no name)"), index.Bytes})
			}
		}
	}
	slices.SortStableFunc(indexes, func(a, b Index) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return indexes[:min(len(indexes), indexesListed)]
}
