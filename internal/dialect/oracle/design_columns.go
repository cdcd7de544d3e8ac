package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// columnDraft is a column on its way to DDL.
type columnDraft struct {
	*schema.ColumnDefinition
	// native is empty for a column of another engine.
	native nativeColumn
	shape  shape
	// kept says that the type is the source's own.
	kept bool
	// remark is what there is to say of the type, if anything.
	remark schema.Note
	// allowed has the literals of all that it may hold, where its type takes more.
	allowed []string
	// aligned says that it has been compared with what it refers to.
	aligned, primary, identity bool
	// The rest are SQL, or empty.
	defaultSQL, computedSQL string
}

func (t *tableDraft) startColumn(wanted *schema.ColumnDefinition) *columnDraft {
	c := &columnDraft{ColumnDefinition: wanted}
	if native, ours := wanted.Native.(*nativeColumn); ours {
		c.native = *native
	}
	switch {
	case c.Override != "":
		c.shape = parseShape(c.Override)
	case !t.native || !t.keepType(c):
		t.translateType(c)
	}
	if key := t.wanted.PrimaryKey(); key != nil {
		c.primary = slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return part.Column == c.Name })
	}
	return c
}

func (c *columnDraft) subject() string { return "column " + c.Was }

func (c *columnDraft) typeSQL() string { return cmp.Or(c.Override, c.shape.String()) }

func (c *columnDraft) change(text string) {
	c.remark = schema.Note{Kind: schema.Changed, Subject: c.subject(), Text: text}
}

func (c *columnDraft) risk(text, fix string) {
	c.remark = schema.Note{Kind: schema.AtRisk, Subject: c.subject(), Text: text, Fix: fix}
}

func (t *tableDraft) typeFlag(c *columnDraft, sql string) string {
	return dialect.TypeFlag(t.from, t.wanted.Was, c.Was, sql)
}

// chooseCounter returns the one column that is an identity, or nil.
func (t *tableDraft) chooseCounter() (chosen *columnDraft) {
	candidates := slices.Clone(t.columns)
	if i := slices.IndexFunc(candidates, func(c *columnDraft) bool { return c.primary && c.Counter != nil }); i > 0 {
		candidates[0], candidates[i] = candidates[i], candidates[0]
	}
	for _, c := range candidates {
		subject := c.subject() + ": its counter"
		switch sequence, made := t.sequences[c.native.sequence]; {
		case made:
			c.defaultSQL = quoteTable(sequence) + ".NEXTVAL"
		case c.Counter == nil:
		case chosen != nil:
			t.note(schema.NotCarried, subject, "a table has only one identity column")
		case c.shape.name != typeNumber:
			t.note(schema.NotCarried, subject, "an identity is for numbers")
		case !c.NotNull && !c.primary:
			t.note(schema.NotCarried, subject, "an identity column cannot hold NULL")
		default:
			if chosen, c.identity = c, true; c.Counter.Always {
				t.note(schema.Changed, subject, "an insert may give a value of its own, since Oracle has no way to load a column that is GENERATED ALWAYS")
			}
		}
	}
	return chosen
}

func (c *columnDraft) generation() string {
	return words("BY DEFAULT", dialect.When(c.native.defaultOnNull, "ON NULL"))
}

// completeColumn settles all that depends on the column's type.
func (t *tableDraft) completeColumn(c *columnDraft) {
	if c.remark.Kind != "" {
		t.out.Notes = append(t.out.Notes, c.remark)
	}
	if c.Folds && !t.keepsCollation(c) && c.Override == "" {
		t.note(schema.NotCarried, c.subject()+": case-insensitive comparison", "text is compared by its bytes")
	}
	if c.primary && !c.NotNull {
		t.note(schema.AtRisk, c.subject(), "NULL does not fit a primary key")
	}
	var why error
	switch {
	case c.Computed != nil:
		if c.computedSQL, why = t.spellComputed(c); why != nil {
			t.note(schema.NotCarried, c.subject()+": its expression", "it is an ordinary column with the source's values, since "+why.Error())
		}
	case c.Default != nil && c.defaultSQL == "" && !c.identity:
		if c.defaultSQL, why = t.spellDefault(c); why != nil {
			t.note(schema.NotCarried, c.subject()+": default "+c.Default.SQL, why.Error())
		}
	}
}

// keepsCollation needs MAX_STRING_SIZE = EXTENDED, without which no column has one of its own.
func (t *tableDraft) keepsCollation(c *columnDraft) bool {
	return c.native.collation != "" && t.maxString == extendedString && c.shape.family() == schema.Text && !c.shape.isLarge() && c.Override == ""
}

func (t *tableDraft) spellColumn(c *columnDraft) string {
	var value string
	switch {
	case c.computedSQL != "":
		value = "GENERATED ALWAYS AS (" + c.computedSQL + ")"
	case c.identity:
		value = "GENERATED " + c.generation() + " AS IDENTITY (" + identityOptions(*c.Counter) + ")"
	case c.defaultSQL != "":
		value = words("DEFAULT", dialect.When(c.native.defaultOnNull, "ON NULL"), c.defaultSQL)
	}
	return words(quoteName(c.Name), c.typeSQL(), dialect.When(t.keepsCollation(c), "COLLATE "+c.native.collation), dialect.When(c.native.invisible, "INVISIBLE"),
		value, dialect.When(c.NotNull || c.primary, "NOT NULL"))
}

// identityOptions widen the bounds, which end at 1 or -1 unless they are told.
func identityOptions(counter schema.Counter) string {
	start, step := strconv.FormatInt(counter.Next, 10), cmp.Or(counter.Step, 1)
	return words(fmt.Sprintf("START WITH %s INCREMENT BY %d", start, step),
		dialect.When(step > 0 && counter.Next < 1, "MINVALUE "+start), dialect.When(step < 0 && counter.Next > -1, "MAXVALUE "+start))
}

// described is the column as Describe will give it.
func (t *tableDraft) described(c *columnDraft) schema.Column {
	column := schema.Column{
		Name: c.Name, Type: c.shape.describe(t.charset, c.shape.bytes(t.charset, t.maxString)), NotNull: c.NotNull || c.primary,
		Generated: c.computedSQL != "", HasDefault: c.defaultSQL != "" || c.computedSQL != "" || c.identity,
	}
	column.Type.SQL = c.typeSQL()
	return column
}
