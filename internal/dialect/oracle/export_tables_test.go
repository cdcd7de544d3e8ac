package oracle

import (
	"database/sql/driver"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
)

// FakeTable answers the queries that the dialect makes of a table whose first column is its key.
type FakeTable struct {
	Name string
	// Columns are a name, a space and a type, and may end in NOT NULL.
	Columns []string
	// Rows have the server's own text of what it converts, and else the driver's value.
	Rows [][]driver.Value
	// Reading, if it is not nil, may change the answer to a query that gives whole rows.
	Reading func(sql string, reply *scripted.Reply)
}

func (t *FakeTable) column(i int) (name, sql string, notNull bool) {
	name, sql, _ = strings.Cut(t.Columns[i], " ")
	sql, notNull = strings.CutSuffix(sql, " NOT NULL")
	return name, sql, notNull
}

// facts is a row of ALL_TAB_COLS.
func (t *FakeTable) facts(i int) string {
	name, sql, notNull := t.column(i)
	var precision, scale, length string
	if sizes := sizesOfType.FindStringSubmatch(sql); sizes != nil && strings.HasPrefix(sql, "NUMBER") {
		sql, precision, scale = "NUMBER", sizes[1], fmt.Sprint(toInt(sizes[2]))
	} else if sizes != nil && !strings.HasPrefix(sql, "TIMESTAMP") && !strings.HasPrefix(sql, "INTERVAL") {
		sql, length = sizesOfType.ReplaceAllString(sql, ""), sizes[1]
	}
	nullable := map[bool]string{true: "N", false: "Y"}[notNull]
	return strings.Join([]string{name, sql, "", length, precision, scale, length, "B", nullable, "NO", "NO", "NO", "NO", "USING_NLS_COMP", ""}, "|")
}

// Add puts a table in the schema APP, and in its catalogue.
func (f *Fake) Add(table *FakeTable) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tables[table.Name] = table
	var tables, columns, parts, keys []string
	for _, t := range slices.SortedFunc(maps.Values(f.tables), func(a, b *FakeTable) int { return strings.Compare(a.Name, b.Name) }) {
		key, _, _ := t.column(0)
		tables = append(tables, fmt.Sprintf("APP|%s|%d|100|NO|N|", t.Name, len(t.Rows)))
		parts, keys = append(parts, "APP|"+t.Name+"_PK|"+key), append(keys, "APP|"+t.Name+"|"+t.Name+"_PK|P|ENABLED|VALIDATED|USER NAME|NOT DEFERRABLE|||")
		for i := range t.Columns {
			columns = append(columns, "APP|"+t.Name+"|"+t.facts(i))
		}
	}
	f.Always(`FROM all_all_tables`, Texts(tables...))
	f.Always(`FROM all_tab_cols c WHERE \(`, Texts(columns...))
	f.Always(`FROM all_cons_columns WHERE`, Texts(parts...))
	f.Always(`search_condition`, Texts(keys...))
	named := func(argument int, answer func(t *FakeTable) []string) func(scripted.Call) scripted.Reply {
		return func(call scripted.Call) scripted.Reply {
			f.mu.Lock()
			defer f.mu.Unlock()
			if t := f.tables[call.Args[argument].Value.(string)]; t != nil {
				return Texts(answer(t)...)
			}
			return scripted.Reply{}
		}
	}
	f.On(`object_name = :p3`, named(2, func(t *FakeTable) []string { return []string{"APP|" + t.Name + "|TABLE|N"} }))
	f.On(`c.table_name = :p2`, named(1, func(t *FakeTable) (rows []string) {
		for i := range t.Columns {
			rows = append(rows, t.facts(i))
		}
		return rows
	}))
	f.On(`k.table_name = :p2`, named(1, func(t *FakeTable) []string { return []string{strings.Fields(t.Columns[0])[0] + "|1"} }))
	f.On(`SELECT .*FROM ("APP"\.)?"`+table.Name+`"`, table.answer)
}

var (
	innerList = regexp.MustCompile(`SELECT (?:/\*\+ \S+ \*/ )?((?:"[^"]+"(?:, )?)+|\*|1|CAST\(COUNT\(\*\) AS NUMBER\(18\)\)) FROM ("APP"\.)?"`)
	keyBound  = regexp.MustCompile(`"ID" (<|<=|>|>=) (\d+)`)
	skipped   = regexp.MustCompile(`OFFSET (\d+) ROWS`)
	outerItem = regexp.MustCompile(`^(?:"([^"]+)"|CASE WHEN "([^"]+)" IS NOT NULL THEN 1 END|MAX\(LENGTH\("([^"]+)"\)\)|[^"]*"([^"]+)".*)$`)
)

func (t *FakeTable) matching(sql string) [][]driver.Value {
	rows := t.Rows
	for _, bound := range keyBound.FindAllStringSubmatch(sql, -1) {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row []driver.Value) bool {
			id, n := toInt(row[0].(string)), toInt(bound[2])
			return id < n && bound[1][0] == '>' || id > n && bound[1][0] == '<' || id == n && len(bound[1]) == 1
		})
	}
	if offset := skipped.FindStringSubmatch(sql); offset != nil {
		rows = rows[min(toInt(offset[1]), len(rows)):]
	}
	if strings.Contains(sql, "FETCH FIRST 1 ") || strings.Contains(sql, "ROWNUM = 1") {
		rows = rows[:min(1, len(rows))]
	}
	return rows
}

// selectList parts the outermost one at its commas.
func selectList(sql string) (items []string) {
	depth, item := 0, ""
	for t := range tokens(sql) {
		switch {
		case t.kind == commentToken, item == "" && (t.isBlank() || t.text == "SELECT"):
			continue
		case depth == 0 && t.text == "FROM":
			return append(items, strings.TrimSpace(item))
		case depth == 0 && t.text == ",":
			items, item = append(items, item), ""
			continue
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		}
		item += t.text
	}
	return items
}

var dumped = regexp.MustCompile(`DUMP\(NVL\("([^"]+)"`)

// dumps is the one row of the query that looks for booleans.
func (t *FakeTable) dumps(sql string) scripted.Reply {
	return Texts(dialect.JoinWith(dumped.FindAllStringSubmatch(sql, -1), "|", func(match []string) string {
		if slices.Contains(t.Columns, match[1]+" BOOLEAN") {
			return "Typ=252 Len=1: 1"
		}
		return "Typ=2 Len=2: 193,2"
	}))
}

func (t *FakeTable) answer(call scripted.Call) (reply scripted.Reply) {
	if dumped.MatchString(call.SQL) {
		return t.dumps(call.SQL)
	}
	rows, inner := t.matching(call.SQL), innerList.FindStringSubmatch(call.SQL)[1]
	if inner[0] == 'C' {
		reply = Texts(fmt.Sprint(len(rows)))
		reply.Columns, inner = []scripted.Column{{Name: "N", Type: "NUMBER(18)"}}, ""
	} else if inner == "1" {
		reply.Columns, inner = []scripted.Column{{Name: "1", Type: "NUMBER(1)"}}, ""
		reply.Rows = slices.Repeat([][]driver.Value{{"1"}}, len(rows))
	}
	if strings.Contains(call.SQL, "1 = 0") {
		rows, reply.Rows = nil, nil
	}
	if inner == "" {
		return reply
	}
	items := selectList(call.SQL)
	if items[0] == "*" {
		if items = strings.Split(inner, ", "); inner == "*" {
			items = nil
			for _, column := range t.Columns {
				items = append(items, quoteName(strings.Fields(column)[0]))
			}
		}
	}
	if reply.Rows = make([][]driver.Value, len(rows)); strings.HasPrefix(items[0], "MAX(") {
		reply.Rows = make([][]driver.Value, 1)
	}
	for _, item := range items {
		t.evaluate(outerItem.FindStringSubmatch(item), rows, &reply)
	}
	if t.Reading != nil && len(rows) > 1 && len(items) >= len(t.Columns) {
		t.Reading(call.SQL, &reply)
	}
	return reply
}

func (t *FakeTable) evaluate(item []string, rows [][]driver.Value, reply *scripted.Reply) {
	plain, flagged, measured := item[1], item[2], item[3]
	i := slices.IndexFunc(t.Columns, func(column string) bool { return strings.HasPrefix(column, strings.Join(item[1:], "")+" ") })
	name, sql, _ := t.column(i)
	if strings.HasPrefix(item[0], "JSON_QUERY") && sql != "JSON" {
		sql = "VARCHAR2(4000)"
	}
	reply.Columns = append(reply.Columns, scripted.Column{Name: name, Type: sql})
	longest := 0
	for r, row := range rows {
		cell := row[i]
		switch {
		case cell == nil:
		case measured != "":
			longest = max(longest, len(fmt.Sprintf("%s", cell)))
		case flagged != "":
			cell = "1"
		case plain != "":
			cell = unconverted(sql, cell)
		}
		if measured == "" {
			reply.Rows[r] = append(reply.Rows[r], cell)
		}
	}
	if measured != "" {
		reply.Rows[0] = append(reply.Rows[0], fmt.Sprint(longest))
	}
}

// unconverted is what the driver's decodePrimValue makes of a value that is selected as it is.
func unconverted(sql string, cell driver.Value) driver.Value {
	switch text := fmt.Sprintf("%s", cell); {
	case text == "":
		return nil
	case sql == "DATE" || strings.HasPrefix(sql, "TIMESTAMP"):
		return time.Time{}
	case strings.HasPrefix(sql, "INTERVAL DAY"):
		return text[:len(text)-3]
	case sql == "NUMBER" && strings.HasSuffix(text, "E-130"):
		return "0"
	}
	return cell
}
