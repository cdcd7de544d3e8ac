package oracle

import (
	"cmp"
	"errors"
	"strconv"

	goora "github.com/sijms/go-ora/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// binds are a statement's parameters, in the order in which they stand in it.
type binds []any

// add returns the marker.
func (b *binds) add(parameter any) string {
	*b = append(*b, parameter)
	return ":p" + strconv.Itoa(len(*b))
}

// smallBytes is the most that is sure to pass as a VARCHAR2 or a RAW. More needs a temporary LOB.
func (e encoder) smallBytes() int {
	if e.kind() == record.String && !e.isNational() && e.charset == standardUTF8 {
		return standardString
	}
	return maxCharBytes
}

var errLobCharset = errors.New("the driver would garble so long a text, since the database's national character set is not AL16UTF16")

// checkTextLob is for text that passes by a locator, which is in UTF-16 unless
// each character has one byte. The driver has a converter for that only by chance.
func (s *server) checkTextLob(national bool) error {
	if s.national != standardUTF16 && (national || s.charset.width() > 1) {
		return errLobCharset
	}
	return nil
}

var argumentShapes = map[record.Kind]shape{
	record.Decimal: {name: typeNumber}, record.Float32: {name: typeFloat32}, record.Float64: {name: typeFloat64},
	record.Date: {name: typeDate}, record.Time: {name: typeSeconds, scale: 6},
	record.Timestamp: {name: typeTimestamp, scale: 6}, record.Instant: {name: typeLocal, scale: 6},
	record.Bytes: {name: typeLongRaw},
}

// bindArguments puts a marker, and any conversion, in the place of each "?".
func bindArguments(sql string, args []record.Value, s *server) (_ string, bound binds, err error) {
	if len(args) == 0 {
		return sql, nil, nil
	}
	sql, markers := replaceMarkers(sql, func(n int) (marker string) {
		if n < len(args) && err == nil {
			if marker, err = bound.addArgument(args[n], s); err != nil {
				err = dialect.Errorf(dialect.BadData, "parameter %d: %w", n+1, err)
			}
		}
		return marker
	})
	if markers != len(args) {
		err = dialect.Errorf(dialect.BadStatement, "the statement has %d parameters, but %d values were given", markers, len(args))
	}
	return sql, bound, err
}

func (b *binds) addArgument(v record.Value, s *server) (string, error) {
	e := encoder{cmp.Or(argumentShapes[v.Kind], shape{name: typeLong}), s.charset}
	switch v.Kind {
	case record.Null:
		return b.add(""), nil // the driver gives nil no character set
	case record.Bool, record.Int:
		return b.add(v.Int), nil
	case record.Date:
		micros, ok := value.JoinDay(v.Int, 0)
		if v = (record.Value{Kind: record.Timestamp, Int: micros}); !ok {
			return "", errNotMoment
		}
	case record.String:
		// The session refuses to lose a character when it converts from the national set.
		if _, held := s.charset.measure(string(v.Bytes)); !held {
			e.name = typeNVarchar
		}
	}
	text, _, err := e.spell(v)
	small := len(text) <= e.smallBytes()
	switch {
	case err != nil:
		return "", err
	case v.Kind == record.Bytes && small:
		return b.add([]byte(text)), nil
	case v.Kind == record.Bytes:
		return b.add(goora.Blob{Data: []byte(text), Valid: true}), nil
	case e.isNational() && small:
		return b.add(goora.NVarChar(text)), nil
	case e.isNational():
		return b.add(goora.NClob{String: text, Valid: true}), s.checkTextLob(true)
	case !small:
		return b.add(goora.Clob{String: text, Valid: true}), s.checkTextLob(false)
	}
	return e.writing(b.add(text), ""), nil
}
