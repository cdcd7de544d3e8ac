package assess

import (
	"context"
	"fmt"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// unreadable has a note for each table of the source that refuses a query for no rows.
func unreadable(ctx context.Context, p *plan.Plan, source dialect.Database) (notes []schema.Note, err error) {
	for _, t := range p.Tables {
		if t.Hollow {
			continue
		}
		columns := make([]string, len(t.Pairs))
		for i, pair := range t.Pairs {
			columns[i] = source.Quote(pair.From.Name)
		}
		err := dialect.EachRow(ctx, source.Reader, tag+t.Select(source, columns, "1 = 0"), func(record.Row) {})
		if err != nil && (endsScan(err) || ctx.Err() != nil) {
			return nil, fmt.Errorf("look at the source's table %s: %w", t.Name, err)
		} else if err != nil {
			notes = append(notes, schema.Note{
				Table: t.Name, Subject: "the source's table", Kind: Refused, Text: "cannot be read: " + err.Error(), Fix: spelling.Flag("exclude", t.Name),
			})
		}
	}
	return notes, nil
}

// closedSchemas has a note for each schema of the target in which a table is needed and cannot be made.
func closedSchemas(p *plan.Plan, adopted map[*plan.Table]bool) (notes []schema.Note) {
	target, seen := p.Target.Server, map[string]bool{}
	needed := []string{target.DefaultSchema} // for the ledger
	for _, t := range p.Tables {
		if !adopted[t] {
			needed = append(needed, t.Wanted.Name.Schema)
		}
	}
	for _, name := range needed {
		if !seen[name] && target.MayCreate != nil && !target.MayCreate(name) {
			notes = append(notes, schema.Note{
				Subject: "the target's schema " + name, Kind: Refused, Text: "this user may not make tables there; grant CREATE, or connect as the owner",
			})
		}
		seen[name] = true
	}
	return notes
}
