package assess

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestEmptyTextIsAtRiskOnOracleAlone(t *testing.T) {
	source := dbtest.SQLite(t)
	// The key is at risk for its length too.
	source.Exec(t, "CREATE TABLE t (code TEXT PRIMARY KEY, name VARCHAR(80), body TEXT); INSERT INTO t VALUES ('', 'a', ''), ('a', 'b', '')")
	for target, want := range map[string]int64{"oracle": 1, "sqlserver": 0} {
		report := run(t, Request{Settings: settingsOf(t, ""), Source: opened(t, source), Target: engine(target), Scan: true})
		var text strings.Builder
		if err := report.WriteText(&text); err != nil {
			t.Fatal(err)
		}
		if warned := strings.Contains(text.String(), "columns code, name: the source can hold an empty value"); warned != (want > 0) || report.Scan.SetAside != want {
			t.Errorf("on %s, %d rows would be set aside:\n%s", target, report.Scan.SetAside, &text)
		}
	}
}
