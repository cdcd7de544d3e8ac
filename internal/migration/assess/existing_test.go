package assess

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestTablesThatMigrateWouldRefuseAreFindings(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		source := dbtest.SQLite(t)
		for _, name := range []string{"fresh", "vacant", "occupied", "other", "shown"} {
			source.Exec(t, "CREATE TABLE "+name+" (id INTEGER PRIMARY KEY, n INTEGER)")
		}
		target.Exec(t, `CREATE TABLE vacant (id bigint PRIMARY KEY, n bigint); CREATE TABLE other (id bigint PRIMARY KEY);
			CREATE TABLE occupied (id bigint PRIMARY KEY, n bigint); INSERT INTO occupied VALUES (1, 1); CREATE VIEW shown AS SELECT 1 AS id`)
		for flags, want := range map[string]map[string]string{
			"":                       {"occupied": "--on-existing truncate", "other": "--on-existing replace", "shown": "--rename-table shown=shown_copy"},
			"--on-existing truncate": {"other": "--on-existing replace", "shown": "--rename-table shown=shown_copy"},
			"--on-existing replace --rename-table shown=shown_copy": {},
		} {
			got := map[string]string{}
			for _, note := range run(t, scanRequest(t, source, target, flags)).findingsOf(Refused) {
				got[note.Table] = note.Fix
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s: %s", flags, diff)
			}
		}
		if _, err := target.Query("SELECT * FROM fresh"); err == nil || len(target.Rows(t, "SELECT * FROM occupied")) != 1 {
			t.Error("the target was changed")
		}
	})
}

func TestMissingPrivilegesAreFindings(t *testing.T) {
	source, target := dbtest.Postgres(t), dbtest.Postgres(t)
	source.Exec(t, `CREATE TABLE open (id int); CREATE TABLE shut (id int); REVOKE SELECT ON shut FROM CURRENT_USER;
		CREATE SCHEMA old; CREATE TABLE old.a (id int); CREATE TABLE old.b (id int); CREATE SCHEMA new; CREATE TABLE new.c (id int)`)
	target.Exec(t, `CREATE SCHEMA old; REVOKE CREATE ON SCHEMA old FROM CURRENT_USER`)
	var got []string
	for _, note := range run(t, scanRequest(t, source, target, "")).findingsOf(Refused) {
		got = append(got, joined(": ", note.Subject, note.Fix))
	}
	if want := []string{"the source's table: --exclude shut", "the target's schema old"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheFlagsOfABucketSelectJustItsTables(t *testing.T) {
	const query = "--query 'totals=SELECT 1 AS n' "
	source := dbtest.Postgres(t)
	source.Exec(t, `CREATE TABLE "a%" (id int PRIMARY KEY); CREATE TABLE ab (id int); CREATE TABLE "it's, odd" (id int REFERENCES "a%");
		CREATE SCHEMA other; CREATE TABLE other.ab (id int) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF other.ab DEFAULT`)
	request := Request{Settings: settingsOf(t, query), Source: opened(t, source), Target: engine("postgres"), Buckets: 9}
	report := run(t, request)
	if len(report.Buckets) != 4 || report.Capture.Ready {
		t.Fatalf("the buckets are %+v, and change capture %+v", report.Buckets, report.Capture)
	}
	for _, bucket := range report.Buckets {
		request.Settings = settingsOf(t, query+bucket.Flags)
		var selected []string
		for _, table := range run(t, request).Tables {
			selected = append(selected, table.Name)
		}
		if slices.Sort(selected); !slices.Equal(selected, bucket.Tables) {
			t.Errorf("%s selects %q, want %q", bucket.Flags, selected, bucket.Tables)
		}
	}
}
