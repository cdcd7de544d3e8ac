package rowtext

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/hex"
	"io"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	longestCell = 1000
	// mostPageBytes ends a page of very wide rows early.
	mostPageBytes = 2 << 20
)

func spell(v record.Value) []byte {
	if v.Kind == record.Bytes {
		return hex.AppendEncode(nil, v.Bytes)
	}
	return value.AppendText(nil, v)
}

// Page is some rows. A cell is nil for NULL, and a long one ends in "…".
type Page struct {
	Columns []Column    `json:"columns"`
	Rows    [][]*string `json:"rows"`
	More    bool        `json:"more"`
}

// Column has the source's name for its type, if that is known.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// ReadPage passes over offset rows, and takes up to limit.
func ReadPage(ctx context.Context, rows record.Reader, offset, limit int64) (Page, error) {
	page := Page{Columns: []Column{}, Rows: [][]*string{}}
	for _, field := range rows.Schema().Fields {
		page.Columns = append(page.Columns, Column{field.Name, cmp.Or(field.SQLType, field.Kind.String())})
	}
	for at, size := int64(0), 0; ctx.Err() == nil; at++ {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a cut stream
			return page, nil
		}
		if page.More = at-offset >= limit || size > mostPageBytes; err != nil || page.More {
			return page, err
		}
		if at < offset {
			continue
		}
		cells := make([]*string, len(row))
		for i, v := range row {
			if v.Kind != record.Null {
				cells[i] = new(shorten(v))
				size += len(*cells[i])
			}
		}
		page.Rows = append(page.Rows, cells)
	}
	return page, ctx.Err()
}

func shorten(v record.Value) string {
	if len(v.Bytes) <= longestCell {
		return string(spell(v))
	}
	v.Bytes = v.Bytes[:longestCell]
	return strings.ToValidUTF8(string(spell(v)), "") + "…"
}

// WriteCSV writes a header and the rows. NULL is an empty cell.
func WriteCSV(out io.Writer, content io.ReadSeeker) error {
	rows, err := avro.NewReader(content)
	if err != nil {
		return err
	}
	writer, cells := csv.NewWriter(out), []string{}
	for _, field := range rows.Schema().Fields {
		cells = append(cells, inert(field.Name))
	}
	for {
		if err := writer.Write(cells); err != nil {
			return err
		}
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // as above
			writer.Flush()
			return writer.Error()
		} else if err != nil {
			return err
		}
		for i, v := range row {
			switch cells[i] = string(spell(v)); v.Kind {
			case record.Null:
				cells[i] = ""
			case record.String:
				cells[i] = inert(cells[i])
			}
		}
	}
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
