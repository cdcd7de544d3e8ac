package migration

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// decision works out what a start is to do with each table. It only reads.
type decision struct {
	*Migration
	// run is the number of the run that is unfinished, or else of the next.
	run int
	// begun says that changes have been applied to the target.
	begun bool
	// remade has the partitions and heirs of tables that are made again.
	remade map[*plan.Table]bool
	// copies has the source's name for each table of the target that an earlier start has readied.
	copies  map[schema.TableName]string
	reasons []string
	// alike counts the refusals by their format.
	alike map[string]int
	// halts are changes of the source's tables that a person must deal with, and alterations carry the others over.
	halts       []string
	alterations []dialect.Step
}

func (m *Migration) newDecision(s *state) *decision {
	d := &decision{Migration: m, run: s.run.Number, remade: map[*plan.Table]bool{}, copies: map[schema.TableName]string{}, alike: map[string]int{}}
	d.begun = s.member.Begun && s.member.Stream == m.group.stream.Name
	if s.run.Number == 0 || !s.run.Finished.IsZero() {
		d.run++
	}
	for name, record := range s.tables {
		if record.Status > Waiting || record.Abandoned {
			d.copies[record.Target] = name
		}
	}
	return d
}

// mostAlike keeps the refusal of a whole database short.
const mostAlike = 5

func (d *decision) refuse(t *table, format string, arguments ...any) {
	if d.alike[format]++; d.alike[format] <= mostAlike {
		d.reasons = append(d.reasons, "table "+t.Name+": "+fmt.Sprintf(format, arguments...))
	}
}

// refusal is nil if every table can go on.
func (d *decision) refusal() error {
	more, hint := 0, ""
	for format, count := range d.alike {
		if more += max(count-mostAlike, 0); count > mostAlike && strings.Contains(format, "--reload") {
			hint = "; --reload '*' loads every table again"
		}
	}
	if more > 0 {
		d.reasons = append(d.reasons, fmt.Sprintf("and %d more like these%s", more, hint))
	}
	if len(d.reasons) == 0 {
		return nil
	}
	return &plan.Refusal{Reasons: d.reasons}
}

// decide sets t.next. Parents come before their parts.
func (d *decision) decide(ctx context.Context, t *table, s *state) (err error) {
	if d.Settings.Follow && !d.evolve(t, s) {
		return nil
	}
	t.next = t.was
	switch {
	case t.was.Generation == 0, t.was.Bare && !d.Settings.SchemaOnly && t.was.Run != d.run:
		// After --schema-only the table is the user's, who may have changed it.
		err = d.begin(ctx, t)
	default:
		err = d.resume(ctx, t, s)
	}
	if err != nil {
		return err
	}
	next := &t.next
	next.Left, next.Hollow, next.Split, next.Rows, next.Bytes = false, t.Hollow, t.Split, t.Source.Rows, t.Source.Bytes
	if other := d.copies[t.Wanted.Name]; other != "" && other != t.Name && t.was.Target != t.Wanted.Name {
		d.refuse(t, "%s holds the copy of %s; give this table another name with --rename-table %s=NEW", t.Wanted.Name, other, t.Name)
	}
	switch {
	case t.toBeMade():
		// Until a table is dropped, the record describes that one.
		if next.Prepare == create {
			t.own()
		}
		for _, part := range t.Parts {
			d.remade[part] = true
		}
		return nil
	case t.Existing == nil:
		return nil
	case next.Owned:
		t.followExisting()
		t.noteLacking()
		return nil
	}
	err = d.plan.Adopt(t.Table)
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		d.reasons, err = append(d.reasons, refusal.Reasons...), nil
	}
	return err
}

// renew begins a new load of the table.
func (d *decision) renew(t *table, prepare preparation) {
	t.next = tableRecord{
		Target: t.Wanted.Name, Prepare: prepare, Generation: t.was.Generation + 1, Run: d.run, Reloaded: t.was.Reloaded,
		Owned: t.was.Owned, Build: t.was.Build, Layout: t.was.Layout, Shape: t.Shape, Bare: d.Settings.SchemaOnly,
	}
	if t.Existing != nil {
		t.next.Stamp = t.Existing.Stamp
	}
	if t.Reload {
		t.next.Reloaded = d.run
	}
	if d.Settings.Incremental {
		t.next.Watermark = t.Watermark
	}
	if (prepare == create || prepare == replace) && d.Settings.DataOnly {
		d.refuse(t, "%s would have to be made on the target, and --data-only makes no table; make it, or leave out --data-only", t.Wanted.Name)
	}
}

// begin is for a table that the repository has not loaded.
func (d *decision) begin(ctx context.Context, t *table) error {
	defer func() { t.next.Theirs = t.next.Prepare == truncate || t.next.Prepare == replace }()
	t.was.Owned = t.was.Owned && !t.was.Bare && t.was.Target == t.Wanted.Name
	switch {
	case d.restores() && !t.Reload:
		d.takeRestored(t)
		return nil
	case t.Existing == nil:
		d.renew(t, create)
		return nil
	case d.Settings.OnExisting == "replace":
		d.renew(t, replace)
		return nil
	case d.remade[t.Table]:
		d.renew(t, replace)
		occupied, err := d.hasRows(ctx, t)
		if occupied && d.Settings.OnExisting != "truncate" {
			d.refuse(t, "%s has rows, and must be made again as a part of %s; allow that with --on-existing replace", t.Wanted.Name, t.Wanted.Parents[0])
		}
		return err
	}
	d.renew(t, asItIs)
	if t.Hollow || d.Settings.SchemaOnly {
		return nil
	}
	occupied, err := d.hasRows(ctx, t)
	if err != nil || !occupied {
		return err
	}
	switch {
	case d.Settings.OnExisting == "truncate" && t.outgrown():
		d.renew(t, replace)
	case d.Settings.OnExisting == "truncate":
		t.next.Prepare = truncate
	case d.Settings.OnExisting != "append":
		d.refuse(t, "the target's table %s has rows; say what is to become of them with --on-existing append, truncate or replace", t.Wanted.Name)
	case t.next.Watermark != "":
		t.next.Appended, t.next.Upsert = true, true
	case d.Settings.Incremental:
		d.refuse(t, "it has no watermark, so each run reloads it, and the rows in %s cannot be kept; "+
			"give it a --watermark, or use --on-existing truncate", t.Wanted.Name)
	default:
		t.next.Appended = true
		t.next.Before, err = d.countTarget(ctx, t)
	}
	return err
}
