package oracle

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// literalPiece is the most characters in one literal. Escaped or in UTF-8, they stay within its 4000 bytes.
const literalPiece = 400

var errUnordered = errors.New("its values cannot be compared")

func (syntax) Literal(column schema.Column, v record.Value) (string, error) {
	literal, why := parseShape(column.Type.SQL).keyLiteral(v)
	if why != nil {
		return "", &dialect.Error{Cause: dialect.BadStatement, Column: column.Name,
			Err: fmt.Errorf("column %s (%s) cannot be a key: %w", column.Name, column.Type.SQL, why)}
	}
	return literal, nil
}

// keyLiteral has the column's own type, so that the server converts neither side.
func (s shape) keyLiteral(v record.Value) (string, error) {
	switch family := s.family(); {
	case !s.isKnown() || s.isLarge():
		return "", errUnordered
	case v.Kind == record.Null:
		return "NULL", nil
	case s.isPadded():
		return s.paddedLiteral(string(v.Bytes)), nil
	case (family == schema.Text || family == schema.Binary) && len(v.Bytes) == 0:
		v.Bytes = []byte{0} // the least value, where '' is NULL
	}
	// A mark that a user gives may lie between the column's values.
	switch s.name {
	case typeVarchar, typeNVarchar:
		return s.textLiteral(string(v.Bytes)), nil
	case typeNumber, typeFloat:
		s = shape{name: typeNumber}
	case typeTimestamp, typeZoned, typeLocal, typeSeconds:
		s.size, s.scale = maxClockDigits, maxClockDigits
	}
	return s.literal(v)
}

func (s shape) literal(v record.Value) (string, error) {
	text, zone, err := encoder{s, standardUTF8}.spell(v)
	switch {
	case err != nil:
		return "", err
	case s.name == typeNumber:
		return text, nil
	case s.kind() == record.Bytes && len(text) > maxCharBytes:
		return "", fmt.Errorf("a literal has at most %d bytes", maxCharBytes)
	case s.kind() == record.Bytes:
		return fmt.Sprintf("HEXTORAW('%X')", text), nil
	}
	return s.writing(quoteText(text), quoteText(zone)), nil
}

// paddedLiteral is a CHAR too, or the comparison would count the column's padding.
func (s shape) paddedLiteral(text string) string {
	if text == "" {
		text = " "
	}
	literal := s.textLiteral(text)
	if literal == quoteText(text) {
		return literal
	}
	return "CAST(" + literal + " AS " + s.String() + ")"
}

// textLiteral takes text that is not empty.
func (s shape) textLiteral(text string) string {
	var pieces []string
	for piece := range slices.Chunk([]rune(text), literalPiece) {
		if s.isNational() {
			pieces = append(pieces, nationalLiteral(piece))
			continue
		}
		for i, part := range strings.Split(string(piece), "\x00") {
			if i > 0 {
				pieces = append(pieces, "CHR(0)")
			}
			if part != "" {
				pieces = append(pieces, quoteText(part))
			}
		}
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return "(" + strings.Join(pieces, " || ") + ")"
}

// nationalLiteral is ASCII, since even N'text' passes through the database's own character set.
func nationalLiteral(text []rune) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode(text) {
		if ' ' <= unit && unit <= '~' && unit != '\\' {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\%04X`, unit)
		}
	}
	return "UNISTR(" + quoteText(escaped.String()) + ")"
}
