package conformance

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// everyValue returns the edges of every type of every engine.
func everyValue() []record.Value {
	var all []record.Value
	for _, e := range engines {
		for _, c := range e.types {
			for _, cell := range c.cells {
				all = append(all, cell.want)
			}
		}
		for _, c := range e.refusals {
			all = append(all, c.value)
		}
	}
	all = slices.DeleteFunc(all, func(v record.Value) bool { return v.Kind == anyForm.Kind || v.Kind == record.Null })
	slices.SortFunc(all, func(a, b record.Value) int { return strings.Compare(show(a), show(b)) })
	return slices.CompactFunc(all, func(a, b record.Value) bool { return show(a) == show(b) })
}

// testConversions offers every value to every type, as a copy between unlike
// tables would. It must be refused as bad data, or read back with its meaning.
func testConversions(s *suite) {
	values := everyValue()
	for i, c := range s.engine.types {
		if s.lacks(c.on) || c.respells || c.twin {
			continue
		}
		s.run(c.sql, func(s *suite) {
			name := fmt.Sprint("converted", i)
			s.setUp("CREATE TABLE {{%s}} (id {{INT}} PRIMARY KEY, v %s)", name, c.sql)
			conn := s.reader(s.db)
			load := s.plan(conn, name, dialect.Insert)
			var rows []record.Row
			for id, v := range values {
				if fit := v; schema.NewFitter(load.Columns[1]).Fit(&fit) == nil {
					rows = append(rows, record.Row{integer(int64(id)), v})
				}
			}
			accepted := s.loadWhatFits(load, rows)
			stored := s.query(conn, "SELECT id, v FROM "+s.quoted(name))
			if len(stored) != accepted || accepted == 0 {
				s.Errorf("%d values were accepted, and %d stored", accepted, len(stored))
			}
			for _, row := range stored {
				if offered := values[row[0].Int]; !meansSame(offered, row[1], load.Columns[1].Type) {
					s.Errorf("%s became %s", show(offered), show(row[1]))
				}
			}
		})
	}
}

// loadWhatFits halves a load that fails, and returns the number of rows stored.
func (s *suite) loadWhatFits(load dialect.Load, rows []record.Row) int {
	conn := s.begin()
	_, err := conn.Load(s.Context(), load, fitted(load.Columns, rowsOf(rows...)))
	if err == nil {
		s.commit(conn)
		return len(rows)
	}
	conn.Release()
	if s.fails(err, dialect.BadData); len(rows) <= 1 {
		return 0
	}
	return s.loadWhatFits(load, rows[:len(rows)/2]) + s.loadWhatFits(load, rows[len(rows)/2:])
}

func meansSame(offered, stored record.Value, t schema.Type) bool {
	if t.Padded && t.Kind == record.String {
		return strings.TrimRight(meanings(offered)[0], " ") == string(stored.Bytes)
	}
	if offered.Kind == record.String && stored.Kind == record.String && t.Kind == record.String {
		return same(offered, stored)
	}
	return stored.Kind != record.Null && slices.ContainsFunc(meanings(offered), func(m string) bool { return slices.Contains(meanings(stored), m) })
}

// calendarPadding matches what adds nothing to a date or a time.
var calendarPadding = regexp.MustCompile(`^([-\d]+-\d\d)[ T]00:00:00(?:\.0+)?(?:\+00:00)?$|^(.*:\d\d(?:\.\d*[1-9])?)\.?0*(?:\+00:00)?$`)

// meanings returns a value's text, and then the other forms of what it stands for.
func meanings(v record.Value) []string {
	spelled := string(value.AppendText(nil, v))
	if v.Kind == record.Bytes {
		return []string{string(v.Bytes)}
	}
	all := []string{spelled, calendarPadding.ReplaceAllString(strings.TrimSuffix(spelled, "+00:00"), "$1$2")}
	if n, ok := new(big.Rat).SetString(spelled); ok {
		all = append(all, n.RatString())
	}
	switch {
	case strings.EqualFold(strings.TrimPrefix(spelled, "-"), "infinity"):
		all = append(all, strings.ToLower(spelled))
	case value.IsFloat(v.Kind):
		if exact := new(big.Rat).SetFloat64(value.Float(v)); exact != nil {
			all = append(all, exact.RatString())
		}
	case v.Kind == record.UUID:
		raw, _ := hex.DecodeString(strings.ReplaceAll(spelled, "-", ""))
		all = append(all, string(raw))
	case spelled == "2020-01-02T03:04":
		all = append(all, "2020-01-02 03:04:00")
	case spelled == "true":
		all = append(all, "1")
	case spelled == "false":
		all = append(all, "0")
	}
	return all
}
