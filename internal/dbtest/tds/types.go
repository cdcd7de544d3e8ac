package tds

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Type is a TYPE_INFO.
type Type struct {
	ID byte
	// Size is the most bytes of a value, or Max.
	Size             int
	Precision, Scale int
	Collation        [5]byte
	// Name is SQL's. It is not known of what a client sends.
	Name string
}

// Max is the Size of a type whose values travel in chunks.
const Max = 0xffff

// Latin1 is SQL_Latin1_General_CP1_CI_AS.
var Latin1 = [5]byte{0x09, 0x04, 0xd0, 0x00, 52}

const (
	imageType, textType, guidType, intType, dateType, timeType     = 0x22, 0x23, 0x24, 0x26, 0x28, 0x29
	datetime2Type, offsetType, variantType, ntextType, bitType     = 0x2a, 0x2b, 0x62, 0x63, 0x68
	decimalType, numericType, floatType, moneyType, datetimeType   = 0x6a, 0x6c, 0x6d, 0x6e, 0x6f
	varbinaryType, varcharType, binaryType, charType, nvarcharType = 0xa5, 0xa7, 0xad, 0xaf, 0xe7
	ncharType, userType, xmlType                                   = 0xef, 0xf0, 0xf1
)

// named has the size of each unit, for a type that takes a length.
var named = map[string]Type{
	"bit": {ID: bitType, Size: 1}, "tinyint": {ID: intType, Size: 1}, "smallint": {ID: intType, Size: 2}, "int": {ID: intType, Size: 4},
	"bigint": {ID: intType, Size: 8}, "real": {ID: floatType, Size: 4}, "float": {ID: floatType, Size: 8},
	"smallmoney": {ID: moneyType, Size: 4}, "money": {ID: moneyType, Size: 8}, "decimal": {ID: decimalType, Size: 17}, "numeric": {ID: numericType, Size: 17},
	"date": {ID: dateType, Size: 3}, "time": {ID: timeType}, "datetime2": {ID: datetime2Type, Size: 3}, "datetimeoffset": {ID: offsetType, Size: 5},
	"smalldatetime": {ID: datetimeType, Size: 4}, "datetime": {ID: datetimeType, Size: 8}, "uniqueidentifier": {ID: guidType, Size: 16},
	"char": {ID: charType, Size: 1}, "varchar": {ID: varcharType, Size: 1}, "nchar": {ID: ncharType, Size: 2}, "nvarchar": {ID: nvarcharType, Size: 2},
	"binary": {ID: binaryType, Size: 1}, "varbinary": {ID: varbinaryType, Size: 1}, "timestamp": {ID: binaryType, Size: 8},
	"text": {ID: textType, Size: 1<<31 - 1}, "ntext": {ID: ntextType, Size: 1<<31 - 2}, "image": {ID: imageType, Size: 1<<31 - 1},
	"xml": {ID: xmlType, Size: Max}, "sql_variant": {ID: variantType, Size: 8009},
}

// fixedIDs are the types that stand for others where a column is NOT NULL, by their sizes. Their values have no length.
var fixedIDs = map[[2]int]byte{
	{bitType, 1}: 0x32, {intType, 1}: 0x30, {intType, 2}: 0x34, {intType, 4}: 0x38, {intType, 8}: 0x7f, {floatType, 4}: 0x3b, {floatType, 8}: 0x3e,
	{moneyType, 4}: 0x7a, {moneyType, 8}: 0x3c, {datetimeType, 4}: 0x3a, {datetimeType, 8}: 0x3d,
}

func fixedSize(id byte) int {
	for key, fixed := range fixedIDs {
		if fixed == id {
			return key[1]
		}
	}
	return 0
}

// TypeOf reads a type with all its sizes, such as decimal(9,2). One that it does not know is a user's.
func TypeOf(sql string) Type {
	name, sizes, _ := strings.Cut(strings.TrimSuffix(sql, ")"), "(")
	first, second, _ := strings.Cut(sizes, ",")
	n, _ := strconv.Atoi(first)
	t := cmp.Or(named[name], Type{ID: userType, Size: Max})
	switch t.Name = name; {
	case first == "max":
		t.Size = Max
	case t.ID == decimalType || t.ID == numericType:
		t.Precision = n
		t.Scale, _ = strconv.Atoi(second)
	case t.hasScale():
		t.Scale, t.Size = n, t.Size+clockSize(n)
	case n > 0:
		t.Size *= n
	}
	if t.IsText() {
		t.Collation = Latin1
	}
	return t
}

func clockSize(scale int) int { return []int{3, 3, 3, 4, 4, 5, 5, 5}[scale] }

func (t Type) is(ids ...byte) bool { return slices.Contains(ids, t.ID) }

func (t Type) hasScale() bool { return t.is(timeType, datetime2Type, offsetType) }

// IsText reports that it has a collation.
func (t Type) IsText() bool {
	return t.is(charType, varcharType, ncharType, nvarcharType, textType, ntextType)
}

func (t Type) isOld() bool { return t.is(textType, ntextType, imageType) }

func (t Type) isChunked() bool {
	return t.is(xmlType, userType) || t.lengthSize() == 2 && t.Size == Max
}

// lengthSize is the bytes that the length of a value takes.
func (t Type) lengthSize() int {
	switch {
	case fixedSize(t.ID) > 0:
		return 0
	case t.isOld() || t.ID == variantType:
		return 4
	case t.ID >= varbinaryType:
		return 2
	}
	return 1
}

func (c Column) wireType() Type {
	if id, ok := fixedIDs[[2]int{int(c.ID), c.Size}]; ok && c.NotNull {
		c.ID = id
	}
	return c.Type
}

func (t Type) appendInfo(dst []byte) []byte {
	switch dst = append(dst, t.ID); {
	case t.ID == dateType:
	case t.hasScale():
		dst = append(dst, byte(t.Scale))
	case t.ID == xmlType:
		dst = append(dst, 0) // no schema
	default:
		dst = appendUint(dst, t.lengthSize(), t.Size)
	}
	switch {
	case t.is(decimalType, numericType):
		dst = append(dst, byte(t.Precision), byte(t.Scale))
	case t.IsText():
		dst = append(dst, t.Collation[:]...)
	case t.ID == userType:
		dst = appendText(appendText(appendText(appendText(dst, 1, "master"), 1, "sys"), 1, t.Name), 2, "assembly")
	}
	return dst
}

func (c *cursor) typeInfo() (t Type) {
	switch t.ID = byte(c.uint(1)); {
	case t.ID == dateType:
		t.Size = 3
	case t.hasScale():
		t.Scale = c.uint(1)
		t.Size = clockSize(t.Scale) + map[byte]int{datetime2Type: 3, offsetType: 5}[t.ID]
	case t.is(xmlType, userType):
		violate("a client may not send type %#x in a bulk load", t.ID)
	default:
		t.Size = cmp.Or(fixedSize(t.ID), c.uint(t.lengthSize()))
	}
	if t.is(decimalType, numericType) {
		t.Precision, t.Scale = c.uint(1), c.uint(1)
	} else if t.IsText() {
		t.Collation = [5]byte(c.take(5))
	}
	return t
}

// pointerSize is that of the text pointer of an old large type, which a timestamp of 8 bytes follows.
const pointerSize = 16

func (t Type) appendValue(dst, v []byte) []byte {
	switch {
	case t.isChunked() && v == nil:
		return appendUint(dst, 8, -1)
	case t.isChunked():
		dst = appendUint(dst, 8, len(v))
		for chunk := range slices.Chunk(v, 8001) { // an odd size parts a character
			dst = append(appendUint(dst, 4, len(chunk)), chunk...)
		}
		return appendUint(dst, 4, 0)
	case t.isOld() && v == nil:
		return append(dst, 0)
	case t.isOld():
		dst = append(append(dst, pointerSize), make([]byte, pointerSize+8)...)
	case t.lengthSize() == 2 && v == nil:
		return appendUint(dst, 2, -1)
	}
	return append(appendUint(dst, t.lengthSize(), len(v)), v...)
}

func (c *cursor) value(t Type) []byte {
	switch {
	case t.isChunked():
		if c.uint(8) == -1 {
			return nil
		}
		v := []byte{}
		for size := c.uint(4); size > 0; size = c.uint(4) {
			v = append(v, c.take(size)...)
		}
		return v
	case t.lengthSize() == 0:
		return c.take(t.Size)
	case t.isOld():
		pointer := c.uint(1)
		if pointer == 0 {
			return nil
		}
		c.take(pointer + 8)
	}
	size := c.uint(t.lengthSize())
	switch {
	case t.lengthSize() == 1 && size == 0, t.lengthSize() == 2 && size == Max:
		return nil
	case size > t.Size:
		violate("a value of type %#x has %d bytes, and may have %d", t.ID, size, t.Size)
	}
	return c.take(size)
}
