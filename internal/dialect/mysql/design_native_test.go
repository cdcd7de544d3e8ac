package mysql

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// nativeSchemas visits the schemas that the test's server can make.
func nativeSchemas(t *testing.T, test func(t *testing.T, source *dbtest.Database, catalogue *schema.Catalogue)) {
	archive, err := txtar.ParseFile("testdata/schemas.txtar")
	must(t, err)
	foreign := forProduct(dbtest.MariaDB(t), productMySQL, productMariaDB)
	for _, file := range archive.Files {
		if !strings.HasPrefix(file.Name, foreign) {
			t.Run(file.Name, func(t *testing.T) {
				source, catalogue := catalogueOf(t, string(file.Data))
				test(t, source, catalogue)
			})
		}
	}
}

func TestOwnSchemasSurvive(t *testing.T) {
	nativeSchemas(t, func(t *testing.T, source *dbtest.Database, catalogue *schema.Catalogue) {
		target := create(t, catalogue).complete(t)
		wantNotes(t, target.design)
		if len(catalogue.Tables) == 0 {
			t.Error("the catalogue is empty")
		}
		for _, table := range catalogue.Tables {
			wantLines(t, creation(t, target.Database, table.Name.Name), creation(t, source, table.Name.Name)...)
		}
	})
}

func TestSelectIsEnoughToReadTheCatalogue(t *testing.T) {
	nativeSchemas(t, func(t *testing.T, source *dbtest.Database, owners *schema.Catalogue) {
		source.AdminExec(t, fmt.Sprintf("REVOKE ALL ON %[1]s.* FROM %[2]s; GRANT SELECT ON %[1]s.* TO %[2]s", source.Name, source.User))
		readers := readCatalogue(t, open(t, source.URL, dialect.Options{}))
		wantLines(t, script(syntax{}.Design(readers, readers.Server)), script(syntax{}.Design(owners, owners.Server))...)
	})
}

func script(design *dialect.Design) []string {
	steps := slices.Clone(design.Before)
	for _, table := range design.Tables {
		steps = slices.Concat(steps, []dialect.Step{table.Create}, slices.Concat(table.Index...))
	}
	for _, table := range design.Tables {
		for _, key := range table.ForeignKeys {
			steps = append(steps, key.Add)
		}
		steps = append(steps, table.Finish...)
	}
	statements := slices.Clone(design.Preamble)
	for _, step := range append(steps, design.After...) {
		statements = append(statements, step.SQL...)
	}
	return statements
}

func TestDefaultsKeepWhatTheCatalogueHides(t *testing.T) {
	const ddl = `CREATE TABLE t (e VARCHAR(9) NOT NULL DEFAULT 'a😀?', q VARCHAR(9) DEFAULT '?', b VARBINARY(9) NOT NULL DEFAULT X'FF0027',
		f BINARY(3) DEFAULT X'610062', n VARCHAR(4) DEFAULT 'NULL', x FLOAT DEFAULT 1.5,
		l TEXT DEFAULT ('😁'), g VARCHAR(20) AS (CONCAT(q, '?😀?')) STORED, CHECK (q <> '😀'))`
	source, catalogue := catalogueOf(t, ddl)
	target := create(t, catalogue)
	const values = "SELECT e, q, HEX(b), HEX(f), HEX(n), x, l, g FROM t"
	for _, server := range []*dbtest.Database{source, target.Database} {
		server.Exec(t, "INSERT INTO t () VALUES ()")
		wantLines(t, server.Rows(t, values), "a😀?|?|FF0027|610062|4E554C4C|1.5|😁|??😀?")
		wantRefusal(t, server, "INSERT INTO t (q) VALUES ('😀')", forProduct(server, "CONSTRAINT", "constraint"))
	}
}

func TestRenamesAndColumnsLeftOut(t *testing.T) {
	_, catalogue := catalogueOf(t, "CREATE TABLE t (a INT, b INT, gone INT, twice INT AS (a * 2) STORED, lost INT AS (gone + 1) STORED, "+
		"s VARCHAR(9) DEFAULT '`a`', CONSTRAINT ordered CHECK (a < b), CONSTRAINT other CHECK (gone > 0)) PARTITION BY HASH (a) PARTITIONS 2")
	table := catalogue.Tables[0]
	table.Name.Name = "new`name"
	table.Columns = slices.Delete(table.Columns, 2, 3)
	table.Columns[0].Name, table.Columns[1].Name = "b", "a"
	target := create(t, catalogue).complete(t)
	wantNotes(t, target.design, "column lost: its expression.*gone", "check other.*gone")
	wantCreation(t, target.Database, table.Name.Name, "(`b` * 2)", "`b` < `a`", "HASH (`b`)", "DEFAULT '`a`'")
}

func TestOtherEnginesBecomeInnoDB(t *testing.T) {
	_, catalogue := catalogueOf(t, "CREATE TABLE t (kind INT, n INT AUTO_INCREMENT, PRIMARY KEY (kind, n)) ENGINE = MyISAM ROW_FORMAT = FIXED")
	if catalogue.Tables[0].Transactional {
		t.Error("MyISAM counts as transactional")
	}
	target := create(t, catalogue).complete(t)
	wantNotes(t, target.design, "changed: engine MyISAM")
	wantCreation(t, target.Database, "t", "ENGINE=InnoDB", "AUTO_INCREMENT", "KEY `n` (`n`)")
}

func TestViewsBecomeTables(t *testing.T) {
	_, catalogue := catalogueOf(t, `CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, g INT AS (1) VIRTUAL, s VARCHAR(3) CHARACTER SET latin1);
		CREATE VIEW v AS SELECT id, g, s, NULL AS nothing, id / 3 AS third FROM t`)
	target := create(t, catalogue).complete(t)
	target.Exec(t, "INSERT INTO v VALUES (0, 5, 'é', NULL, 0.25)")
	wantLines(t, target.Rows(t, "SELECT * FROM v"), "0|5|é|NULL|0.2500")
}

// TestBetweenTheProducts needs both: LEVADA_OTHER_MYSQL_BIN is the directory of the one that the
// other tests do not use, or empty for the one that is installed.
func TestBetweenTheProducts(t *testing.T) {
	directory, set := os.LookupEnv("LEVADA_OTHER_MYSQL_BIN")
	if !set {
		t.Skip("LEVADA_OTHER_MYSQL_BIN is not set")
	}
	foreign := forProduct(dbtest.MariaDB(t), productMariaDB, productMySQL)
	t.Setenv("LEVADA_MYSQL_BIN", directory)
	other := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{}).Server
	archive, err := txtar.ParseFile("testdata/schemas.txtar")
	must(t, err)
	for _, file := range archive.Files {
		if strings.HasPrefix(file.Name, foreign) {
			continue
		}
		t.Run(file.Name, func(t *testing.T) {
			source, err := other.NewDatabase()
			must(t, err)
			source.Exec(t, string(file.Data))
			target := create(t, readCatalogue(t, open(t, source.URL, dialect.Options{}))).complete(t)
			t.Log(strings.Join(noteLines(target.design), "\n"))
		})
	}
}

func TestCollationsThatTheTargetLacks(t *testing.T) {
	mySQL, mariaDB := syntax{}.Typical("mysql"), syntax{}.Typical("mariadb")
	oldMariaDB := schema.Server{Product: productMariaDB, Major: 10, Minor: 6}
	for _, c := range []struct {
		from, to        schema.Server
		collation, want string
	}{
		{mySQL, mariaDB, "utf8mb4_0900_ai_ci", "utf8mb4_uca1400_nopad_ai_ci"},
		{mySQL, mariaDB, "utf8mb4_sv_0900_ai_ci", "utf8mb4_uca1400_nopad_as_ci"},
		{mySQL, mariaDB, "utf8mb4_0900_bin", "utf8mb4_nopad_bin"},
		{mySQL, mariaDB, "latin1_swedish_ci", "latin1_swedish_ci"},
		{mySQL, oldMariaDB, "utf8mb4_0900_ai_ci", "utf8mb4_unicode_520_nopad_ci"},
		{mariaDB, oldMariaDB, "utf8mb4_uca1400_as_cs", "utf8mb4_nopad_bin"},
		{mariaDB, mariaDB, "utf8mb4_uca1400_ai_ci", "utf8mb4_uca1400_ai_ci"},
		{mariaDB, mySQL, "utf8mb4_uca1400_ai_ci", "utf8mb4_0900_ai_ci"},
		{mariaDB, mySQL, "utf8mb4_nopad_bin", "utf8mb4_0900_bin"},
		{mariaDB, mySQL, "latin1_swedish_nopad_ci", "latin1_bin"},
	} {
		d := designer{from: c.from, to: c.to, server: serverOf(c.to), collations: map[string]string{}}
		if got := d.nearestCollation(c.collation); got != c.want || (len(d.notes) == 0) != (c.want == c.collation) {
			t.Errorf("%s on %s is %s, with the notes %v; want %s", c.collation, c.to.Product, got, d.notes, c.want)
		}
	}
}

func TestScriptRunsOnAServerWithOldSettings(t *testing.T) {
	source, catalogue := catalogueOf(t, `CREATE TABLE Parent (id INT PRIMARY KEY, seen TIMESTAMP NOT NULL, long_key VARCHAR(700), UNIQUE KEY k (long_key));
		CREATE TABLE Child (id INT, CONSTRAINT Up FOREIGN KEY (id) REFERENCES Parent (id))`)
	server := dbtest.Private(t, dbtest.StartMariaDB, dbtest.Settings{Extra: map[string]string{
		"explicit_defaults_for_timestamp": "0", "innodb_default_row_format": "compact", "sql_mode": "ANSI,NO_BACKSLASH_ESCAPES",
	}})
	mapped := server.Name + "x"
	server.AdminExec(t, "GRANT ALL ON "+mapped+".* TO "+server.User)
	target := &built{Database: server, db: open(t, server.URL, dialect.Options{SkipForeignKeys: true})}
	for _, name := range []string{server.Name, mapped} {
		catalogue.Tables[0].Name.Schema, catalogue.Tables[1].Name.Schema, catalogue.Tables[0].ForeignKeys[0].Parent.Schema = name, name, name
		target.design = target.db.Design(catalogue, readCatalogue(t, target.db).Server)
		if name == mapped {
			client := server.Client()
			client.Stdin = strings.NewReader(strings.Join(script(target.design), ";\n"))
			if output, err := client.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
		} else {
			target.apply(t, target.design.Tables[0].Create, target.design.Tables[1].Create)
			target.complete(t)
		}
		const facts = "SELECT COLUMN_NAME, COLUMN_DEFAULT, EXTRA, COLUMN_KEY FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '%s' ORDER BY TABLE_NAME, 1"
		wantLines(t, server.Rows(t, fmt.Sprintf(facts, name)), source.Rows(t, fmt.Sprintf(facts, source.Name))...)
	}
}

func TestIndexesKeepTheirOrder(t *testing.T) {
	source, catalogue := catalogueOf(t, "CREATE TABLE t (a INT, b INT, KEY z (b, a), KEY m (a, b), KEY x (b))")
	if !source.Server.IsMariaDB() {
		t.Skip("MySQL's catalogue does not show the order")
	}
	wantLines(t, creation(t, create(t, catalogue).complete(t).Database, "t"), creation(t, source, "t")...)
}
