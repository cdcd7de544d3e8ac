package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
)

var errWhichBase = errors.New("its digits could be binary or decimal")

// widestNumber is the most digits of a BIT(64) past the largest Int, which is read as text.
const widestNumber = 20

// respellBits bridges the two forms of a bit string: one database spells it in
// binary digits and another as a number, and 10 is valid as either.
func (f *Fitter) respellBits(v record.Value) (record.Value, error) {
	t := &f.column.Type
	if t.Kind == record.String {
		return f.toBinaryDigits(v)
	}
	digits := v.Bytes
	if v.Kind != record.String || len(bytes.Trim(digits, "01")) > 0 || len(digits) < 2 {
		return v, nil
	}
	if t.Bits == 64 && len(digits) == widestNumber && digits[0] == '1' {
		return v, nil
	}
	n, err := strconv.ParseUint(string(digits), 2, 64)
	if len(digits) != t.Bits || err != nil {
		return v, errWhichBase
	}
	f.spelled = strconv.AppendUint(f.spelled[:0], n, 10)
	return record.Value{Kind: record.Decimal, Bytes: f.spelled}, nil
}

func (f *Fitter) toBinaryDigits(v record.Value) (record.Value, error) {
	width := f.column.Type.Bits
	if v.Kind == record.String {
		if width == 64 && len(v.Bytes) <= widestNumber {
			if n, err := strconv.ParseUint(string(v.Bytes), 10, 64); err == nil && n > math.MaxInt64 {
				f.spelled = strconv.AppendUint(f.spelled[:0], n, 2)
				v.Bytes = f.spelled
			}
		}
		return v, nil
	}
	n, why := f.integer(v)
	switch {
	case why != nil:
		return v, why
	case width == AnyBits && n != 0 && n != 1:
		return v, errWhichBase
	case n < 0 || width != AnyBits && n>>width != 0:
		return v, fmt.Errorf("it is not a number of %d bits", width)
	}
	f.spelled = f.spelled[:0]
	for place := max(width, 1) - 1; place >= 0; place-- {
		f.spelled = append(f.spelled, '0'+byte(n>>place&1))
	}
	return record.Value{Kind: record.String, Bytes: f.spelled}, nil
}
