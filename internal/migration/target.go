package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// This file holds the target's tables against their records and their designs.

func buildOf(t *table) string { return delivery.Digest(t.Design.Create.SQL...) }

// layoutOf leaves out what depends on the other tables that are selected.
func layoutOf(t *table) string {
	var columns []string
	for _, column := range t.Design.Columns {
		columns = append(columns, fmt.Sprintln(column.Name, column.Type.SQL, column.NotNull, column.Generated))
	}
	return delivery.Digest(columns...)
}

func (t *table) own() { t.next.Owned, t.next.Build, t.next.Layout = true, buildOf(t), layoutOf(t) }

// halfReplaced reports that an earlier start made the table again, and died before it could say so.
func (t *table) halfReplaced() bool {
	return t.was.Prepare == replace && t.Existing.Stamp != t.was.Stamp
}

// outgrown reports that only making our table again gives it what its design has.
func (t *table) outgrown() bool {
	return t.was.Owned && (t.was.Layout != layoutOf(t) || t.lacksParents() || len(t.lackingKeys()) > 0)
}

func (t *table) lacksParents() bool { return len(t.Wanted.Parents) > len(t.Existing.Parents) }

// lackingKeys are the foreign keys that cannot be added to a table once it is made.
func (t *table) lackingKeys() []dialect.KeyDesign {
	return slices.DeleteFunc(slices.Clone(t.Design.ForeignKeys), func(design dialect.KeyDesign) bool {
		return len(design.Add.SQL) > 0 || slices.ContainsFunc(t.Existing.ForeignKeys, func(has schema.ForeignKey) bool {
			return slices.Equal(has.Columns, design.Key.Columns) && strings.EqualFold(has.Parent.Name, design.Key.Parent.Name)
		})
	})
}

// followExisting loads a column of ours that a person has since made an ordinary one.
func (t *table) followExisting() {
	for i, pair := range t.Pairs {
		if column := t.Existing.Column(pair.To.Name); column != nil {
			t.Pairs[i].To.Generated = column.Generated
		}
	}
}

// noteLacking is for a table of ours that stays as it was made, under other settings.
func (t *table) noteLacking() {
	note := func(subject string) {
		t.Notes = append(t.Notes, schema.Note{
			Subject: subject, Text: "the table was made without it, and only making it again adds it", Fix: "--reload " + t.Name, Kind: schema.NotCarried,
		})
	}
	if t.was.Layout != layoutOf(t) {
		t.Notes = slices.DeleteFunc(t.Notes, func(note schema.Note) bool {
			return note.Kind == schema.Changed && strings.Contains(note.Subject, "column ")
		})
		t.Notes = append(t.Notes, schema.Note{
			Subject: "columns", Text: "keep the types and the NOT NULL that they were made with; these settings would make the table otherwise",
			Fix: "--reload " + t.Name, Kind: schema.NotCarried,
		})
	}
	if t.lacksParents() {
		note("its tie to " + t.Wanted.Parents[0].Name)
	}
	for _, design := range t.lackingKeys() {
		note("foreign key " + design.Key.Name)
	}
}

// loss says what has become of the rows that were loaded, or nothing if they seem to be there.
// Rows that a person has mended are no loss, so they are counted only if the table may be another.
func (d *decision) loss(ctx context.Context, t *table, s *state) (string, error) {
	was := t.was
	// Changes from the source may have done anything to the rows of a followed table.
	if t.Hollow || d.Settings.Follow && was.Status >= Indexed {
		return "", nil
	}
	if s.counters[writtenKey+t.Name] > 0 || len(was.Mark) > 0 {
		if occupied, err := d.hasRows(ctx, t); err != nil || !occupied {
			return "was emptied after rows had been loaded", err
		}
	}
	if was.TargetRows == nil || was.Stamp == t.Existing.Stamp {
		return "", nil
	}
	if t.next.Stamp = t.Existing.Stamp; d.Settings.Moved {
		return "", nil
	}
	rows, err := d.countTarget(ctx, t)
	if err != nil || rows == *was.TargetRows {
		return "", err
	}
	return fmt.Sprintf("was replaced or altered, and its rows have gone from %s to %s (--moved accepts that)",
		humanize.Comma(*was.TargetRows), humanize.Comma(rows)), nil
}

// spareParts refuses to drop, with a partitioned table, the rows of a partition that is not copied.
func (d *decision) spareParts(ctx context.Context, tables []*table) error {
	planned, dropped := map[schema.TableName]bool{}, map[schema.TableName]*table{}
	for _, t := range tables {
		if t.Existing == nil {
			continue
		}
		if planned[t.Existing.Name] = true; t.Hollow && t.next.Status == Waiting && t.next.Prepare == replace {
			dropped[t.Existing.Name] = t
		}
	}
	for _, part := range d.plan.Target.Tables {
		if !part.Partition || planned[part.Name] || dropped[part.Parents[0]] == nil {
			continue
		}
		occupied, err := anyRow(ctx, d.Target, dialect.Select{Table: part.Name})
		if err != nil {
			return err
		}
		if occupied {
			d.refuse(dropped[part.Parents[0]], "replacing it would drop the rows of the target's partition %s, which this run does not copy; "+
				"detach that, or use --on-existing truncate", part.Name)
		}
	}
	return nil
}
