package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// tableLayout is the plan for the rows under one table map. The map is the truth. The
// catalogue, which may have moved on, only adds what the map omits, where the two agree.
type tableLayout struct {
	tableMap []byte
	table    *change.Table
	columns  []loggedColumn
	// unreadable says why its rows cannot be given.
	unreadable string
}

type loggedColumn struct {
	mappedColumn
	decoder decoder
	// typeName is as parseType gives it.
	typeName string
	charset  *charset
	// hidden is a column of the server's own, which no query gives.
	hidden, twoDigitYear bool
}

var (
	hiddenColumn  = regexp.MustCompile(`^DB_ROW_HASH_\d+$|^!hidden!`)
	integerNames  = map[int]string{1: "tinyint", 2: "smallint", 3: "mediumint", 4: "int", 8: "bigint"}
	lengthNames   = map[int]string{1: "tiny", 3: "medium", 4: "long"}
	geometryNames = []string{"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection"}
	plainNames    = map[byte]string{
		protocol.MYSQL_TYPE_YEAR: "year", protocol.MYSQL_TYPE_FLOAT: "float", protocol.MYSQL_TYPE_DOUBLE: "double",
		protocol.MYSQL_TYPE_NEWDECIMAL: "decimal", protocol.MYSQL_TYPE_BIT: "bit", protocol.MYSQL_TYPE_DATE: "date",
		protocol.MYSQL_TYPE_TIME2: "time", protocol.MYSQL_TYPE_DATETIME2: "datetime", protocol.MYSQL_TYPE_TIMESTAMP2: "timestamp",
		protocol.MYSQL_TYPE_ENUM: "enum", protocol.MYSQL_TYPE_SET: "set", protocol.MYSQL_TYPE_JSON: "json",
		protocol.MYSQL_TYPE_GEOMETRY: "geometry", protocol.MYSQL_TYPE_VECTOR: "vector",
	}
	// disguised are MariaDB's types that a table map calls BINARY, with their sizes.
	disguised = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}
)

func (l *link) layOut(ctx context.Context, name schema.TableName, tableMap []byte, texts charsets) (*tableLayout, error) {
	layout := &tableLayout{tableMap: tableMap, table: &change.Table{Name: name}}
	mapped, key, ok := parseTableMap(tableMap, l.server)
	if !ok || len(mapped) == 0 {
		layout.unreadable = "a column has a type or an old format that Levada cannot read from the log"
		return layout, nil
	}
	if mapped[0].name == "" {
		layout.unreadable = "the log does not name the columns; the server needs binlog_row_metadata = FULL"
		return layout, nil
	}
	current, versioned, err := l.currentTypes(ctx, name)
	if err != nil {
		return nil, err
	}
	if versioned {
		layout.unreadable = "the table has system versioning"
	}
	fieldOf := map[int]int{}
	for i, m := range mapped {
		column := loggedColumn{mappedColumn: m}
		if m.collation != 0 {
			if column.charset, err = texts.load(ctx, l, m.collation); err != nil {
				return nil, err
			}
		}
		sql, listed := current[strings.ToLower(m.name)]
		column.hidden = !listed && hiddenColumn.MatchString(m.name)
		if sql, why := column.settle(sql, l.server); why != "" {
			layout.unreadable = "column " + m.name + " " + why
		} else if !column.hidden {
			field := resultField(column.typeName, m.unsigned, m.size, m.scale)
			field.Name, field.SQLType = m.name, sql
			column.decoder = decoder{kind: field.Kind, scale: m.scale, bit: bitColumn{width: m.size}}
			fieldOf[i] = len(layout.table.Fields)
			layout.table.Fields = append(layout.table.Fields, field)
		}
		layout.columns = append(layout.columns, column)
	}
	for _, i := range key {
		field, shown := fieldOf[i]
		if !shown {
			layout.table.Key = nil
			break
		}
		layout.table.Key = append(layout.table.Key, field)
	}
	return layout, nil
}

// currentTypes gives Type.SQL by the column's name in lower case, and none of a table that is gone.
func (l *link) currentTypes(ctx context.Context, name schema.TableName) (types map[string]string, versioned bool, err error) {
	found, err := l.texts(ctx, "SELECT "+l.server.columnFacts()+", (SELECT TABLE_TYPE FROM information_schema.TABLES"+whereTable(name)+
		") FROM information_schema.COLUMNS"+whereTable(name))
	types = map[string]string{}
	for _, facts := range found {
		column, err := l.describeColumn(ctx, name, facts)
		if err != nil && dialect.CauseOf(err) == dialect.Transient {
			return nil, false, err
		}
		types[strings.ToLower(column.Name)], versioned = column.Type.SQL, facts[len(facts)-1] == systemVersioned
	}
	return types, versioned, err
}

const systemVersioned = "SYSTEM VERSIONED"

// settle decides how the column is read, given its type in the catalogue. It returns its
// type as it was, which is empty if the map does not tell, or why it cannot be read.
func (c *loggedColumn) settle(current string, s server) (sql, why string) {
	textual := c.code == protocol.MYSQL_TYPE_STRING || c.code == protocol.MYSQL_TYPE_VARCHAR || c.code == protocol.MYSQL_TYPE_BLOB ||
		c.code == protocol.MYSQL_TYPE_ENUM || c.code == protocol.MYSQL_TYPE_SET
	if textual && (c.charset == nil || !c.charset.convertible()) {
		return "", "has a character set that Levada cannot convert"
	}
	for i, member := range c.members {
		c.members[i] = c.charset.appendUTF8(nil, member)
	}
	sql, complete := c.spell()
	then, now := parseType(sql), parseType(current)
	if c.typeName = then.name; c.code == protocol.MYSQL_TYPE_GEOMETRY {
		c.typeName = "geometry"
	}
	if s.mariaDB && then.name == "binary" && (c.size == disguised["uuid"] || c.size == disguised["inet4"]) {
		if disguised[now.name] == c.size {
			c.typeName = now.name
			return current, ""
		}
		if now.name != "binary" && now.name != "varbinary" {
			return "", "has been changed since, and the log does not say whether it held bytes, a UUID or an address"
		}
	}
	if now.name == "geomcollection" {
		now.name = "geometrycollection"
	}
	// MySQL's catalogue masks some characters of members.
	masked := strings.Contains(current, "?") && len(then.arguments) == len(now.arguments)
	switch {
	case then.name == now.name && then.unsigned == now.unsigned && then.charset == now.charset &&
		(!complete || masked || slices.Equal(then.arguments, now.arguments)):
		c.twoDigitYear = now.name == "year" && now.number(0) == 2
		return current, ""
	case complete:
		return sql, ""
	}
	return "", ""
}

// spell gives the type as the catalogue would. It is not complete where that may add a width.
func (c *loggedColumn) spell() (sql string, complete bool) {
	sql, complete = plainNames[c.code], true
	either := func(text, bytes string) string {
		if c.charset.name == binaryCharset {
			return bytes
		}
		return text
	}
	switch c.code {
	case protocol.MYSQL_TYPE_YEAR:
		return sql, false
	case protocol.MYSQL_TYPE_FLOAT, protocol.MYSQL_TYPE_DOUBLE, protocol.MYSQL_TYPE_VECTOR:
		complete = false
	case protocol.MYSQL_TYPE_NEWDECIMAL:
		sql += fmt.Sprintf("(%d,%d)", c.size, c.scale)
	case protocol.MYSQL_TYPE_BIT:
		sql += fmt.Sprintf("(%d)", c.size)
	case protocol.MYSQL_TYPE_DATE, protocol.MYSQL_TYPE_JSON, protocol.MYSQL_TYPE_TIME2, protocol.MYSQL_TYPE_DATETIME2, protocol.MYSQL_TYPE_TIMESTAMP2:
		if c.scale > 0 {
			sql += fmt.Sprintf("(%d)", c.scale)
		}
	case protocol.MYSQL_TYPE_GEOMETRY:
		return geometryNames[uint(c.geometry)%uint(len(geometryNames))], true
	case protocol.MYSQL_TYPE_ENUM, protocol.MYSQL_TYPE_SET:
		sql += "(" + dialect.JoinWith(c.members, ",", func(member []byte) string { return quotePlainly(string(member)) }) + ")"
		return withCharset(sql, c.charset.name), true
	case protocol.MYSQL_TYPE_STRING:
		sql = fmt.Sprintf("%s(%d)", either("char", "binary"), c.size/c.charset.widest)
	case protocol.MYSQL_TYPE_VARCHAR:
		size := c.size
		if c.compressed {
			size-- // its byte of flags
		}
		sql = fmt.Sprintf("%s(%d)", either("varchar", "varbinary"), size/c.charset.widest)
	case protocol.MYSQL_TYPE_BLOB:
		sql = lengthNames[c.size] + either("text", "blob")
	default:
		sql, complete = integerNames[c.size], false
	}
	if c.unsigned {
		sql += " unsigned"
	}
	if c.charset != nil && c.charset.name != binaryCharset {
		sql = withCharset(sql, c.charset.name)
	}
	return sql, complete
}
