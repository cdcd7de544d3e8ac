package conformance

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func onPostgres(t *testing.T) *owned { return own(t, dbtest.Postgres(t)) }

func TestPostgresURLs(t *testing.T) {
	s := onPostgres(t)
	db, server := s.plain, s.plain.Server
	const password = "p@ss/:#?%& é"
	s.setUp(`CREATE SCHEMA other; ALTER ROLE CURRENT_USER PASSWORD '%s'`, password)
	passwords := filepath.Join(t.TempDir(), "pgpass")
	s.must(os.WriteFile(passwords, []byte("*:*:*:*:"+strings.ReplaceAll(password, ":", `\:`)+"\n"), 0o600))
	gone := db.Proxy(t)
	gone.Close()
	closed, err := url.Parse(gone.URL)
	s.must(err)

	login, address := "postgres://"+url.UserPassword(db.User, password).String()+"@", server.Address()+"/"+db.Name
	for url, want := range map[string]string{
		login + address: "levada|public",
		strings.Replace(login, "postgres", "postgresql", 1) + address + "?sslmode=disable&connect_timeout=20":   "levada|public",
		login + address + "?application_name=mine&search_path=other":                                            "mine|other",
		login + address + "?options=-c%20search_path%3Dother&keepalives=1&keepalives_idle=5&gssencmode=disable": "levada|other",
		login + closed.Host + "," + address + "?target_session_attrs=read-write":                                "levada|public",
		login + fmt.Sprintf("/%s?host=%s&port=%d", db.Name, server.Socket, server.Port):                         "levada|public",
		"postgres://" + db.User + "@" + address + "?passfile=" + passwords:                                      "levada|public",
	} {
		s.equal(lines(s.query(s.reader(s.connect(url, dialect.Options{})), "SELECT current_setting('application_name'), current_schema")), want)
	}
	for url, want := range map[string]string{
		login + address + "_absent":          "_absent",
		login + address + "?no_such_thing=1": "no_such_thing",
		login + address + "?sslmode=require": "TLS",
	} {
		_, err := s.connect(url, dialect.Options{}).Reader(s.Context())
		s.mentions(err, dialect.Unusable, want)
	}
	_, err = s.connect(gone.URL, dialect.Options{}).Reader(s.Context())
	s.mentions(err, dialect.Transient, closed.Host)
}

func TestPostgresSettingsDoNotMatter(t *testing.T) {
	s := onPostgres(t)
	odd := url.PathEscape(`-c DateStyle=German,DMY -c TimeZone=Asia/Kathmandu -c extra_float_digits=-10 -c IntervalStyle=sql_standard ` +
		`-c bytea_output=escape -c standard_conforming_strings=off -c array_nulls=off -c client_encoding=LATIN1 ` +
		`-c statement_timeout=500 -c idle_in_transaction_session_timeout=200 -c default_transaction_isolation=serializable`)
	s.db = s.connect(s.plain.URL+"?options="+strings.ReplaceAll(odd, "=", "%3D"), dialect.Options{})
	s.run("types", testTypes)
	s.run("keys", testKeyOrder)
	s.equal(lines(s.query(s.reader(s.db), `SELECT setting FROM pg_settings
		WHERE name IN ('idle_in_transaction_session_timeout', 'statement_timeout', 'tcp_keepalives_idle') ORDER BY name`)), "0", "0", "30")

	// A user's own statement can neither garble values nor reach the next lease.
	const values = "SELECT ARRAY[0.30000000000000004::float8], ARRAY['2020-01-02'::date]"
	conn := s.reader(s.db)
	s.exec(conn, "SET extra_float_digits = -5")
	s.equal(lines(s.query(conn, values)), "{0.30000000000000004}|{2020-01-02}")
	_, err := conn.Exec(s.Context(), "SET DateStyle = German")
	s.mentions(err, dialect.BadStatement, "DateStyle")
	conn.Release()
	s.equal(lines(s.query(s.reader(s.db), values)), "{0.30000000000000004}|{2020-01-02}")
}

func TestPostgresEncodings(t *testing.T) {
	owner := dbtest.Postgres(t)
	in := func(encoding string) *owned {
		db := *owner
		db.Name += "_" + strings.ToLower(encoding)
		db.URL += "_" + strings.ToLower(encoding)
		owner.AdminExec(t, fmt.Sprintf("CREATE DATABASE %s OWNER %s ENCODING %s TEMPLATE template0", db.Name, db.User, encoding))
		s := own(t, &db)
		s.setUp(`CREATE TABLE "é" (v varchar(3), j jsonb); CREATE TABLE spelled (v varchar(3), a text[])`)
		return s
	}
	s := in("LATIN1")
	for table, other := range map[string]string{"é": `"ÿ"`, "spelled": "{ÿ}"} {
		s.load(table, dialect.Insert, nil, rowsOf(record.Row{text("éàü"), text(other)}))
		s.holds("SELECT octet_length(v) FROM "+s.db.Quote(table), "3")
		s.equal(lines(s.query(s.reader(s.db), "SELECT * FROM "+s.db.Quote(table))), "éàü|"+other)
		s.mentions(s.loadAlone(table, rowsOf(record.Row{text("中"), null})), dialect.BadData, "LATIN1")
	}

	s = in("SQL_ASCII")
	s.load("é", dialect.Insert, nil, rowsOf(record.Row{text("é"), null}))
	s.fails(s.loadAlone("é", rowsOf(record.Row{text("é  "), null})), dialect.BadData)
	s.equal(lines(s.query(s.reader(s.db), `SELECT v FROM "é"`)), "é")
	s.setUp(`INSERT INTO "é" VALUES (E'\xe9')`)
	_, err := s.tryQuery(s.reader(s.db), `SELECT v FROM "é"`)
	s.mentions(err, dialect.BadData, "0xe9")
	s.equal(lines(s.query(s.reader(s.db),
		`SELECT convert_from(convert(convert_to(v, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'UTF8') FROM "é" WHERE octet_length(v) = 1`)), "é")
}

func TestPostgresTypesOfOnesOwn(t *testing.T) {
	s := onPostgres(t)
	s.setUp(`CREATE DOMAIN price AS numeric(5,2) CHECK (VALUE >= 0); CREATE DOMAIN fare AS price NOT NULL; CREATE DOMAIN code AS varchar(3);
		CREATE TYPE mood AS ENUM ('sad', 'o''k', 'é'); CREATE TYPE spot AS (n int, t text);
		CREATE TABLE packed (m mood, f fare, c code); CREATE TABLE spelled (m mood, f fare, c code, s spot, a mood[], x xml, v tsvector, p point);
		INSERT INTO packed VALUES ('o''k', 1.5, 'abc'), ('sad', 0, NULL);
		INSERT INTO spelled VALUES ('é', 999.99, '', (1, E'a,"\\\n'), '{sad,NULL}', 'a<b/>', 'a:1 b', '(0.30000000000000004,1)'), (NULL, 1, NULL, '(,)', '{}', '', '', NULL)`)
	for table, width := range map[string]int{"packed": 3, "spelled": 8} {
		s.setUp("CREATE TABLE %s2 (LIKE %[1]s)", table)
		s.load(table+"2", dialect.Insert, nil, s.extract("TABLE "+table))
		s.holds("TABLE "+table+"2", s.plain.Rows(s.t, "TABLE "+table)...)
		for _, bad := range []record.Row{
			{text("SAD"), integer(1)}, {null, decimal("1.005")}, {null, integer(-1)}, {null, null}, {null, integer(1), text("abc ")},
		} {
			s.fails(s.loadAlone(table, rowsOf(append(bad, make(record.Row, width-len(bad))...))), dialect.BadData)
		}
	}
}

func TestPostgresPartitionsAndHeirs(t *testing.T) {
	s := onPostgres(t)
	s.setUp(`CREATE TABLE hit (k int PRIMARY KEY, v text) PARTITION BY RANGE (k);
		CREATE TABLE low PARTITION OF hit FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF hit FOR VALUES FROM (10) TO (20);
		CREATE TABLE pet (k int, v text); CREATE TABLE cat () INHERITS (pet); CREATE TABLE ruled (k int, v text); CREATE TABLE heir () INHERITS (ruled);
		CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO cat VALUES (NEW.*); RETURN NULL; END';
		CREATE TRIGGER route BEFORE INSERT ON pet FOR EACH ROW EXECUTE FUNCTION route();
		CREATE RULE route AS ON INSERT TO ruled WHERE NEW.k > 1 DO INSTEAD INSERT INTO heir VALUES (NEW.*)`)
	s.load("hit", dialect.Insert, nil, rowsOf(pair(1, "a"), pair(11, "b")))
	s.load("hit", dialect.Upsert, []int{0}, rowsOf(pair(1, "c"), pair(12, "d")))
	s.load("hit", dialect.Delete, []int{0}, rowsOf(pair(11, "")))
	s.mentions(s.loadAlone("hit", rowsOf(pair(20, "a"))), dialect.BadData, "partition")
	s.holds("SELECT tableoid::regclass, * FROM hit ORDER BY k", "low|1|c", "high|12|d")

	s.load("pet", dialect.Insert, nil, rowsOf(pair(1, "a")))
	s.holds("SELECT tableoid::regclass, * FROM pet", "cat|1|a")
	s.load("ruled", dialect.Insert, nil, rowsOf(pair(1, "a"), pair(2, "b")))
	s.holds("SELECT tableoid::regclass, * FROM ruled ORDER BY k", "ruled|1|a", "heir|2|b")
}

func TestPostgresNoticesSwallowedRows(t *testing.T) {
	s := onPostgres(t)
	s.setUp(`CREATE TABLE triggered (k int PRIMARY KEY, v text); INSERT INTO triggered VALUES (1, 'a');
		CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER swallow BEFORE INSERT OR UPDATE OR DELETE ON triggered FOR EACH ROW EXECUTE FUNCTION swallow();
		CREATE VIEW above AS TABLE triggered;
		CREATE TABLE ruled (k int PRIMARY KEY, v text); INSERT INTO ruled VALUES (1, 'a');
		CREATE RULE i AS ON INSERT TO ruled DO INSTEAD NOTHING; CREATE RULE u AS ON UPDATE TO ruled DO INSTEAD NOTHING;
		CREATE RULE d AS ON DELETE TO ruled DO INSTEAD NOTHING`)
	conn := s.begin()
	for _, table := range []string{"triggered", "above", "ruled"} {
		for statement, key := range map[dialect.Statement]int{dialect.Insert: 2, dialect.Upsert: 2, dialect.InsertIgnore: 2, dialect.Update: 1, dialect.Delete: 1} {
			load := s.plan(conn, table, statement, 0)
			if statement == dialect.Insert {
				load.Keys = nil
			}
			_, err := s.tryLoad(conn, load, rowsOf(pair(key, "b")))
			if table == "ruled" && (statement == dialect.Upsert || statement == dialect.InsertIgnore) {
				s.mentions(err, dialect.BadStatement, "rules")
			} else {
				s.mentions(err, dialect.BadData, "skipped")
			}
		}
	}
}

func TestPostgresRowSecurityHidesNothing(t *testing.T) {
	s := onPostgres(t)
	s.plain.AdminExec(s.t, `CREATE TABLE t (k int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (100, 'hidden');
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON t USING (k < 10); GRANT ALL ON t TO PUBLIC`)
	for _, from := range []readable{s.db, s.view(s.db, 1)} {
		_, err := s.tryQuery(s.reader(from), "TABLE t")
		s.mentions(err, dialect.Denied, "BYPASSRLS")
	}
	s.load("t", dialect.Insert, nil, rowsOf(pair(2, "b")))
	s.fails(s.loadAlone("t", rowsOf(pair(50, "b"))), dialect.BadData)
	conn := s.begin()
	for statement, cause := range map[dialect.Statement]dialect.Cause{dialect.Upsert: dialect.BadData, dialect.Update: dialect.Denied, dialect.Delete: dialect.Denied} {
		_, err := s.tryLoad(conn, s.plan(conn, "t", statement, 0), rowsOf(pair(100, "b")))
		s.mentions(err, cause, "row-level security")
	}
	s.plain.AdminExec(s.t, "ALTER ROLE "+s.plain.User+" BYPASSRLS")
	s.equal(lines(s.query(s.reader(s.db), "TABLE t ORDER BY k")), "1|a", "2|b", "100|hidden")
}

func TestPostgresCauses(t *testing.T) {
	s := onPostgres(t)
	s.setUp("CREATE TABLE t (k int PRIMARY KEY, v int, id int GENERATED ALWAYS AS IDENTITY); INSERT INTO t VALUES (1, 1)")
	conn := s.begin()
	_, err := s.tryLoad(conn, s.plan(conn, "t", dialect.Update, 0), rowsOf(record.Row{integer(1), integer(1), integer(7)}))
	s.mentions(err, dialect.BadData, "GENERATED ALWAYS")
	stale := s.plan(conn, "t", dialect.Insert)
	s.exec(conn, "ALTER TABLE t ALTER v TYPE real")
	_, err = s.tryLoad(conn, stale, rowsOf(record.Row{integer(2), integer(1), integer(2)}))
	s.mentions(err, dialect.BadStatement, "has changed")

	// The transaction above still locks the table.
	for _, c := range []struct {
		parameters, sql string
		cause           dialect.Cause
	}{
		{"?lock_timeout=10", "TABLE t", dialect.Transient},
		{"", "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)", dialect.Transient},
		{"?default_transaction_read_only=on", "CREATE TABLE u ()", dialect.Denied},
		{"", "COPY (SELECT 1) TO STDOUT", dialect.BadStatement},
		{"", "SELECT 1; SELECT 2", dialect.BadStatement},
	} {
		_, err := s.tryQuery(s.reader(s.connect(s.plain.URL+c.parameters, dialect.Options{})), c.sql)
		s.fails(err, c.cause)
	}
}

func TestPostgresInsertNeedsNoOtherRight(t *testing.T) {
	s := onPostgres(t)
	s.plain.AdminExec(s.t, "CREATE TABLE t (k int, v text); GRANT INSERT ON t TO PUBLIC; REVOKE TEMPORARY ON DATABASE "+s.plain.Name+" FROM PUBLIC, "+s.plain.User)
	s.load("t", dialect.Insert, nil, rowsOf(pair(1, "a")))
	s.equal(s.plain.Admin().Rows(s.t, "TABLE t"), "1|a")
}

func TestPostgresSchemas(t *testing.T) {
	s := onPostgres(t)
	s.setUp(`CREATE SCHEMA "o'd.d"; CREATE TABLE "o'd.d".t (k int, v text); CREATE TABLE "Twin" (k int); CREATE TABLE "TWIN" (k int)`)
	conn := s.begin()
	table, err := conn.Describe(s.Context(), schema.TableName{Schema: "O'D.D", Name: "T"})
	s.must(err)
	_, err = s.tryLoad(conn, dialect.Load{Table: table.Name, Statement: dialect.Insert, Columns: table.Columns}, rowsOf(pair(1, "a")))
	s.must(err)
	_, err = conn.Describe(s.Context(), schema.TableName{Name: "twin"})
	s.mentions(err, dialect.Missing, "public.TWIN, public.Twin")
	s.commit(conn)
	s.holds(`TABLE "o'd.d".t`, "1|a")
}

func TestPostgresCatalogueThatIsNotUTF8(t *testing.T) {
	owner := dbtest.Postgres(t)
	db := *owner
	db.Name, db.URL = db.Name+"_ascii", db.URL+"_ascii"
	owner.AdminExec(t, fmt.Sprintf("CREATE DATABASE %s OWNER %s ENCODING SQL_ASCII TEMPLATE template0", db.Name, db.User))
	s := own(t, &db)
	s.setUp(`CREATE TABLE "é€😀" (v int)`)
	conn := s.reader(s.db)
	for ddl, where := range map[string]string{
		`CREATE TABLE t ("caf\xe9" int)`:                                `the name of column caf\351 of table t`,
		`CREATE TABLE t (v int); COMMENT ON TABLE t IS ''caf\xe9''`:     "the comment on table t",
		`CREATE TABLE t (v text DEFAULT ''caf\xe9'')`:                   "the default of column v of table t",
		`CREATE TABLE t (v text CONSTRAINT c CHECK (v <> ''caf\xe9''))`: "the definition of constraint c on table t",
	} {
		s.setUp(`DROP TABLE IF EXISTS t; DO $$ BEGIN EXECUTE E'%s'; END $$`, ddl)
		_, err := conn.Catalogue(t.Context(), nil)
		s.mentions(err, dialect.BadData, "SQL_ASCII, and it has bytes that are not UTF-8 in "+where+"; rewrite")
		if strings.Contains(where, "name") {
			_, err = conn.Describe(t.Context(), schema.TableName{Name: "t"})
			s.mentions(err, dialect.BadData, where)
		}
	}
}
