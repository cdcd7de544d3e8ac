package spelling

import (
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	aliases := []string{"Normalize Table/Column Names", "dbf-normalize"}
	for key, want := range map[string]bool{
		"normalize": true, "NORMALIZE": true, "Normalize Table/Column Names": true, "normalize_table_column_names": true,
		"dbf_normalize": true, "dbfNormalize": true, "normalise": false, "dbf.normalize": false, "": false,
	} {
		if got := Matches(key, "normalize", aliases); got != want {
			t.Errorf("%q matches: %v, want %v", key, got, want)
		}
	}
}

func TestFits(t *testing.T) {
	for key, want := range map[string]bool{"sql.1.value": true, "sql..value": false, "sql.value": false, "sql.1.type": false} {
		if got := Fits(key, "sql.*.value"); got != want {
			t.Errorf("%q fits: %v, want %v", key, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	const all = "; choose from read, table_name, SplitAvro"
	for typed, want := range map[string]string{
		"raed":       `; did you mean "read"?`,
		"Read":       `; did you mean "read"?`,
		"tabel_name": `; did you mean "table_name"?`,
		"table":      `; did you mean "table_name"?`,
		"org.apache.nifi.processors.avro.SplitAvro": `; did you mean "SplitAvro"?`,
		"write":                      all,
		"":                           all,
		strings.Repeat("read", 1000): all,
	} {
		if got := Hint(typed, []string{"read", "table_name", "SplitAvro"}); got != want {
			t.Errorf("%.40q: got %q, want %q", typed, got, want)
		}
	}
}

func TestQuoteHidesAPasswordBeforeItShortens(t *testing.T) {
	got := Quote("postgres://app:" + strings.Repeat("x", 100) + "@host/" + strings.Repeat("d", 100))
	if want := `"postgres://app:***@host/` + strings.Repeat("d", 56) + `..."`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
