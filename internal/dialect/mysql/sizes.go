package mysql

import (
	"cmp"
	"math"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// unbounded is the width of a type that is stored outside its row.
const unbounded = math.MaxInt32

// lobBytes is how much each TEXT and BLOB holds.
var lobBytes = map[string]int64{
	"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1, "longtext": 1<<32 - 1,
	"tinyblob": 1<<8 - 1, "blob": 1<<16 - 1, "mediumblob": 1<<24 - 1, "longblob": 1<<32 - 1,
}

var fixedWidths = map[string]int64{
	"tinyint": 1, "smallint": 2, "mediumint": 3, "int": 4, "bigint": 8, "float": 4, "double": 8,
	"set": 8, "year": 1, "date": 3, "inet4": 4, "inet6": 16, "uuid": 16,
}

var clockWidths = map[string]int64{"time": 3, "timestamp": 4, "datetime": 5}

// wideCharsets gives the most bytes of a character, where that is not 1.
var wideCharsets = map[string]int64{
	"": 4, "utf8mb4": 4, "utf16": 4, "utf16le": 4, "utf32": 4, "gb18030": 4, "utf8": 3, "utf8mb3": 3, "ujis": 3, "eucjpms": 3,
	"ucs2": 2, "big5": 2, "cp932": 2, "sjis": 2, "euckr": 2, "gb2312": 2, "gbk": 2,
}

func (t columnType) family() schema.Family { return typeFamilies[t.name] }

// isString says that an index may hold a prefix of it.
func (t columnType) isString() bool { return t.family() == schema.Text || t.family() == schema.Binary }

func (t columnType) hasCharset() bool {
	return t.family() == schema.Text || t.family() == schema.Enum || t.family() == schema.Set
}

// unit is the most bytes that one step of a string's length takes.
func (t columnType) unit() int64 {
	if t.family() != schema.Text {
		return 1
	}
	return cmp.Or(wideCharsets[t.charset], 1)
}

// width is the most bytes of a value in a row or in a key.
func (t columnType) width() int64 {
	n := int64(t.number(0))
	switch {
	case lobBytes[t.name] > 0 || t.name == "json" || t.family() == schema.Spatial:
		return unbounded
	case t.isString():
		return max(n, 1) * t.unit()
	case t.name == "decimal":
		digits := func(count int64) int64 { return count/9*4 + (count%9+1)/2 }
		return digits(cmp.Or(n, 10)-int64(t.number(1))) + digits(int64(t.number(1)))
	case t.name == "bit":
		return (max(n, 1) + 7) / 8
	case t.name == "enum":
		return 1 + min(int64(len(t.arguments))>>8, 1)
	case t.name == "set" && len(t.arguments) <= 32:
		return int64(len(t.arguments)+7) / 8
	case t.name == "vector":
		return 4 * n
	case clockWidths[t.name] > 0:
		return clockWidths[t.name] + (n+1)/2
	}
	return cmp.Or(fixedWidths[t.name], 16)
}

// smallestLob names the least TEXT or BLOB that holds so many bytes.
func smallestLob(kind string, size int64) string {
	for _, prefix := range []string{"", "medium"} {
		if 0 < size && size <= lobBytes[prefix+kind] {
			return prefix + kind
		}
	}
	return "long" + kind
}

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}
