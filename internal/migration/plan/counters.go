package plan

import (
	"math"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

var bigInteger = schema.Type{Kind: record.Int, SQL: "bigint", Min: math.MinInt64, Max: math.MaxInt64}

// narrowCounters makes integers of the decimals that a Whole counter fills, since few
// engines let a decimal have one, and of the decimals that refer to those.
func (p *planner) narrowCounters() {
	if p.sameEngine {
		return
	}
	type place struct {
		table  schema.TableName
		column string
	}
	narrowed := map[place]bool{}
	narrow := func(t *Table, column *schema.ColumnDefinition, why string) bool {
		if column.Type.Kind != record.Decimal || column.Type.Scale != 0 || column.Override != "" {
			return false
		}
		narrowed[place{t.Wanted.Name, column.Name}] = true
		t.Notes = append(t.Notes, schema.Note{
			Subject: "column " + column.Was, Kind: schema.Changed, Text: "is an integer of 64 bits, " + why + "; a row with any other number is set aside",
			Fix: spelling.Flag("type", t.Name+"."+spelling.Name(column.Was)+"=TYPE"),
		})
		column.Family, column.Type = schema.Integer, bigInteger
		return true
	}
	for _, t := range p.Tables {
		for i := range t.Wanted.Columns {
			if counter := t.Wanted.Columns[i].Counter; counter != nil && counter.Whole && math.MinInt64 < counter.Next && counter.Next < math.MaxInt64 {
				narrow(t, &t.Wanted.Columns[i], "to keep its counter")
			}
		}
	}
	for more := len(narrowed) > 0; more; {
		more = false
		for _, t := range p.Tables {
			for _, key := range t.Wanted.ForeignKeys {
				for i, name := range key.Columns {
					if narrowed[place{key.Parent, key.ParentColumns[i]}] {
						more = narrow(t, t.Wanted.Column(name), "like the key that it refers to") || more
					}
				}
			}
		}
	}
}
