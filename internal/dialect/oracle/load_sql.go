package oracle

import (
	"slices"
	"strconv"

	"github.com/levada-flow/levada/internal/dialect"
)

const loadTag = "/* levada load */ "

// spelling is one statement of a load, for the rows from and before to.
type spelling struct {
	*loader
	from, to int
	// bound grows as the text does, so clauses are spelled in the order in which they stand.
	bound binds
}

func (l *loader) statement(from, to int) (string, binds) {
	s, table := &spelling{loader: l, from: from, to: to}, quoteTable(l.Table)
	var sql string
	switch {
	case l.Statement == dialect.Delete:
		sql = "DELETE FROM " + table + s.where()
	case l.Statement == dialect.DeleteOne:
		sql = "DELETE FROM " + table + s.where() + " AND ROWNUM = 1"
	case l.Statement == dialect.Update:
		sql = "UPDATE " + table + " SET " + s.assignments()
		sql += s.where()
	case l.Statement == dialect.Insert || len(l.Keys) == 0:
		sql = "INSERT INTO " + table + " (" + dialect.JoinWith(l.sent, ", ", s.name) + ") VALUES (" + dialect.JoinWith(l.sent, ", ", s.value) + ")"
	default:
		sql = s.merge(table)
	}
	return loadTag + sql, s.bound
}

func (s *spelling) name(i int) string { return quoteName(s.columns[i].column) }

func (s *spelling) value(i int) string { return s.columns[i].bind(&s.bound, s.from, s.to) }

func (s *spelling) key(i int) string { return s.columns[i].bindKey(&s.bound, s.from, s.to) }

func (s *spelling) others() []int { return slices.DeleteFunc(slices.Clone(s.sent), s.isKey) }

func (s *spelling) assignments() string {
	if others := s.others(); len(others) > 0 {
		return dialect.JoinWith(others, ", ", func(i int) string { return s.name(i) + " = " + s.value(i) })
	}
	return s.name(s.Keys[0]) + " = " + s.name(s.Keys[0])
}

// where goes by the first row, for all of a batch have the same keys NULL.
func (s *spelling) where() string {
	return " WHERE " + dialect.JoinWith(s.Keys, " AND ", func(i int) string {
		if !s.columns[i].cells[s.from].valid {
			return s.name(i) + " IS NULL"
		}
		if s.columns[i].isLob() {
			return "DBMS_LOB.COMPARE(" + s.name(i) + ", " + s.value(i) + ") = 0"
		}
		return s.name(i) + " = " + s.key(i)
	})
}

func (s *spelling) merge(table string) string {
	alias := func(i int) string { return "c" + strconv.Itoa(i+1) }
	given := func(i int) string { return "s." + alias(i) }
	equal := func(i int) string { return "t." + s.name(i) + " = " + given(i) }
	sql := "MERGE INTO " + table + " t USING (SELECT " + dialect.JoinWith(s.sent, ", ", func(i int) string {
		if s.isKey(i) {
			return s.key(i) + " AS " + alias(i)
		}
		return s.value(i) + " AS " + alias(i)
	}) + " FROM dual) s ON (" + dialect.JoinWith(s.Keys, " AND ", equal) + ")"
	if others := s.others(); s.Statement == dialect.Upsert && len(others) > 0 {
		sql += " WHEN MATCHED THEN UPDATE SET " + dialect.JoinWith(others, ", ", equal)
	}
	return sql + " WHEN NOT MATCHED THEN INSERT (" + dialect.JoinWith(s.sent, ", ", s.name) + ") VALUES (" + dialect.JoinWith(s.sent, ", ", given) + ")"
}
