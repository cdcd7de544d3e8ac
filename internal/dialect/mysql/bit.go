package mysql

import (
	"math"
	"math/bits"
	"reflect"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// bitColumn tells the two forms of a BIT apart. A stored one comes as just
// enough big-endian bytes for its width, but a computed one, also in a view,
// may come as decimal digits under the same type.
type bitColumn struct {
	width int
	// computed is a mark that only MariaDB gives.
	computed bool
}

// describeBit reads what the driver knows and has no method for.
func describeBit(result driverRows, column int) bitColumn {
	const binaryFlag = 128
	field := reflect.ValueOf(result).Elem().FieldByName("rs").FieldByName("columns").Index(column)
	return bitColumn{int(field.FieldByName("length").Uint()), field.FieldByName("flags").Uint()&binaryFlag != 0}
}

func (d *decoder) fromBits(cell []byte) record.Value {
	var n uint64
	for _, b := range cell {
		n = n<<8 | uint64(b)
	}
	if d.bit.computed || len(cell) != (d.bit.width+7)/8 || bits.Len64(n) > d.bit.width {
		if spelled, ok := unsigned(&record.Value{Bytes: cell}); ok {
			n = spelled
		}
	}
	if n > math.MaxInt64 {
		return record.Value{Kind: record.String, Bytes: strconv.AppendUint(d.digits[:0], n, 10)}
	}
	return value.Int(int64(n))
}
