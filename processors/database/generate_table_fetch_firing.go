package database

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/paging"
	"github.com/levada-flow/levada/internal/schema"
)

// progressKey is where a source keeps its progress in its state.
const progressKey = "firing"

// firing is one pass of GenerateTableFetch over a table, as one trigger sees it.
//
//  1. Progress commits with the pages that it counts: in the state of a source,
//     else in the input's cursor.
//  2. The new mark commits with the first page, and from then on the progress
//     owes the rest of the window. So another input for the same table never
//     repeats a row, even while this one waits on failure.
//  3. A firing goes on only under the settings that it began with.
type firing struct {
	progress
	session *flow.Session
	input   *flow.FlowFile
	config  flow.Config
	plan    paging.Plan
	// table is the table's name in the keys of the state.
	table string
	// markFilter is the filter that the mark is good for.
	markFilter string
	nextMark   paging.Mark
}

// progress is what a firing remembers between triggers.
type progress struct {
	ID       string            `json:"id"`
	Settings map[string]string `json:"settings"`
	Pages    int64             `json:"pages"`
	Cursor   paging.Cursor     `json:"cursor"`
	// Batch means something only in the repository with this Run.
	Batch flow.Batch `json:"batch"`
	Run   string     `json:"run"`
}

// open plans the table, and resumes the saved firing or starts a new one.
func (f *firing) open(ctx context.Context, syntax dialect.Syntax, conn dialect.Conn) error {
	name, err := parseTableName(f.config.Text("table_name"))
	if err != nil {
		return refusal(err)
	}
	table, err := conn.Describe(ctx, name)
	if err != nil {
		return err
	}
	if f.plan, err = planPages(f.config, syntax, table); err != nil {
		return refusal(err)
	}
	f.table = stateName(name, table.Name)

	state := f.session.State()
	saved := state[progressKey]
	if f.input != nil {
		saved = f.input.Cursor()
	}
	if saved != "" {
		return refusal(f.resume(saved))
	}
	mark, err := f.mark(state, table)
	if err != nil {
		return refusal(err)
	}
	lookBack, err := f.lookBack()
	if err != nil {
		return refusal(err)
	}
	if f.plan.Size > 0 && len(f.plan.Key) == 0 {
		f.config.Log().Warn("the table has no primary key to page by, so it is one page and must fit in the repository; "+
			"to cut it, name an indexed column in column_for_value_partitioning", "table", f.table)
	}
	f.progress = progress{ID: uuid.NewString(), Settings: f.settings()}
	f.Cursor, f.nextMark, err = f.plan.Start(ctx, conn, mark, lookBack)
	return err
}

func planPages(config flow.Config, syntax dialect.Syntax, table *schema.Table) (plan paging.Plan, err error) {
	plan = paging.Plan{
		Syntax: syntax, Table: table.Name, Columns: table.Columns,
		Size: config.Int("partition_size"), Filter: strings.TrimSpace(config.Text("additional_where_clause")),
	}
	if names := config.List("columns_to_return"); len(names) > 0 && !slices.Equal(names, []string{"*"}) {
		if plan.Columns, err = findColumns(table, names); err != nil {
			return plan, fmt.Errorf("columns_to_return: %w", err)
		}
	}
	if plan.Tracked, err = findColumns(table, config.List("maximum_value_columns")); err != nil {
		return plan, fmt.Errorf("maximum_value_columns: %w", err)
	}
	if plan.Key, err = findColumns(table, config.List("column_for_value_partitioning")); err != nil {
		return plan, fmt.Errorf("column_for_value_partitioning: %w", err)
	}
	switch {
	case plan.Size == 0:
		plan.Key = nil
	case len(plan.Key) > 0:
	case len(plan.Tracked) > 0:
		plan.Key = plan.Tracked
	default:
		for _, name := range table.PrimaryKey {
			i, err := findColumn(table, name)
			if err != nil {
				return plan, err
			}
			if table.Columns[i].Disordered {
				break
			}
			plan.Key = append(plan.Key, table.Columns[i])
		}
	}
	plan.Unique = slices.Equal(paging.Names(plan.Key), table.PrimaryKey)
	for _, column := range slices.Concat(plan.Key, plan.Tracked) {
		if column.Disordered {
			return plan, fmt.Errorf("column %s (%s) cannot be a key: under its collation the server sorts in one order and "+
				"compares in another, so pages could miss rows; name another column", column.Name, column.Type.SQL)
		}
	}
	return plan, nil
}

// settings are those that decide which rows a cursor stands between.
func (f *firing) settings() map[string]string {
	typed := func(columns []schema.Column) string {
		var parts []string
		for _, column := range columns {
			parts = append(parts, strings.TrimSpace(column.Name+" "+column.Type.SQL))
		}
		return strings.Join(parts, ", ")
	}
	return map[string]string{
		"table": f.table, "key": typed(f.plan.Key), "mark": typed(f.plan.Tracked), "filter": f.plan.Filter,
		"columns": strings.Join(f.config.List("columns_to_return"), ", "),
	}
}

func (f *firing) resume(saved string) error {
	startOver := "reset the processor's state with `levada state`, and empty the target"
	if f.input != nil {
		startOver = "drop this flowfile, reset the table's mark if it has one, and empty the target"
	}
	if err := json.Unmarshal([]byte(saved), &f.progress); err != nil {
		return fmt.Errorf("the saved firing is unreadable (%w); to start over, %s", err, startOver)
	}
	now := f.settings()
	for _, name := range []string{"table", "key", "mark", "filter", "columns"} {
		if was := f.Settings[name]; was != now[name] {
			return fmt.Errorf("the %s changed from %q to %q after %d pages of a firing; "+
				"put it back until the firing ends or, to start over, %s", name, was, now[name], f.Pages, startOver)
		}
	}
	return nil
}

func (f *firing) saveProgress() error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f.progress); err != nil {
		return err
	}
	if saved := strings.TrimSpace(text.String()); f.input != nil {
		f.input.SetCursor(saved)
	} else {
		f.session.SetState(progressKey, saved)
	}
	return nil
}

// batch returns the firing's batch. State that was imported gets a new one.
func (f *firing) batch() flow.Batch {
	if f.Batch == 0 || f.Run != f.config.RunID() {
		f.Batch, f.Run = f.session.OpenBatch(f.input, f.attributes()), f.config.RunID()
	}
	return f.Batch
}

func (f *firing) pause() {
	if f.input != nil {
		f.session.Keep(f.input)
	} else {
		f.session.Again()
	}
}

func (f *firing) finish() {
	if f.Pages == 0 && f.config.Bool("output_empty_flowfile_on_zero_results") {
		f.session.Transfer(f.create(), "success")
	}
	f.session.Seal(f.batch())
	if f.input != nil {
		f.session.Remove(f.input)
	} else {
		f.session.SetState(progressKey, "")
	}
}
