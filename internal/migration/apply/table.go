package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// table is a Table with all that is worked out once.
type table struct {
	*Table
	// columns are those of its images: the key, the others that are loaded, and then those that only a filter or a cascade needs.
	columns []column
	// keys counts the columns that tell a row: with no Identity, all that are loaded.
	keys    int
	keyless bool
	// key, written and filtered are indexes in columns.
	key, written, filtered []int
	// skips and loose are the tests of Skip and Until.
	skips, loose func(change.Transaction) bool

	// movable says that the target lets an UPDATE change the key.
	movable bool
	// folds says that two images may be one key to a server, and merges that the target may join two that the source keeps apart.
	folds, merges bool
	// ownColumns says that the target stores values that the source knows nothing of.
	ownColumns bool
	// swaps says that the source lets unique values clash for a while.
	swaps bool
	links
	// shapes serve the writing, which runs beside the intake and its vetting.
	shapes, vetting shapes
}

type column struct {
	from *schema.ColumnDefinition
	// to has no name if the target lacks the column.
	to schema.Column
}

// stores reports that the target has all these columns.
func (t *table) stores(columns []int) bool {
	return !slices.ContainsFunc(columns, func(at int) bool { return t.columns[at].to.Name == "" })
}

func (a *Applier) compile(ctx context.Context) (err error) {
	if a.planned, err = a.covers(a.setup.Planned); err != nil {
		return err
	}
	a.fed = map[schema.TableName][]*table{}
	for _, given := range a.setup.Tables {
		if len(given.Feeds) == 0 {
			continue
		}
		t, err := a.newTable(ctx, given)
		if err != nil {
			return fmt.Errorf("table %s: %w", given.Name, err)
		}
		a.tables = append(a.tables, t)
		for _, feed := range t.Feeds {
			a.fed[feed] = append(a.fed[feed], t)
		}
	}
	a.linkSource()
	if enforces(a.setup.Target) {
		a.linkTarget()
	}
	a.rankTables()
	return nil
}

func (a *Applier) covers(mark string) (func(change.Transaction) bool, error) {
	if mark == "" {
		return func(change.Transaction) bool { return false }, nil
	}
	return a.setup.Log.Covers(mark)
}

func (a *Applier) newTable(ctx context.Context, given *Table) (t *table, err error) {
	t = &table{Table: given, keyless: len(given.Identity) == 0}
	if t.skips, err = a.covers(t.Skip); err != nil {
		return nil, err
	}
	if t.loose, err = a.covers(t.Until); err != nil {
		return nil, err
	}
	stored, err := a.storedColumns(ctx, given)
	if err != nil {
		return nil, err
	}
	for _, name := range t.Identity {
		t.carry(name)
	}
	for _, pair := range t.Pairs {
		to, found := stored[pair.To.Name]
		if !found {
			return nil, &Halt{fmt.Sprintf("the target has no column %s; add it again, or use %s", pair.To.Name, t.reload())}
		}
		if !to.Generated {
			at := t.carry(pair.From.Name)
			t.written = append(t.written, at)
		}
	}
	slices.Sort(t.written)
	if t.keys = len(t.Identity); t.keyless {
		t.keys = len(t.columns)
	}
	for i := range t.keys {
		t.key = append(t.key, i)
	}
	for i := range t.columns {
		t.columns[i].to = stored[t.columns[i].to.Name]
	}
	for _, name := range t.filterColumns() {
		t.filtered = append(t.filtered, t.carry(name))
	}
	t.judge()
	return t, nil
}

// storedColumns are as a load takes them, which the catalogue says only where types are enforced.
func (a *Applier) storedColumns(ctx context.Context, t *Table) (map[string]schema.Column, error) {
	stored, enforced := map[string]schema.Column{}, true
	for _, c := range t.Target.Columns {
		keeping := a.setup.Target.Keeping(c.Type)
		stored[c.Name], enforced = c.Column, enforced && keeping != dialect.Loose && keeping != dialect.LooseText
	}
	if enforced {
		return stored, nil
	}
	conn, err := a.setup.Target.Writer(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	described, err := conn.Describe(ctx, t.Target.Name)
	if err != nil {
		return nil, err
	}
	for _, c := range described.Columns {
		stored[c.Name] = c
	}
	return stored, nil
}

// carry makes a column of the source one of the images', and returns its index.
func (t *table) carry(name string) int {
	if at := slices.IndexFunc(t.columns, func(c column) bool { return c.from.Name == name }); at >= 0 {
		return at
	}
	c := column{from: t.Source.Column(name)}
	for _, pair := range t.Pairs {
		if pair.From.Name == name {
			c.to = pair.To
		}
	}
	t.columns = append(t.columns, c)
	return len(t.columns) - 1
}

// filterColumns leaves out those that the filter cannot mean, whose values an update need not bring.
func (t *table) filterColumns() []string {
	if t.Filter == "" {
		return nil
	}
	filter := strings.ToLower(t.Filter)
	mentions := func(name string) bool {
		return strings.Contains(filter, strings.ToLower(name)) || strings.ContainsAny(name, "\"`") || strings.Contains(filter, `u&"`)
	}
	var all, mentioned []string
	for _, c := range t.Source.Columns {
		if all = append(all, c.Name); mentions(c.Name) {
			mentioned = append(mentioned, c.Name)
		}
	}
	if len(mentioned) == 0 || mentions(t.Source.Name.Name) { // which may stand for the whole row
		return all
	}
	return mentioned
}

// plainKinds have one image for each value.
var plainKinds = []record.Kind{record.Bool, record.Int, record.Bytes, record.UUID, record.Date, record.Time, record.Timestamp, record.Instant}

func (t *table) judge() {
	t.movable = !t.keyless
	for _, c := range t.columns[:t.keys] {
		to := t.Target.Column(c.to.Name)
		t.movable = t.movable && (to.Counter == nil || !to.Counter.Always)
		t.merges = t.merges || to.Folds && !c.from.Folds || to.Type.Padded && !c.from.Type.Padded || rules.NewMender(t.Rules, c.to) != nil
		t.folds = t.folds || c.from.Folds || to.Folds || c.from.Family != schema.Text && !slices.Contains(plainKinds, c.from.Type.Kind)
	}
	t.folds = t.folds || t.merges
	t.swaps = slices.ContainsFunc(t.Source.Indexes, func(index schema.Index) bool { return index.Deferrable })
	stored := 0
	for _, c := range t.Target.Columns {
		if !c.Generated {
			stored++
		}
	}
	t.ownColumns = stored > len(t.written)
}

// inKey takes the target's name for a column.
func (t *table) inKey(name string) bool {
	return slices.ContainsFunc(t.columns[:t.keys], func(c column) bool { return c.to.Name == name })
}

func (t *table) isKey(names []string) bool {
	return !t.keyless && len(names) == t.keys && !slices.ContainsFunc(names, func(name string) bool { return !t.inKey(name) })
}

// only says that other tables of the plan inherit from it on the target.
func (t *table) only() bool { return len(t.Parts) > 0 && t.Target.Form == schema.Base }
