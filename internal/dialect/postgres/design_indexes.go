package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

const (
	maxIndexParts = 32
	// maxKeyBytes leaves some room in the 2,704 bytes of a B-tree's entry.
	maxKeyBytes = 2600
)

// isOrdered says that a B-tree does what another engine's index did.
func isOrdered(index schema.Index) bool { return index.Method == "" || index.Method == "hash" }

// designIndexes gives a wave of its own to each step that locks out the others.
func (d *designer) designIndexes(t *draft) {
	together := map[bool][]dialect.Step{} // by Later
	for place, index := range t.Indexes {
		native, ours := index.Native.(*nativeIndex)
		subject := "index " + index.Name
		if index.Primary {
			subject = "primary key " + index.Name
		}
		var sql []string
		var err error
		if !ours {
			index, native, err = t.asNative(index, subject)
		}
		if err == nil {
			sql, err = d.spellIndex(t, index, native, subject)
		}
		if err != nil {
			t.note(schema.NotCarried, subject, err.Error())
			continue
		}
		build := newStep(subject, indexExists(t.Name, index), sql...)
		if native.constraint != "" || native.clustered || native.replicaIndex || t.partitioning != "" {
			t.out.AddWave(index.Later, build)
		} else {
			together[index.Later] = append(together[index.Later], build)
		}
		if index.Unique && plainColumns(index) != nil {
			t.out.Unique = append(t.out.Unique, place)
		}
		if columns := plainColumns(index); (index.Unique || index.Primary || native.withoutOverlaps) && !index.Deferrable && columns != nil {
			t.keys = append(t.keys, slices.Sorted(slices.Values(columns)))
		}
	}
	t.out.AddWave(false, together[false]...)
	t.out.AddWave(true, together[true]...)
}

// plainColumns is nil unless an index is on whole columns of every row.
func plainColumns(index schema.Index) (columns []string) {
	for _, part := range index.Parts {
		if part.Expression != nil || part.Prefix != 0 || index.Where != nil {
			return nil
		}
		columns = append(columns, part.Column)
	}
	return columns
}

// byDigest is the Prefix of a part whose values are too long for a B-tree.
const byDigest = -1

// asNative decides what another engine's index becomes.
func (t *draft) asNative(index schema.Index, subject string) (schema.Index, *nativeIndex, error) {
	if !isOrdered(index) {
		return index, nil, fmt.Errorf("PostgreSQL has no index like a %s one; make a GIN or a GiST index that suits the queries", index.Method)
	}
	if len(index.Parts) > maxIndexParts {
		return index, nil, fmt.Errorf("it has more than %d columns", maxIndexParts)
	}
	var parts []schema.IndexPart
	var size int64
	for _, part := range index.Parts {
		if !slices.ContainsFunc(parts, func(earlier schema.IndexPart) bool { return earlier == part }) {
			parts, size = append(parts, part), size+t.mostBytes(part.Column)
		}
	}
	native := &nativeIndex{method: "btree"}
	for i := range parts {
		part := &parts[i]
		switch c := t.column(part.Column); {
		case part.Prefix > 0 && (index.Primary || !index.Unique && size <= maxKeyBytes || c.typ.family != schema.Text && c.typ.family != schema.Binary):
			t.note(schema.Changed, subject, fmt.Sprintf("covers all of %s, and not its first %d", c.Was, part.Prefix))
			part.Prefix = 0
		case part.Prefix > 0:
			t.note(schema.Changed, subject, fmt.Sprintf("is on an expression for the first %d of %s, and serves only queries that use it", part.Prefix, c.Was))
		case index.Method == "hash" && !index.Primary && size > maxKeyBytes && t.mostBytes(part.Column) > maxKeyBytes/int64(len(parts)):
			t.note(schema.Changed, subject, "is on the MD5 of "+c.Was+", and serves only queries that use it")
			part.Prefix = byDigest
		}
		part.Descending = part.Descending && !index.Primary
		native.parts = append(native.parts, nativePart{nullsFirst: part.Descending})
	}
	index.Parts = parts
	// A constraint's name must differ from those of the table's others.
	clashes := slices.ContainsFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return key.Name == index.Name }) ||
		slices.ContainsFunc(t.Checks, func(check schema.Check) bool { return check.Name == index.Name })
	descends := slices.ContainsFunc(parts, func(part schema.IndexPart) bool { return part.Descending })
	if index.Primary {
		native.constraint = "PRIMARY KEY"
	} else if index.Unique && plainColumns(index) != nil && !descends && !clashes {
		native.constraint = "UNIQUE"
	}
	return index, native, nil
}

// mostBytes bounds the size of a column's values in an index.
func (t *draft) mostBytes(column string) int64 {
	const small, widestCharacter = 32, 4
	switch c := t.column(column); {
	case c == nil || c.typ.family != schema.Text && c.typ.family != schema.Binary:
		return small
	case c.Type.MaxBytes > 0:
		return c.Type.MaxBytes
	case c.Type.Length == 0:
		return maxKeyBytes + 1
	case c.Type.Kind == record.Bytes:
		return c.Type.Length
	default:
		return c.Type.Length * widestCharacter
	}
}

// spellIndex gives the statements that build an index or a constraint. On a partitioned
// table they adopt the indexes that its partitions have by then.
func (d *designer) spellIndex(t *draft, index schema.Index, native *nativeIndex, subject string) ([]string, error) {
	switch {
	case native.withoutOverlaps && d.to.Major < 18:
		return nil, errors.New("WITHOUT OVERLAPS needs PostgreSQL 18")
	case native.constraint == "EXCLUDE" && t.partitioning != "" && d.to.Major < 17:
		return nil, errors.New("an exclusion constraint on a partitioned table needs PostgreSQL 17")
	case native.nullsClash && d.to.Major < 15:
		t.note(schema.NotCarried, "NULLS NOT DISTINCT of "+subject, "it needs PostgreSQL 15")
	}
	parts, err := d.spellParts(t, index, native, subject)
	if err != nil {
		return nil, err
	}
	filter := ""
	if index.Where != nil {
		if filter, err = d.spell(index.Where, native.uses, sqlexpr.AsIndexFilter, t, nil); err != nil {
			return nil, err
		}
		filter = "WHERE (" + filter + ")"
	}
	included, gone := t.renamed(native.include)
	if len(gone) > 0 {
		t.note(schema.Changed, subject, "does not include "+strings.Join(gone, ", ")+", which is left out")
	}
	name, table := quote(index.Name), quoteTable(t.Name)
	include, options := dialect.When(len(included) > 0, "INCLUDE ("+dialect.JoinWith(included, ", ", quote)+")"), spellOptions("WITH", native.options)
	nulls, using := dialect.When(native.nullsClash && d.to.Major >= 15, "NULLS NOT DISTINCT"), dialect.When(native.method != "btree", "USING "+quote(native.method))

	sql := words("CREATE", dialect.When(index.Unique, "UNIQUE"), "INDEX", name, "ON", table, using, parts, include, nulls, options, filter)
	commented := "INDEX " + quoteTable(schema.TableName{Schema: t.Name.Schema, Name: index.Name})
	if native.constraint != "" {
		sql = words("ALTER TABLE", dialect.When(t.hasHeirs && t.partitioning == "", "ONLY"), table, "ADD CONSTRAINT", name, native.constraint,
			dialect.When(native.constraint == "EXCLUDE", using), nulls, parts, include, options, filter, spellDeferral(index.Deferrable, native.deferred))
		commented = "CONSTRAINT " + name + " ON " + table
	}
	statements := append([]string{sql}, commentOn(commented, index.Comment)...)
	if native.clustered && t.Form == schema.Base {
		statements = append(statements, t.alter("CLUSTER ON "+name))
	}
	if native.replicaIndex {
		statements = append(statements, t.alter("REPLICA IDENTITY USING INDEX "+name))
	}
	return statements, nil
}

func spellDeferral(deferrable, deferred bool) string {
	return words(dialect.When(deferrable, "DEFERRABLE"), dialect.When(deferred, "INITIALLY DEFERRED"))
}

func (d *designer) spellParts(t *draft, index schema.Index, native *nativeIndex, subject string) (string, error) {
	// Even an index that names nothing of an extension's may need one of its operator classes.
	if _, err := d.carry(clause{uses: native.uses}); err != nil {
		return "", err
	}
	var parts []string
	for i, part := range index.Parts {
		own, sql, c := native.parts[i], quote(part.Column), t.column(part.Column)
		switch {
		case part.Expression != nil:
			expression, err := d.spell(part.Expression, native.uses, sqlexpr.AsIndexPart, t, nil)
			if err != nil {
				return "", err
			}
			sql = "(" + expression + ")"
		case c.retyped && d.native && native.method != "btree" && native.method != "hash":
			return "", fmt.Errorf("it is for the type that column %s has in the source", c.Was)
		case part.Prefix == byDigest:
			sql = "md5(" + sql + ")"
		case part.Prefix > 0:
			sql = fmt.Sprintf("substr(%s, 1, %d)", sql, part.Prefix)
		case c.retyped:
			own.collation, own.opclass, own.parameters = reference{}, "", nil
		}
		if len(own.parameters) > 0 && d.to.Major < 13 {
			own.parameters = nil
			t.note(schema.NotCarried, "operator class parameters of "+subject, "they need PostgreSQL 13")
		}
		opclass, _ := d.carry(clause{own.opclass, native.uses})
		operator, _ := d.carry(clause{own.operator, native.uses})
		nulls := map[bool]string{true: "NULLS FIRST", false: "NULLS LAST"}[own.nullsFirst]
		parts = append(parts, words(sql, d.collate(own.collation, t.note, subject), opclass, spellOptions("", own.parameters),
			dialect.When(part.Descending, "DESC"), dialect.When(own.nullsFirst != part.Descending, nulls), dialect.When(native.constraint == "EXCLUDE", "WITH "+operator)))
	}
	return "(" + words(strings.Join(parts, ", "), dialect.When(native.withoutOverlaps, "WITHOUT OVERLAPS")) + ")", nil
}
