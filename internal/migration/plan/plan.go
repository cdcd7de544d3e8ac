// Package plan decides what a migration copies, into what, and how. A plan comes
// from the two catalogues and the settings alone, and making one changes nothing.
package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Refusal is a request that cannot be met as it stands. Each reason names the
// object, the cause and the way out.
type Refusal struct{ Reasons []string }

func (r *Refusal) Error() string { return strings.Join(r.Reasons, "\n") }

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

	designer     dialect.Designer
	sourceTraits dialect.Traits
	// wanted is what the designer was asked for.
	wanted *schema.Catalogue
	// looseSource has no types of its own for dates and times, and keeps them as text.
	looseSource bool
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
	// Prefixed says that it gave way to a table of another schema, and took its own schema into its name.
	Prefixed bool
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
	// Feeds are, with Settings.Follow, the source's tables whose own rows it gets.
	Feeds []schema.TableName
	// Later has the steps that Settings.Follow keeps out of Design.Index, in waves: the unique
	// keys but the Identity's, and whatever else only rows of one moment are sure to satisfy.
	// A Hollow table may have some too, which follow those of its Parts.
	Later [][]dialect.Step
	// Reload says that --reload names it.
	Reload bool
	// Shape has a text for each setting or fact of the source that decides which rows
	// the table gets, in which columns and under which names. Rows that were loaded
	// under another shape do not belong with new ones. Rules that only change values
	// are no part of it. Its keys are words for people. It is stored, so texts are short.
	Shape map[string]string

	// lasting are the Notes that hold whichever table gets the rows.
	lasting []schema.Note
	// wantedRules name the columns of Wanted.
	wantedRules []rules.Rule
	// designed is Design.Columns, which Adopt still needs when it is called again.
	designed []schema.Column
	// rowKeys are, with Settings.Follow, the source's keys that could be its Identity, the best first.
	rowKeys []rowKey
	// feeds describe the Feeds.
	feeds []*schema.Definition
	// designedKey is the Identity before Adopt.
	designedKey []string
	// history is Settings.History.
	history bool
}

// Pair is a column of the source and the target's column for it.
type Pair struct {
	From *schema.ColumnDefinition
	// To is not loaded if it is Generated.
	To schema.Column
}

// Select spells a query of the table's rows in the source, under its Query, Filter
// and Only. The columns and the further conditions are SQL.
func (t *Table) Select(source dialect.Syntax, columns []string, where ...string) string {
	conditions := slices.DeleteFunc(slices.Concat([]string{t.Filter}, where), func(condition string) bool { return condition == "" })
	query := dialect.Select{Columns: columns, Table: t.Source.Name, Only: t.Only, Where: conditions}
	if t.Query != "" {
		query.Query, query.Table.Schema = t.Query, ""
	}
	return source.Select(query)
}

// chunksPerWorker is how many chunks may lie between the readers and the writers.
const chunksPerWorker = 4

// Spool is the most disk that copying these tables can take in a repository.
// A view or a query counts for nothing, since no catalogue knows its size.
func (p *Plan) Spool(tables []*Table) int64 {
	var split []int64
	var whole, inChunks, largestChunk int64
	for _, t := range tables {
		switch {
		case t.Hollow:
		case t.Split:
			split = append(split, t.Source.Bytes)
		default:
			inChunks += t.Source.Bytes
			largestChunk = max(largestChunk, t.chunkBytes())
		}
	}
	slices.SortFunc(split, func(a, b int64) int { return cmp.Compare(b, a) })
	for _, bytes := range split[:min(len(split), p.Settings.Workers)] {
		whole += bytes
	}
	return whole + min(inChunks, largestChunk*chunksPerWorker*int64(p.Settings.Workers))
}

func (t *Table) chunkBytes() int64 {
	if t.ChunkRows == 0 || t.ChunkRows >= t.Source.Bytes/rowBytes(t.Source) {
		return t.Source.Bytes
	}
	return t.ChunkRows * rowBytes(t.Source)
}
