package sqlserver_test

import (
	"cmp"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlserver"
)

const usualCollation = "SQL_Latin1_General_CP1_CI_AS"

// facts is a row of a catalogue view.
type facts map[string]any

func (f facts) with(more facts) facts {
	joined := maps.Clone(f)
	maps.Copy(joined, more)
	return joined
}

type column struct {
	name, typ string
	notNull   bool
	more      facts
}

type table struct {
	name    string
	columns []column
	key     []string
	more    facts
	rows    []tds.Row
}

func (c column) wire() tds.Column {
	return tds.Column{Name: c.name, Type: tds.TypeOf(c.typ), NotNull: c.notNull}
}

// facts are as sys.columns has them.
func (c column) facts() facts {
	t := tds.TypeOf(c.typ)
	f := facts{"name": c.name, "type_name": t.Name, "max_length": t.Size, "digits": t.Precision, "scale": t.Scale, "is_nullable": !c.notNull}
	if t.Size == tds.Max {
		f["max_length"] = -1
	}
	if t.IsText() {
		f["collation_name"], f["code_page"] = usualCollation, 1252
	}
	return f.with(c.more)
}

// fake answers the dialect's own queries from a few tables, and takes every other statement for done. It knows no more SQL than that.
type fake struct {
	*testing.T
	address string
	tables  []*table

	mu       sync.Mutex
	requests []tds.Request
	rules    []rule
	// known has the rows of queries, by their tags.
	known map[string][]facts
	// stages and textSizes are by session.
	stages    map[int][]tds.Column
	textSizes map[int]int
}

type rule struct {
	pattern *regexp.Regexp
	answer  func(tds.Request) tds.Reply
}

func newFake(t *testing.T, tables ...*table) *fake { return newSecureFake(t, nil, tables...) }

func newSecureFake(t *testing.T, certificate *tls.Certificate, tables ...*table) *fake {
	f := &fake{T: t, tables: tables, stages: map[int][]tds.Column{}, textSizes: map[int]int{}, known: map[string][]facts{
		"session": {{"id": 51, "began": "2024-01-02T03:04:05.678", "version": "16.0.4003.1", "edition": 3, "name": "shop",
			"collation_name": usualCollation, "code_page": 1252, "default_schema": "dbo"}},
		"survey": {{"server_name": "one", "lineage": "6F9619FF-8B86-D011-B42D-00C04FC964FF", "snapshot_isolation_state_desc": "ON",
			"may_create_table": 1, "may_see_definitions": 1, "may_select": 1}},
		"schemas":   {{"name": "dbo", "may_alter": 1, "may_select": 1}},
		"view":      {{"snapshot_isolation_state": 1, "oldest": []byte{0, 0, 0, 0, 0, 0, 7, 0xd1}}},
		"isolation": {{"transaction_isolation_level": 5}},
		"visit":     {{"others": 0}},
	}}
	f.address = tds.Start(t, certificate, f.answer).Address
	return f
}

func (f *fake) url() string {
	return "sqlserver://" + url.UserPassword("ann", tds.Password).String() + "@" + f.address + "/shop"
}

func (f *fake) open(options dialect.Options) dialect.Database {
	f.Helper()
	db, err := sqlserver.Open(f.url(), options)
	must(f, err)
	f.Cleanup(func() { must(f, db.Close()) })
	return db
}

func (f *fake) connect() dialect.Conn {
	f.Helper()
	conn, err := f.open(dialect.Options{}).Writer(f.Context())
	must(f, err)
	f.Cleanup(conn.Release)
	return conn
}

func (f *fake) begin() dialect.Conn {
	f.Helper()
	conn := f.connect()
	must(f, conn.Begin(f.Context()))
	return conn
}

var kindNames = map[tds.Kind]string{tds.Bulk: "ROWS OF ", tds.Begin: "BEGIN", tds.Commit: "COMMIT", tds.Rollback: "ROLLBACK", tds.Gone: "GONE"}

func spell(r tds.Request) string { return kindNames[r.Kind] + r.SQL }

// on answers the requests in whose spelling a pattern is found. A later rule wins.
func (f *fake) on(pattern string, answer func(tds.Request) tds.Reply) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = append(f.rules, rule{regexp.MustCompile("(?s)" + pattern), answer})
}

func (f *fake) always(pattern string, reply tds.Reply) {
	f.on(pattern, func(tds.Request) tds.Reply { return reply })
}

func (f *fake) set(tag string, rows ...facts) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known[tag] = rows
}

// amend changes the one row of a query.
func (f *fake) amend(tag string, more facts) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known[tag] = []facts{f.known[tag][0].with(more)}
}

// seen returns the requests so far in whose spelling a pattern is found.
func (f *fake) seen(pattern string) []tds.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	wanted := regexp.MustCompile("(?s)" + pattern)
	return slices.DeleteFunc(slices.Clone(f.requests), func(r tds.Request) bool { return !wanted.MatchString(spell(r)) })
}

var (
	tagged   = regexp.MustCompile(`^/\* levada: ([a-z ]+) \*/`)
	staged   = regexp.MustCompile(`(\w+) (\w+(?:\([^)]+\))?)(?: COLLATE \w+)?( NOT)? NULL`)
	textSize = regexp.MustCompile(`SET TEXTSIZE (\d+)`)
	// asksForNoRow takes an offset to be past the end of our few rows.
	asksForNoRow = regexp.MustCompile(`FMTONLY|1 = 0| OFFSET `)
	plainQuery   = regexp.MustCompile(`(?is)\bSELECT (?:TOP \(\d+\) )?(.*?) FROM (?:\[dbo\]\.)?\[(.+?)\](?: |$)`)
)

func (f *fake) answer(r tds.Request) tds.Reply {
	f.mu.Lock()
	f.requests = append(f.requests, r)
	rules := f.rules
	f.mu.Unlock()
	for _, rule := range slices.Backward(rules) {
		if rule.pattern.MatchString(spell(r)) {
			return rule.answer(r)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Kind != tds.SQL {
		return tds.Reply{Count: len(r.Rows)}
	}
	if tag := tagged.FindStringSubmatch(r.SQL); tag != nil && (f.known[tag[1]] != nil || !plainQuery.MatchString(r.SQL)) {
		return f.reply(r.SQL, f.catalogue(tag[1], r))
	}
	if size := textSize.FindStringSubmatch(r.SQL); size != nil {
		f.textSizes[r.Session], _ = strconv.Atoi(size[1])
	} else if _, columns, ok := strings.Cut(r.SQL, "CREATE TABLE #levada_stage"); ok {
		f.stages[r.Session] = nil
		for _, c := range staged.FindAllStringSubmatch(columns, -1) {
			f.stages[r.Session] = append(f.stages[r.Session], column{name: c[1], typ: c[2], notNull: c[3] != ""}.wire())
		}
	} else if strings.HasPrefix(r.SQL, "select * from [#levada_stage]") {
		return tds.Reply{Columns: f.stages[r.Session]}
	} else if query := plainQuery.FindStringSubmatch(r.SQL); query != nil {
		return f.read(r, query[1], strings.ReplaceAll(query[2], "]]", "]"))
	}
	return tds.Reply{}
}

// read heeds no condition, and gives values cut at TEXTSIZE as a server does.
func (f *fake) read(r tds.Request, list, name string) (reply tds.Reply) {
	at := slices.IndexFunc(f.tables, func(t *table) bool { return t.name == name })
	switch {
	case list == "1" || strings.HasPrefix(list, "1 "):
		return tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("int")}}}
	case at < 0:
		return refusal(208, "Invalid object name '"+name+"'.")
	case list == "COUNT_BIG(*)":
		return tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("bigint")}}, Rows: []tds.Row{{bigint(len(f.tables[at].rows))}}}
	}
	t := f.tables[at]
	switch {
	case asksForNoRow.MatchString(r.SQL):
	case strings.Contains(r.SQL, "TOP (1)"):
		reply.Rows = make([]tds.Row, min(len(t.rows), 1))
	default:
		reply.Rows = make([]tds.Row, len(t.rows))
	}
	for i, c := range t.columns {
		if list != "*" && !strings.Contains(list, "["+c.name+"]") {
			continue
		}
		reply.Columns = append(reply.Columns, c.wire())
		for n := range reply.Rows {
			v := t.rows[n][i]
			reply.Rows[n] = append(reply.Rows[n], v[:min(len(v), cmp.Or(f.textSizes[r.Session], 4096))])
		}
	}
	return reply
}

func (f *fake) catalogue(tag string, r tds.Request) (found []facts) {
	for i, t := range f.tables {
		id, isSynonym := facts{"id": i + 1}, t.more["type"] == "SN"
		if r.Rows != nil && !slices.Contains([]string{strconv.Itoa(i + 1), quote(t.name), "[dbo]." + quote(t.name)}, tds.Text(r.Rows[0][0])) &&
			(!strings.Contains(r.SQL, "LOWER") || !strings.EqualFold(t.name, tds.Text(r.Rows[0][0]))) {
			continue
		}
		switch {
		case tag == "objects":
			found = append(found, id.with(facts{"schema_name": "dbo", "name": t.name, "type": "U"}).with(t.more))
		case tag == "readable" && t.more["type"] == nil:
			found = append(found, facts{"schema_name": "dbo", "name": t.name, "is_memory_optimized": t.more["is_memory_optimized"]})
		case tag == "columns" && !isSynonym, tag == "synonyms" && isSynonym:
			for place, c := range slices.Backward(t.columns) { // no order is promised
				found = append(found, c.facts().with(id).with(facts{"place": place + 1}))
			}
		case tag == "indexes":
			for place, name := range slices.Backward(t.key) {
				found = append(found, id.with(facts{"index_id": 1, "name": "PK_" + t.name, "type": 1, "is_primary_key": true, "is_unique": true,
					"column_name": name, "key_ordinal": place + 1}))
			}
		}
	}
	return slices.Concat(found, slices.DeleteFunc(slices.Clone(f.known[tag]), func(known facts) bool {
		return tag != "visit" && r.Rows != nil && known["id"] != nil && fmt.Sprint(known["id"]) != tds.Text(r.Rows[0][0])
	}))
}

// reply gives each fact the type that a server would, and only under a name that the query gives.
func (f *fake) reply(sql string, rows []facts) tds.Reply {
	types := map[string]string{}
	for _, row := range rows {
		for name, v := range row {
			if v != nil {
				types[name] = map[string]string{"int": "bigint", "bool": "bit", "string": "nvarchar(max)", "[]uint8": "varbinary(8)"}[fmt.Sprintf("%T", v)]
			}
		}
	}
	reply := tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("int")}}, Rows: make([]tds.Row, len(rows))}
	for i := range rows {
		reply.Rows[i] = tds.Row{nil}
	}
	for name, typ := range types {
		if !slices.ContainsFunc([]string{" " + name + ",", "." + name + ",", name + " FROM", name + "\nFROM"}, func(s string) bool { return strings.Contains(sql+",", s) }) {
			f.Errorf("no column %s is in %.40s", name, sql)
		}
		reply.Columns = append(reply.Columns, column{name: name, typ: typ}.wire())
		for i, row := range rows {
			var cell []byte
			switch v := row[name].(type) {
			case int:
				cell = bigint(v)
			case bool:
				cell = map[bool][]byte{false: {0}, true: {1}}[v]
			case string:
				cell = tds.UTF16(v)
			case []byte:
				cell = v
			}
			reply.Rows[i] = append(reply.Rows[i], cell)
		}
	}
	return reply
}

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

func bigint(n int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }

func refusal(number int, message string) tds.Reply {
	return tds.Reply{Errors: []tds.Error{{Number: number, Message: message}}}
}
