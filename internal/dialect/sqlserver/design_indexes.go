package sqlserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

const maxIndexParts = 32

// plainColumns is nil unless an index is on columns alone.
func plainColumns(index schema.Index) (columns []string) {
	for _, part := range index.Parts {
		if part.Expression != nil {
			return nil
		}
		if !slices.Contains(columns, part.Column) {
			columns = append(columns, part.Column)
		}
	}
	return columns
}

// designIndexes leaves a clustered primary key in place from the start, since adding it would
// write the table again. What locks out the others gets a wave of its own, and a clustered index the first.
func (d *designer) designIndexes(t *draft) {
	type byLater = map[bool][]dialect.Step
	first, alone, together := byLater{}, byLater{}, byLater{}
	for place, index := range t.Indexes {
		x := &indexDraft{Index: index, table: t, native: *nativeOf[nativeIndex](index.Native), subject: words("index", index.Name)}
		if index.Primary {
			x.subject = words("primary key", index.Name)
		}
		sql, err := d.spellIndex(x)
		if err != nil {
			t.note(schema.NotCarried, x.subject, err.Error())
			continue
		}
		if (x.Primary || x.Unique) && x.filter == "" {
			t.keys, t.out.Unique = append(t.keys, plainColumns(x.Index)), append(t.out.Unique, place)
		}
		if x.Primary && x.native.clustered && !x.native.ignoresDuplicates && !x.Later {
			t.inPlace = sql
			continue
		}
		if x.isConstraint() {
			sql = alter(t.Name) + " ADD " + sql
		}
		switch step := newStep(x.subject, existsIn("indexes", "object_id", t.Name, x.Name), sql); {
		case x.native.clustered:
			first[x.Later] = append(first[x.Later], step)
		case x.isConstraint() || x.Method == "columnstore":
			alone[x.Later] = append(alone[x.Later], step)
		default:
			together[x.Later] = append(together[x.Later], step)
		}
	}
	for _, later := range []bool{false, true} {
		for _, step := range slices.Concat(first[later], alone[later]) {
			t.out.AddWave(later, step)
		}
		t.out.AddWave(later, together[later]...)
	}
}

type indexDraft struct {
	schema.Index
	table           *draft
	native          nativeIndex
	subject, filter string
}

func (x *indexDraft) isConstraint() bool { return x.Primary || x.native.constraint }

// spellIndex gives a CREATE INDEX, or the line of a constraint.
func (d *designer) spellIndex(x *indexDraft) (string, error) {
	t, columns := x.table, plainColumns(x.Index)
	columnstore := d.native && x.Method == "columnstore"
	switch {
	case x.Method != "" && x.Method != "hash" && !columnstore:
		return "", fmt.Errorf("a %s index is not made on %s; make one that suits the queries", x.Method, productName)
	case columns == nil:
		return "", errors.New(productName + " has no index on an expression; add a computed column, and index that")
	case !columnstore:
		if err := x.fit(columns); err != nil {
			return "", err
		}
	}
	if err := d.designFilter(x, columns); err != nil {
		return "", err
	}
	d.nameIndex(x)
	layout := cmp.Or(dialect.When(x.native.clustered, "CLUSTERED"), "NONCLUSTERED")
	filter, on := dialect.When(x.filter != "", "WHERE "+x.filter), quote(x.Name)+" ON "+quoteTable(t.Name)
	if columnstore {
		return words("CREATE", layout, "COLUMNSTORE INDEX", on, dialect.When(!x.native.clustered, "("+list(columns, quote)+")"), filter), nil
	}
	parts := "(" + list(columns, func(name string) string {
		descends := slices.ContainsFunc(x.Parts, func(part schema.IndexPart) bool { return part.Column == name && part.Descending })
		return quote(name) + dialect.When(descends, " DESC")
	}) + ")"
	if x.isConstraint() {
		return words("CONSTRAINT", quote(x.Name), cmp.Or(dialect.When(x.Primary, "PRIMARY KEY"), "UNIQUE"), layout, parts, x.options()), nil
	}
	return words("CREATE", dialect.When(x.Unique, "UNIQUE"), layout, "INDEX", on, parts, x.include(), filter, x.options()), nil
}

// fit refuses what cannot be a key, and says what becomes of the rest.
func (x *indexDraft) fit(columns []string) error {
	t, most, fixed := x.table, 0, 0
	if len(columns) > maxIndexParts {
		return fmt.Errorf("it has more than %d columns", maxIndexParts)
	}
	for _, name := range columns {
		c := t.column(name)
		if _, known := builtIns[c.typ.name]; known && c.typ.bytes() == unbounded {
			return fmt.Errorf("its column %s is %s, which no index takes; give it a length with %s", c.Was, c.typ, dialect.TypeFlag(t.source, t.Was, c.Was, "TYPE"))
		}
		if most += max(c.typ.bytes(), 0); c.typ.isPadded() {
			fixed += c.typ.bytes()
		}
	}
	if fixed > keyBytes {
		return fmt.Errorf("its columns of a fixed length take more than %d bytes", keyBytes)
	}
	if x.native.id != 0 {
		return nil
	}
	x.native.clustered = x.Primary && most <= clusteredKeyBytes
	if most > keyBytes {
		t.note(schema.AtRisk, x.subject, "takes keys of up to 1,700 bytes, so it cannot be made if a row has a longer one")
	}
	if slices.ContainsFunc(x.Parts, func(part schema.IndexPart) bool { return part.Prefix > 0 }) {
		t.note(schema.Changed, x.subject, "covers its columns whole, and not their beginnings")
	}
	if x.Deferrable {
		t.note(schema.Changed, x.subject, "is checked at each statement, since "+productName+" defers no constraint")
	}
	return nil
}

// designFilter also leaves rows with NULL out of another engine's unique index, where they would clash.
func (d *designer) designFilter(x *indexDraft, columns []string) error {
	var conditions []string
	if x.Where != nil {
		sql, err := d.spell(x.Where, sqlexpr.AsIndexFilter, x.table, nil)
		if err != nil {
			return err
		}
		computed := slices.ContainsFunc(x.table.columns, func(c *columnDraft) bool { return c.computed != "" && slices.Contains(x.Where.Columns, c.Was) })
		if !d.native && (computed || !isSimpleFilter(sql)) {
			return errors.New("its condition is more than " + productName + " takes: stored columns compared with constants, joined by AND")
		}
		conditions = append(conditions, sql)
	}
	for _, name := range columns {
		switch c := x.table.column(name); {
		case d.native || !x.Unique || x.Primary || c.NotNull:
		case c.computed != "":
			return errors.New("it would take only one NULL in the computed column " + c.Was)
		default:
			conditions = append(conditions, quote(name)+" IS NOT NULL")
		}
	}
	x.filter = strings.Join(conditions, " AND ")
	return nil
}

// nameIndex gives a constraint a name that no other object of the schema has.
func (d *designer) nameIndex(x *indexDraft) {
	t, wish := x.table, x.Name
	switch {
	case x.Primary && (wish == "" || strings.EqualFold(wish, "PRIMARY") || t.Name.Name != t.Was.Name && d.native):
		x.Name = d.take(t.Name.Schema, "PK_"+t.Name.Name)
	case x.isConstraint():
		if x.Name = d.take(t.Name.Schema, wish); x.Name != wish {
			t.note(schema.Changed, x.subject, "is named "+x.Name+", since another object of the schema has its name")
		}
	case wish == "":
		x.Name = d.take(t.Name.Schema, "IX_"+t.Name.Name)
	}
}

func (x *indexDraft) include() string {
	var names []string
	for _, was := range x.native.include {
		if at := slices.IndexFunc(x.table.columns, func(c *columnDraft) bool { return c.Was == was }); at >= 0 {
			names = append(names, x.table.columns[at].Name)
		} else {
			x.table.note(schema.Changed, x.subject, "does not include "+was+", which is left out")
		}
	}
	return dialect.When(len(names) > 0, "INCLUDE ("+list(names, quote)+")")
}

func (x *indexDraft) options() string {
	var options []string
	if x.native.fillFactor > 0 {
		options = append(options, "FILLFACTOR = "+digits(x.native.fillFactor))
	}
	if x.native.ignoresDuplicates {
		options = append(options, "IGNORE_DUP_KEY = ON")
	}
	return dialect.When(len(options) > 0, "WITH ("+strings.Join(options, ", ")+")")
}
