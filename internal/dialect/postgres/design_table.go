package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// designFamily settles how a table is partitioned, and what it is a part or an heir of.
func (d *designer) designFamily(t *draft) {
	if t.Form == schema.Parent && t.native.strategy != "" {
		key, err := d.spellPartitionKey(t)
		if err == nil {
			t.partitioning = "PARTITION BY " + t.native.strategy + " (" + key + ")"
		} else {
			t.note(schema.Changed, "its partitions", "inherit from it, and new rows are not routed to them, since "+err.Error())
		}
	}
	for _, name := range t.Parents {
		parent := d.byName[name]
		if c := t.misfit(parent); c != "" {
			t.note(schema.NotCarried, "its place under "+parent.Was.String(), "the two tables differ in column "+c)
			continue
		}
		t.parents, parent.hasHeirs = append(t.parents, parent), true
	}
}

func (d *designer) spellPartitionKey(t *draft) (string, error) {
	if t.native.hashesEnum {
		return "", errors.New("the hash of an enum differs from one database to another")
	}
	return d.spell(t.native.key, t.native.keyUses, sqlexpr.AsIndexPart, t, nil)
}

// misfit names a column that keeps a table from having this parent, or is empty.
func (t *draft) misfit(parent *draft) string {
	for _, above := range parent.columns {
		c := t.column(above.Name)
		if c == nil || c.typ.sql != above.typ.sql || c.collation != above.collation || c.generation == "" && above.generation != "" {
			return above.Was
		}
	}
	for _, c := range t.columns {
		if parent.partitioning != "" && parent.column(c.Name) == nil {
			return c.Was
		}
	}
	return ""
}

func (t *draft) partitionOf() *draft {
	if len(t.parents) > 0 && t.parents[0].partitioning != "" {
		return t.parents[0]
	}
	return nil
}

// inherited returns the parents' columns of a name.
func (t *draft) inherited(name string) (columns []*columnDraft) {
	for _, parent := range t.parents {
		if c := parent.column(name); c != nil {
			columns = append(columns, c)
		}
	}
	return columns
}

// merges says that INHERITS would give the columns in their order. Otherwise the
// table is made by itself, and joins its parents afterwards.
func (t *draft) merges() bool {
	var order []string
	for _, parent := range t.parents {
		for _, c := range parent.columns {
			if !slices.Contains(order, c.Name) {
				order = append(order, c.Name)
			}
		}
	}
	return len(t.parents) > 0 && t.partitionOf() == nil &&
		slices.EqualFunc(order, t.columns[:len(order)], func(name string, c *columnDraft) bool { return name == c.Name })
}

func (d *designer) designCreate(t *draft) {
	name, merges := quoteTable(t.Name), t.merges()
	var before, lines, changes, after []string
	for _, c := range t.columns {
		line, own := d.placeColumn(t, c, merges)
		if line != "" {
			lines = append(lines, line)
		}
		before, changes = append(before, c.before...), slices.Concat(changes, own, d.columnSettings(t, c))
		after = slices.Concat(after, c.after, commentOn("COLUMN "+name+"."+quote(c.Name), c.Comment))
		t.out.Columns = append(t.out.Columns, d.describe(t, c))
		t.out.Add = append(t.out.Add, t.alter("ADD COLUMN "+line))
	}
	checks, comments := d.designChecks(t, merges)
	parents := dialect.JoinWith(t.parents, ", ", func(parent *draft) string { return quoteTable(parent.Name) })
	create := []string{words("CREATE TABLE", name, "(\n  "+strings.Join(append(lines, checks...), ",\n  ")+"\n)",
		dialect.When(merges, "INHERITS ("+parents+")"), t.partitioning, spellOptions("WITH", d.storageParameters(t)))}
	for _, parent := range t.parents {
		if parent.partitioning != "" {
			// This takes a weaker lock than PARTITION OF, and keeps the table's own order of columns.
			create = append(create, parent.alter("ATTACH PARTITION "+name+" "+t.native.bound))
		} else if !merges {
			create = append(create, t.alter("INHERIT "+quoteTable(parent.Name)))
		}
	}
	if t.native.replicaIdentity != "" {
		changes = append(changes, "REPLICA IDENTITY "+t.native.replicaIdentity)
	}
	if len(changes) > 0 {
		create = append(create, t.alter(strings.Join(changes, ", ")))
	}
	if t.native.unlogged {
		t.note(schema.Changed, "the table", "is logged, since a crash would empty an UNLOGGED one in the middle of its load")
	}
	t.out.Create = newStep("table "+t.Name.Name, tableExists(t.Name), slices.Concat(before, create, after, commentOn("TABLE "+name, t.Comment), comments)...)
	if key := t.PrimaryKey(); key != nil {
		// The server picks a name that is free.
		t.out.Keyed = t.out.Create
		t.out.Keyed.SQL = append(slices.Clip(t.out.Create.SQL), t.alter("ADD PRIMARY KEY ("+dialect.JoinWith(plainColumns(*key), ", ", quote)+")"))
	}
	t.tellAncestors(t)
}

// storageSince has the release from which a table takes each parameter.
var storageSince = map[string]int{
	"fillfactor": 12, "toast_tuple_target": 12, "parallel_workers": 12, "user_catalog_table": 12, "log_autovacuum_min_duration": 12,
	"vacuum_index_cleanup": 12, "vacuum_truncate": 12, "autovacuum_enabled": 12,
	"autovacuum_vacuum_threshold": 12, "autovacuum_vacuum_scale_factor": 12, "autovacuum_analyze_threshold": 12, "autovacuum_analyze_scale_factor": 12,
	"autovacuum_vacuum_cost_delay": 12, "autovacuum_vacuum_cost_limit": 12,
	"autovacuum_freeze_min_age": 12, "autovacuum_freeze_max_age": 12, "autovacuum_freeze_table_age": 12,
	"autovacuum_multixact_freeze_min_age": 12, "autovacuum_multixact_freeze_max_age": 12, "autovacuum_multixact_freeze_table_age": 12,
	"autovacuum_vacuum_insert_threshold": 13, "autovacuum_vacuum_insert_scale_factor": 13,
	"autovacuum_vacuum_max_threshold": 18, "vacuum_max_eager_freeze_failure_rate": 18,
}

// storageParameters leaves out those of a later release or of a vendor's build, for which the target would refuse the table.
func (d *designer) storageParameters(t *draft) (options []string) {
	for _, option := range t.native.options {
		name, _, _ := strings.Cut(option, "=")
		if since, known := storageSince[strings.TrimPrefix(name, "toast.")]; known && since <= d.to.Major {
			options = append(options, option)
		} else {
			t.note(schema.NotCarried, "storage parameter "+name, "it is not known to work on the target's release")
		}
	}
	return options
}

// placeColumn returns a column's line, which is empty if INHERITS gives it, and the
// changes that undo what its parents force on it.
func (d *designer) placeColumn(t *draft, c *columnDraft, merges bool) (line string, changes []string) {
	above, alter, subject := t.inherited(c.Name), "ALTER COLUMN "+quote(c.Name), "column "+c.Was
	forced := slices.ContainsFunc(above, func(a *columnDraft) bool { return a.notNull() && (!a.native.notNullAlone || d.to.Major < 18) })
	switch {
	case !forced || c.notNull():
	case d.to.Major < 18 && t.partitionOf() == nil:
		changes = append(changes, alter+" DROP NOT NULL")
	default:
		c.NotNull, c.native = true, withNotNull(c.native)
		t.note(schema.AtRisk, subject, "is NOT NULL, as in its parent, so rows with NULL are set aside")
	}
	if c.native.notNullLater {
		d.designLateNotNull(t, c)
	}
	if t.partitionOf() != nil && c.identity != "" && d.to.Major >= 17 {
		c.identity, c.sequence, c.after = "", "", nil
		t.note(schema.NotCarried, "identity of "+subject, "from PostgreSQL 17, a partition has none of its own")
	}
	if !merges || len(above) == 0 {
		return d.spellColumn(t, c, c.notNull() || forced, c.generation), changes
	}
	if c.fill+c.serial+c.generation == "" && slices.ContainsFunc(above, func(a *columnDraft) bool { return a.fill != "" }) {
		changes = append(changes, alter+" DROP DEFAULT")
	}
	if c.native.local || len(above) > 1 || c.identity+c.serial != "" || c.generation != above[0].generation {
		return d.spellColumn(t, c, c.notNull(), dialect.When(c.generation != above[0].generation, c.generation)), changes
	}
	if c.fill != "" && c.fill != above[0].fill {
		changes = append(changes, alter+" SET DEFAULT "+c.fill)
	}
	if c.notNull() && !forced {
		changes = append(changes, alter+" SET NOT NULL")
	}
	return "", changes
}

func withNotNull(column *nativeColumn) *nativeColumn {
	changed := *column
	changed.notNull, changed.notNullLater = true, false
	return &changed
}

// tellAncestors marks the columns in which a table lets a query of its parents find NULL.
func (t *draft) tellAncestors(heir *draft) {
	for _, parent := range t.parents {
		for i := range parent.out.Columns {
			above := &parent.out.Columns[i]
			above.NullInHeirs = above.NullInHeirs || !heir.column(above.Name).notNull()
		}
		parent.tellAncestors(heir)
	}
}

// designChecks returns the lines and comments of the checks that hold from the start.
func (d *designer) designChecks(t *draft, merges bool) (lines, comments []string) {
	for _, check := range t.Checks {
		native, subject := nativeOf[nativeCheck](check.Native), words("check", check.Name)
		if native.ofDomain {
			continue
		}
		sql, err := d.spell(check.Condition, native.uses, sqlexpr.AsCheck, t, nil)
		if err == nil && native.unenforced && d.to.Major < 18 {
			err = errors.New("NOT ENFORCED needs PostgreSQL 18")
		}
		if err != nil {
			t.note(schema.NotCarried, subject, err.Error())
			continue
		}
		early, given := !check.Unvalidated || native.unenforced, false
		for _, parent := range t.parents {
			// A parent that adds its check after the load adds it here too.
			if parentEarly, has := parent.checks[check.Name]; has && !native.local && (merges || !parentEarly) {
				early, given = parentEarly, true
			}
		}
		if !native.alone {
			t.checks[check.Name] = early
		}
		constraint := words("CONSTRAINT", quote(check.Name), "CHECK ("+sql+")", dialect.When(native.alone, "NO INHERIT"), dialect.When(native.unenforced, "NOT ENFORCED"))
		comment := commentOn("CONSTRAINT "+quote(check.Name)+" ON "+quoteTable(t.Name), native.comment)
		switch {
		case given:
		case early:
			lines, comments = append(lines, constraint), append(comments, comment...)
		default:
			d.addLater(t, subject, check.Name, constraint, comment...)
		}
	}
	for _, c := range t.columns {
		if c.check != "" {
			lines = append(lines, "CHECK ("+c.check+")")
		}
	}
	return lines, comments
}

func (d *designer) designLateNotNull(t *draft, c *columnDraft) {
	subject := "NOT NULL of column " + c.Was
	switch {
	case d.to.Major < 18:
		t.note(schema.NotCarried, subject, "it is NOT VALID, which needs PostgreSQL 18")
	case !slices.ContainsFunc(t.inherited(c.Name), func(above *columnDraft) bool { return above.native.notNullLater }):
		d.addLater(t, subject, c.native.notNullName, d.spellNotNull(t, c, quote(c.Name)))
	}
}

// addLater adds a constraint that old rows may break. It binds the heirs too, so
// where there are any it waits for every load.
func (d *designer) addLater(t *draft, what, name, constraint string, comment ...string) {
	add := newStep(what, constraintExists(t.Name, name), append([]string{t.alter("ADD " + constraint + " NOT VALID")}, comment...)...)
	if t.hasHeirs && t.Form != schema.Parent {
		add.Done = doneOrGone(add.Done, tableExists(t.Name))
		d.After = append(d.After, add)
	} else {
		t.out.Index = append(t.out.Index, []dialect.Step{add})
	}
}
