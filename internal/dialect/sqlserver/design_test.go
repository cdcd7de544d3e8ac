package sqlserver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/dialect/sqlserver"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

var (
	designer = sqlserver.Engine.Designer
	typical  = designer.Typical("sqlserver")
)

func statementsOf(steps ...dialect.Step) (statements []string) {
	for _, step := range steps {
		if statements = append(statements, step.SQL...); step.Done != "" {
			statements = append(statements, step.Done)
		}
	}
	return statements
}

func outline(design *dialect.Design) (statements, notes []string) {
	steps := design.Before
	for _, table := range design.Tables {
		steps = slices.Concat(steps, []dialect.Step{table.Create}, slices.Concat(table.Index...))
		for _, key := range table.ForeignKeys {
			steps = append(steps, key.Add, key.Validate)
		}
		steps = append(steps, table.Finish...)
		for _, note := range table.Notes {
			notes = append(notes, string(note.Kind)+": "+note.Subject)
		}
	}
	return slices.Concat(design.Preamble, statementsOf(append(steps, design.After...)...)), notes
}

// designFrom goes through the planner, which settles the names.
func designFrom(t *testing.T, url string) *dialect.Design {
	source, err := open.Database(url, dialect.Options{})
	must(t, err)
	defer source.Close()
	settings, err := plan.ParseSettings(nil)
	must(t, err)
	spy := &spy{Designer: designer}
	_, err = plan.Make(t.Context(), settings, source, plan.Target{Designer: spy, Server: typical})
	must(t, err)
	return spy.design
}

type spy struct {
	dialect.Designer
	design *dialect.Design
}

func (s *spy) Design(wanted *schema.Catalogue, target schema.Server) *dialect.Design {
	s.design = s.Designer.Design(wanted, target)
	return s.Designer.Design(wanted, target)
}

func TestDesignFromPostgreSQL(t *testing.T) {
	source := dbtest.Postgres(t)
	source.Exec(t, `CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('ok', '😀!');
		CREATE TABLE person (id serial PRIMARY KEY, mail text UNIQUE NOT NULL, nick varchar(20) UNIQUE, bio text, mood mood DEFAULT 'ok',
			boss bigint REFERENCES person ON DELETE CASCADE, active boolean NOT NULL DEFAULT true, seen timestamptz(3) DEFAULT now(),
			born date DEFAULT '1970-01-01', token uuid DEFAULT gen_random_uuid(), score numeric, tags text[],
			adult boolean GENERATED ALWAYS AS (score > 17) STORED, twice bigint GENERATED ALWAYS AS (id * 2) STORED,
			shout text GENERATED ALWAYS AS (upper(bio)) STORED,
			CONSTRAINT awake CHECK (active OR seen IS NULL), CONSTRAINT either CHECK ((bio IS NULL) <> (born IS NULL)),
			CONSTRAINT long CHECK (length(nick) > 2), CONSTRAINT bracket CHECK (nick LIKE '[%'), CONSTRAINT apart CHECK (boss IS DISTINCT FROM id));
		CREATE INDEX by_bio ON person (bio); CREATE INDEX by_lower ON person (lower(mail)); CREATE INDEX by_tags ON person USING gin (tags);
		CREATE UNIQUE INDEX one_active ON person (born DESC) WHERE active AND boss > -1; CREATE INDEX by_either ON person (born) WHERE active OR boss > 1;
		CREATE TABLE sales.cart (a int, b int, owner int REFERENCES person ON DELETE CASCADE, mail varchar(99) REFERENCES person (mail), PRIMARY KEY (a, b));
		CREATE TABLE sales.line (b int, a int, buyer int REFERENCES person ON DELETE SET NULL, nick varchar(20) REFERENCES person (nick),
			FOREIGN KEY (b, a) REFERENCES sales.cart (b, a) ON DELETE CASCADE ON UPDATE RESTRICT);
		COMMENT ON TABLE person IS 'o''k'`)
	statements, notes := outline(designFrom(t, source.URL))
	golden.Check(t, "from-postgres", statements)
	equal(t, notes, []string{
		"changed: column mood", "values at risk: column score", "changed: column tags", "values at risk: column mail", "changed: column boss",
		"changed: column shout", "not carried over: index by_bio", "not carried over: index by_either", "not carried over: index by_lower",
		"not carried over: index by_tags", "not carried over: check bracket", "not carried over: ON DELETE CASCADE of foreign key person_boss_fkey",
		"changed: column mail", "not carried over: ON DELETE SET NULL of foreign key line_buyer_fkey", "not carried over: foreign key line_nick_fkey",
	})
}

func TestDesignFromItself(t *testing.T) {
	c, err := shop(t).connect().Catalogue(t.Context(), nil)
	must(t, err)
	customer, sale := named(c, "customer"), named(c, "sale")
	c.Tables = []*schema.Definition{customer, sale}
	design := designer.Design(c, c.Server)
	statements, notes := outline(design)
	suspend, restore := designer.Suspend(sale, sale.ForeignKeys[0])
	golden.Check(t, "from-itself", slices.Concat(statements, statementsOf(slices.Concat([]dialect.Step{suspend, restore.Add, restore.Validate},
		designer.Empty(c.Tables), designer.Drop(c.Tables), designer.Finish(customer, map[string]int64{"id": 1}, c.Server))...)))
	equal(t, notes, []string{"changed: column extra", "changed: column version", "not carried over: default of column total", "changed: column tax"})
	for i, column := range design.Tables[0].Columns {
		if was := customer.Columns[i]; column.Name != "extra" && (column.Type.SQL != was.Type.SQL || column.Generated != was.Generated || column.HasDefault != was.HasDefault) {
			t.Errorf("%+v was %+v", column, was.Column)
		}
	}
}

func TestEveryFamilyGetsAType(t *testing.T) {
	for _, c := range []struct {
		family schema.Family
		from   schema.Type
		want   string
		noted  bool
	}{
		{schema.Integer, schema.Type{Kind: record.Int, Min: -128, Max: 127}, "smallint", false},
		{schema.Integer, schema.Type{Kind: record.Int, Max: 255}, "tinyint", false},
		{schema.Integer, schema.Type{Kind: record.Int, Max: 1<<32 - 1}, "bigint", false},
		{schema.Integer, schema.Type{Kind: record.Decimal, Precision: 20}, "decimal(20,0)", false},
		{schema.Decimal, schema.Type{Precision: 5, Scale: -2}, "decimal(7,0)", false},
		{schema.Decimal, schema.Type{Precision: 2, Scale: 5}, "decimal(5,5)", false},
		{schema.Decimal, schema.Type{Precision: 65, Scale: 30}, "decimal(38,10)", true},
		{schema.Decimal, schema.Type{Precision: 40, Scale: 2}, "decimal(38,2)", true},
		{schema.Float32, schema.Type{}, "real", false}, {schema.Float64, schema.Type{}, "float", false},
		{schema.Text, schema.Type{Length: 4000}, "nvarchar(4000)", false}, {schema.Text, schema.Type{Length: 4001}, "nvarchar(max)", false},
		{schema.Text, schema.Type{MaxBytes: 255}, "nvarchar(255)", false}, {schema.Text, schema.Type{Length: 3, Padded: true}, "nchar(3)", false},
		{schema.Text, schema.Type{Length: 3000, Padded: true}, "nvarchar(3000)", false},
		{schema.Binary, schema.Type{Length: 16, Padded: true}, "binary(16)", false}, {schema.Binary, schema.Type{Length: 1<<32 - 1}, "varbinary(max)", false},
		{schema.Bits, schema.Type{Kind: record.Int, Bits: 1, Max: 1}, "bit", false}, {schema.Bits, schema.Type{Kind: record.String, Bits: schema.AnyBits}, "nvarchar(max)", true},
		{schema.Time, schema.Type{}, "time(0)", false}, {schema.Duration, schema.Type{Scale: 3}, "time(3)", true},
		{schema.Timestamp, schema.Type{Scale: 9}, "datetime2(7)", false}, {schema.Instant, schema.Type{Scale: 6}, "datetimeoffset(6)", false},
		{schema.JSON, schema.Type{}, "nvarchar(max)", false}, {schema.XML, schema.Type{}, "nvarchar(max)", true}, {schema.Set, schema.Type{}, "nvarchar(max)", true},
		{schema.Spatial, schema.Type{Kind: record.Bytes}, "varbinary(max)", true}, {schema.Untyped, schema.Type{}, "nvarchar(max)", true},
	} {
		table := designer.Design(&schema.Catalogue{Tables: []*schema.Definition{{
			Name: schema.TableName{Name: "t"}, Columns: []schema.ColumnDefinition{{Column: schema.Column{Name: "v", Type: c.from}, Family: c.family}},
		}}}, typical).Tables[0]
		equal(t, fmt.Sprint(table.Columns[0].Type.SQL, len(table.Notes) > 0), fmt.Sprint(c.want, c.noted))
	}
}

func TestNaming(t *testing.T) {
	sensitive := typical
	sensitive.Collation = "Latin1_General_BIN2"
	naming := designer.Naming(typical)
	equal(t, []bool{naming.Folds(dialect.TableName), designer.Naming(sensitive).Folds(dialect.TableName)}, []bool{true, false})
	equal(t, naming.Fit(dialect.TableName, "#"+strings.Repeat("😀", 99), 2), "_"+strings.Repeat("😀", 62))
}

func TestScreenTellsWhatALoadWouldRefuse(t *testing.T) {
	for typ, values := range map[string][2]record.Value{
		"varchar(9)": {text("€"), text("ж")}, "smallmoney": {decimal("214748.3647"), decimal("214748.3648")},
	} {
		holds, _ := designer.(dialect.TypeReader).ReadType(strings.ToUpper(typ), typical)
		screen := designer.(dialect.Screener).Screen(dialect.Passage{Target: typical, To: schema.Column{Type: holds}})
		equal(t, []bool{screen(values[0]) == nil, screen(values[1]) == nil}, []bool{true, false})
	}
}

// TestExpressionsKeepTheirMeaningOnPostgreSQL has each as the catalogue spells it, and a row that it must admit and one that it must not.
func TestExpressionsKeepTheirMeaningOnPostgreSQL(t *testing.T) {
	cases := [][3]string{
		{"(len([a]]b])=(2))", "'ab  ', 0, true, NULL", "' ab', 0, true, NULL"},
		{"([a]]b]=N'é' OR [a]]b]='b')", "'B ', 0, true, NULL", "'c', 0, true, NULL"},
		{"(([a]]b]+'-')+CONVERT([varchar](max),[n])='1-2')", "'1', 2, true, NULL", "'1', 3, true, NULL"},
		{"([n]/(2)=(1) AND [on]=(1))", "'', 3, true, NULL", "'', 3, false, NULL"},
		{"(isnull([n],(0))>(-1) AND datepart(year,[day])>=(2000))", "'', NULL, true, '2000-01-01'", "'', NULL, true, '1999-12-31'"},
		{"([a]]b] like '[0-9]%')", "", ""},
		{"(CONVERT([varchar](8),[day],(112))>'2')", "", ""},
	}
	f := newFake(t, &table{name: "t", columns: []column{{name: "a]b", typ: "nvarchar(9)"}, {name: "n", typ: "int"}, {name: "on", typ: "bit"}, {name: "day", typ: "date"}}})
	conn, target := f.connect(), dbtest.Postgres(t)
	postgres, server, _ := open.Engine("postgres")
	for _, c := range cases {
		f.set("checks", facts{"id": 1, "name": "c", "definition": c[0]})
		wanted, err := conn.Catalogue(t.Context(), nil)
		must(t, err)
		wanted.Tables[0].Name.Schema = "public"
		made := postgres.Design(wanted, server).Tables[0]
		if equal(t, len(made.Notes) > 0, c[1] == ""); len(made.Notes) > 0 {
			continue
		}
		target.Exec(t, "DROP TABLE IF EXISTS t; "+made.Create.SQL[0]+"; INSERT INTO t VALUES ("+c[1]+")")
		if err := target.Run("INSERT INTO t VALUES (" + c[2] + ")"); err == nil || !strings.Contains(err.Error(), "check constraint") {
			t.Errorf("%s: got %v for %s", made.Create.SQL[0], err, c[2])
		}
	}
}

var (
	createdTable  = regexp.MustCompile(`(?s)CREATE TABLE \[dbo\]\.\[(\w+)\]\s*\((.*?)\n\)`)
	createdColumn = regexp.MustCompile(`(?m)^\s*\[(\w+)\] (\w+(?:\([\d,]+\))?)(?: COLLATE \w+)?( NOT NULL)?`)
	createdKey    = regexp.MustCompile(`PRIMARY KEY (\w+) \((.*)\)`)
	createdLinks  = regexp.MustCompile(`ALTER TABLE \[dbo\]\.(\S+) .*\s*(FOREIGN KEY \(.*?\) REFERENCES \S+ \(.*?\))|INDEX \S+ ON \[dbo\]\.(\S+) (\(.*\))`)
)

// shapeOf lists the columns and the keys of a script, whatever the style of their names.
func shapeOf(script string) (facts []string) {
	for _, table := range createdTable.FindAllStringSubmatch(script, -1) {
		for _, c := range createdColumn.FindAllStringSubmatch(table[2], -1) {
			facts = append(facts, table[1]+"."+c[1]+" "+c[2]+c[3])
		}
		facts = append(facts, table[1]+" "+createdKey.FindString(table[2]))
	}
	for _, link := range createdLinks.FindAllStringSubmatch(script, -1) {
		facts = append(facts, strings.Join(link[1:], ""))
	}
	for i := range facts {
		facts[i] = strings.ToLower(strings.ReplaceAll(facts[i], "_", ""))
	}
	slices.Sort(facts)
	return facts
}

func TestChinookAgreesWithItsAuthorsPort(t *testing.T) {
	read := func(name string) string {
		script, err := os.ReadFile(filepath.Join(os.Getenv("LEVADA_SAMPLES"), "chinook", name))
		if err != nil {
			t.Skipf("set LEVADA_SAMPLES to a directory that has chinook/%s", name)
		}
		definitions, _, _ := strings.Cut(strings.ReplaceAll(string(script), "\r", ""), "INSERT INTO")
		return definitions[strings.Index(definitions, "CREATE TABLE"):]
	}
	theirs, source := read("sqlserver.sql"), dbtest.Postgres(t)
	source.Exec(t, read("postgres.sql"))
	theirs = strings.NewReplacer(
		"] DATETIME", "] DATETIME2(6)", // datetime would round PostgreSQL's microseconds
		"] NUMERIC(", "] DECIMAL(", // the same type
		"KEY NONCLUSTERED", "KEY CLUSTERED", // his one heap; nothing in PostgreSQL's schema asks for that
	).Replace(theirs)
	statements, notes := outline(designFrom(t, source.URL))
	const columns, primaryKeys, foreignKeys, indexes = 64, 11, 11, 11
	equal(t, len(shapeOf(theirs)), columns+primaryKeys+foreignKeys+indexes)
	equal(t, shapeOf(strings.Join(statements, "\n")), shapeOf(theirs))
	equal(t, notes, nil)
}

func TestDesignForFields(t *testing.T) {
	golden.Check(t, "for-fields", golden.ForFields(designer, typical))
}
