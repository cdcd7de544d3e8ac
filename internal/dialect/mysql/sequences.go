package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// sequence is the schema.Support.Native of one of MariaDB's sequences.
type sequence struct {
	was                                      schema.TableName
	next, min, max, start, step, cache, turn string
	cycles                                   bool
}

func (r *schemaReader) readSequences(ctx context.Context) error {
	const together = 200 // a longer UNION strains the server's stack
	for names := range slices.Chunk(r.sequences, together) {
		found, err := r.link.texts(ctx, dialect.JoinWith(names, " UNION ALL ", func(name schema.TableName) string {
			return "SELECT " + quoteText(name.Name) + ", next_not_cached_value, minimum_value, maximum_value, start_value, " +
				"increment, cache_size, cycle_count, cycle_option FROM " + quoteTable(name)
		}))
		if dialect.CauseOf(err) == dialect.Denied {
			for _, name := range names {
				r.other("sequence", name.Name)
			}
		} else if err != nil {
			return err
		}
		for _, row := range found {
			name := schema.TableName{Schema: r.schema, Name: row[0]}
			r.catalogue.Supports = append(r.catalogue.Supports, schema.Support{
				Object: schema.Object{Kind: "sequence", Name: name},
				Native: &sequence{name, row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8] == "1"},
			})
		}
	}
	return nil
}

var nextValue = regexp.MustCompile(`^nextval\((?:(` + namePattern + `)\.)?(` + namePattern + `)\)$`)

// linkSequences gives a Counter, in place of its default, to each integer that a sequence fills.
func linkSequences(catalogue *schema.Catalogue) {
	sequences := map[schema.TableName]*sequence{}
	for _, support := range catalogue.Supports {
		sequences[support.Name] = support.Native.(*sequence)
	}
	for _, table := range catalogue.Tables {
		for i := range table.Columns {
			column := &table.Columns[i]
			if column.Default == nil {
				continue
			}
			match := nextValue.FindStringSubmatch(column.Default.SQL)
			if match == nil {
				continue
			}
			name := schema.TableName{Schema: table.Name.Schema, Name: unquoteName(match[2])}
			if match[1] != "" {
				name.Schema = unquoteName(match[1])
			}
			column.Native.(*nativeColumn).sequence = name
			if s := sequences[name]; s != nil && column.Family == schema.Integer {
				column.Default, column.Counter = nil, &schema.Counter{Next: toInt(s.next), Step: toInt(s.step)}
				if column.Counter.Step == 0 { // it follows auto_increment_increment
					column.Counter.Step = 1
				}
			} else {
				column.Default = &schema.Expression{SQL: column.Default.SQL, Needs: "sequence " + name.String()}
			}
		}
	}
}

// designSupports makes each sequence where the tables of its schema go.
func (d *designer) designSupports(wanted *schema.Catalogue, design *dialect.Design) {
	homes := map[string]string{}
	for _, table := range slices.Backward(wanted.Tables) {
		homes[table.Was.Schema] = table.Name.Schema
	}
	for _, support := range wanted.Supports {
		s, ours := support.Native.(*sequence)
		if !ours || !d.server.mariaDB {
			d.notes = append(d.notes, support.Unmade()...)
			continue
		}
		home, found := homes[s.was.Schema]
		if !found {
			continue
		}
		name := schema.TableName{Schema: home, Name: support.Name.Name}
		d.sequences[s.was] = name
		create := fmt.Sprintf("CREATE SEQUENCE IF NOT EXISTS %s START WITH %s MINVALUE %s MAXVALUE %s INCREMENT BY %s CACHE %s",
			quoteTable(name), s.start, s.min, s.max, s.step, s.cache)
		if s.cycles {
			create += " CYCLE"
		}
		what := "sequence " + name.Name
		design.Before = append(design.Before, oneStep(what, create, tableExists(name)))
		// SETVAL never goes back.
		design.After = append(design.After, oneStep(what, fmt.Sprintf("DO SETVAL(%s, %s, 0, %s)", quoteTable(name), s.next, s.turn), ""))
	}
}
