package sqlserver

import (
	"cmp"
	"errors"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// columnDraft is a column on its way to DDL.
type columnDraft struct {
	*schema.ColumnDefinition
	native *nativeColumn
	typ    columnType
	// matched is set once its foreign keys have had their say in its type.
	matched bool
	// These are SQL, or empty.
	fill, computed, identity, check string
	// sequence is the one that it draws on.
	sequence schema.TableName
}

// isUnlikeSource says that an expression may mean another thing for its new type.
func (c *columnDraft) isUnlikeSource() bool {
	return c.native.typ.name != "" && c.native.typ.family() != c.typ.family()
}

func (d *designer) designValues(t *draft) {
	if key := t.PrimaryKey(); key != nil {
		for _, name := range plainColumns(*key) {
			if c := t.column(name); !c.NotNull {
				c.NotNull = true
				t.note(schema.AtRisk, "column "+c.Was, "is NOT NULL, as every column of a primary key must be, so rows with NULL are set aside")
			}
		}
	}
	for _, c := range t.columns {
		switch {
		case c.typ.name == "rowversion":
			t.noteType(schema.Changed, "column "+c.Was, "gets new values, as a rowversion must; as binary(8) it would keep the old ones", c)
		case t.Form == schema.View || c.Stamped:
		case c.Generated:
			d.designComputed(t, c)
		case c.Counter != nil:
			d.designCounter(t, c)
		case c.Default != nil:
			d.designDefault(t, c)
		}
	}
}

func (d *designer) designDefault(t *draft, c *columnDraft) {
	sql, err := d.spell(c.Default, sqlexpr.AsDefault, t, c)
	if err == nil && c.isUnlikeSource() && c.typ.family() != schema.Text {
		err = errors.New("it is written for the type that the column has in the source")
	}
	if err != nil {
		t.note(schema.NotCarried, "default of column "+c.Was, err.Error())
		return
	}
	d.setDefault(t, c, sql)
}

func (d *designer) setDefault(t *draft, c *columnDraft, sql string) {
	c.fill = "DEFAULT (" + sql + ")"
	// A table that is copied under another name may lie beside one that has this name already.
	if name := c.native.defaultName; name != "" && t.Name.Name == t.Was.Name {
		c.fill = "CONSTRAINT " + quote(d.take(t.Name.Schema, name)) + " " + c.fill
	}
}

func (d *designer) designComputed(t *draft, c *columnDraft) {
	sql, err := "", t.whyNotComputed(c, d.native)
	if err == nil {
		sql, err = d.spell(c.Computed, sqlexpr.AsComputed, t, c)
	}
	switch {
	case err != nil:
		t.note(schema.Changed, "column "+c.Was, "holds its values and is not computed, since "+err.Error())
	case !d.native:
		// The type would otherwise follow from the expression. Only what is persisted can be in a check or a key.
		c.computed = words(castAs(sql, c.typ.String()), collate(c.typ.collation), "PERSISTED", dialect.When(c.NotNull, "NOT NULL"))
	case c.Virtual:
		c.computed = "(" + sql + ")"
	default:
		c.computed = words("("+sql+") PERSISTED", dialect.When(c.NotNull, "NOT NULL"))
	}
}

// textSensitive are the operations whose result depends on trailing spaces, on the collation or on UTF-16.
var textSensitive = []sqlexpr.Op{
	sqlexpr.Equal, sqlexpr.Same, sqlexpr.In, sqlexpr.NullIf, sqlexpr.Like, sqlexpr.LikeASCII, sqlexpr.LikeFolded,
	sqlexpr.Substring, sqlexpr.Left, sqlexpr.Replace, sqlexpr.Lower, sqlexpr.Upper,
}

func (t *draft) whyNotComputed(c *columnDraft, native bool) error {
	switch {
	case c.Computed == nil:
		return errors.New("the source does not show its expression")
	case c.Override != "":
		return errors.New("it was given a type")
	case native:
		return nil
	case slices.ContainsFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return slices.Contains(key.Columns, c.Name) }):
		return errors.New("it is in a foreign key")
	}
	const safeDigits = maxPrecision/2 - 1
	for _, used := range t.columns {
		tree := c.Computed.Tree
		switch family := used.typ.family(); {
		case !slices.Contains(c.Computed.Columns, used.Was):
		case used.Generated:
			return errors.New("it uses another computed column, which " + productName + " does not allow")
		case family == schema.Text && (tree.Uses(textSensitive...) || used.typ.isPadded()):
			return errors.New(productName + " pads, compares and cuts text in its own way")
		case family == schema.Text && tree.Uses(sqlexpr.Concat) && (c.typ.size == unbounded) != (used.typ.size == unbounded) && used.typ.size > maxInRow/8:
			return errors.New(productName + " would cut the joined text at 4,000 characters")
		case family == schema.Decimal && used.typ.size > safeDigits && tree.Uses(sqlexpr.Add, sqlexpr.Subtract, sqlexpr.Multiply):
			return errors.New(productName + " would round a result of more than 38 digits")
		case family >= schema.Date && family <= schema.Instant && tree.Uses(sqlexpr.String):
			return errors.New(productName + " stores no value that is computed from a date in text")
		}
	}
	return nil
}

// spellColumn spells a line of CREATE TABLE.
func (d *designer) spellColumn(c *columnDraft) string {
	if c.computed != "" {
		return quote(c.Name) + " AS " + c.computed
	}
	typ := cmp.Or(c.Override, words(c.typ.String(), dialect.When(c.typ.collation != d.to.Collation, collate(c.typ.collation))))
	return words(quote(c.Name), typ, c.identity, dialect.When(c.native.rowGUID && c.Override == "", "ROWGUIDCOL"), cmp.Or(dialect.When(c.NotNull, "NOT NULL"), "NULL"), c.fill)
}

// describe gives the column as Describe will.
func (d *designer) describe(c *columnDraft) schema.Column {
	stamped := c.typ.name == "rowversion"
	return schema.Column{
		Name: c.Name, Type: c.typ.holds(d.to.Collation), NotNull: c.NotNull, Generated: stamped || c.computed != "",
		HasDefault: stamped || c.fill+c.computed+c.identity != "", Stamped: stamped, Ceiling: dialect.When(stamped, ceiling),
	}
}
