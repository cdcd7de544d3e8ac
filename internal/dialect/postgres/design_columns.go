package postgres

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// columnDraft is a column on its way to DDL.
type columnDraft struct {
	*schema.ColumnDefinition
	native *nativeColumn
	typ    columnType
	// typing is true while its type is being chosen, and retyped if that is not the source's own.
	typing, retyped bool
	// These are SQL, or empty.
	collation, fill, generation, identity, check string
	// serial stands for its type, its default and its sequence.
	serial string
	// sequence is an expression that gives the sequence of its counter.
	sequence string
	// before and after are statements around its table's CREATE.
	before, after []string
}

func (d *designer) designColumns(t *draft) {
	for _, c := range t.columns {
		d.chooseType(t, c)
	}
	if key := t.PrimaryKey(); key != nil {
		for _, part := range key.Parts {
			if c := t.column(part.Column); c != nil && !c.NotNull {
				c.NotNull = true
				t.note(schema.AtRisk, "column "+c.Was, "is NOT NULL, as every column of a primary key must be, so rows with NULL are set aside")
			}
		}
	}
	for _, c := range t.columns {
		if !c.retyped {
			c.collation = d.collate(c.native.collation, t.note, "column "+c.Was)
		}
		switch {
		case t.Form == schema.View && !t.Partition:
		case c.Generated:
			d.designGeneration(t, c)
		case c.Counter != nil:
			d.designCounter(t, c)
		case c.Default != nil && (c.native.hasDefault || !c.native.domainDefault || c.retyped):
			d.designDefault(t, c)
		}
		d.designOwned(t, c)
	}
}

func (d *designer) chooseType(t *draft, c *columnDraft) {
	if c.typ.sql != "" {
		return
	}
	c.typing = true
	defer func() { c.typing = false }()
	switch {
	case c.Override != "":
		c.typ, c.retyped = overrideType(c.Override), true
	case d.native && c.Type.SQL != "":
		c.typ = d.nativeType(t, c)
	case !d.borrowType(t, c):
		c.typ, c.retyped = d.neutralType(t, c), true
	}
}

// borrowType gives an enum or an untyped column the type of the column that it
// refers to, without which the foreign key could not be.
func (d *designer) borrowType(t *draft, c *columnDraft) bool {
	if c.Family != schema.Enum && c.Family != schema.Untyped {
		return false
	}
	for _, key := range t.ForeignKeys {
		place, parent := slices.Index(key.Columns, c.Name), d.byName[key.Parent]
		if place < 0 || parent == nil {
			continue
		}
		lender := parent.column(key.ParentColumns[place])
		if lender.typing || lender.Override != "" || c.Family == schema.Enum && !slices.Equal(c.Members, lender.Members) {
			continue
		}
		d.chooseType(parent, lender)
		if c.Family == schema.Untyped {
			t.noteType(schema.AtRisk, "column "+c.Was, "has no type, and becomes "+lender.typ.holds.SQL+" like the column that it refers to", c)
		}
		c.typ, c.retyped, c.Family, c.Type, c.Members = lender.typ, true, lender.Family, lender.Type, lender.Members
		return true
	}
	return false
}

// isUnlikeSource says that native SQL for the column's old type may not suit its new one.
func (c *columnDraft) isUnlikeSource() bool {
	was := columnType{family: c.Family}
	alike := was.family != schema.Other && c.typ.family != schema.Other && c.native.base.object == nil && (canRefer(was, c.typ) || canRefer(c.typ, was))
	return c.retyped && !alike
}

func (d *designer) designDefault(t *draft, c *columnDraft) {
	var err error
	if c.fill, err = d.spell(c.Default, c.native.uses, sqlexpr.AsDefault, t, c.ColumnDefinition); err != nil {
		t.note(schema.NotCarried, "default of column "+c.Was, err.Error())
	} else if d.native && c.Family == schema.Bits && widening[c.typ.family] > 0 {
		if c.fill = bitsAsNumber(c.fill); c.fill == "" {
			t.note(schema.NotCarried, "default of column "+c.Was, "only a constant bit string is made a number")
		}
	} else if d.native && c.isUnlikeSource() && c.typ.family != schema.Text { // which takes anything
		c.fill = "CAST(CAST(" + c.fill + " AS text) AS " + c.typ.sql + ")"
	}
}

var bitsConstant = regexp.MustCompile(`^'([01]{1,64})'::"?bit"?(?: varying)?$`)

// bitsAsNumber is empty for SQL that is no such constant. A cast through text would read its digits as decimal.
func bitsAsNumber(sql string) string {
	match := bitsConstant.FindStringSubmatch(sql)
	if match == nil {
		return ""
	}
	n, _ := strconv.ParseUint(match[1], 2, 64)
	return strconv.FormatUint(n, 10)
}

func (d *designer) designGeneration(t *draft, c *columnDraft) {
	sql, err := "", errors.New("the source does not show its expression")
	if c.Computed != nil {
		sql, err = d.spell(c.Computed, c.native.uses, sqlexpr.AsComputed, t, c.ColumnDefinition)
		if slices.ContainsFunc(t.Columns, func(other schema.ColumnDefinition) bool {
			return other.Generated && slices.Contains(c.Computed.Columns, other.Was)
		}) {
			err = errors.New("it uses another generated column, which PostgreSQL does not allow")
		}
	}
	if err != nil {
		t.note(schema.Changed, "column "+c.Was, "holds its values and is not generated, since "+err.Error())
		return
	}
	// A virtual column can be in no index, and of no type of the user's.
	keeping := "STORED"
	if c.Virtual && d.native && d.to.Major >= 18 && !c.retyped {
		keeping = "VIRTUAL"
	} else if c.Virtual {
		t.note(schema.Changed, "column "+c.Was, "is stored, and not computed as it is read")
	}
	c.generation = "GENERATED ALWAYS AS (" + sql + ") " + keeping
}

// notNull says whether the column itself is to have NOT NULL, which its domain may have anyway.
func (c *columnDraft) notNull() bool {
	return c.NotNull && (c.native.notNull || !c.native.domainNotNull || c.retyped)
}

// spellColumn spells a line of CREATE TABLE.
func (d *designer) spellColumn(t *draft, c *columnDraft, notNull bool, generation string) string {
	typ, constraint := c.typ.sql, ""
	if c.serial != "" {
		typ = c.serial
	}
	if notNull {
		constraint = d.spellNotNull(t, c, "")
	}
	return words(quote(c.Name), typ, c.collation, generation, dialect.When(c.fill != "", "DEFAULT "+c.fill), c.identity, constraint)
}

// spellNotNull leaves it to the server to give its usual name.
func (d *designer) spellNotNull(t *draft, c *columnDraft, column string) string {
	if d.to.Major < 18 {
		return "NOT NULL"
	}
	name := c.native.notNullName
	named := name != "" && (name != t.Was.Name+"_"+c.Was+"_not_null" || c.native.notNullLater)
	return words(dialect.When(named, "CONSTRAINT "+quote(name)), "NOT NULL", column, dialect.When(c.native.notNullAlone, "NO INHERIT"))
}

// columnSettings are the parts of an ALTER TABLE that CREATE TABLE has no place for.
func (d *designer) columnSettings(t *draft, c *columnDraft) (settings []string) {
	set := func(has bool, setting string) {
		if has {
			settings = append(settings, "ALTER COLUMN "+quote(c.Name)+" SET "+setting)
		}
	}
	native := c.native
	set(native.storage != "" && !c.retyped, "STORAGE "+native.storage)
	set(native.compression != "" && !c.retyped && d.to.Major >= 14, "COMPRESSION "+native.compression)
	set(native.statistics != "", "STATISTICS "+native.statistics)
	set(len(native.options) > 0, spellOptions("", native.options))
	if native.compression != "" && d.to.Major < 14 {
		t.note(schema.NotCarried, "compression of column "+c.Was, "it needs PostgreSQL 14")
	}
	return settings
}

// describe gives the column as Describe will, but for NullInHeirs.
func (d *designer) describe(t *draft, c *columnDraft) schema.Column {
	ofDomain := !c.retyped && c.native.domainDefault && d.lacking(c.native.uses) == nil
	follows := false
	for parent := t.partitionOf(); parent != nil && d.to.Major >= 17; parent = parent.partitionOf() {
		follows = follows || parent.column(c.Name).identity != ""
	}
	return schema.Column{
		Name: c.Name, Type: c.typ.holds, NotNull: c.NotNull, Generated: c.generation != "",
		HasDefault: c.fill+c.generation+c.identity+c.serial != "" || ofDomain || follows,
	}
}
