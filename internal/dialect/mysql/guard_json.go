package mysql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// guardJSON serves MySQL. MariaDB's JSON is a LONGTEXT, which keeps every digit and key.
func guardJSON(v *record.Value) error {
	text := v.Bytes
	// keys has those of the open objects, with nil before each object's.
	keys := make([][]byte, 0, 32)
	var quoted []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			start := i
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			quoted = text[start:min(i+1, len(text))]
		case c == '{':
			keys = append(keys, nil)
		case c == ':' && quoted != nil:
			keys = append(keys, unescaped(quoted))
		case c == '}':
			first := len(keys)
			for first > 0 && keys[first-1] != nil {
				first--
			}
			if key := repeated(keys[first:]); key != nil {
				return fmt.Errorf("an object has the key %.40s twice, and JSON keeps only the last", key)
			}
			keys = keys[:max(first-1, 0)]
		case c == '-' || '0' <= c && c <= '9':
			size := len(text[i:]) - len(bytes.TrimLeft(text[i:], "+-.0123456789Ee"))
			if number := text[i : i+size]; !jsonKeeps(number) {
				return fmt.Errorf("the number %.40s would be rounded: JSON keeps numbers as 64-bit integers or as DOUBLE", number)
			}
			i += size - 1
		}
	}
	return nil
}

// unescaped keeps the quotes. The server explains a string that is malformed.
func unescaped(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return quoted
	}
	return []byte(`"` + text + `"`)
}

// repeated sorts the keys, and returns one that is there twice, or nil.
func repeated(keys [][]byte) []byte {
	slices.SortFunc(keys, bytes.Compare)
	for i := 1; i < len(keys); i++ {
		if bytes.Equal(keys[i-1], keys[i]) {
			return keys[i]
		}
	}
	return nil
}

func jsonKeeps(number []byte) bool {
	_, valid := value.ParseNumber(number) // the server explains the others
	_, signed := value.Parse(record.Int, number)
	_, natural := unsigned(&record.Value{Bytes: number})
	if !valid || signed || natural {
		return true
	}
	_, double := value.Parse(record.Float64, number)
	return double
}
