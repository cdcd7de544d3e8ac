package migration

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/plan"
)

// decision works out what a start is to do with each table. It only reads.
type decision struct {
	*Migration
	// run is the number of the run that is unfinished, or else of the next.
	run int
	// remade has the partitions and heirs of tables that are made again.
	remade  map[*plan.Table]bool
	reasons []string
	// alike counts the refusals by their format.
	alike map[string]int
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
	if next.Status == Waiting && (next.Prepare == create || next.Prepare == replace) {
		next.Owned, next.Build = true, buildOf(t)
		for _, part := range t.Parts {
			d.remade[part] = true
		}
	}
	if next.Owned || t.Existing == nil {
		return nil
	}
	err = d.plan.Adopt(t.Table)
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		d.reasons, err = append(d.reasons, refusal.Reasons...), nil
	}
	return err
}

func buildOf(t *table) string {
	digest := sha256.Sum256([]byte(strings.Join(t.Design.Create.SQL, "\x00")))
	return hex.EncodeToString(digest[:8])
}

// renew begins a new load of the table.
func (d *decision) renew(t *table, prepare preparation) {
	t.next = tableRecord{
		Target: t.Wanted.Name, Prepare: prepare, Generation: t.was.Generation + 1, Run: d.run, Reloaded: t.was.Reloaded,
		Owned: t.was.Owned, Build: t.was.Build, Shape: t.Shape, Bare: d.Settings.SchemaOnly,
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
	t.was.Owned = t.was.Owned && !t.was.Bare && t.was.Target == t.Wanted.Name
	switch {
	case t.Existing == nil:
		d.renew(t, create)
		return nil
	case d.Settings.OnExisting == "replace" || d.remade[t.Table]:
		d.renew(t, replace)
		return nil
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
	case d.Settings.OnExisting == "truncate" && t.was.Owned && t.was.Build != buildOf(t):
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

// resume is for a table that has a record.
func (d *decision) resume(ctx context.Context, t *table, s *state) error {
	was, settings := t.was, d.Settings
	written := s.counters[writtenKey+t.Name]
	untouched := was.Status <= Loading && written+t.queued.spooled+t.queued.setAside == 0 || was.Bare
	change := changeOf(was.Shape, t.Shape)
	if was.Target != t.Wanted.Name {
		change = fmt.Sprintf("it went to %s and would now go to %s", was.Target, t.Wanted.Name)
	}
	reload := t.Reload && was.Reloaded != d.run
	switch {
	case was.Target != t.Wanted.Name && (reload || untouched):
		return d.begin(ctx, t)
	case d.remade[t.Table]:
		d.renew(t, replace)
	case reload:
		d.empty(t, "--reload")
	case was.Bare && settings.SchemaOnly && was.Status > Waiting && t.Existing != nil && change == "":
		d.review(t, s)
	case untouched && !was.Upsert:
		return d.startAgain(ctx, t)
	case change != "":
		d.refuse(t, "since it was loaded, %s; put that back, or load it again with --reload %s", change, t.Name)
	case t.Existing == nil:
		d.refuse(t, "%s is gone from the target; load it again with --reload %s, or start over in a new repository, with --name or --repo", was.Target, t.Name)
	case settings.SchemaOnly && (was.Status < Loaded || t.queued.live()):
		d.refuse(t, "its load is unfinished; finish it without --schema-only")
	case untouched:
		d.catchUp(t)
	case settings.Incremental && was.Run != d.run && t.Watermark == "":
		d.empty(t, "with no watermark, --incremental")
	case was.Status == Loading && !was.Upsert && !was.Appended && settings.OnRestart == "replace":
		d.renew(t, replace)
	case was.Status == Loading && !was.Upsert && settings.OnRestart != "resume":
		d.empty(t, "--on-restart")
	default:
		return d.keep(ctx, t, s)
	}
	return nil
}

// keep is for a table whose rows stay, if they are still there.
func (d *decision) keep(ctx context.Context, t *table, s *state) error {
	expected := s.counters[writtenKey+t.Name] > 0 || len(t.was.Mark) > 0
	if expected && !t.Hollow {
		occupied, err := d.hasRows(ctx, t)
		if err != nil {
			return err
		}
		if !occupied {
			d.refuse(t, "%s was emptied after rows had been loaded; load it again with --reload %s, or start over in a new repository, with --name or --repo",
				t.was.Target, t.Name)
		}
	}
	if d.Settings.Incremental && t.was.Run != d.run {
		d.catchUp(t)
	} else {
		d.review(t, s)
	}
	return nil
}

// empty loads a table again from nothing.
func (d *decision) empty(t *table, cause string) {
	switch {
	case t.was.Appended && d.Settings.OnExisting != "truncate" && d.Settings.OnExisting != "replace":
		d.refuse(t, "%s would also remove the rows that %s had before; allow that with --on-existing truncate", cause, t.was.Target)
	case t.Existing == nil:
		d.renew(t, create)
	case t.was.Owned && t.was.Build != buildOf(t), t.was.Appended && d.Settings.OnExisting == "replace", t.was.Prepare == replace:
		d.renew(t, replace)
	default:
		d.renew(t, truncate)
	}
}

// startAgain is for a table that has none of our rows. Pages that were cut in an
// earlier snapshot are given up, and the settings may have changed.
func (d *decision) startAgain(ctx context.Context, t *table) error {
	was := t.was
	if was.Prepare == truncate || was.Prepare == replace {
		d.empty(t, "the restart")
		return nil
	}
	if !was.Owned || t.Existing == nil {
		return d.begin(ctx, t)
	}
	if !t.Hollow {
		if occupied, err := d.hasRows(ctx, t); err != nil {
			return err
		} else if occupied {
			return d.begin(ctx, t)
		}
	}
	if was.Build != buildOf(t) {
		d.renew(t, replace)
	} else {
		d.renew(t, asItIs)
	}
	return nil
}

// catchUp upserts the rows from the mark on.
func (d *decision) catchUp(t *table) {
	d.renew(t, asItIs)
	t.next.Upsert, t.next.Appended, t.next.Watermark = true, t.was.Appended, t.Watermark
	if t.was.Watermark == t.Watermark {
		t.next.Mark = t.was.Mark
	}
	if t.Watermark == "" {
		d.refuse(t, "an incremental run of it is unfinished; finish it with its --incremental and --watermark, or use --reload %s", t.Name)
	}
}

// review goes on with a table from where it is, and makes due again what went wrong or is newly asked for.
func (d *decision) review(t *table, s *state) {
	next := &t.next
	switch {
	case t.queued.live():
		next.fallBack(Loading)
		next.Run = d.run
	case len(next.Unbuilt) > 0:
		next.fallBack(Loaded)
	case next.Difference != "", t.queued.setAside != s.counters[setAsideKey+t.Name],
		d.Settings.Verify && next.Compared == nil && !next.Bare && !t.Hollow:
		next.fallBack(Indexed)
	}
}

// changeOf says how two shapes differ, or nothing.
func changeOf(was, now map[string]string) string {
	all := maps.Clone(was)
	if all == nil {
		all = map[string]string{}
	}
	maps.Copy(all, now)
	var changes []string
	for _, aspect := range slices.Sorted(maps.Keys(all)) {
		if was[aspect] != now[aspect] {
			changes = append(changes, fmt.Sprintf("its %s changed from %q to %q", aspect, was[aspect], now[aspect]))
		}
	}
	return strings.Join(changes, " and ")
}
