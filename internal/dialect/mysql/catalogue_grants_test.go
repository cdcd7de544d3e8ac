package mysql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

// grantOnly leaves the user only these grants, in which WHO is the user or its default role.
func grantOnly(t *testing.T, server *dbtest.Database, role bool, grants string) {
	t.Helper()
	who, setUp := server.User, fmt.Sprintf("REVOKE ALL ON %s.* FROM %s;", server.Name, server.User)
	if role {
		who += "_role"
		setUp += fmt.Sprintf("CREATE ROLE %[1]s; GRANT %[1]s TO %[2]s; SET DEFAULT ROLE %[1]s %[3]s %[2]s;",
			who, server.User, map[bool]string{true: "FOR", false: "TO"}[server.Server.IsMariaDB()])
	}
	// MariaDB opens the URL's database before it sets the default role.
	setUp += "CREATE TABLE door (a INT); GRANT SELECT ON door TO " + server.User + ";"
	server.AdminExec(t, setUp+strings.ReplaceAll(grants, "WHO", who))
}

func withAndWithoutRole(t *testing.T, test func(t *testing.T, server *dbtest.Database, role bool)) {
	t.Run("direct", func(t *testing.T) { test(t, dbtest.MariaDB(t), false) })
	t.Run("role", func(t *testing.T) { test(t, dbtest.MariaDB(t), true) })
}

func TestCatalogueMarksWhatMayBeHidden(t *testing.T) {
	withAndWithoutRole(t, func(t *testing.T, server *dbtest.Database, role bool) {
		server.Exec(t, `CREATE TABLE whole (id INT PRIMARY KEY, v INT, secret INT);
			CREATE TABLE part LIKE whole; CREATE TABLE mixed LIKE whole; CREATE TABLE unread LIKE whole;
			CREATE TABLE invisible (id INT, secret INT INVISIBLE)`)
		server.AdminExec(t, "CREATE VIEW part_view AS SELECT * FROM whole; CREATE VIEW whole_view AS SELECT * FROM whole")
		grantOnly(t, server, role, `GRANT SELECT, UPDATE (v) ON whole TO WHO; GRANT SELECT ON whole_view TO WHO;
			GRANT SELECT (id, v) ON part TO WHO; GRANT SELECT (id), DELETE ON mixed TO WHO; GRANT INSERT ON unread TO WHO;
			GRANT SELECT (id) ON invisible TO WHO; GRANT SELECT (id) ON part_view TO WHO`)
		catalogue, err := connect(t, server).Catalogue(t.Context(), nil)
		must(t, err)
		var marks []string
		for _, table := range catalogue.Tables {
			marks = append(marks, fmt.Sprint(table.Name.Name, " ", table.PartlySeen))
		}
		wantLines(t, marks, "door false", "invisible true", "mixed true", "part true", "part_view true", "unread true", "whole false", "whole_view false")
		wantLines(t, catalogue.PartlySeen, server.Name)
	})
}

func TestAGrantOnTheDatabaseHidesNothing(t *testing.T) {
	withAndWithoutRole(t, func(t *testing.T, server *dbtest.Database, role bool) {
		server.Exec(t, "CREATE TABLE part (id INT, secret INT)")
		grantOnly(t, server, role, "GRANT SELECT (id) ON part TO WHO; GRANT SELECT ON "+server.Name+".* TO WHO")
		catalogue, err := connect(t, server).Catalogue(t.Context(), nil)
		must(t, err)
		if part := tableNamed(t, catalogue, "part"); part.PartlySeen || len(part.Columns) != 2 || catalogue.PartlySeen != nil {
			t.Errorf("the table is %+v, in %q", part, catalogue.PartlySeen)
		}
	})
}

func TestGrantsOnWholeTablesCostNoQueryEach(t *testing.T) {
	withAndWithoutRole(t, func(t *testing.T, server *dbtest.Database, role bool) {
		var grants []string
		for i, privileges := range []string{"SELECT", "ALL", "SELECT, INSERT (a), DELETE"} {
			name := quoteName(fmt.Sprint("a` ON `b`.`", i))
			server.Exec(t, "CREATE TABLE "+name+" (a INT)")
			grants = append(grants, "GRANT "+privileges+" ON "+name+" TO WHO")
		}
		grantOnly(t, server, role, strings.Join(grants, ";"))
		granted, err := connect(t, server).(*conn).link.grantedTables(t.Context())
		must(t, err)
		catalogue, err := connect(t, server).Catalogue(t.Context(), nil)
		must(t, err)
		for _, table := range catalogue.Tables {
			if !granted[table.Name] {
				t.Errorf("%s is not among %v", table.Name, granted)
			}
		}
		if len(granted) != 4 {
			t.Errorf("granted are %v", granted)
		}
	})
}
