// Package plan decides what a migration copies, into what, and how. A plan comes
// from the two catalogues and the settings alone, and making one changes nothing.
package plan

import (
	"context"
	"io"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/rules"
	"github.com/levada-flow/levada/internal/schema"
)

// Refusal is a request that cannot be met as it stands. Each reason names the
// object, the cause and the way out.
type Refusal struct{ Reasons []string }

func (r *Refusal) Error() string { panic("CONTRACT") }

// Target is where tables go. Database is nil if only an engine was named.
type Target struct {
	Database dialect.Database
	// Designer and Server are for when Database is nil.
	Designer dialect.Designer
	Server   schema.Server
}

// Plan is a whole migration.
type Plan struct {
	Settings Settings
	// Source is all that was read of the source, and Target of the target.
	Source, Target *schema.Catalogue
	// Tables are in an order in which they can be made.
	Tables []*Table
	// Preamble, Before and After are those of dialect.Design.
	Preamble      []string
	Before, After []dialect.Step
	// Notes are those that belong to no table.
	Notes []schema.Note

	designer dialect.Designer
}

// Table is one table of the target, and where its rows come from.
type Table struct {
	// Name is the source's name for it, as a user writes it, with a schema unless
	// that is the default one. It is unique in the plan and the same in every run.
	Name string
	// Source is the table or the view or, with Query, describes that result.
	Source *schema.Definition
	Query  string
	// Filter is a condition that the source has accepted, or empty.
	Filter string
	// Only leaves out the rows of its heirs.
	Only bool
	// Hollow is a table whose rows are all copied as those of its Parts.
	Hollow bool
	// Parts are the tables of the plan that are its partitions or heirs on the target.
	Parts []*Table

	// Wanted is the table that Design makes. Its Name is the target's, with a schema.
	Wanted *schema.Definition
	Design dialect.TableDesign
	// Existing is the table that the target has under that name, or nil.
	Existing *schema.Definition
	// Pairs are the columns that the target gets.
	Pairs []Pair
	Rules []rules.Rule
	Notes []schema.Note

	// Split says to read it with one query. Otherwise Key has the source's columns to page by.
	Split bool
	Key   []string
	// ChunkRows is 0 for a table that is expected to be smaller than a chunk.
	ChunkRows int64
	// Identity has the source's columns of a unique key with no NULL that the target
	// gets whole, or is empty.
	Identity []string
	// Watermark is the source's column for an incremental run, or empty. It needs an Identity.
	Watermark string
	// Reload says that --reload names it.
	Reload bool
	// Shape has a text for each setting or fact of the source that decides which rows
	// the table gets, in which columns and under which names. Rows that were loaded
	// under another shape do not belong with new ones. Rules that only change values
	// are no part of it. Its keys are words for people. It is stored, so texts are short.
	Shape map[string]string
}

// Pair is a column of the source and the target's column for it.
type Pair struct {
	From *schema.ColumnDefinition
	// To is not loaded if it is Generated.
	To schema.Column
}

// Make plans as if every table were to be created. What the user must mend is a
// *Refusal. A target that is a file which does not exist is empty, and is not made.
func Make(ctx context.Context, settings Settings, source dialect.Database, target Target) (*Plan, error) {
	panic("CONTRACT")
}

// Adopt changes a table's plan to use its Existing table as it stands: Pairs and
// Rules follow that table, Design keeps only Finish, and Notes say what it lacks.
// The error is a *Refusal with the differences of a table that cannot take the rows.
func (p *Plan) Adopt(table *Table) error { panic("CONTRACT") }

// PairWith matches the columns to those of a table of the target, without judging them.
// Missing are the wanted columns that it lacks.
func (t *Table) PairWith(target *schema.Definition) (pairs []Pair, missing []string) {
	panic("CONTRACT")
}

// Select spells a query of the table's rows in the source, under its Query, Filter
// and Only. The columns and the further conditions are SQL.
func (t *Table) Select(source dialect.Syntax, columns []string, where ...string) string {
	panic("CONTRACT")
}

// Spool is the most disk that copying these tables can take in a repository.
func (p *Plan) Spool(tables []*Table) int64 { panic("CONTRACT") }

// WriteScript writes the DDL of these tables as SQL that the target's own client
// runs, with comments for the plan and for where the rows are loaded.
func (p *Plan) WriteScript(w io.Writer, tables []*Table) error { panic("CONTRACT") }
