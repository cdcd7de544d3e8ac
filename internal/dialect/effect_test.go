package dialect

import "testing"

func TestEffectOf(t *testing.T) {
	for sql, want := range map[string]Effect{
		"/* delete */ -- drop\n (select 1)": ChangesNothing,
		"# note\nSELECT 1":                  ChangesNothing,
		"WITH a AS (SELECT ') DELETE x') SELECT (replace (b, 'c', 'd')) FROM a": ChangesNothing,
		"WITH a AS (SELECT 1) SELECT * FROM a FOR UPDATE OF a":                  ChangesNothing,
		`WITH a AS (UPDATE "t" SET b = 1 RETURNING b) SELECT * FROM a`:          ChangesRows,
		"WITH a AS (SELECT 1) insert into t SELECT * FROM a":                    ChangesRows,
		"delete from t":        ChangesRows,
		"SET work_mem = '1GB'": ChangesSession,
		"CALL p()":             ChangesAnything,
		"":                     ChangesAnything,
	} {
		if got := EffectOf(sql); got != want {
			t.Errorf("%q: got %d, want %d", sql, got, want)
		}
	}
}

func TestControlsTransaction(t *testing.T) {
	for sql, want := range map[string]bool{
		"begin": true, "/* now */ COMMIT;": true, "BEGIN ISOLATION LEVEL SERIALIZABLE": true, "start transaction": true, "ROLLBACK TO a": true,
		"BEGIN NOT ATOMIC SELECT 1; END": false, "BEGIN tidy(); END;": false, "SELECT 'commit'": false, "START REPLICA": false,
	} {
		if ControlsTransaction(sql) != want {
			t.Errorf("%s: want %t", sql, want)
		}
	}
}
