package mysql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestCatalogueIsNeutral(t *testing.T) {
	server, catalogue := catalogueOf(t, `
		CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, doc JSON, size ENUM('s', 'm') COLLATE utf8mb4_bin DEFAULT 'm', name VARCHAR(9) COLLATE utf8mb4_general_ci,
			up INT, lap TIME, seen TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP, UNIQUE KEY named (name(3), up DESC),
			CONSTRAINT fk FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE ON UPDATE NO ACTION) AUTO_INCREMENT = 7;
		CREATE VIEW v AS SELECT id FROM t;
		CREATE TABLE gone (a INT); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone;
		CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET NEW.lap = 1;
		CREATE PROCEDURE nothing() DO 0`)
	table := tableNamed(t, catalogue, "t")
	var facts []string
	for _, c := range table.Columns {
		facts = append(facts, fmt.Sprint(c.Name, " ", c.Family, " ", c.Members, " ", c.Folds, " ", c.Counter, " ", c.Default != nil))
	}
	fact := func(name string, family schema.Family, rest string) string {
		return fmt.Sprint(name, " ", family, " ", rest)
	}
	wantLines(t, facts, fact("id", schema.Integer, "[] false &{7 1 false false} false"), fact("doc", schema.JSON, "[] false <nil> false"),
		fact("size", schema.Enum, "[s m] false <nil> true"), fact("name", schema.Text, "[] true <nil> false"), fact("up", schema.Integer, "[] false <nil> false"),
		fact("lap", schema.Duration, "[] false <nil> false"), fact("seen", schema.Instant, "[] false <nil> false"))
	name := schema.TableName{Schema: server.Name, Name: "t"}
	want := &schema.Definition{
		Name: name, Was: name, Transactional: true, Triggers: []schema.Trigger{{Name: "stamp", Enabled: true}},
		Indexes: []schema.Index{indexOn("", true, "id"), indexOn("fk", false, "up"),
			{Name: "named", Unique: true, Parts: []schema.IndexPart{{Column: "name", Prefix: 3}, {Column: "up", Descending: true}}}},
		ForeignKeys: []schema.ForeignKey{{Name: "fk", Columns: []string{"up"}, Parent: name, ParentColumns: []string{"id"}, OnDelete: cascade}},
		Lacks:       []schema.Lack{{Subject: "column seen: ON UPDATE", Column: "seen", Native: true}},
	}
	slices.SortFunc(table.Indexes, func(a, b schema.Index) int { return strings.Compare(a.Name, b.Name) })
	if diff := cmp.Diff(want, table, cmpopts.IgnoreFields(schema.Definition{}, "Columns", "Native", "Rows", "Bytes", "Stamp"),
		cmpopts.IgnoreFields(schema.Index{}, "Native", "Bytes")); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if view := tableNamed(t, catalogue, "v"); view.Form != schema.View {
		t.Errorf("the view is %+v", view)
	}
	var others []string
	for _, other := range catalogue.Others {
		others = append(others, other.Kind+" "+other.Name.Name)
	}
	wantLines(t, others, "procedure nothing", "view broken")
}

func TestCatalogueQueriesDoNotFollowTheTables(t *testing.T) {
	server := dbtest.MariaDB(t)
	leased := connect(t, server)
	asked := func() int64 {
		found, err := leased.(*conn).link.textMap(t.Context(), "SHOW SESSION STATUS LIKE 'Questions'")
		must(t, err)
		return toInt(found["Questions"])
	}
	var counts []int64
	for round := range 2 {
		for i := range 5 {
			server.Exec(t, fmt.Sprintf("CREATE TABLE t%[1]d_%[2]d (id INT PRIMARY KEY, up INT DEFAULT 1 CHECK (up > 0), doc JSON, "+
				"FOREIGN KEY (up) REFERENCES t%[1]d_%[2]d (id))", round, i))
		}
		before := asked()
		_, err := leased.Catalogue(t.Context(), nil)
		must(t, err)
		counts = append(counts, asked()-before)
	}
	if counts[0] != counts[1] || counts[0] < 5 {
		t.Errorf("5 tables took %d queries, and 10 took %d", counts[0], counts[1])
	}
}

func TestCatalogueReadsOtherDatabasesWhenAsked(t *testing.T) {
	server, other := dbtest.MariaDB(t), dbtest.MariaDB(t)
	other.Exec(t, "CREATE TABLE far (a INT)")
	server.AdminExec(t, "GRANT SELECT ON "+other.Name+".* TO "+server.User)
	conn := connect(t, server)
	for want, also := range []func(string) bool{nil, func(string) bool { return true }} {
		catalogue, err := conn.Catalogue(t.Context(), also)
		if must(t, err); len(catalogue.Tables) != want {
			t.Errorf("it has %d tables, want %d", len(catalogue.Tables), want)
		}
	}
}

func TestServerIDSurvivesARestart(t *testing.T) {
	survey := func(server *dbtest.Database) schema.Server {
		surveyed, err := connect(t, server).Survey(t.Context())
		if must(t, err); surveyed.Database != server.Name || surveyed.Major < 8 || surveyed.Settings["max_allowed_packet"] == "" {
			t.Errorf("the survey is %+v", surveyed)
		}
		return surveyed
	}
	private := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{})
	before := survey(private).ID
	private.Server.Kill()
	must(t, private.Server.Restart())
	if after, other := survey(private).ID, survey(dbtest.MariaDB(t)).ID; after != before || other == before {
		t.Errorf("the ID was %s and is %s; another server's is %s", before, after, other)
	}
}

func TestCaptureNamesWhatIsMissing(t *testing.T) {
	server := dbtest.MariaDB(t)
	unmet := func() (fixes string) {
		needs, err := connect(t, server).Capture(t.Context())
		must(t, err)
		return dialect.JoinWith(slices.DeleteFunc(needs, func(need dialect.Requirement) bool { return need.Met }), "\n",
			func(need dialect.Requirement) string { return need.Fix })
	}
	if fixes := unmet(); !strings.Contains(fixes, "log_bin") || !strings.Contains(fixes, "REPLICATION SLAVE") {
		t.Errorf("the fixes are %q", fixes)
	}
	server.AdminExec(t, "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+server.User)
	if fixes := unmet(); strings.Contains(fixes, "GRANT") {
		t.Errorf("the fixes are %q", fixes)
	}
}
