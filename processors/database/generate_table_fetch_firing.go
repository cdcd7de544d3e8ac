package database

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
)

// progressKey is where a source keeps its progress in its state.
const progressKey = "firing"

// firing is one pass of GenerateTableFetch, or of QueryDatabaseTable, over a table, as one trigger sees it.
//
//  1. Progress commits with the pages that it counts: in the state of a source,
//     else in the input's cursor.
//  2. The new mark commits with the first page, and from then on the progress
//     owes the rest of the window. So another input for the same table never
//     repeats a row, even while this one waits on failure.
//  3. A firing goes on only under the settings that it began with. Its table, query
//     and filter are evaluated once, and are compared as the flow writes them.
//  4. Only one firing at a time is between reading a table's mark and its commit.
type firing struct {
	progress
	session *flow.Session
	input   *flow.FlowFile
	// written has the flow's expressions, and config their values.
	written, config flow.Config
	plan            paging.Plan
	// key is that of its layout.
	key []string
	// table is the table's name in the keys of the state.
	table    string
	database dialect.Identity
	nextMark paging.Mark
	marks    *markGuard
	// unpaged says that its one page was made without the server.
	unpaged bool
	// fresh says that this trigger began it, and unmarked that it found no mark then.
	fresh, unmarked bool
}

// progress is what a firing remembers between triggers.
type progress struct {
	ID        string            `json:"id"`
	Settings  map[string]string `json:"settings"`
	TableName string            `json:"table"`
	Schema    string            `json:"schema,omitempty"`
	Query     string            `json:"query,omitempty"`
	Filter    string            `json:"filter,omitempty"`
	Pages     int64             `json:"pages"`
	Cursor    paging.Cursor     `json:"cursor"`
	// Batch means something only in the repository with this Run.
	Batch flow.Batch `json:"batch"`
	Run   string     `json:"run"`
}

// recall reads the saved progress or, with none, evaluates the table, the query and the filter.
func (f *firing) recall() error {
	var saved string
	if f.input != nil {
		saved = f.input.Cursor()
	} else {
		saved = f.session.State()[progressKey]
	}
	if saved == "" {
		f.TableName, f.Filter = f.config.Text("table_name"), strings.TrimSpace(f.config.Text("additional_where_clause"))
		f.Schema, f.Query = f.config.Text("schema_name"), strings.TrimRight(strings.TrimSpace(f.config.Text("custom_query")), "; \t\r\n")
		return nil
	}
	if err := json.Unmarshal([]byte(saved), &f.progress); err != nil || f.ID == "" || f.TableName == "" {
		return fmt.Errorf("the saved firing is unreadable; to start over, %s", f.startOver())
	}
	return nil
}

// open plans the table, and resumes the saved firing or starts a new one.
func (f *firing) open(ctx context.Context, conn dialect.Conn) (err error) {
	if f.database, err = conn.Identify(ctx); err != nil {
		return err
	}
	if was := f.Settings["database"]; f.database.Differs(dialect.Identity(was)) && !f.ofMigration() {
		return refusal(f.changed("database", was, string(f.database)))
	}
	table, err := f.describe(ctx, conn)
	if err != nil {
		return err
	}
	f.table = stateName(f.plan.Table, table.Name)
	if err := planPages(&f.plan, f.config, f.key, table); err != nil {
		return refusal(err)
	}
	if f.ID != "" {
		return refusal(f.checkSettings())
	}
	if !f.holdMark() {
		return errMarkInUse
	}
	mark, err := f.mark(table)
	if err != nil {
		return refusal(err)
	}
	lookBack, err := f.lookBack()
	if err != nil {
		return refusal(err)
	}
	f.fresh, f.unmarked = true, !mark.Set
	f.ID, f.Settings = uuid.NewString(), f.settings()
	f.Cursor, f.nextMark, err = f.plan.Start(ctx, conn, mark, lookBack)
	return err
}

// ofMigration reports that a migration has checked the database at its start, where --moved accepts another.
func (f *firing) ofMigration() bool {
	if f.input == nil {
		return false
	}
	_, found := f.input.Attribute(migration.TableAttribute)
	return found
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
		"database": string(f.database), "key": typed(f.plan.Key), "mark": typed(f.plan.Tracked),
		"table": f.written.Text("table_name"), "filter": strings.TrimSpace(f.written.Text("additional_where_clause")),
		"columns": strings.Join(f.config.List("columns_to_return"), ", "),
		"schema":  f.written.Text("schema_name"), "query": strings.TrimSpace(f.written.Text("custom_query")),
		"choice of rows": f.choiceOfRows(),
	}
}

func (f *firing) checkSettings() error {
	now := f.settings()
	for _, name := range []string{"schema", "table", "query", "choice of rows", "key", "mark", "filter", "columns"} {
		if was := f.Settings[name]; was != now[name] {
			return f.changed(name, was, now[name])
		}
	}
	return nil
}

func (f *firing) changed(setting, was, now string) error {
	return fmt.Errorf("the %s changed from %q to %q after %d pages of a firing; "+
		"put it back until the firing ends or, to start over, %s", setting, was, now, f.Pages, f.startOver())
}

func (f *firing) startOver() string {
	if f.input != nil {
		return "drop this flowfile, reset the table's mark if it has one, and empty the target"
	}
	return "reset the processor's state with `levada state`, and empty the target"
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
