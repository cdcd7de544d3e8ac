package mysql

import (
	"testing"

	"github.com/levada-flow/levada/flow/record"
)

func TestJSONWithARepeatedKeyIsRefused(t *testing.T) {
	for text, refused := range map[string]bool{
		`{"a":1,"b":2,"a":3}`:                 true,
		`[{"x":{"a":1,"\u0061":2}}]`:          true,
		`{"a":{"b":1},"a":2}`:                 true,
		`{"":1,"":2}`:                         true,
		`{"a":{"a":1},"b":[{"a":1},{"a":2}]}`: false,
		`{"a":"a","A":"a:{\"a\":}","b":{}}`:   false,
		`}:{"a`:                               false,
	} {
		if err := guardJSON(&record.Value{Bytes: []byte(text)}); (err != nil) != refused {
			t.Errorf("%s: %v", text, err)
		}
	}
}
