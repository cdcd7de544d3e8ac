package paging

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/units"
)

// ParseLookBack reads a number or a duration. Empty text gives nil.
func ParseLookBack(text string) (*LookBack, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	if number, ok := value.Parse(record.Decimal, []byte(text)); ok && text[0] != '-' {
		amount, _ := new(big.Rat).SetString(string(number.Bytes))
		return &LookBack{Amount: amount}, nil
	}
	if duration, err := units.Duration(text); err == nil && duration >= 0 {
		return &LookBack{Duration: duration}, nil
	}
	return nil, fmt.Errorf("%q is no look-back; write a duration, such as 5m, or a number, such as 1000", text)
}
