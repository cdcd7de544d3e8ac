package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// partitioning is a table's PARTITION BY.
type partitioning struct {
	method, expression       string
	subMethod, subExpression string
	parts                    []partition
}

type partition struct {
	name, bound, comment string
	subs                 []string
}

func (r *schemaReader) readPartitions(ctx context.Context) error {
	if !slices.ContainsFunc(r.tables, func(t *tableReading) bool { return t.Partitioned }) {
		return nil // the query opens every table
	}
	sql := r.query("TABLE_NAME, PARTITION_METHOD, PARTITION_EXPRESSION, SUBPARTITION_METHOD, SUBPARTITION_EXPRESSION, "+
		"PARTITION_NAME, PARTITION_DESCRIPTION, PARTITION_COMMENT, SUBPARTITION_NAME",
		"PARTITIONS WHERE PARTITION_NAME IS NOT NULL AND TABLE_SCHEMA", "PARTITION_ORDINAL_POSITION, SUBPARTITION_ORDINAL_POSITION")
	return r.each(ctx, sql, func(t *tableReading, row []string) error {
		if t.native.parts == nil {
			t.native.parts = &partitioning{method: row[0], expression: r.link.server.unescape(row[1]),
				subMethod: row[2], subExpression: r.link.server.unescape(row[3])}
		}
		p := t.native.parts
		if len(p.parts) == 0 || p.parts[len(p.parts)-1].name != row[4] {
			part := partition{name: row[4], bound: row[5], comment: row[6]}
			if r.link.server.mariaDB && strings.HasPrefix(p.method, "LIST") { // it shows a made-up bound for the default partition
				if creation, err := r.creation(ctx, t); err != nil {
					return err
				} else if strings.Contains(creation, "PARTITION "+quoteName(part.name)+" DEFAULT") {
					part.bound = "DEFAULT"
				}
			}
			p.parts = append(p.parts, part)
		}
		if last := &p.parts[len(p.parts)-1]; row[7] != "" {
			last.subs = append(last.subs, row[7])
		}
		return nil
	})
}

var quotations = regexp.MustCompile(textPattern + "|" + namePattern)

// replaceNames rewrites each quoted name in an expression.
func replaceNames(sql string, replace func(name string) string) string {
	return quotations.ReplaceAllStringFunc(sql, func(quoted string) string {
		if quoted[0] != '`' {
			return quoted
		}
		return quoteName(replace(unquoteName(quoted)))
	})
}

// partitionClause is empty for a table that is made in one piece.
func (t *tableDraft) partitionClause() string {
	if t.native == nil || t.native.parts == nil {
		return ""
	}
	whole := func(why string) string {
		t.note(schema.NotCarried, "partitioning", "the table is made in one piece, since "+why)
		return ""
	}
	p, intact := t.native.parts, true
	by := func(method, expression string) string {
		return " BY " + method + " (" + replaceNames(expression, func(was string) string {
			column := t.columnThatWas(was)
			if intact = intact && column != nil && column.kept; column == nil {
				return was
			}
			return column.Name
		}) + ")"
	}
	sql := "\nPARTITION" + by(p.method, p.expression)
	if p.subMethod != "" {
		sql += " SUBPARTITION" + by(p.subMethod, p.subExpression)
	}
	switch {
	case !intact:
		return whole("a column that divides it is left out or has another type")
	case p.method == "SYSTEM_TIME":
		return whole("it is divided by the age of its history")
	case p.expression == "" && t.primary == nil:
		return whole("it is divided by a primary key that it does not have")
	case !t.server.mariaDB && slices.ContainsFunc(p.parts, func(part partition) bool { return part.bound == "DEFAULT" }):
		return whole("MySQL has no DEFAULT partition")
	case len(t.keys) > 0 || len(t.referrers) > 0:
		return whole("a partitioned table cannot have foreign keys")
	case p.isNumbered():
		return sql + " PARTITIONS " + strconv.Itoa(len(p.parts))
	case p.hasNumberedSubs():
		return sql + " SUBPARTITIONS " + strconv.Itoa(len(p.parts[0].subs)) + " (\n  " + dialect.JoinWith(p.parts, ",\n  ", p.spellAlone) + "\n)"
	}
	return sql + " (\n  " + dialect.JoinWith(p.parts, ",\n  ", p.spell) + "\n)"
}

// isNumbered says that the number of partitions tells all about them.
func (p *partitioning) isNumbered() bool {
	for i, part := range p.parts {
		if part.name != "p"+strconv.Itoa(i) || part.bound != "" || part.comment != "" {
			return false
		}
	}
	return true
}

func (p *partitioning) hasNumberedSubs() bool {
	for _, part := range p.parts {
		for i, sub := range part.subs {
			if sub != part.name+"sp"+strconv.Itoa(i) {
				return false
			}
		}
	}
	return p.subMethod != ""
}

func (p *partitioning) spell(part partition) string {
	if len(part.subs) == 0 {
		return p.spellAlone(part)
	}
	return p.spellAlone(part) + " (SUBPARTITION " + dialect.JoinWith(part.subs, ", SUBPARTITION ", quoteName) + ")"
}

func (p *partitioning) spellAlone(part partition) string {
	sql := "PARTITION " + quoteName(part.name)
	switch isList := strings.HasPrefix(p.method, "LIST"); {
	case isList && part.bound == "DEFAULT":
		sql += " DEFAULT"
	case isList:
		sql += fmt.Sprintf(" VALUES IN (%s)", part.bound)
	case strings.HasPrefix(p.method, "RANGE"):
		sql += fmt.Sprintf(" VALUES LESS THAN (%s)", part.bound)
	}
	if part.comment != "" {
		sql += " COMMENT " + quotePlainly(part.comment)
	}
	return sql
}
