package sqlserver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// exactCollation takes no two texts for equal, but for their trailing spaces.
	exactCollation = "Latin1_General_100_BIN2"
	// foldingCollation ignores case. The usual default would also ignore every emoji.
	foldingCollation = "Latin1_General_100_CI_AS_SC"

	// The most bytes of the key of a clustered index, and of another.
	clusteredKeyBytes, keyBytes = 900, 1700
	// maxPadded is how much of a row of 8,060 bytes we give to types of a fixed length.
	maxPadded = 4000
)

func (d *designer) chooseTypes(t *draft) {
	padded := 0
	for _, c := range t.columns {
		switch own := cmp.Or(c.native.typ, parseType(c.Type.SQL)); {
		case c.Override != "":
			c.typ = parseType(c.Override)
		case d.native && c.native.typ.name == "" && own.isNarrow(), !d.native, own.name == "":
			c.typ = d.neutralType(t, c) // of a query's result, the code page is not known
			if c.typ.isPadded() {
				if padded += c.typ.bytes(); padded > maxPadded {
					c.typ.name = varyingTypes[c.typ.name]
				}
			}
		default:
			c.typ = d.nativeType(t, c, own)
		}
	}
	for _, columns := range t.keyLists() {
		t.fitKey(columns)
	}
}

// nativeType keeps the source's own type, unless the target cannot be given its values.
func (d *designer) nativeType(t *draft, c *columnDraft, own columnType) columnType {
	subject := "column " + c.Was
	const firstWithJSON, firstWithUTF8 = 17, 15
	lacks := func(major int) bool { return d.to.Product == productName && d.to.Major < major }
	switch _, known := builtIns[own.name]; {
	case !known:
		t.noteType(schema.Changed, subject, "is varbinary(max) that holds the bytes of each value, since the target lacks the assembly of "+own.name, c)
		return sized("varbinary", unbounded)
	case own.name == "sql_variant":
		t.noteType(schema.Changed, subject, "holds the text of each value, since the driver can neither read nor write the type that a sql_variant has", c)
		return sized("nvarchar", unbounded)
	case (own.name == "json" || own.name == "vector") && lacks(firstWithJSON):
		t.noteType(schema.Changed, subject, "is nvarchar(max), since "+own.name+" needs SQL Server 2025", c)
		return sized("nvarchar", unbounded)
	case isUTF8(own.collation) && lacks(firstWithUTF8):
		t.noteType(schema.Changed, subject, "is nvarchar, since a UTF-8 collation needs SQL Server 2019", c)
		return d.textType(c, own.size)
	case own.name == "rowversion" && t.Form == schema.View:
		return columnType{name: "binary", size: 8}
	}
	return own
}

// textType is nvarchar, since varchar holds only the characters of one code page.
func (d *designer) textType(c *columnDraft, length int) columnType {
	t := sized("nvarchar", cmp.Or(length, unbounded))
	if t.collation = exactCollation; c.Folds {
		t.collation = foldingCollation
	}
	return t
}

// neutralType chooses the type that holds every value of a column of any engine, or else the most.
func (d *designer) neutralType(t *draft, c *columnDraft) columnType {
	from := c.Type
	length := int(min(cmp.Or(from.Length, from.MaxBytes), maxInRow+1))
	changed := func(text string) { t.noteType(schema.Changed, "column "+c.Was, text, c) }
	switch c.Family {
	case schema.Boolean:
		return columnType{name: "bit"}
	case schema.Integer:
		if from.Kind != record.Decimal {
			return integerType(from)
		}
		return t.decimalType(c)
	case schema.Decimal:
		return t.decimalType(c)
	case schema.Float32:
		return columnType{name: "real"}
	case schema.Float64:
		return columnType{name: "float"}
	case schema.Date:
		return columnType{name: "date"}
	case schema.Time, schema.Timestamp, schema.Instant, schema.Duration:
		return t.clockType(c)
	case schema.UUID:
		return columnType{name: "uniqueidentifier"}
	case schema.Text:
		typ := d.textType(c, length)
		if from.Padded && typ.size != unbounded {
			typ.name = "nchar"
		}
		return typ
	case schema.Binary:
		typ := sized("varbinary", cmp.Or(length, unbounded))
		if from.Padded && typ.size != unbounded {
			typ.name = "binary"
		}
		return typ
	case schema.Bits:
		return d.bitsType(t, c)
	case schema.Enum:
		return d.enumType(t, c)
	case schema.JSON:
		// The type json, where there is one, refuses a scalar and respells the rest.
		return d.textType(c, 0)
	case schema.XML:
		changed("is nvarchar(max), since xml would respell each document and drop its declaration")
		return d.textType(c, 0)
	case schema.Untyped:
		t.noteType(schema.AtRisk, "column "+c.Was, "has no type, and becomes nvarchar(max): numbers are spelled out, and bytes that are not text are set aside", c)
		return d.textType(c, 0)
	}
	typ := d.textType(c, 0)
	if from.Kind == record.Bytes {
		typ = sized("varbinary", unbounded)
	}
	changed("is " + typ.String() + " that holds each value as the source gives it, since " + productName + " has no " + cmp.Or(from.SQL, "such type"))
	return typ
}

func integerType(from schema.Type) columnType {
	for _, name := range []string{"tinyint", "smallint", "int"} {
		if limits := integerRanges[name]; (from.Min != 0 || from.Max != 0) && limits[0] <= from.Min && from.Max <= limits[1] {
			return columnType{name: name}
		}
	}
	return columnType{name: "bigint"}
}

// guessedScale is for a number of no stated size.
const guessedScale = 10

func (t *draft) decimalType(c *columnDraft) columnType {
	scale := max(c.Type.Scale, 0)
	whole := max(c.Type.Precision-c.Type.Scale, 0)
	if c.Type.Precision > 0 && whole+scale <= maxPrecision {
		return columnType{name: "decimal", size: whole + scale, scale: scale}
	}
	switch {
	case c.Type.Precision > 0:
		scale = min(scale, max(maxPrecision-whole, guessedScale))
	case c.Family == schema.Decimal && c.Counter == nil:
		scale = guessedScale
	}
	typ := columnType{name: "decimal", size: maxPrecision, scale: scale}
	t.noteType(schema.AtRisk, "column "+c.Was, fmt.Sprintf("is %s, since no decimal has more than %d digits; values that need more are set aside", typ, maxPrecision), c)
	return typ
}

var clockTypes = map[schema.Family]string{schema.Time: "time", schema.Duration: "time", schema.Timestamp: "datetime2", schema.Instant: "datetimeoffset"}

func (t *draft) clockType(c *columnDraft) columnType {
	if c.Family == schema.Duration {
		t.noteType(schema.AtRisk, "column "+c.Was, "is a time of day, so a value that is negative or of 24 hours or more is set aside", c)
	}
	return columnType{name: clockTypes[c.Family], scale: min(max(c.Type.Scale, 0), finestScale)}
}

// bitsType keeps a bit string in the form in which it travels.
func (d *designer) bitsType(t *draft, c *columnDraft) columnType {
	switch {
	case c.Type.Kind == record.Decimal:
		return t.decimalType(c)
	case c.Type.Kind == record.Int && c.Type.Bits == 1:
		return columnType{name: "bit"}
	case c.Type.Kind == record.Int:
		return integerType(c.Type)
	}
	t.noteType(schema.Changed, "column "+c.Was, "is text of binary digits, since "+productName+" has no bit strings", c)
	return d.textType(c, c.Type.Bits)
}

func (d *designer) enumType(t *draft, c *columnDraft) columnType {
	length := 1
	for _, member := range c.Members {
		wide, _ := appendUTF16(nil, []byte(member))
		length = max(length, len(wide)/2)
	}
	if len(c.Members) > 0 {
		c.check = quote(c.Name) + " IN (" + list(c.Members, quoteText) + ")"
	}
	t.noteType(schema.Changed, "column "+c.Was, "is text with a check of its members, since "+productName+" has no enums", c)
	return d.textType(c, length)
}

// keyLists has the columns of each unique index and each foreign key.
func (t *draft) keyLists() (lists [][]string) {
	for _, index := range t.Indexes {
		if columns := plainColumns(index); index.Primary || index.Unique {
			lists = append(lists, columns)
		}
	}
	for _, key := range t.ForeignKeys {
		lists = append(lists, key.Columns)
	}
	return lists
}

// fitKey shares out the bytes of a key among its MAX columns, which no index takes.
func (t *draft) fitKey(names []string) {
	room := clusteredKeyBytes
	var long []*columnDraft
	for _, name := range names {
		if c := t.column(name); c.typ.size == unbounded && c.Override == "" {
			long = append(long, c)
		} else {
			room -= max(c.typ.bytes(), 0)
		}
	}
	const least = 256
	for _, c := range long {
		c.typ.size = max(room/len(long), least) / builtIns[c.typ.name].bytes
		t.noteType(schema.AtRisk, "column "+c.Was, "is "+c.typ.String()+", since a key cannot be of a MAX type; longer values are set aside", c)
	}
}

// matchParents gives each column of a foreign key the very type of its parent, as the server demands.
func (d *designer) matchParents(t *draft) {
	for _, c := range t.columns {
		d.match(t, c)
	}
}

func (d *designer) match(t *draft, c *columnDraft) {
	if c.matched || c.Override != "" {
		return
	}
	c.matched = true
	for _, key := range t.ForeignKeys {
		place, parent := slices.Index(key.Columns, c.Name), d.byName[key.Parent]
		if place < 0 || parent == nil {
			continue
		}
		lender := parent.column(key.ParentColumns[place])
		d.match(parent, lender)
		numbers := []schema.Family{schema.Integer, schema.Decimal}
		alike := c.typ.family() == lender.typ.family() || slices.Contains(numbers, c.typ.family()) && slices.Contains(numbers, lender.typ.family())
		if !alike && c.Family != schema.Untyped || lender.typ.name == "rowversion" {
			continue
		}
		if c.typ.String() != lender.typ.String() {
			t.noteType(schema.Changed, "column "+c.Was, "is "+lender.typ.String()+" like the column that it refers to, as "+productName+" demands", c)
		}
		c.typ = lender.typ
		return
	}
}
