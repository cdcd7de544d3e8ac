package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// encoder spells the values of one column for the server, or refuses them.
type encoder struct {
	shape
	charset charset
}

var (
	errEmpty    = errors.New("the server would make NULL of an empty value")
	errNotUTF8  = errors.New("it is not valid UTF-8")
	errNotMonth = errors.New("it is not years and months, as in +12-03")
	errTooLarge = fmt.Errorf("it has more than %d bytes, the most that Levada moves", dialect.MaxValueBytes)
)

// spell returns what to bind for a value that is not NULL: bytes as they are, and else
// text for shape.writing. A TIMESTAMP WITH TIME ZONE has a zone too. Nothing shares the value's memory.
func (e encoder) spell(v record.Value) (text, zone string, err error) {
	switch e.name {
	case typeNumber, typeFloat:
		if v.Kind != record.Decimal {
			v.Bytes = value.AppendText(nil, v)
		}
		text, err = e.spellNumber(v.Bytes)
	case typeFloat32, typeFloat64:
		text, err = e.spellFloat(v)
	case typeBoolean:
		text = "01"[v.Int&1:][:1]
	case typeDate, typeTimestamp, typeZoned, typeLocal:
		return e.spellMoment(v)
	case typeSeconds:
		text, err = e.spellDuration(v)
	default:
		return e.spellString(v.Bytes)
	}
	return text, "", err
}

func (e encoder) spellString(raw []byte) (text, _ string, err error) {
	if e.isPadded() {
		if raw = bytes.TrimRight(raw, " "); len(raw) == 0 {
			return " ", "", nil
		}
	}
	switch {
	case len(raw) > dialect.MaxValueBytes:
		return "", "", errTooLarge
	case len(raw) == 0 && !e.isLob():
		return "", "", errEmpty
	case e.kind() == record.Bytes:
		return string(raw), "", nil
	case !utf8.Valid(raw):
		return "", "", errNotUTF8
	case e.name == typeMonths && !monthsForm.Match(raw):
		return "", "", errNotMonth
	case e.name == typeJSON:
		err = checkJSON(raw)
	}
	if text = string(raw); e.isNational() || err != nil {
		return text, "", err
	}
	switch size, held := e.charset.measure(text); {
	case !held:
		err = fmt.Errorf("it has a character that %s, the database's character set, lacks", e.charset)
	case !e.inChars && size > e.size && (e.name == typeChar || e.name == typeVarchar):
		err = fmt.Errorf("it has %d bytes in %s, and the limit is %d", size, e.charset, e.size)
	}
	return text, "", err
}

// writing spells the conversion of SQL that gives the text, and the zone, of encoder.spell.
func (s shape) writing(text, zone string) string {
	switch s.name {
	case typeNumber, typeFloat:
		return "TO_NUMBER(" + text + ")"
	case typeFloat32, typeFloat64:
		return "TO_" + s.name + "(" + text + ")"
	case typeBoolean:
		return "TO_BOOLEAN(" + text + ")"
	case typeDate:
		return "TO_DATE(" + text + ", " + dateFormat + ")"
	case typeTimestamp:
		return "TO_TIMESTAMP(" + text + ", " + clockFormat + ")"
	case typeLocal:
		return "FROM_TZ(TO_TIMESTAMP(" + text + ", " + clockFormat + "), '+00:00')"
	case typeZoned:
		// A clock in a region is ambiguous for an hour each year, and one in UTC never.
		return shape{name: typeLocal}.writing(text, "") + " AT TIME ZONE TRIM(" + zone + ")"
	case typeMonths:
		return "TO_YMINTERVAL(" + text + ")"
	case typeSeconds:
		return "TO_DSINTERVAL(" + text + ")"
	case typeXML:
		return "XMLPARSE(CONTENT " + text + ")"
	case typeJSON:
		return "JSON(" + text + ")"
	}
	return text
}

var (
	_ dialect.Screener   = syntax{}
	_ dialect.TypeReader = syntax{}
)

func (syntax) Screen(p dialect.Passage) dialect.Screen {
	e := encoder{parseShape(p.To.Type.SQL), charsetOf(p.Target)}
	switch kind := e.kind(); {
	case !e.isKnown(), kind == record.Int, kind == record.Bool, kind == record.Bytes, e.name == typeNumber && e.size > 0:
		return nil
	case e.family() == schema.Text && (e.isNational() || e.charset == standardUTF8):
		return nil
	}
	return func(v record.Value) error {
		_, _, err := e.spell(v)
		return err
	}
}

func (syntax) ReadType(sql string, target schema.Server) (schema.Type, bool) {
	s, set := parseShape(sql), charsetOf(target)
	return s.describe(set, s.bytes(set, maxStringOf(target))), s.isKnown()
}
