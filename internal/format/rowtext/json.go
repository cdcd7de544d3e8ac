// Package rowtext spells the rows of an Avro file for people.
package rowtext

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
)

// WriteJSON writes one object for each row of an Avro file, its columns in order.
// With labels, the object has those, and the columns under "row".
func WriteJSON(out io.Writer, content io.ReadSeeker, labels [][2]string) error {
	rows, err := avro.NewReader(content)
	if err != nil {
		return err
	}
	start, end := []byte{'{'}, "}\n"
	for _, label := range labels {
		start = append(appendJSONText(append(appendJSONText(start, label[0]), ':'), label[1]), ',')
	}
	if len(labels) > 0 {
		start, end = append(start, `"row":{`...), "}}\n"
	}
	buffered := bufio.NewWriter(out)
	for {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a cut stream
			return buffered.Flush()
		}
		if err != nil {
			return err
		}
		line := slices.Clone(start)
		for i, field := range rows.Schema().Fields {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendJSON(append(appendJSONText(line, field.Name), ':'), row[i])
		}
		if _, err := buffered.Write(append(line, end...)); err != nil {
			return err
		}
	}
}

// appendJSON writes decimals as text, which no JSON reader rounds, and bytes in hexadecimal.
func appendJSON(line []byte, v record.Value) []byte {
	text := spell(v)
	switch v.Kind {
	case record.Null:
		return append(line, "null"...)
	case record.Bool, record.Int, record.Float32, record.Float64:
		if json.Valid(text) {
			return append(line, text...)
		}
	}
	return appendJSONText(line, string(text))
}

func appendJSONText(line []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(line, quoted...)
}
