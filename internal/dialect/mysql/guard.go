package mysql

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// A guard refuses a value that schema.Fitter lets through, and that the server
// would change without even a note. It is never given NULL.
type guard func(v *record.Value) error

// guardFor returns nil for a type that needs no guard.
func guardFor(t columnType, kind record.Kind, s server) guard {
	switch {
	case kind == record.Decimal && t.name != "decimal":
		return guardUnsigned
	case t.name == "year" && t.number(0) != 2:
		return guardYear
	case (t.name == "float" || t.name == "double") && len(t.arguments) == 2:
		return guardDecimals(t.number(1))
	case (t.name == "float" || t.name == "double") && s.mariaDB:
		return guardSign
	case t.name == "enum":
		return newMembers(t).guardEnum
	case t.name == "set":
		return newMembers(t).guardSet
	case t.name == "json":
		return guardJSON
	case !t.isUTF8():
		return guardUTF8
	}
	return nil
}

// guardUTF8 serves MySQL, which drops what it cannot convert from.
func guardUTF8(v *record.Value) error {
	if !utf8.Valid(v.Bytes) {
		return errors.New("the text is not valid UTF-8")
	}
	return nil
}

func guardUnsigned(v *record.Value) error {
	if _, ok := unsigned(v); !ok {
		return fmt.Errorf("%.40s is out of range: the range is 0 to %d", v.Bytes, uint64(math.MaxUint64))
	}
	return nil
}

// unsigned reads an Int, or a whole Decimal, of a BIT or BIGINT UNSIGNED column.
func unsigned(v *record.Value) (n uint64, ok bool) {
	if v.Kind == record.Int {
		return uint64(v.Int), v.Int >= 0
	}
	for _, c := range v.Bytes {
		digit := uint64(c - '0')
		if digit > 9 || n > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, true
}

func guardYear(v *record.Value) error {
	if v.Int != 0 && v.Int < 1901 { // the server takes 69 for 2069
		return fmt.Errorf("%d is out of range: a YEAR is 0, or from 1901 to 2155", v.Int)
	}
	return nil
}

func guardSign(v *record.Value) error {
	if x := value.Float(*v); x == 0 && math.Signbit(x) {
		return errors.New("negative zero would lose its sign")
	}
	return nil
}

// guardDecimals passes a number that has no more decimals than FLOAT(M,D) keeps,
// or that is what the server's own inexact rounding makes of such a number.
func guardDecimals(decimals int) guard {
	unit := math.Pow10(decimals)
	var text []byte
	return func(v *record.Value) error {
		x := value.Float(*v)
		text = strconv.AppendFloat(text[:0], x, 'f', decimals, 64)
		printed, _ := strconv.ParseFloat(string(text), 64)
		stored := math.Floor(x) + math.RoundToEven((x-math.Floor(x))*unit)/unit
		if v.Kind == record.Float32 {
			printed, stored = float64(float32(printed)), float64(float32(stored))
		}
		if x != printed && x != stored {
			return fmt.Errorf("%s would be rounded to %d decimals", value.AppendText(nil, *v), decimals)
		}
		return guardSign(v)
	}
}

// members gives the positions of the members of an ENUM or a SET. Only their
// exact spellings pass: the server would take '2' for the second member, and
// 'A' or 'a ' for 'a'.
type members map[string]int

func newMembers(t columnType) members {
	m := members{}
	for i, member := range t.arguments {
		m[member] = i + 1
	}
	return m
}

// position is 0 for a text that is no member. MySQL spells a character
// beyond U+FFFF as "?", so such a one is left to the server to recognize.
func (m members) position(text []byte) (position int, certain bool) {
	if position := m[string(text)]; position > 0 {
		return position, true
	}
	return m[strings.Map(func(r rune) rune {
		if utf8.RuneLen(r) == 4 {
			return '?'
		}
		return r
	}, string(text))], false
}

func (m members) guardEnum(v *record.Value) error {
	switch position, _ := m.position(v.Bytes); {
	case position > 0:
		return nil
	case len(v.Bytes) == 0: // what a lenient server puts for a bad value, and a strict one refuses
		return errors.New(`"" is not a member of the ENUM; add '' to its members, as a migration's --type can`)
	}
	return fmt.Errorf("%.40q is not a member of the ENUM", v.Bytes)
}

func (m members) guardSet(v *record.Value) error {
	previous := 0
	for rest, more := v.Bytes, len(v.Bytes) > 0; more; {
		var member []byte
		member, rest, more = bytes.Cut(rest, []byte{','})
		switch position, certain := m.position(member); {
		case position == 0:
			return fmt.Errorf("%.40q is not a member of the SET", member)
		case certain && position <= previous:
			return fmt.Errorf("%.40q would be rewritten: a SET has each member once, in the column's order", v.Bytes)
		case certain:
			previous = position
		}
	}
	return nil
}
