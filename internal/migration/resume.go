package migration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/migration/plan"
)

// resume is for a table that has a record.
func (d *decision) resume(ctx context.Context, t *table, s *state) error {
	was, settings := t.was, d.Settings
	written := s.counters[writtenKey+t.Name]
	untouched := was.Status <= Loading && written+t.queued.spooled+t.queued.setAside == 0 || was.Bare
	change := changeOf(was.Shape, t.Shape)
	if was.Target != t.Wanted.Name {
		change = fmt.Sprintf("it went to %s and would now go to %s", was.Target, t.Wanted.Name)
	}
	// A command that is repeated after a kill resumes its reload, if that can get anywhere.
	stuck := change != "" || t.Existing == nil || was.Abandoned || settings.MaxRejects >= 0 && s.setAside > settings.MaxRejects && t.queued.setAside > 0
	unfollowed := settings.Follow && was.Followed.Stream != d.group.stream.Name
	stuck = stuck || unfollowed || settings.Follow && (s.member.Halted != "" || was.Difference != "" || t.queued.failed > 0)
	reload := t.Reload && (was.Reloaded != d.run || stuck)
	switch {
	case was.Target != t.Wanted.Name && (reload || untouched), was.Theirs:
		return d.begin(ctx, t)
	case d.remade[t.Table]:
		d.empty(t, "making its parent", true)
	case reload:
		d.reload(t, "--reload")
	case was.Abandoned && settings.OnRestart == "resume":
		d.refuse(t, "its load was given up when a run left it out, and %s has a part of its rows; load it again with --reload %s", was.Target, t.Name)
	case was.Abandoned:
		d.empty(t, "--on-restart", settings.OnRestart == "replace")
	case was.Bare && settings.SchemaOnly && was.Status > Waiting && t.Existing != nil && change == "":
		d.review(t, s)
	case untouched && !was.Upsert:
		return d.startAgain(ctx, t)
	case unfollowed:
		d.refuse(t, "it was not followed since it was loaded, so its changes are lost; load it again with --reload %s", t.Name)
	case change != "":
		d.refuse(t, "since it was loaded, %s; put that back, or load it again with --reload %s", change, t.Name)
	case t.Existing == nil:
		d.refuse(t, "%s is gone from the target; load it again with --reload %s, or start over in a new repository, with --name or --repo", was.Target, t.Name)
	case settings.SchemaOnly && (was.Status < Loaded || t.queued.live()):
		d.refuse(t, "its load is unfinished; finish it without --schema-only")
	case untouched:
		d.catchUp(t)
	case settings.Incremental && was.Run != d.run && t.Watermark == "":
		d.empty(t, "with no watermark, --incremental", false)
	case was.Status == Loading && !was.Upsert && !was.Appended && settings.OnRestart == "replace":
		d.renew(t, replace)
	case was.Status == Loading && !was.Upsert && settings.OnRestart != "resume":
		d.reload(t, "--on-restart")
	default:
		return d.keep(ctx, t, s)
	}
	return nil
}

// keep is for a table whose rows stay, if they are still there.
func (d *decision) keep(ctx context.Context, t *table, s *state) error {
	switch loss, err := d.loss(ctx, t, s); {
	case err != nil:
		return err
	case loss != "" && t.Reload:
		d.reload(t, "--reload")
	case loss != "":
		d.refuse(t, "%s %s; load it again with --reload %s, or start over in a new repository, with --name or --repo", t.was.Target, loss, t.Name)
	case d.Settings.Incremental && t.was.Run != d.run:
		d.catchUp(t)
	default:
		d.review(t, s)
	}
	return nil
}

// reload is empty for a user who has asked for it, and may have changed the table's design.
func (d *decision) reload(t *table, cause string) {
	d.empty(t, cause, t.Existing != nil && (t.outgrown() || t.halfReplaced() || d.Settings.OnExisting == "replace"))
}

// empty loads a table again from nothing. To remake it loses its grants and the user's indexes.
func (d *decision) empty(t *table, cause string, remake bool) {
	switch {
	case t.was.Appended && d.Settings.OnExisting != "truncate" && d.Settings.OnExisting != "replace":
		d.refuse(t, "%s would also remove the rows that %s had before; allow that with --on-existing truncate", cause, t.was.Target)
	case t.Existing == nil:
		d.renew(t, create)
	case remake:
		d.renew(t, replace)
	default:
		d.renew(t, truncate)
	}
	// Those rows are there until it is prepared.
	t.next.Appended = t.was.Appended
}

// startAgain is for a table that has none of our rows. Pages that were cut in an
// earlier snapshot are given up, and the settings may have changed.
func (d *decision) startAgain(ctx context.Context, t *table) error {
	was := t.was
	switch {
	case was.Prepare == replace && d.Settings.OnRestart != "replace":
		d.reload(t, "the restart")
		return nil
	case was.Prepare == truncate, was.Prepare == replace:
		d.empty(t, "the restart", was.Prepare == replace)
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
	case d.Settings.Follow && next.Status >= Indexed && t.queued.live() && !t.queued.copying():
		next.fallBack(Indexed)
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

// leave is for a table that is no longer selected. It gives up an unfinished load.
func (d *decision) leave(name string, record tableRecord, queued census, written int64) tableRecord {
	record.Left, record.Followed = true, followedRecord{}
	if record.Status != Loading && !queued.live() {
		return record
	}
	record.Abandoned = !record.Upsert && written+queued.spooled > 0
	if queued.retried > 0 || record.Abandoned && record.Appended {
		d.refuse(&table{Table: &plan.Table{Name: name}}, "rows of it are on their way, and giving them up would leave %s in a state "+
			"that no later run can finish; select it too, or start over in a new repository, with --name or --repo", record.Target)
	}
	record.fallBack(Waiting)
	record.Generation++
	return record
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
