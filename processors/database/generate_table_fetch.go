package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

const (
	limitAttribute    = "generatetablefetch.limit"
	lookBackAttribute = "generatetablefetch.lookBack"
	rangeAttribute    = "generatetablefetch.range"
)

func init() { specs = append(specs, generateTableFetchSpec) }

var generateTableFetchSpec = flow.ProcessorSpec{
	Type:    "GenerateTableFetch",
	Summary: "Cuts a table into key ranges and emits a SELECT for each, for ExecuteSQL to run.",
	Description: "The ranges cover every row once, whatever the key's type, NULLs and duplicates included. " +
		"With maximum-value columns, later firings fetch only the rows beyond a high-water mark.",
	Example: "database: db\ntable_name: orders\nmaximum_value_columns: id\npartition_size: 100000",
	NiFi: flow.NiFi{
		Types: []string{"GenerateTableFetch"},
		Differences: []string{
			"Pages are ranges of a key, with no OFFSET; a table with no key is one page.",
			differenceTuple, differenceState,
			"Pages go on as there is room, so they have no fragment.count; connect complete to learn when a table is done.",
			"table_name is a name, never SQL; a subquery goes in custom_query.",
			"As a source, it stops the flow on a missing table or column.",
		},
	},
	Input: flow.InputOptional,
	Properties: slices.Concat(fetchProperties, []flow.Property{
		{
			Name: "only_own_rows", Type: flow.Boolean, Default: "false", Expression: true,
			Description: "Whether to leave out the rows of tables that inherit from this one.",
		},
		{
			Name: "partition_size", Aliases: []string{"Partition Size", "gen-table-fetch-partition-size"},
			Type: flow.Integer, Default: "10000", Expression: true,
			Description: "The number of rows in a page. Rows with equal keys share one. 0 makes a single page.",
		},
		{
			Name:    "column_for_value_partitioning",
			Aliases: []string{"Column for Value Partitioning", "gen-table-column-for-val-partitioning"},
			Type:    flow.List, Expression: true,
			Description: "The key columns to page by, of any type that sorts. " +
				"The default is the maximum-value columns or, with none, the primary key. A table with neither is one page.",
		},
		{
			Name: "max_wait_time", Aliases: []string{"Max Wait Time"}, Type: flow.Duration, Default: "0s", Expression: true,
			Description: "The longest that finding one page may take. 0 is no limit.",
		},
		{
			Name:    "output_empty_flowfile_on_zero_results",
			Aliases: []string{"Output Empty FlowFile on Zero Results", "gen-table-output-flowfile-on-zero-results"},
			Type:    flow.Boolean, Default: "false",
			Description: "Whether a firing that finds no rows emits one flowfile with no content.",
		},
	}, needlessInFetch),
	Dynamic: initialMarkProperty,
	Relationships: []flow.Relationship{
		{Name: "success", Description: "One flowfile for each page, with its SQL as content."},
		{Name: "failure", Role: flow.Failure, Description: "An input whose table cannot be paged."},
		{Name: "complete", Role: flow.Completion, Description: "One flowfile when all that came of a firing's pages is done."},
	},
	Attributes: []flow.Attribute{
		{Name: "generatetablefetch.tableName", Description: "The table, as table_name gave it."},
		{Name: "generatetablefetch.columnNames", Description: "The columns to return, if they are named."},
		{Name: "generatetablefetch.whereClause", Description: "The page's condition."},
		{Name: "generatetablefetch.maxColumnNames", Description: "The maximum-value columns, if any."},
		{Name: lookBackAttribute, Description: "The look-back, if there is one. PutDatabaseRecord warns if it is to insert such rows."},
		{Name: limitAttribute, Description: "The partition size."},
		{Name: "generatetablefetch.offset", Description: "The page's index times the partition size."},
		{Name: rangeAttribute, Description: "The page's key range, in words."},
		{Name: "generatetablefetch.sql.error", Description: "Why an input went to failure."},
		{Name: "fragment.identifier", Description: "The same for all pages of a firing."},
		{Name: "fragment.index", Description: "The page's index, from 0."},
	},
	Incremental: hasMark,
	Check:       checkFetch,
	New: func(config flow.Config) (flow.Processor, error) {
		return &generateTableFetch{config: config, database: serviceOf(config)}, nil
	},
}

// A trigger commits after so many pages, so that readers start at once.
const pagesPerTrigger = 16

type generateTableFetch struct {
	config   flow.Config
	database *service
	marks    markGuard
}

// Trigger goes on to the next input after one that needed no server, so that
// small tables share a commit.
func (g *generateTableFetch) Trigger(ctx context.Context, session *flow.Session) error {
	if g.config.IsSource() {
		return g.fire(ctx, &firing{session: session, written: g.config, marks: &g.marks})
	}
	for range pagesPerTrigger {
		f := &firing{session: session, input: session.Get(), written: g.config, marks: &g.marks}
		if f.input == nil {
			return nil
		}
		if err := g.fire(ctx, f); err != nil || !f.unpaged {
			return err
		}
	}
	return nil
}

func (g *generateTableFetch) fire(ctx context.Context, f *firing) error {
	err := g.advance(ctx, f)
	if err != nil && !dialect.IsRefusal(err) {
		f.releaseMark()
	} else {
		f.session.OnCommit(f.releaseMark)
	}
	switch {
	case errors.Is(err, errMarkInUse):
		f.session.Keep(f.input)
		f.session.Yield()
		return nil
	case err == nil && f.Cursor.Done:
		f.finish()
		return nil
	case err == nil:
		f.pause()
		return nil
	case !dialect.IsRefusal(err):
		return stopIfHopeless(err)
	case f.input == nil:
		return flow.Fatal(err)
	}
	// The input keeps its cursor, so that a requeue goes on after these pages.
	f.input.Set("generatetablefetch.sql.error", err.Error())
	f.session.Transfer(f.input, "failure")
	return nil
}

// advance emits the next few pages of a firing, which it starts if need be.
func (g *generateTableFetch) advance(ctx context.Context, f *firing) (err error) {
	if f.config, err = g.config.For(f.input); err != nil {
		return refusal(err)
	}
	if err := f.recall(); err != nil {
		return refusal(err)
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("page %s: %w", f.TableName, err)
		}
	}()
	key, _ := namesIn(f.config, "column_for_value_partitioning")
	if err := f.readSource(g.database, layout{size: f.config.Int("partition_size"), only: f.config.Bool("only_own_rows"), key: key}); err != nil {
		return refusal(err)
	}
	if f.unpaged = f.needsNoServer(); f.unpaged {
		return f.emitWhole()
	}
	conn, err := g.database.Reader(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()

	limit := f.config.Duration("max_wait_time")
	err = within(ctx, limit, func(ctx context.Context) error { return f.open(ctx, conn) })
	if err != nil {
		return err
	}
	if f.fresh && f.plan.Size > 0 && len(f.plan.Key) == 0 {
		f.config.Log().Warn("the table has no primary key to page by, so it is one page and must fit in the repository; "+
			"to cut it, name an indexed column in column_for_value_partitioning", "table", f.table)
	}
	started := time.Now()
	for range pagesPerTrigger {
		var page paging.Page
		err := within(ctx, limit, func(ctx context.Context) (err error) {
			page, err = f.plan.Next(ctx, conn, &f.Cursor)
			return err
		})
		if errors.Is(err, io.EOF) && f.Cursor.Done {
			break
		}
		if err == nil {
			err = f.emit(page)
		}
		if err != nil {
			return err
		}
		if f.session.Full() || time.Since(started) > trigger.Time {
			break
		}
	}
	return nil
}

func (f *firing) emit(page paging.Page) error {
	if f.Pages == 0 {
		f.saveMark()
	}
	file := f.create()
	size := f.plan.Size
	file.Set("generatetablefetch.whereClause", page.Where)
	file.Set(rangeAttribute, page.Range)
	file.Set(limitAttribute, strconv.FormatInt(size, 10))
	file.Set("generatetablefetch.offset", strconv.FormatInt(f.Pages*size, 10))
	content := f.session.Write(file)
	if _, err := io.WriteString(content, page.SQL); err != nil {
		return err
	}
	if err := content.Close(); err != nil {
		return err
	}
	f.session.Transfer(file, "success")
	f.Pages++
	return f.saveProgress()
}

// create makes the firing's next flowfile.
func (f *firing) create() *flow.FlowFile {
	file := f.session.Create(f.input)
	for _, stale := range []string{"fragment.count", "generatetablefetch.sql.error"} {
		file.Unset(stale)
	}
	for name, text := range f.attributes() {
		file.Set(name, text)
	}
	file.Set("fragment.index", strconv.FormatInt(f.Pages, 10))
	f.session.Join(file, f.batch())
	return file
}

// attributes are those that the firing's pages and its completion share.
func (f *firing) attributes() map[string]string {
	attributes := map[string]string{
		"generatetablefetch.tableName": f.TableName,
		"fragment.identifier":          f.ID,
	}
	if names := f.config.List("columns_to_return"); len(names) > 0 {
		attributes["generatetablefetch.columnNames"] = strings.Join(names, ", ")
	}
	if names := f.config.List("maximum_value_columns"); len(names) > 0 {
		attributes["generatetablefetch.maxColumnNames"] = strings.Join(names, ", ")
	}
	if lookBack := f.config.Text("look_back"); lookBack != "" {
		attributes[lookBackAttribute] = lookBack
	}
	return attributes
}
