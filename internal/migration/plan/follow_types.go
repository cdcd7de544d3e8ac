package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// widens reports that a column of the source has become one in which every old value is the same value.
func widens(was outlinedColumn, now *schema.ColumnDefinition) bool {
	from, to := was.typ(), now.Type
	both := func(families ...schema.Family) bool {
		return slices.Contains(families, was.Family) && slices.Contains(families, now.Family)
	}
	switch {
	case charsetIn(to) != "" && charsetIn(to) != was.Charset:
		return false
	case both(schema.Enum), both(schema.Set):
		return was.Members <= len(now.Members) && was.Listed == shortDigest(now.Members[:was.Members]...)
	case both(schema.Integer, schema.Decimal):
		// These two reinterpret or round what they are given.
		odd := strings.HasPrefix(to.SQL, "year") || to.SQL == "money"
		return !odd && (was.Family == schema.Integer || now.Family == schema.Decimal) && (was.Unsigned || !now.Unsigned) && holds(to, from)
	case both(schema.Float32, schema.Float64):
		return !strings.Contains(to.SQL, "(") && (was.Unsigned || !now.Unsigned) && holds(to, from)
	}
	return was.Family == now.Family && both(schema.Text, schema.Binary, schema.Time, schema.Duration, schema.Timestamp, schema.Instant) && holds(to, from)
}

// charsetIn is empty for a type that takes all of Unicode, or whatever its database does.
func charsetIn(t schema.Type) string {
	const clause = " CHARACTER SET "
	if at := strings.LastIndex(t.SQL, clause); at >= 0 && !strings.HasSuffix(t.SQL, ")") {
		return t.SQL[at+len(clause):]
	}
	return ""
}

// holds reports that one type has room for every value of another, as far as kinds and sizes tell.
func holds(wide, narrow schema.Type) bool {
	within := func(size, limit int64) bool { return limit == 0 || 0 < size && size <= limit }
	switch {
	case wide.Kind == record.Decimal && narrow.Kind == record.Int:
		digits := max(len(strconv.FormatInt(narrow.Max, 10)), len(strconv.FormatInt(narrow.Min, 10))-1)
		return wide.Precision == 0 || narrow.Min != narrow.Max && wide.Scale >= 0 && digits <= wide.Precision-wide.Scale
	case wide.Kind != narrow.Kind:
		return wide.Kind == record.Float64 && narrow.Kind == record.Float32
	case wide.Kind == record.Int:
		return wide.Min == wide.Max || narrow.Min != narrow.Max && wide.Min <= narrow.Min && narrow.Max <= wide.Max
	case wide.Kind == record.Decimal:
		return wide.Precision == 0 || narrow.Precision > 0 && narrow.Scale <= wide.Scale && narrow.Precision-narrow.Scale <= wide.Precision-wide.Scale
	case wide.Kind == record.Bytes:
		return within(narrow.Length, wide.Length) && (!wide.Padded || narrow.Padded && narrow.Length == wide.Length)
	case wide.Kind == record.String:
		const widestCharacter = 4
		return (narrow.Padded || !wide.Padded) && within(cmp.Or(narrow.Length, narrow.MaxBytes), wide.Length) &&
			within(cmp.Or(narrow.MaxBytes, narrow.Length*widestCharacter), wide.MaxBytes)
	}
	return wide.Kind != record.Null && narrow.Scale <= wide.Scale
}

// fit is how a column of the target stands to the source's.
type fit uint8

const (
	// enough is also a type of the user's choice, for which each value is checked as it comes.
	enough fit = iota
	// narrow is one that can be given the designed type, and unfit one that would lose by that.
	narrow
	unfit
)

// fitOf judges the target's column for a wanted one that has become wider. With recoded, it takes more characters.
func fitOf(has, wanted *schema.ColumnDefinition, designed schema.Type, recoded bool) fit {
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(member string) bool { return !slices.Contains(all, member) })
	}
	recoded = recoded && charsetIn(has.Type) != ""
	switch listed := has.Family == schema.Enum || has.Family == schema.Set; {
	case wanted.Override != "", listed && within(wanted.Members, has.Members) && !recoded:
		return enough
	case listed && within(has.Members, wanted.Members):
		return narrow
	case listed:
		return unfit
	case strings.EqualFold(has.Type.SQL, designed.SQL) && has.Type.Length >= designed.Length, has.Family == schema.Untyped:
		return enough
	case has.Type.Kind == record.String && has.Family != schema.Text: // which the server parses
		if wanted.Family == schema.Duration && designed.Kind == record.String && strings.Contains(has.Type.SQL, "(") {
			return narrow
		}
		return enough
	case recoded:
	case holds(has.Type, designed), len(wanted.Members) == 0 && holds(has.Type, wanted.Type), isLongText(has) && designed.Kind != record.String:
		return enough
	}
	// A server that does not enforce types loses nothing by another.
	if holds(designed, has.Type) || designed.Kind == record.Null && takes(has, wanted.Type) && (has.Family != schema.Text || wanted.Type.Kind == record.String) {
		return narrow
	}
	return unfit
}

func isLongText(column *schema.ColumnDefinition) bool {
	const longestNumber = 1000
	size := cmp.Or(column.Type.Length, column.Type.MaxBytes)
	return column.Family == schema.Text && column.Type.Kind == record.String && (size == 0 || size > longestNumber)
}

// respelled reports that the target may keep an old value otherwise than it would be given it now.
func respelled(was outlinedColumn, now schema.Type, has *schema.ColumnDefinition, designed schema.Type) bool {
	asText := has.Type.Kind == record.String || designed.Kind == record.Null
	moreZeros := was.Scale != now.Scale && (was.Family == schema.Decimal || was.Family == schema.Duration)
	return was.Padded && !now.Padded || was.Kind == record.Float32 && now.Kind == record.Float64 || asText && (was.Kind != now.Kind || moreZeros)
}
