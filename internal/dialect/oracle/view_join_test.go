package oracle

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
)

func TestAJoinedViewHasThatVerySCNOrFails(t *testing.T) {
	f := NewFake(t)
	f.Add(numbered(1))
	first, err := openView(t, f, dialect.ViewRequest{})
	must(t, err)
	request := dialect.ViewRequest{Join: first.(dialect.Exported).Token(), Weaker: true}
	f.SCN.Add(5)
	joined, err := openView(t, f, request)
	must(t, err)
	_, err = readAll(t, lease(t, joined.Reader), `SELECT "ID" FROM "T" ORDER BY "ID"`)
	must(t, err)
	equal(t, f.Sent(`ORDER BY "ID".\) AS OF`), "SELECT * FROM (SELECT \"ID\" FROM \"T\" ORDER BY \"ID\"\n) AS OF SCN 1000")

	f.Always(`"T" AS OF SCN 7 `, tooOld)
	for token, cause := range map[string]dialect.Cause{
		markOf + "7": dialect.ViewLost, "oracle OTHER, system 43 at SCN 900": dialect.ViewLost, markOf + "900 at SCN 900": dialect.ViewLost,
		markOf + "900 OR 1": dialect.Unusable, "900": dialect.Unusable,
	} {
		_, err := openView(t, f, dialect.ViewRequest{Join: token})
		fails(t, err, cause, "")
	}
	equal(t, f.Sent("SCN (900|1005)"))

	f.Always(`"T" AS OF`, scripted.Reply{Err: Ora(1031, "insufficient privileges")})
	_, err = openView(t, f, request)
	fails(t, err, dialect.Denied, "GRANT FLASHBACK")
	weaker, err := openView(t, f, dialect.ViewRequest{Weaker: true})
	must(t, err)
	if _, exported := weaker.(dialect.Exported); exported {
		t.Error("a view with no SCN is exported")
	}
}
