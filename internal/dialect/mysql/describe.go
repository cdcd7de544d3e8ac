package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (c *conn) Describe(ctx context.Context, name schema.TableName) (table *schema.Table, err error) {
	err = c.do(ctx, func() error {
		name, err := c.link.resolve(ctx, name)
		if err == nil {
			table, err = c.link.describe(ctx, name)
		}
		return err
	})
	return table, err
}

func (c *conn) Identify(ctx context.Context) (identity dialect.Identity, err error) {
	err = c.do(ctx, func() error {
		found, err := c.link.texts(ctx, "SELECT DATABASE()")
		if err == nil {
			identity = dialect.NewIdentity("mysql", found[0][0], "")
		}
		return err
	})
	return identity, err
}

// whereTable lets the catalogue look one table up, and not open them all.
func whereTable(name schema.TableName) string {
	return " WHERE TABLE_SCHEMA = " + schemaOf(name) + " AND TABLE_NAME = " + quoteText(name.Name)
}

func schemaOf(name schema.TableName) string {
	if name.Schema == "" {
		return "DATABASE()"
	}
	return quoteText(name.Schema)
}

// resolve returns the catalogue's spelling of a name.
func (l *link) resolve(ctx context.Context, name schema.TableName) (schema.TableName, error) {
	missing := dialect.Errorf(dialect.Missing, "table %s does not exist, or the user has no privilege on it", name)
	if name.Schema == "" && l.db.config.DBName == "" {
		missing = dialect.Errorf(dialect.Missing, "table %s: neither its name nor the URL says which database it is in", name)
	}
	if strings.ContainsFunc(name.String(), func(r rune) bool { return r == 0 || r > 0xffff }) || !utf8.ValidString(name.String()) {
		return name, missing // the catalogue cannot even compare such a name
	}
	anyCase := " WHERE LOWER(TABLE_NAME) = LOWER(" + quoteText(name.Name) + ") AND "
	var matches []schema.TableName
	for _, where := range []string{
		whereTable(name),
		anyCase + "TABLE_SCHEMA = " + schemaOf(name),
		anyCase + "LOWER(TABLE_SCHEMA) = LOWER(" + quoteText(name.Schema) + ")",
	} {
		found, err := l.texts(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES"+where)
		if err != nil {
			return name, err
		}
		for _, row := range found {
			match := schema.TableName{Schema: row[0], Name: row[1]}
			if match.Name == name.Name && (name.Schema == "" || match.Schema == name.Schema) {
				return match, nil
			}
			// The catalogue's collation also ignores accents and trailing spaces.
			if strings.EqualFold(match.Name, name.Name) && !slices.Contains(matches, match) {
				matches = append(matches, match)
			}
		}
		if name.Schema == "" && where != whereTable(name) {
			break
		}
	}
	switch len(matches) {
	case 0:
		return name, missing
	case 1:
		return matches[0], nil
	}
	return name, dialect.Errorf(dialect.Missing, "table %s does not exist; spell it as %s or as %s", name, matches[0], matches[1])
}

// columnFacts are what describeColumn needs of information_schema.COLUMNS.
func (s server) columnFacts() string {
	return "COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, CHARACTER_OCTET_LENGTH, IS_NULLABLE, COLUMN_DEFAULT IS NOT NULL" +
		s.pick(" AND COLUMN_DEFAULT <> 'NULL'", "") + ", EXTRA, COLLATION_NAME"
}

func (l *link) describeColumn(ctx context.Context, table schema.TableName, facts []string) (schema.Column, error) {
	charset, nullable, hasDefault, extra := facts[2], facts[4] == "YES", facts[5] == "1", facts[6]
	sql, err := l.unmaskMembers(ctx, table, facts[0], facts[1])
	size, _ := strconv.ParseInt(facts[3], 10, 64)
	generated := strings.Contains(extra, "VIRTUAL GENERATED") || strings.Contains(extra, "STORED GENERATED")
	return schema.Column{
		Name: facts[0], Type: describeType(withCharset(sql, charset), size, l.server), NotNull: !nullable, Generated: generated,
		HasDefault: hasDefault || generated || strings.Contains(extra, "auto_increment"),
		Disordered: isDisordered(sql, facts[7]),
	}, err
}

func withCharset(sql, charset string) string {
	if charset == "" || charset == "utf8mb4" {
		return sql
	}
	return sql + charsetClause + charset
}

// isDisordered finds the CHAR that MariaDB sorts with its padding and compares without.
func isDisordered(sql, collation string) bool {
	return strings.HasPrefix(sql, "char(") && strings.Contains(collation, "_nopad_")
}

func (l *link) describe(ctx context.Context, name schema.TableName) (*schema.Table, error) {
	columns, err := l.texts(ctx, "SELECT "+l.server.columnFacts()+" FROM information_schema.COLUMNS"+whereTable(name)+" ORDER BY ORDINAL_POSITION")
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, dialect.Errorf(dialect.Missing, "table %s has no column that the user may see", name)
	}
	table := &schema.Table{Name: name}
	for _, facts := range columns {
		column, err := l.describeColumn(ctx, name, facts)
		if err != nil {
			return nil, err
		}
		table.Columns = append(table.Columns, column)
	}
	keys, err := l.uniqueKeys(ctx, name)
	if err != nil {
		return nil, err
	}
	table.PrimaryKey, table.Unique = keys["PRIMARY"], len(keys) > 0
	// A view has no engine, and nothing tells what lies beneath it.
	engines, err := l.texts(ctx, "SELECT ENGINE IN ("+transactionalEngines+") FROM information_schema.TABLES"+whereTable(name))
	if err != nil {
		return nil, err
	}
	if len(engines) == 0 {
		return nil, dialect.Errorf(dialect.Missing, "table %s was dropped while it was being described", name)
	}
	table.Transactional = engines[0][0] == "1"
	if table.PartlySeen, err = l.denies(ctx, unknownName, name); err != nil {
		return nil, err
	}
	return table, nil
}

const transactionalEngines = "SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES' AND SAVEPOINTS = 'YES'"

// unmaskMembers restores the characters beyond U+FFFF of an ENUM or a SET, which
// the catalogue spells as "?". Only MariaDB has a way to ask for them.
func (l *link) unmaskMembers(ctx context.Context, table schema.TableName, column, sql string) (string, error) {
	t := parseType(sql)
	if !l.server.mariaDB || t.name != "enum" && t.name != "set" || !strings.Contains(sql, "?") {
		return sql, nil
	}
	for i, member := range t.arguments {
		if strings.Contains(member, "?") {
			number := uint64(i + 1)
			if t.name == "set" {
				number = 1 << i
			}
			found, err := l.texts(ctx, fmt.Sprintf("BEGIN NOT ATOMIC DECLARE v TYPE OF %s.%s DEFAULT %d; SELECT v; END",
				quoteTable(table), quoteName(column), number))
			if dialect.CauseOf(err) == dialect.Denied {
				return sql, nil
			} else if err != nil {
				return "", err
			}
			member = found[0][0]
		}
		t.arguments[i] = member
	}
	return spellMembers(t.name, t.arguments), nil
}

// uniqueKeys returns the columns of each unique index, by the index's name.
func (l *link) uniqueKeys(ctx context.Context, name schema.TableName) (map[string][]string, error) {
	parts, err := l.texts(ctx, "SELECT INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS"+
		whereTable(name)+" AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX")
	keys := map[string][]string{}
	for _, part := range parts {
		keys[part[0]] = append(keys[part[0]], part[1])
	}
	return keys, err
}
