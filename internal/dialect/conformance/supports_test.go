package conformance

import (
	"slices"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestAnotherEngineListsOnlyTheSupportsThatAreLost(t *testing.T) {
	from := own(t, dbtest.Postgres(t))
	from.plain.Exec(t, `CREATE TYPE mood AS ENUM ('low'); CREATE TYPE idle AS ENUM ('x'); CREATE DOMAIN age AS int; CREATE SEQUENCE tickets;
		CREATE TABLE t (id serial PRIMARY KEY, m mood, a age)`)
	catalogue, err := from.reader(from.db).Catalogue(t.Context(), nil)
	from.must(err)
	dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
		to, want := own(t, target), []string{"type public.idle", "sequence public.tickets"}
		if target.Engine == "postgres" {
			want = nil
		}
		server, err := to.reader(to.db).Survey(t.Context())
		to.must(err)
		var got []string
		for _, note := range to.db.Design(catalogue, server).Notes {
			got = append(got, note.Subject)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
