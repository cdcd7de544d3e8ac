package mysql

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
	"github.com/levada-flow/levada/internal/table/value"
)

// spell gives an expression for the target, with the columns that it uses.
func (t *tableDraft) spell(e *schema.Expression, use sqlexpr.Use, owner *columnDraft) (sql string, used []*columnDraft, err error) {
	site := translate.At(use, t.wanted, nil, t.from, t.to)
	if owner != nil {
		site.Column, site.Given = owner.ColumnDefinition, t.described(owner).Type
	}
	if sql, err = spellExpression(e, site); err != nil {
		return "", nil, err
	}
	if t.server.mariaDB && !t.sameProduct() {
		sql = withoutIntroducers(sql)
	}
	for _, was := range e.Columns {
		switch c := t.columnThatWas(was); {
		case c.recast():
			return "", nil, fmt.Errorf("it uses column %s, which has another kind of type", c.Was)
		case c.autoIncrement && (!t.sameProduct() || c.native.autoIncrement == 0):
			return "", nil, fmt.Errorf("the server allows no expression on the AUTO_INCREMENT column %s", c.Was)
		default:
			used = append(used, c)
		}
	}
	return sql, used, nil
}

var introduced = regexp.MustCompile(`(?:\b_\w+|\b_utf8mb4 X)?` + textPattern + "|" + namePattern)

// withoutIntroducers takes off the character set before each string, where it says
// nothing. MariaDB stores such a string without its escapes.
func withoutIntroducers(sql string) string {
	return introduced.ReplaceAllStringFunc(sql, func(token string) string {
		charset, text, _ := strings.Cut(token, "'")
		if raw, err := hex.DecodeString(strings.TrimSuffix(text, "'")); charset == "_utf8mb4 X" && err == nil {
			return quotePlainly(string(raw))
		}
		isASCII := utf8.RuneCountInString(text) == len(text)
		if token[0] == '_' && charset != "_binary" && (isASCII || strings.HasPrefix(charset, "_utf8")) {
			return "'" + text
		}
		return token
	})
}

func (t *tableDraft) spellComputed(c *columnDraft) (string, error) {
	sql, used, err := t.spell(c.Computed, sqlexpr.AsComputed, c)
	switch {
	case err != nil:
		return "", err
	case c.recast() || !c.shape.isString() && (c.shape.name != c.natural.name || !slices.Equal(c.shape.arguments, c.natural.arguments)):
		return "", errors.New("another type could round what it gives")
	case c.primary && t.server.mariaDB:
		return "", errors.New("MariaDB allows no generated column in a primary key")
	case t.sameRules():
		return sql, nil
	case t.server.mariaDB && !t.sameProduct() && dependsOnMode(c, sql, used):
		return "", errors.New("MariaDB stores and indexes nothing that sql_mode could change, such as a CHAR's padding, " +
			"an unsigned difference or the rounding of seconds")
	}
	later := t.columns[slices.Index(t.columns, c):]
	if slices.ContainsFunc(used, func(other *columnDraft) bool { return other.Computed != nil && slices.Contains(later, other) }) {
		return "", errors.New("it uses a generated column that comes after it")
	}
	if t.changedByKey([]*columnDraft{c}, false) || (!c.Virtual || c.whole) && t.changedByKey(used, !t.server.mariaDB) {
		return "", errors.New("the server does not allow it beside the action of a foreign key")
	}
	return sql, nil
}

// dependsOnMode errs on the safe side: the server lets some of these through.
func dependsOnMode(c *columnDraft, sql string, used []*columnDraft) bool {
	subtracts := strings.Contains(quotations.ReplaceAllString(sql, "_"), " - ")
	hasSeconds := func(c *columnDraft) bool { return calendarKinds[c.shape.name] > record.Date }
	return slices.ContainsFunc(used, func(from *columnDraft) bool {
		return from.shape.name == "char" || from.shape.unsigned && subtracts ||
			hasSeconds(c) && hasSeconds(from) && from.shape.number(0) > c.shape.number(0)
	})
}

var (
	stringLiteral = regexp.MustCompile(`^(?:_\w+ ?)?(` + textPattern + `)$`)
	numberLiteral = regexp.MustCompile(`^-?[\d.]+(?:[eE][-+]?\d+)?$`)
	otherLiteral  = regexp.MustCompile(`(?i)^(?:(?:_\w+ )?[xb]'[\da-f]*'|0x[\da-f]+|true|false)$`)
	clockCall     = regexp.MustCompile(`(?i)^(?:current_timestamp|now)(?:\(\d?\))?$`)
)

// literalValue reads SQL that is just a string or a number.
func literalValue(sql string) (text string, literal bool) {
	if match := stringLiteral.FindStringSubmatch(sql); match != nil {
		arguments, _ := cutArguments(match[1] + ")")
		return arguments[0], true
	}
	return sql, numberLiteral.MatchString(sql)
}

// unbracketed takes off brackets that are around the whole of an expression.
func unbracketed(sql string) string {
	depth := 0
	bare := quotations.ReplaceAllString(sql, "_")
	for i, r := range bare {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 && (i == 0 || i < len(bare)-1) {
			return sql
		}
	}
	if sql == "" || depth != 0 {
		return sql
	}
	return unbracketed(sql[1 : len(sql)-1])
}

// spellDefault knows the column's final type, which decides what the server takes
// without brackets, and whether it takes the value at all.
func (t *tableDraft) spellDefault(c *columnDraft) (string, error) {
	spelled, _, err := t.spell(c.Default, sqlexpr.AsDefault, c)
	if err != nil || spelled == "" {
		return "", err
	}
	sql := unbracketed(spelled)
	text, literal := literalValue(sql)
	switch {
	case strings.EqualFold(sql, "NULL"):
		return "", nil
	case literal && !c.kept:
		if sql, err = t.fitDefault(c, sql, text); err != nil {
			return "", err
		}
	case c.recast():
		return "", errors.New("the column has another kind of type")
	case clockCall.MatchString(sql) && (c.shape.name == "datetime" || c.shape.name == "timestamp"):
		if c.Family == schema.Instant && c.shape.name == "datetime" { // whatever the zone of the session
			return fmt.Sprintf("(UTC_TIMESTAMP(%d))", c.shape.number(0)), nil
		}
		if c.kept && t.sameProduct() {
			return spelled, nil
		}
		return c.shape.now(), nil
	}
	if (literal || otherLiteral.MatchString(sql)) && (t.server.mariaDB || c.shape.width() < unbounded) {
		return sql, nil
	}
	return "(" + sql + ")", nil
}

func (t *tableDraft) fitDefault(c *columnDraft, sql, text string) (string, error) {
	column, v := t.described(c), value.Text(text)
	kind := column.Type.Kind
	if numberLiteral.MatchString(sql) && (kind == record.Float32 || kind == record.Float64 || column.Type.Bits > 0) {
		return sql, nil
	}
	if err := schema.NewFitter(column).Fit(&v); err != nil {
		return "", err
	}
	if check := guardFor(c.shape, kind, t.server); check != nil {
		if err := check(&v); err != nil {
			return "", err
		}
	}
	if calendarKinds[c.shape.name] == kind {
		return quotePlainly(string(appendValue(nil, v))), nil
	}
	return sql, nil
}

// checks returns the table's own, and gives the columns theirs.
func (t *tableDraft) checks() (lines []string) {
	for _, check := range t.wanted.Checks {
		sql, err := t.spellCheck(check)
		if err != nil {
			t.note(schema.NotCarried, strings.TrimSpace("check "+check.Name)+" ("+unbracketed(check.Condition.SQL)+")", err.Error())
			continue
		}
		if own, ofColumn := check.Native.(columnCheck); ofColumn && t.server.mariaDB {
			if c := t.columnThatWas(own.column); c != nil && c.checkSQL == "" {
				c.checkSQL = sql
				continue
			}
		}
		line, name := "CHECK ("+sql+")", check.Name
		if name == "" && !t.server.mariaDB { // MySQL's own could be too long, or taken
			name = t.checkNames.invent(dialect.CheckName, t.wanted.Name.Name+"_chk")
		}
		if rival := t.rivalOfCheck(name); rival != "" {
			for t.rivalOfCheck(name) != "" {
				name = t.checkNames.invent(dialect.CheckName, check.Name)
			}
			t.note(schema.Changed, "check "+check.Name, "it is named "+name+", since "+rival+" has its name")
		}
		if name != "" {
			line = "CONSTRAINT " + quoteName(name) + " " + line
		}
		if check.Unvalidated {
			if line += " NOT ENFORCED"; !t.sameProduct() {
				t.note(schema.Changed, "check "+name, "it is NOT ENFORCED, since rows of the source may break it")
			}
		}
		lines = append(lines, line)
	}
	for _, c := range t.columns {
		if c.NotNull && !t.isNotNull(c) {
			lines = append(lines, "CHECK ("+c.quoted()+" IS NOT NULL)")
		}
	}
	return lines
}

// rivalOfCheck says what else MariaDB knows by a check's name, if anything.
func (t *tableDraft) rivalOfCheck(name string) string {
	hasNamesakeCheck := func(c *columnDraft) bool {
		return strings.EqualFold(c.Name, name) && (c.checkSQL != "" || c.shape.name == "json")
	}
	switch {
	case !t.server.mariaDB:
	case slices.ContainsFunc(t.keys, func(k *keyDraft) bool { return strings.EqualFold(k.Name, name) }):
		return "a foreign key"
	case slices.ContainsFunc(t.columns, hasNamesakeCheck):
		return "the check of a column"
	}
	return ""
}

func (t *tableDraft) spellCheck(check schema.Check) (string, error) {
	sql, used, err := t.spell(check.Condition, sqlexpr.AsCheck, nil)
	switch {
	case err != nil:
		return "", err
	case check.Unvalidated && t.server.mariaDB:
		return "", errors.New("rows of the source may break it, and MariaDB enforces every check")
	case !t.sameRules() && t.changedByKey(used, false):
		return "", errors.New("the server allows no check on a column that the action of a foreign key changes")
	}
	return sql, nil
}
