package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
)

var errNoMarkForFragments = errors.New("without maximum_value_columns a limit on fragments would leave rows unread; set them, or remove it")

// queryDatabaseTable makes the pages of a firing, and reads them itself.
//
//  1. A commit holds whole pages, with the progress past them. A page that is cut
//     short rolls back.
//  2. The mark moves with the last page of its window. Until then the progress
//     owes the rest, also from one firing to the next.
type queryDatabaseTable struct {
	config   flow.Config
	database *service
	format   resultFormat
}

// tableRead is one trigger. Pages counts the flowfiles of the firing.
type tableRead struct {
	*firing
	format resultFormat
	// rows is the most in a flowfile, batch the flowfiles in a commit, and
	// fragments those in a firing. 0 is no limit.
	rows, batch, fragments int64
}

func (q *queryDatabaseTable) Trigger(ctx context.Context, session *flow.Session) error {
	r := &tableRead{firing: &firing{session: session, written: q.config}, format: q.format}
	if err := r.configure(q.database); err != nil {
		return flow.Fatal(err)
	}
	err := r.advance(ctx, q.database)
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("read %s: %w", r.TableName, err); dialect.IsRefusal(err) {
		return flow.Fatal(err)
	}
	return stopIfHopeless(err)
}

func (r *tableRead) configure(syntax dialect.Syntax) (err error) {
	if r.config, err = r.written.For(nil); err != nil {
		return err
	}
	if r.rows = r.config.Int("max_rows_per_flowfile"); r.rows > 0 {
		r.batch, r.fragments = r.config.Int("output_batch_size"), r.config.Int("maximum_number_of_fragments")
	}
	if r.fragments > 0 && !hasMark(r.config) {
		return errNoMarkForFragments
	}
	if err := r.recall(); err != nil {
		return err
	}
	return r.readSource(syntax, layout{size: r.rowsIn(cmp.Or(r.batch, r.fragments))})
}

func (r *tableRead) rowsIn(flowFiles int64) int64 {
	return min(flowFiles, math.MaxInt32) * min(r.rows, math.MaxInt32)
}

// quota is the number of flowfiles after which this trigger commits.
func (r *tableRead) quota() int64 {
	quota := cmp.Or(r.batch, math.MaxInt64)
	if r.fragments > 0 {
		quota = min(quota, max(r.fragments-r.Pages, 1))
	}
	return quota
}

func (r *tableRead) advance(ctx context.Context, database *service) error {
	conn, err := database.Reader(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	limit := r.config.Duration("max_wait_time")
	if err := within(ctx, limit, func(ctx context.Context) error { return r.open(ctx, conn) }); err != nil {
		return err
	}
	r.nextMark = paging.Mark{Set: true, Key: r.Cursor.Window.Until}
	if r.unmarked && len(r.plan.Tracked) > 0 && r.config.Text("initial_load_strategy") == startAtCurrent {
		r.saveMark()
		return nil
	}
	if r.fresh && r.batch > 0 && len(r.plan.Key) == 0 {
		r.config.Log().Warn("the table has no key to read it by, so output_batch_size has no effect and all of it must fit in the repository",
			"table", r.table)
	}
	before, quota := r.Pages, r.quota()
	for !r.Cursor.Done && r.Pages-before < quota {
		r.plan.Size = r.rowsIn(quota - (r.Pages - before))
		if err := within(ctx, limit, func(ctx context.Context) error { return r.readPage(ctx, conn) }); err != nil {
			return err
		}
	}
	return r.conclude()
}

// conclude saves how far the firing has come.
func (r *tableRead) conclude() error {
	if r.rows > 0 && r.batch == 0 {
		r.session.Stamp("fragment.count", strconv.FormatInt(r.Pages, 10))
	}
	switch {
	case r.Cursor.Done && r.fresh && r.Pages == 0:
		return nil
	case r.Cursor.Done:
		r.saveMark()
		r.session.SetState(progressKey, "")
		return nil
	case r.fragments > 0 && r.Pages >= r.fragments:
		r.ID, r.Pages = uuid.NewString(), 0
	default:
		r.session.Again()
	}
	return r.saveProgress()
}

func (r *tableRead) nextPage(ctx context.Context, conn dialect.Conn) (paging.Page, error) {
	if len(r.plan.Key)+len(r.plan.Tracked) == 0 {
		r.Cursor.Done = true
		return r.plan.Whole()
	}
	return r.plan.Next(ctx, conn, &r.Cursor)
}

func (r *tableRead) readPage(ctx context.Context, conn dialect.Conn) error {
	page, err := r.nextPage(ctx, conn)
	if errors.Is(err, io.EOF) && r.Cursor.Done {
		return nil
	}
	if err != nil {
		return err
	}
	rows, err := conn.Query(ctx, page.SQL)
	if err != nil {
		return err
	}
	defer rows.Close()
	result := &lookahead{rows: rows}
	if err := result.advance(); err != nil {
		return err
	}
	for ; !result.ended; r.Pages++ {
		file := r.session.Create(nil)
		r.label(file)
		count, err := r.format.write(r.session, file, result, r.rows)
		if err != nil {
			return err
		}
		file.Set("querydbtable.row.count", strconv.FormatInt(count, 10))
		file.Note(page.SQL)
		r.session.Count(count)
		r.session.Transfer(file, "success")
	}
	return nil
}

func (r *tableRead) label(file *flow.FlowFile) {
	file.Set("tablename", r.TableName)
	for i, text := range r.nextMark.Key {
		file.Set("maxvalue."+strings.ToLower(r.plan.Tracked[i].Name), text)
	}
	if lookBack := r.config.Text("look_back"); lookBack != "" {
		file.Set(lookBackAttribute, lookBack)
	}
	if r.rows > 0 {
		file.Set("fragment.identifier", r.ID)
		file.Set("fragment.index", strconv.FormatInt(r.Pages, 10))
	}
}
