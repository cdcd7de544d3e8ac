package mysql

import (
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// MariaDB's own types in a table map, which the library's decoder does not know.
const (
	compressedBlob    = 140
	compressedVarchar = 141
)

// mappedColumn is a column as a table map describes it.
type mappedColumn struct {
	name string
	// code is the type, in which CHAR, ENUM and SET are told apart.
	code byte
	// size is the most bytes of a CHAR or a VARCHAR, the bytes of an integer, an ENUM or a SET,
	// those of a long value's length, the bits of a BIT, or the digits of a DECIMAL.
	size, scale int
	unsigned    bool
	compressed  bool
	collation   int
	members     [][]byte
	geometry    int
}

var integerSizes = map[byte]int{
	protocol.MYSQL_TYPE_TINY: 1, protocol.MYSQL_TYPE_SHORT: 2, protocol.MYSQL_TYPE_INT24: 3, protocol.MYSQL_TYPE_LONG: 4, protocol.MYSQL_TYPE_LONGLONG: 8,
}

// parseTableMap reads what follows the table's name. It is false for a type that cannot be read.
func parseTableMap(body []byte, s server) (columns []mappedColumn, key []int, ok bool) {
	c := cursor{rest: body}
	codes := c.take(c.count())
	details := cursor{rest: c.take(c.count())}
	c.take((len(codes) + 7) / 8) // which may be NULL
	columns = make([]mappedColumn, len(codes))
	for i, code := range codes {
		if !columns[i].readType(code, &details) {
			return nil, nil, false
		}
	}
	for len(c.rest) > 0 {
		kind := byte(c.little(1))
		field := cursor{rest: c.take(c.count())}
		switch kind {
		case replication.TABLE_MAP_OPT_META_SIMPLE_PRIMARY_KEY, replication.TABLE_MAP_OPT_META_PRIMARY_KEY_WITH_PREFIX:
			for len(field.rest) > 0 {
				if key = append(key, field.count()); kind == replication.TABLE_MAP_OPT_META_PRIMARY_KEY_WITH_PREFIX {
					field.count()
				}
			}
		default:
			readMetadata(kind, &field, columnsWith(kind, columns, s))
		}
		c.short = c.short || field.short
	}
	return columns, key, !c.short && !details.short
}

func (m *mappedColumn) readType(code byte, details *cursor) bool {
	switch m.code, m.compressed = code, code == compressedBlob || code == compressedVarchar; code {
	case protocol.MYSQL_TYPE_YEAR, protocol.MYSQL_TYPE_DATE:
	case protocol.MYSQL_TYPE_FLOAT, protocol.MYSQL_TYPE_DOUBLE, protocol.MYSQL_TYPE_BLOB, protocol.MYSQL_TYPE_GEOMETRY,
		protocol.MYSQL_TYPE_JSON, protocol.MYSQL_TYPE_VECTOR:
		m.size = int(details.little(1))
	case compressedBlob:
		m.code, m.size = protocol.MYSQL_TYPE_BLOB, int(details.little(1))
	case protocol.MYSQL_TYPE_TIME2, protocol.MYSQL_TYPE_DATETIME2, protocol.MYSQL_TYPE_TIMESTAMP2:
		m.scale = int(details.little(1))
		return m.scale <= 6
	case protocol.MYSQL_TYPE_VARCHAR, compressedVarchar:
		m.code, m.size = protocol.MYSQL_TYPE_VARCHAR, int(details.little(2))
	case protocol.MYSQL_TYPE_BIT:
		m.size = int(details.little(1) + 8*details.little(1))
	case protocol.MYSQL_TYPE_NEWDECIMAL:
		m.size, m.scale = int(details.little(1)), int(details.little(1))
		return m.scale <= m.size
	case protocol.MYSQL_TYPE_STRING:
		// Two bits of the real type are borrowed, inverted, for the top of the size.
		const borrowed = 0x30
		first := byte(details.little(1))
		m.code, m.size = first|borrowed, int(^first&borrowed)<<4|int(details.little(1))
	default:
		m.size = integerSizes[code]
		return m.size > 0
	}
	return true
}

// columnsWith are those for which a kind of metadata has an entry.
func columnsWith(kind byte, columns []mappedColumn, s server) (chosen []*mappedColumn) {
	for i := range columns {
		code, has := columns[i].code, false
		switch kind {
		case replication.TABLE_MAP_OPT_META_COLUMN_NAME:
			has = true
		case replication.TABLE_MAP_OPT_META_SIGNEDNESS:
			has = integerSizes[code] > 0 || code == protocol.MYSQL_TYPE_NEWDECIMAL || code == protocol.MYSQL_TYPE_FLOAT ||
				code == protocol.MYSQL_TYPE_DOUBLE || code == protocol.MYSQL_TYPE_YEAR
		case replication.TABLE_MAP_OPT_META_DEFAULT_CHARSET, replication.TABLE_MAP_OPT_META_COLUMN_CHARSET:
			has = code == protocol.MYSQL_TYPE_STRING || code == protocol.MYSQL_TYPE_VARCHAR || code == protocol.MYSQL_TYPE_BLOB ||
				code == protocol.MYSQL_TYPE_VECTOR || code == protocol.MYSQL_TYPE_GEOMETRY && s.mariaDB
		case replication.TABLE_MAP_OPT_META_ENUM_AND_SET_DEFAULT_CHARSET, replication.TABLE_MAP_OPT_META_ENUM_AND_SET_COLUMN_CHARSET:
			has = code == protocol.MYSQL_TYPE_ENUM || code == protocol.MYSQL_TYPE_SET
		case replication.TABLE_MAP_OPT_META_ENUM_STR_VALUE:
			has = code == protocol.MYSQL_TYPE_ENUM
		case replication.TABLE_MAP_OPT_META_SET_STR_VALUE:
			has = code == protocol.MYSQL_TYPE_SET
		case replication.TABLE_MAP_OPT_META_GEOMETRY_TYPE:
			has = code == protocol.MYSQL_TYPE_GEOMETRY
		}
		if has {
			chosen = append(chosen, &columns[i])
		}
	}
	return chosen
}

func readMetadata(kind byte, field *cursor, columns []*mappedColumn) {
	switch kind {
	case replication.TABLE_MAP_OPT_META_SIGNEDNESS:
		bitmap := field.take((len(columns) + 7) / 8)
		for i, column := range columns {
			column.unsigned = !field.short && bitmap[i/8]&(0x80>>(i%8)) != 0
		}
	case replication.TABLE_MAP_OPT_META_DEFAULT_CHARSET, replication.TABLE_MAP_OPT_META_ENUM_AND_SET_DEFAULT_CHARSET:
		usual := field.count()
		for _, column := range columns {
			column.collation = usual
		}
		for len(field.rest) > 0 {
			if i, collation := field.count(), field.count(); i >= 0 && i < len(columns) {
				columns[i].collation = collation
			} else {
				field.short = true
			}
		}
	default:
		for _, column := range columns {
			column.readEntry(kind, field)
		}
	}
}

func (m *mappedColumn) readEntry(kind byte, field *cursor) {
	switch kind {
	case replication.TABLE_MAP_OPT_META_COLUMN_NAME:
		m.name = string(field.take(field.count()))
	case replication.TABLE_MAP_OPT_META_GEOMETRY_TYPE:
		m.geometry = field.count()
	case replication.TABLE_MAP_OPT_META_ENUM_STR_VALUE, replication.TABLE_MAP_OPT_META_SET_STR_VALUE:
		for n := field.count(); n > 0 && !field.short; n-- {
			m.members = append(m.members, field.take(field.count()))
		}
	default:
		m.collation = field.count()
	}
}
