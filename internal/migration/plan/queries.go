package plan

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// never is a condition under which a server checks a query and reads no row.
const never = "1 = 0"

// describeQueries makes a member of each query, in place of the table that has its name.
func (p *planner) describeQueries(ctx context.Context) error {
	if len(p.Settings.queries) == 0 {
		return nil
	}
	types := p.declaredTypes()
	for _, s := range p.Settings.queries {
		m, err := p.findNamed(s.subject)
		switch {
		case err != nil:
			p.refuse("--query %s: %v", s.subject, err)
			continue
		case m == nil && slices.ContainsFunc(s.subject, word.isPattern):
			p.refuse("--query %s: a query fills one table; put a name that holds %% or * in double quotes", s.subject)
			continue
		case m == nil:
			name := schema.TableName{Schema: p.Source.Server.DefaultSchema, Name: s.subject[len(s.subject)-1].text}
			if len(s.subject) > 1 {
				name.Schema = s.subject[0].text
			}
			m = p.add(&schema.Definition{Name: name, Form: schema.View})
		case m.Partition:
			p.refuse("--query %s: that is a partition; use --where, or give the query to the whole table", s.subject)
			continue
		}
		// The table's size is the best guess there is, and a Parent's form keeps its partitions out.
		result := &schema.Definition{Name: m.Name, Was: m.Name, Form: m.Form, Rows: m.Rows, Bytes: m.Bytes, Transactional: true}
		m.Definition, m.query = result, s.text
		fields, err := p.try(ctx, "--query "+s.subject.String(), (&Table{Source: result, Query: s.text}).Select(p.source, nil, never))
		if err != nil {
			return err
		}
		for _, field := range fields {
			if result.Column(field.Name) != nil {
				p.refuse("--query %s: two of its columns are named %s; rename one with AS", s.subject, field.Name)
			}
			result.Columns = append(result.Columns, columnOf(field, types[field.SQLType]))
		}
	}
	return nil
}

func (p *planner) checkFilters(ctx context.Context) error {
	for _, m := range p.members {
		if m.table == nil || m.table.Filter == "" {
			continue
		}
		// Only within CASE does the server refuse a text such as "a) OR (b", which would escape from a chunk's range.
		where := []string{never}
		for _, filter := range m.filters {
			where = append(where, "CASE WHEN "+filter+" THEN 1 END = 1")
		}
		if _, err := p.try(ctx, "--where "+m.label, m.table.Select(p.source, []string{"1"}, where...)); err != nil {
			return err
		}
	}
	return nil
}

// try runs a query that gives no row. SQL that the source does not accept is the user's to mend.
func (p *planner) try(ctx context.Context, setting, sql string) ([]record.Field, error) {
	fields, err := fieldsOf(ctx, p.source, "/* levada plan */ "+sql)
	switch cause := dialect.CauseOf(err); {
	case err == nil:
	case cause == dialect.Transient || cause == dialect.Unusable:
		return nil, fmt.Errorf("check %s on the source: %w", setting, err)
	default:
		p.refuse("%s: the source refuses it: %v", setting, err)
	}
	return fields, nil
}

func fieldsOf(ctx context.Context, source dialect.Database, sql string) ([]record.Field, error) {
	conn, err := source.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if _, err := rows.Read(); err != nil && err != io.EOF { //nolint:errorlint // the error of a cut connection may wrap io.EOF
		return nil, err
	}
	return rows.Schema().Fields, nil
}

// declaredTypes has a column of each type that the source's tables use, by its spelling.
func (p *planner) declaredTypes() map[string]*schema.ColumnDefinition {
	types := map[string]*schema.ColumnDefinition{}
	for _, table := range p.Source.Tables {
		for i := range table.Columns {
			column := &table.Columns[i]
			// A limit that the spelling does not show need not be that of a result.
			hidesLimit := column.Type.Length+column.Type.MaxBytes > 0 && !strings.ContainsAny(column.Type.SQL, "0123456789")
			if types[column.Type.SQL] == nil && !hidesLimit {
				types[column.Type.SQL] = column
			}
		}
	}
	return types
}

var families = map[record.Kind]schema.Family{
	record.Bool: schema.Boolean, record.Int: schema.Integer, record.Float32: schema.Float32, record.Float64: schema.Float64,
	record.Decimal: schema.Decimal, record.String: schema.Text, record.Bytes: schema.Binary, record.Date: schema.Date,
	record.Time: schema.Time, record.Timestamp: schema.Timestamp, record.Instant: schema.Instant, record.UUID: schema.UUID,
}

// columnOf describes a column of a result as the catalogue does one of its type, which
// may be nil, or else as the widest of its kind. With no Native, it is designed from that.
func columnOf(field record.Field, like *schema.ColumnDefinition) schema.ColumnDefinition {
	const microDigits = 6
	column := schema.ColumnDefinition{Column: schema.Column{Name: field.Name}, Was: field.Name, Family: families[field.Kind]}
	column.Type = schema.Type{Kind: field.Kind, SQL: field.SQLType, Precision: field.Precision, Scale: field.Scale}
	switch {
	case like != nil:
		column.Type, column.Family, column.Members = like.Type, like.Family, like.Members
	case field.SQLType == "" && len(field.Also) > 1:
		column.Type.Kind, column.Family = record.Null, schema.Untyped
	case field.Kind == record.Int && field.Bits == 32:
		column.Type.Min, column.Type.Max = math.MinInt32, math.MaxInt32
	case field.Kind == record.Int:
		column.Type.Min, column.Type.Max = math.MinInt64, math.MaxInt64
	case field.Kind == record.Time || field.Kind == record.Timestamp || field.Kind == record.Instant:
		column.Type.Scale = microDigits
	}
	return column
}
