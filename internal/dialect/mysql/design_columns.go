package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// columnDraft is a column on its way to DDL.
type columnDraft struct {
	*schema.ColumnDefinition
	// native is empty for a column of another engine.
	native nativeColumn

	// sql is the type as the target's catalogue spells it, without the character set.
	sql   string
	shape columnType
	// collation is empty where there is none, or sql has it.
	collation string
	// kept says that the type is the source's own.
	kept bool
	// checksJSON marks what MariaDB has for JSON: a text with a check.
	checksJSON bool
	// remark is what there is to say of the type, if anything.
	remark schema.Note
	// natural is the type before a user or a foreign key had a say.
	natural columnType

	// refersTo is its parent in the first foreign key that it is in.
	refersTo *columnDraft
	// whole says that an index must hold all of it.
	whole, primary bool

	autoIncrement bool
	// The rest are SQL, or empty.
	defaultSQL, computedSQL, checkSQL string
}

func (t *tableDraft) startColumn(wanted *schema.ColumnDefinition) *columnDraft {
	c := &columnDraft{ColumnDefinition: wanted}
	native, ours := wanted.Native.(*nativeColumn)
	if ours {
		c.native = *native
	}
	if !ours || !t.keepType(c) {
		t.translateType(c)
	}
	if c.natural = c.shape; c.Override != "" {
		t.overrideType(c)
	}
	c.primary = t.primary != nil && slices.ContainsFunc(t.primary.Parts, func(part schema.IndexPart) bool { return part.Column == c.Name })
	return c
}

func (c *columnDraft) retype(sql, collation string) { c.reshape(sql, parseType(sql), collation) }

func (c *columnDraft) reshape(sql string, shape columnType, collation string) {
	if !shape.hasCharset() {
		collation = ""
	}
	shape.charset = charsetOf(collation)
	c.sql, c.shape, c.collation, c.kept, c.checksJSON, c.remark = sql, shape, collation, false, false, schema.Note{}
}

func (c *columnDraft) subject() string { return "column " + c.Was }

func (c *columnDraft) change(text string) {
	c.remark = schema.Note{Kind: schema.Changed, Subject: c.subject(), Text: text}
}

func (c *columnDraft) risk(text, fix string) {
	c.remark = schema.Note{Kind: schema.AtRisk, Subject: c.subject(), Text: text, Fix: fix}
}

// kinship puts together the families whose values an expression treats alike.
var kinship = map[schema.Family]schema.Family{schema.Decimal: schema.Integer, schema.Enum: schema.Text}

// recast says that an expression would mean something else of it than in the source.
func (c *columnDraft) recast() bool {
	is, was := c.shape.family(), c.natural.family()
	return is != was && kinship[is] != was && kinship[was] != is
}

func isRetyped(c *columnDraft) bool { return !c.kept }

func (c *columnDraft) quoted() string { return quoteName(c.Name) }

// chooseCounter returns the one column that is AUTO_INCREMENT, or nil.
func (t *tableDraft) chooseCounter() (chosen *columnDraft) {
	candidates := slices.Clone(t.columns)
	if i := slices.IndexFunc(candidates, func(c *columnDraft) bool { return c.primary && c.Counter != nil }); i > 0 {
		candidates[0], candidates[i] = candidates[i], candidates[0]
	}
	for _, c := range candidates {
		if sequence, made := t.sequences[c.native.sequence]; made {
			c.defaultSQL = "nextval(" + quoteTable(sequence) + ")"
			continue
		}
		if c.Counter == nil {
			continue
		}
		subject := c.subject() + ": its counter"
		if why := t.whyNoCounter(c, chosen); why != "" {
			t.note(schema.NotCarried, subject, why)
			continue
		}
		if chosen, c.autoIncrement = c, true; c.Counter.Step > 1 {
			t.note(schema.Changed, subject, fmt.Sprintf("it counts in ones, and not in steps of %d", c.Counter.Step))
		}
		if c.Counter.Always {
			t.note(schema.Changed, subject, "an insert may give a value of its own")
		}
	}
	return chosen
}

func (t *tableDraft) whyNoCounter(c, chosen *columnDraft) string {
	switch {
	case chosen != nil:
		return "a table has only one AUTO_INCREMENT column"
	case integerBits[c.shape.name] == 0 && (!c.kept || !t.server.mariaDB || c.native.autoIncrement == 0):
		return "AUTO_INCREMENT is for integers"
	case !c.NotNull && !c.primary:
		return "AUTO_INCREMENT would put a number in place of each NULL"
	case c.Counter.Step < 0 || c.Counter.Next < 1:
		return "AUTO_INCREMENT counts only upwards from 1"
	}
	return ""
}

// completeColumn settles all that depends on the column's type.
func (t *tableDraft) completeColumn(c *columnDraft) {
	if c.remark.Kind != "" {
		t.notes = append(t.notes, c.remark)
	}
	if c.Folds && c.collation == t.exactCollation() && c.Override == "" {
		t.notes = append(t.notes, schema.Note{Kind: schema.NotCarried, Subject: c.subject() + ": case-insensitive comparison",
			Text: "no collation here takes just the same texts for equal", Fix: t.typeFlag(c, c.sql+" COLLATE utf8mb4_unicode_520_ci")})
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
	case c.Default != nil && c.defaultSQL == "" && !c.autoIncrement:
		if c.defaultSQL, why = t.spellDefault(c); why != nil {
			t.note(schema.NotCarried, c.subject()+": default "+c.Default.SQL, why.Error())
		}
	}
	if c.checksJSON {
		c.checkSQL = "json_valid(" + c.quoted() + ")"
	}
}

// isNotNull is false for a generated column of MariaDB, which has a check in its place.
func (t *tableDraft) isNotNull(c *columnDraft) bool {
	return (c.NotNull || c.primary) && (c.computedSQL == "" || !t.server.mariaDB)
}

func (t *tableDraft) spellColumn(c *columnDraft) string {
	words := []string{c.quoted(), c.sql}
	addIf := func(wanted bool, clause string) {
		if wanted {
			words = append(words, clause)
		}
	}
	// has is for a feature of the source's column, which is noted if the target lacks it.
	has := func(wanted, possible bool, feature string) bool {
		if wanted && !possible {
			t.note(schema.NotCarried, c.subject()+": "+feature, "the target does not allow it for this column")
		}
		return wanted && possible
	}
	addIf(c.collation != "" && c.collation != t.collation, "CHARACTER SET "+c.shape.charset+" COLLATE "+c.collation)
	if c.computedSQL != "" {
		storage := "STORED"
		if c.Virtual && !c.whole {
			storage = "VIRTUAL"
		}
		words = append(words, "GENERATED ALWAYS AS ("+c.computedSQL+") "+storage)
	}
	notNull := t.isNotNull(c)
	addIf(notNull, "NOT NULL")
	addIf(!notNull && c.shape.name == "timestamp" && c.computedSQL == "", "NULL")
	addIf(has(c.native.srid != "", c.kept && !t.server.mariaDB, "SRID"), "SRID "+c.native.srid)
	addIf(c.defaultSQL != "", "DEFAULT "+c.defaultSQL)
	addIf(has(c.native.onUpdate, c.shape.name == "timestamp" || c.shape.name == "datetime", "ON UPDATE"), "ON UPDATE "+c.shape.now())
	addIf(c.autoIncrement, "AUTO_INCREMENT")
	addIf(has(c.native.invisible, !t.server.mariaDB || !notNull || c.defaultSQL != "" || c.autoIncrement, "INVISIBLE"), "INVISIBLE")
	addIf(c.native.unversioned && t.versioned(), "WITHOUT SYSTEM VERSIONING")
	sql := strings.Join(words, " ") + t.comment(c.subject()+": its comment", c.Comment, maxComment)
	if c.checkSQL != "" {
		sql += " CHECK (" + c.checkSQL + ")"
	}
	return sql
}

// now is the clock with as many digits as the type.
func (t columnType) now() string {
	if t.number(0) == 0 {
		return "CURRENT_TIMESTAMP"
	}
	return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", t.number(0))
}

// described is the column as Describe will give it.
func (t *tableDraft) described(c *columnDraft) schema.Column {
	size := lobBytes[c.shape.name]
	if size == 0 {
		size = int64(c.shape.number(0))
	}
	sql := withCharset(c.sql, c.shape.charset)
	column := schema.Column{
		Name: c.Name, Type: describeShape(c.shape, sql, size, t.server), NotNull: t.isNotNull(c), Generated: c.computedSQL != "",
		HasDefault: c.defaultSQL != "" || c.computedSQL != "" || c.autoIncrement, Disordered: isDisordered(c.sql, c.collation),
	}
	if c.Override != "" {
		column.Type.SQL = c.Override
	}
	return column
}
