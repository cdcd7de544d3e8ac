package rowtext

import (
	"bytes"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/table/value"
)

func fileOf(t *testing.T, texts ...string) *bytes.Reader {
	var file bytes.Buffer
	fields := []record.Field{{Name: "=name", Kind: record.String}, {Name: "n", Kind: record.Int}}
	writer, err := avro.NewWriter(&file, &record.Schema{Fields: fields}, avro.WriterOptions{})
	for _, text := range texts {
		if err == nil {
			err = writer.Write(record.Row{value.Text(text), value.Int(-1)})
		}
	}
	if err != nil || writer.Close() != nil {
		t.Fatal("the file was not written", err)
	}
	return bytes.NewReader(file.Bytes())
}

func TestCSVHasNoFormula(t *testing.T) {
	var out strings.Builder
	err := WriteCSV(&out, fileOf(t, "=1+1", " @a", "-2+3", "+x", "\t=1", "a=b", "a,\"\n=b"))
	if want := "'=name,n\n'=1+1,-1\n' @a,-1\n'-2+3,-1\n'+x,-1\n'\t=1,-1\na=b,-1\n\"a,\"\"\n=b\",-1\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
}

func TestALongValueIsCutBetweenCharacters(t *testing.T) {
	rows, err := avro.NewReader(fileOf(t, "a"+strings.Repeat("é", longestCell)))
	if err != nil {
		t.Fatal(err)
	}
	page, err := ReadPage(t.Context(), rows, 0, 1)
	if want := "a" + strings.Repeat("é", longestCell/2-1) + "…"; err != nil || page.More || *page.Rows[0][0] != want {
		t.Errorf("got %+v, %v", page, err)
	}
}
