package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Outline is a table of the source, as far as following it depends on that. It is a stored format.
// It has the columns that are left out too, so it is to be stored anew at each start that goes on.
type Outline struct {
	Columns []outlinedColumn `json:"columns"`
	// Key is the Identity that a table of our own making has.
	Key []string `json:"key,omitempty"`
	// Stamp is the table's, where that outlasts its other DDL. Files is a digest of where its rows are stored.
	Stamp string `json:"stamp,omitempty"`
	Files string `json:"files,omitempty"`
	// Parts has, by the stamp of each partition that is merged into it, a digest of its name.
	Parts map[string]string `json:"parts,omitempty"`
	// Spare are the target's columns that the source had none for.
	Spare []string `json:"spare,omitempty"`
}

// outlinedColumn has short keys, since a table may have thousands. One that is left out has only its name.
type outlinedColumn struct {
	Name    string `json:"n"`
	LeftOut bool   `json:"out,omitempty"`
	// As is the target's name for it, if that is another. Typed is its type in Table.Shape.
	As    string `json:"as,omitempty"`
	Typed string `json:"typed,omitempty"`
	Stamp string `json:"id,omitempty"`

	// SQL is abridged.
	SQL       string        `json:"t,omitempty"`
	Charset   string        `json:"cs,omitempty"`
	Family    schema.Family `json:"f,omitempty"`
	Kind      record.Kind   `json:"k,omitempty"`
	Min       int64         `json:"lo,omitempty"`
	Max       int64         `json:"hi,omitempty"`
	Precision int           `json:"p,omitempty"`
	Scale     int           `json:"s,omitempty"`
	Length    int64         `json:"l,omitempty"`
	MaxBytes  int64         `json:"b,omitempty"`
	Padded    bool          `json:"pad,omitempty"`
	Unsigned  bool          `json:"u,omitempty"`
	Folds     bool          `json:"ci,omitempty"`
	NotNull   bool          `json:"nn,omitempty"`
	// Members counts those of which Listed is a digest. Computed is one of its expression.
	Members  int    `json:"m,omitempty"`
	Listed   string `json:"ms,omitempty"`
	Computed string `json:"g,omitempty"`
}

func (c outlinedColumn) typ() schema.Type {
	return schema.Type{Kind: c.Kind, Min: c.Min, Max: c.Max, Precision: c.Precision, Scale: c.Scale, Length: c.Length, MaxBytes: c.MaxBytes, Padded: c.Padded}
}

// shortDigest is empty for no texts.
func shortDigest(texts ...string) string {
	if len(texts) == 0 {
		return ""
	}
	return delivery.Digest(strings.Join(texts, "\x00"))[:digestDigits]
}

// Outline describes the table as the plan found it. Adopt does not change it.
func (t *Table) Outline() Outline {
	outline := Outline{Key: t.designedKey}
	var files []string
	for _, feed := range t.feeds {
		if files = append(files, feed.Files); feed.Name != t.Source.Name {
			if outline.Parts == nil {
				outline.Parts = map[string]string{}
			}
			outline.Parts[feed.Stamp] = shortDigest(feed.Name.Schema, feed.Name.Name)[:4]
		}
	}
	if t.Source.Files != "" {
		outline.Stamp, outline.Files = t.Source.Stamp, shortDigest(files...)
	}
	for i := range t.Source.Columns {
		outline.Columns = append(outline.Columns, t.outlineColumn(&t.Source.Columns[i]))
	}
	if t.Existing != nil {
		pairs, _ := t.PairWith(t.Existing)
		outline.Spare = those(columnNames(t.Existing), func(name string) bool {
			return (!t.history || !isHistoryColumn(name)) && !slices.ContainsFunc(pairs, func(pair Pair) bool { return pair.To.Name == name })
		})
	}
	return outline
}

func (t *Table) outlineColumn(from *schema.ColumnDefinition) outlinedColumn {
	wanted, typ := t.wantedFor(from.Name), from.Type
	if wanted == nil {
		return outlinedColumn{Name: from.Name, LeftOut: true}
	}
	c := outlinedColumn{
		Name: from.Name, Typed: t.typedAs(wanted), Stamp: from.Stamp, SQL: abridged(typ.SQL), Charset: charsetIn(typ), Family: from.Family, Kind: typ.Kind,
		Precision: typ.Precision, Scale: typ.Scale, Length: typ.Length, MaxBytes: typ.MaxBytes, Padded: typ.Padded,
		Unsigned: from.Unsigned, Folds: from.Folds, NotNull: from.NotNull, Members: len(from.Members), Listed: shortDigest(from.Members...),
	}
	if wanted.Name != from.Name {
		c.As = wanted.Name
	}
	if typ.Kind == record.Int {
		c.Min, c.Max = typ.Min, typ.Max
	}
	if from.Computed != nil {
		c.Computed = shortDigest(from.Computed.SQL)
	}
	return c
}

func (o Outline) column(name string) *outlinedColumn {
	if at := slices.IndexFunc(o.Columns, func(c outlinedColumn) bool { return c.Name == name }); at >= 0 {
		return &o.Columns[at]
	}
	return nil
}

func (c outlinedColumn) sameType(other outlinedColumn) bool {
	return c.SQL == other.SQL && c.Family == other.Family && c.Listed == other.Listed
}

// reshape gives the shape that the table would have now under the earlier settings.
// Those said nothing of a new column, or of a new type, so there it takes today's.
func (t *Table) reshape(shape map[string]string, was, now Outline) map[string]string {
	var columns []shapedColumn
	altered := len(was.Columns) != len(now.Columns)
	for _, c := range now.Columns {
		switch old := was.column(c.Name); {
		case old == nil:
			altered = true
		case !old.LeftOut && !c.LeftOut && !old.sameType(c):
			altered, c.As = true, old.As
		default:
			c = *old
		}
		if !c.LeftOut {
			columns = append(columns, shapedColumn{c.Name, cmp.Or(c.As, c.Name), c.Typed})
		}
	}
	reshaped := map[string]string{}
	maps.Copy(reshaped, shape)
	if altered {
		shapeColumns(reshaped, columns)
		reshaped["definition"] = t.Shape["definition"] // of an export
	}
	reshaped["query"] = t.Shape["query"] // only ever a list of partitions, for which Parts answers
	maps.DeleteFunc(reshaped, func(_, text string) bool { return text == "" })
	return reshaped
}
