package plan

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/levada-flow/levada/internal/text/spelling"
)

func TestDefaults(t *testing.T) {
	got, err := ParseSettings(nil)
	want := Settings{Strategy: "auto", Names: "auto", OnExisting: "refuse", OnRestart: "resume", Workers: 4, MaxRejects: 10000, ChunkBytes: 16 << 20,
		OnSchemaChange: "carry", BacklogBytes: 32 << 30}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEveryFaultAtOnce(t *testing.T) {
	_, err := ParseSettings(valuesOf("tables ", `exclude "a`, "rename-column a=b", "where id > 5", "query t=DELETE FROM t", "names snak",
		"type t.a=int, b int", "rule zero-dat=null", "schema-only true", "data-only yes", "chunk-size 16", "workers 0", "max-rate fast",
		"verify maybe", "watermark at", "worker 2"))
	wantRefusal(t, err, "--tables: the list is empty", "never closed", "names no table", `has no "="`, "only reads", `did you mean "snake"`,
		"not one type", `did you mean "zero-date"`, "less than 1KiB", "from 1 to 256", "not a rate", "true or false",
		`no setting "worker"; did you mean "workers"`, "leave nothing to do", "add --incremental")
}

func TestATypeIsOneType(t *testing.T) {
	for sql, valid := range map[string]bool{
		"numeric(10, 2)": true, "enum('a,b', 'c;)--')": true, `text COLLATE "C"`: true, "int[]": true,
		"int); DROP TABLE t": false, "int -- x": false, "varchar(9": false, "text, other text": false, "enum('a": false,
	} {
		if _, err := ParseSettings(valuesOf("type t.c=" + sql)); (err == nil) != valid {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestAnyNameCanBeWritten(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab.,=:%*\"'`[] \né")
	name := func() string {
		letters := make([]rune, random.IntN(5))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for range 2000 {
		table, column, renamed := name(), name(), name()
		text := spelling.Name(table) + "." + spelling.Name(column) + "=" + spelling.Name(renamed)
		s, err := ParseSettings(valuesOf("rename-column " + text + "," + text))
		if err != nil || len(s.renameColumns) != 2 {
			t.Fatalf("%q: %v", text, err)
		}
		got := s.renameColumns[1]
		if got.subject[0].text != table || got.subject[1].text != column || got.name[0].text != renamed || got.subject[0].isPattern() {
			t.Fatalf("%q was read as %+v", text, got)
		}
	}
}
