package verify

import (
	"fmt"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestSQLiteMustHoldValuesAsQueriesLookForThem(t *testing.T) {
	const uuid = "'0a0b0c0d-0000-4000-8000-00000000000f'"
	type damage struct{ sqlType, right, wrong string }
	for engine, damages := range map[string][]damage{
		"postgres": {
			{"boolean", "true", "'true'"},
			{"boolean", "false", "'f'"},
			{"float8", "1.5", "'1.5'"},
			{"float8", "'Infinity'", "'Infinity'"},
			{"numeric(5,2)", "1.5", "'1.5'"},
			{"date", "'2024-02-29'", "'2024-02-29 00:00:00'"},
			{"time", "'10:00'", "'10:00'"},
			{"timestamp", "'2024-02-29 10:00'", "'2024-02-29T10:00:00'"},
			{"timestamptz", "'2024-02-29 10:00Z'", "'2024-02-29 11:00:00+01:00'"},
			{"uuid", uuid, "upper(" + uuid + ")"},
			{"uuid", uuid, "X'0a0b0c0d00004000800000000000000f'"},
			{"jsonb", "'[]'", "CAST('[]' AS BLOB)"},
			{"int[]", "'{1}'", "CAST('{1}' AS BLOB)"},
		},
		"mysql":  {{"TINYINT(1)", "1", "'true'"}, {"BIGINT UNSIGNED", "5", "'5'"}, {"BIT(3)", "1", "X'31'"}},
		"sqlite": {{"BOOLEAN", "1", "'true'"}, {"BOOLEAN", "'true'", "1"}, {"DATE", "'2024-02-29T00:00'", "'2024-02-29'"}},
	} {
		t.Run(engine, func(t *testing.T) {
			source := map[string]func(testing.TB) *dbtest.Database{"postgres": dbtest.Postgres, "mysql": dbtest.MariaDB, "sqlite": dbtest.SQLite}[engine](t)
			var columns, inserts, updates string
			for i, d := range damages {
				columns += fmt.Sprintf(", c%d %s", i, d.sqlType)
				inserts += fmt.Sprintf("; INSERT INTO t (id, c%d) VALUES (%[1]d, %s)", i, d.right)
				updates += fmt.Sprintf("UPDATE t SET c%d = %s WHERE id = %[1]d;", i, d.wrong)
			}
			source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY"+columns+")"+inserts)
			r := &rig{t: t, source: source, target: dbtest.SQLite(t)}
			r.copyInto("t")
			r.target.Exec(t, updates)
			if got := r.compare()["t"]; got.Different != int64(len(damages)) {
				t.Errorf("%d rows were damaged, and the result is %v: %v", len(damages), got, got.Examples)
			}
			r.repair()
			expect(t, r.compare()["t"], "same")
		})
	}
}
