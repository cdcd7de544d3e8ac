package sqlite

import (
	"cmp"
	"fmt"
	"math"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

var plainTypes = map[schema.Family]string{
	schema.Boolean: "BOOLEAN", schema.Float32: floatType, schema.Float64: doubleType, schema.Date: "DATE",
	schema.UUID: "UUID", schema.JSON: jsonType, schema.XML: xmlType, schema.Enum: "TEXT", schema.Untyped: "",
}

var clockTypes = map[schema.Family]string{
	schema.Time: "TIME", schema.Duration: "DURATION", schema.Timestamp: "DATETIME", schema.Instant: "TIMESTAMPTZ",
}

const (
	// integerDigits is how many digits an integer of 64 bits always has room for.
	integerDigits = 18
	// longestBlob is the longest whose length is worth declaring: beyond it, that is a limit of the source's type.
	longestBlob = 16 << 10
)

// typeFor gives a column of another engine a type whose affinity changes none of
// its values, and in which intent finds the same again.
func (t *tableDraft) typeFor(c *schema.ColumnDefinition) string {
	from := &c.Type
	if declared, plain := plainTypes[c.Family]; plain {
		return declared
	}
	if declared, clock := clockTypes[c.Family]; clock {
		if from.Scale < microDigits {
			return fmt.Sprintf("%s(%d)", declared, from.Scale)
		}
		return declared
	}
	switch {
	case c.Family == schema.Integer || c.Family == schema.Bits && from.Kind != record.String:
		return integerType(from)
	case c.Family == schema.Decimal:
		return t.decimalFor(c)
	case c.Family == schema.Set:
		t.note(schema.NotCarried, "column "+c.Name+": the check of its members", "SQLite has no SET, so the column takes any text")
	case c.Family != schema.Text && c.Family != schema.Binary:
		t.note(schema.Changed, "column "+c.Name, "SQLite has no "+from.SQL+", so it holds each value as the source spells it")
	}
	switch {
	case from.Kind == record.Bytes && 0 < from.Length && from.Length <= longestBlob:
		return fmt.Sprintf("BLOB(%d)", from.Length)
	case from.Kind == record.Bytes:
		return "BLOB"
	case from.Length == 0 || from.Length > longestText:
		return "TEXT"
	case from.Padded:
		return fmt.Sprintf("%s(%d)", paddedType, from.Length)
	}
	return fmt.Sprintf("VARCHAR(%d)", from.Length)
}

func integerType(from *schema.Type) string {
	switch {
	case from.Kind == record.Decimal:
		return unsignedType
	case from.Min == 0 && from.Max == 0:
	case math.MinInt16 <= from.Min && from.Max <= math.MaxInt16:
		return "SMALLINT"
	case math.MinInt32 <= from.Min && from.Max <= math.MaxInt32:
		return "INT4"
	}
	return "BIGINT"
}

func (t *tableDraft) decimalFor(c *schema.ColumnDefinition) string {
	sizes := ""
	if c.Type.Precision > 0 {
		sizes = fmt.Sprintf("(%d,%d)", c.Type.Precision, c.Type.Scale)
		if c.Type.Scale == 0 && c.Type.Precision <= integerDigits {
			return "NUMERIC" + sizes
		}
	}
	t.design.Notes = append(t.design.Notes, schema.Note{
		Kind: schema.Changed, Subject: "column " + c.Name, Fix: dialect.TypeFlag(t.from, cmp.Or(t.Was, t.Name), c.Was, "NUMERIC"+sizes),
		Text: "it is kept as text, since SQLite's only fractions are floating point; it sorts and compares as text too",
	})
	return decimalType + sizes
}
