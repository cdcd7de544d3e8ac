package dialect

import (
	"slices"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Designer spells DDL. Its methods are pure, and give the same for the same.
type Designer interface {
	// Typical is a recent server with default settings, for when none is named.
	// The product is a scheme of its URLs, in any letter case.
	Typical(product string) schema.Server
	Naming(target schema.Server) Naming
	// Design makes the wanted tables on the target. Their names, and those of their
	// columns, indexes and constraints, are final and obey Naming. Parents come
	// before their heirs, and every table and column that one refers to is among
	// them. They have Parents only if wanted.Server is of this engine. A Form of
	// View is made as a table. Design changes nothing in wanted, and has a Note for
	// all that it leaves out but triggers, Lacks and Others.
	Design(wanted *schema.Catalogue, target schema.Server) *Design

	// Alter gives the steps, which may be repeated, by which a table that is in use follows its
	// Design. The error says what the server cannot do, or not without a loss.
	Alter(wanted *schema.Catalogue, target schema.Server, alteration Alteration) ([]Step, error)

	// The rest are for tables as the target's own catalogue gives them.

	// Empty removes every row of the tables, and none of a table that is not
	// listed. Keys that refer to them have been suspended. It may be repeated.
	Empty(tables []*schema.Definition) []Step
	// Drop removes the tables, and nothing that depends on them. The same holds.
	Drop(tables []*schema.Definition) []Step
	// Suspend keeps a foreign key from refusing a load, for a user who merely owns
	// the table. Its steps are empty where Options.SkipForeignKeys is enough.
	Suspend(table *schema.Definition, key schema.ForeignKey) (suspend Step, restore KeyDesign)
	// Finish is TableDesign.Finish. Next holds, by column, the least value that a
	// counter is to give. No counter is left behind the rows, or is set back.
	Finish(table *schema.Definition, next map[string]int64, target schema.Server) []Step
}

// Naming is a server's rules for names.
type Naming struct {
	// Schemas says that a database holds schemas, which a migration keeps.
	// Otherwise tables go to the default one unless they are mapped.
	Schemas bool
	// Upper and Lower say that the server folds names to that case unless they are quoted.
	Upper, Lower bool
	// Catalogues says that a table may be named with its database before its schema.
	Catalogues bool
	// Fit returns the longest beginning of a name that the server would keep whole
	// with spare ASCII characters after it, and with "_" for what it would refuse.
	Fit func(kind NameKind, name string, spare int) string
	// Key is equal for two names of a kind that the server takes for the same.
	Key func(kind NameKind, name string) string
	// Space names the set in which names of a kind must differ, and says whether
	// there is one such set for each table, or else one for the schema.
	Space func(kind NameKind) (space string, perTable bool)
}

// Folds reports that the server takes names that differ in letter case for the same.
func (n Naming) Folds(kind NameKind) bool { return n.Key(kind, "A") == n.Key(kind, "a") }

// NameKind is what a name is of.
type NameKind uint8

// The kinds of name.
const (
	SchemaName NameKind = iota
	TableName
	ColumnName
	IndexName
	ForeignKeyName
	CheckName
)

// Design is the DDL of a migration.
type Design struct {
	// Preamble readies a client's session for the other statements, in a script.
	Preamble []string
	// Before makes what the tables need. It is run at every start, also on a target
	// that has some of it.
	Before []Step
	// Tables has one for each wanted table, in their order.
	Tables []TableDesign
	// After follows every load. It may be repeated.
	After []Step
	Notes []schema.Note
}

// TableDesign is the DDL of one table, in the order of its fields.
type TableDesign struct {
	// Columns are as Describe will give them, one for each wanted column. One that
	// the source computes and the target cannot is not Generated. One with an
	// Override has only its name and Type.SQL for certain.
	Columns []schema.Column
	// Create makes a table that can be loaded quickly and in any order. Once the
	// table exists, the whole step has been done.
	Create Step
	// Keyed is Create with the primary key. It is empty where the steps of Index can
	// join Create as they are.
	Keyed Step
	// Add has, for each column, the statement that gives it to a table which lacks it.
	// It is good for a nullable one that needs nothing but its type.
	Add []string
	// Index follows the load, in waves whose steps may run side by side. A Parent's
	// follows those of its partitions.
	Index [][]Step
	// Later is Index for the wanted indexes that ask for it, but for those that can only be made
	// with the table. Each step has a Done, and leaves the table as if nothing had been put off.
	Later [][]Step
	// Unique has the places of the wanted indexes that become unique keys of every row, on
	// their own columns, so that a row can be found by one.
	Unique []int
	// ForeignKeys follow the Index and the Later of every table.
	ForeignKeys []KeyDesign
	// Finish sets counters and gathers statistics. It may be repeated.
	Finish []Step
	// Notes need no Table.
	Notes []schema.Note
}

// AddWave adds steps that may run side by side, if there are any, to Index or to Later.
func (t *TableDesign) AddWave(later bool, steps ...Step) {
	switch {
	case len(steps) == 0:
	case later:
		t.Later = append(t.Later, steps)
	default:
		t.Index = append(t.Index, steps)
	}
}

// Whole makes a table that has no index but its primary key in one step.
func (t *TableDesign) Whole() Step {
	if len(t.Keyed.SQL) > 0 {
		return t.Keyed
	}
	whole := t.Create
	for _, step := range slices.Concat(t.Index...) {
		whole.SQL = slices.Concat(whole.SQL, step.SQL)
	}
	return whole
}

// TypeFlag is the Fix of a note that another type for a wanted column would settle.
func TypeFlag(source schema.Server, table schema.TableName, column, sql string) string {
	return spelling.Flag("type", spelling.Table(table.Schema, table.Name, source.DefaultSchema)+"."+spelling.Name(column)+"="+sql)
}

// KeyDesign adds one foreign key. It is a stored format.
type KeyDesign struct {
	Key schema.ForeignKey `json:"key"`
	// Add does not look at the rows. It is empty if the key is there already.
	Add Step `json:"add,omitzero"`
	// Validate fails as BadData if a row breaks the key. Where it is empty, it is
	// for the caller to look for such rows.
	Validate Step `json:"validate,omitzero"`
}

// Step is DDL that takes effect whole or not at all, whenever the process dies.
// One with no SQL is empty. It is a stored format.
type Step struct {
	// What names the thing for people, such as "index ix_name".
	What string `json:"what"`
	// SQL has single statements. Several run in one transaction, so a server whose
	// DDL commits by itself has just one.
	SQL []string `json:"sql"`
	// Done is a cheap query that gives a row if the step has taken effect, and never
	// an error. It is empty for a step that may be repeated.
	Done string `json:"done,omitempty"`
}
