package mysql

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

var lexicon = dialect.Lexicon{Backslashes: true, Backticks: true, HashComments: true}

// The driver sends decimals and bytes as text, which the server would compare
// as DOUBLE and read as UTF-8, so their markers say what they are.
const bytesMarker = "CAST(? AS BINARY)"

func decimalMarker(precision, scale int) string {
	return fmt.Sprintf("CAST(? AS DECIMAL(%d,%d))", precision, scale)
}

// packetSlack is room in a packet for what is not a value.
const packetSlack = 256

// appendValue spells a value as the server reads it in a pinned session.
func appendValue(dst []byte, v record.Value) []byte {
	switch v.Kind {
	case record.Bool, record.Int:
		return strconv.AppendInt(dst, v.Int, 10)
	case record.Float32:
		// The server reads a DOUBLE and rounds that, so the shortest text may miss.
		v = value.Float64(value.Float(v))
	case record.Instant:
		v.Kind = record.Timestamp
	}
	return value.AppendText(dst, v)
}

// bindValue may share the memory of v.
func bindValue(v record.Value) driver.Value {
	switch v.Kind {
	case record.Null:
		return nil
	case record.Bool, record.Int:
		return v.Int
	case record.Float32, record.Float64:
		return value.Float(v)
	case record.Decimal, record.String, record.Bytes, record.UUID:
		if v.Bytes == nil {
			return []byte{} // nil would be NULL
		}
		return v.Bytes
	}
	return appendValue(nil, v)
}

// bindArguments makes a caller's statement and arguments ready for the driver.
func bindArguments(sql string, args []record.Value, maxPacket int) (string, []driver.Value, error) {
	if len(args) == 0 {
		return sql, nil, nil
	}
	bound, markers := make([]driver.Value, len(args)), make([]string, len(args))
	for i, v := range args {
		var why error
		if bound[i], markers[i], why = bindArgument(v); why == nil {
			why = checkSize(len(v.Bytes), maxPacket)
		}
		if why != nil {
			return "", nil, dialect.Errorf(dialect.BadData, "parameter %d: %w", i+1, why)
		}
	}
	sql, _ = lexicon.Rewrite(sql, func(n int) string {
		if n > len(markers) {
			return "?"
		}
		return markers[n-1]
	})
	return sql, bound, nil
}

func bindArgument(v record.Value) (bound driver.Value, marker string, why error) {
	switch v.Kind {
	case record.Unchanged:
		return nil, "", errors.New("it has no value")
	case record.Bytes:
		return bindValue(v), bytesMarker, nil
	case record.Float32, record.Float64:
		if x := value.Float(v); math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, "", errors.New("the server has no NaN and no infinity")
		}
	case record.Decimal:
		if n, ok := value.Parse(record.Int, v.Bytes); ok { // LIMIT takes no CAST
			return n.Int, "?", nil
		}
		n, ok := value.ParseNumber(v.Bytes)
		digits := len(n.Whole) + len(n.Fraction)
		if !ok || n.Exponent != 0 {
			return nil, "", errors.New("it is not a decimal number")
		}
		if digits <= maxPrecision && len(n.Fraction) <= maxScale {
			return v.Bytes, decimalMarker(digits, len(n.Fraction)), nil
		}
	}
	return bindValue(v), "?", nil
}

func checkSize(size, maxPacket int) error {
	switch {
	case size > dialect.MaxValueBytes:
		return fmt.Errorf("%d bytes are more than %d MiB, the most that Levada moves", size, dialect.MaxValueBytes>>20)
	case size > maxPacket-packetSlack:
		return fmt.Errorf("%d bytes do not fit the server's max_allowed_packet of %d; raise that setting", size, maxPacket)
	}
	return nil
}
