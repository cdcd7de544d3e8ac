package schema

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

var (
	sizedString = regexp.MustCompile(`(?i)^(?:n?(?:var)?char2?|character(?: varying)?|bpchar|(?:var)?binary|raw)\((\d{1,7})(?: char| byte)?\)$`)
	sizedClock  = regexp.MustCompile(`(?i)^(?:date)?time\w*\((\d)\)`)
	exactNumber = regexp.MustCompile(`(?i)^(?:numeric|decimal|number|dec)\b`)
)

var familyOfKind = map[record.Kind]Family{
	record.Bool: Boolean, record.Int: Integer, record.Float32: Float32, record.Float64: Float64, record.Decimal: Decimal,
	record.String: Text, record.Bytes: Binary, record.Date: Date, record.Time: Time, record.Timestamp: Timestamp,
	record.Instant: Instant, record.UUID: UUID,
}

// ColumnFor defines a nullable column for the values of a field. It has the
// field's sizes, and where those are unknown the greatest.
func ColumnFor(field record.Field) ColumnDefinition {
	field = settled(field)
	t := Type{Kind: field.Kind, SQL: field.SQLType}
	family := familyOfKind[field.Kind]
	switch field.Kind {
	case record.Null:
		family = Untyped
	case record.Int:
		if t.Min, t.Max = math.MinInt64, math.MaxInt64; field.Bits == 32 {
			t.Min, t.Max = math.MinInt32, math.MaxInt32
		}
	case record.Decimal:
		t.Precision, t.Scale = field.Precision, field.Scale
	case record.String, record.Bytes:
		if t.Length = int64(sizeIn(sizedString, field.SQLType, 0)); field.Kind == record.String && rowfile.HoldsJSON(field) {
			family = JSON
		}
	case record.Time, record.Timestamp, record.Instant:
		digits := 6
		if field.SQLType == "" && len(field.Also) > 0 {
			digits = 9 // its text has nanoseconds
		}
		if t.Scale = sizeIn(sizedClock, field.SQLType, digits); strings.HasPrefix(strings.ToLower(field.SQLType), "interval") {
			family = Duration
		}
	}
	return ColumnDefinition{Column: Column{Name: field.Name, Type: t}, Was: field.Name, Family: family}
}

func sizeIn(form *regexp.Regexp, sql string, otherwise int) int {
	match := form.FindStringSubmatch(sql)
	if match == nil {
		return otherwise
	}
	size, _ := strconv.Atoi(match[1])
	return size
}

// settled gives a field of several kinds the one that holds them, or Null if none does.
func settled(field record.Field) record.Field {
	also := slices.DeleteFunc(slices.Clone(field.Also), func(kind record.Kind) bool { return kind == record.Unchanged })
	only := func(kinds ...record.Kind) bool {
		return !slices.ContainsFunc(append(also, field.Kind), func(kind record.Kind) bool { return !slices.Contains(kinds, kind) })
	}
	wide := record.Field{Name: field.Name, Kind: record.String}
	isCalendar := record.Date <= field.Kind && field.Kind <= record.Instant
	switch declared := field.SQLType != ""; {
	case field.Kind == record.Null || field.Kind == record.Unchanged:
	case len(also) == 0, (declared || isCalendar) && only(field.Kind, record.String): // its text spells values such as infinity
		return field
	case declared && exactNumber.MatchString(field.SQLType), only(record.Int, record.Decimal):
		wide.Kind = record.Decimal
	case declared:
		// SQLite goes by what is declared, and holds no value to a size.
		wide.Kind = field.Kind
	case field.Kind == record.Bytes || slices.Contains(also, record.Bytes):
		wide.Kind = record.Null
	}
	return wide
}
