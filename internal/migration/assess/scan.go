package assess

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/throttle"
	"github.com/levada-flow/levada/internal/wait"
)

// A read that fails for a reason that may pass is tried so often, after ever longer pauses.
const (
	attempts   = 4
	firstPause = 250 * time.Millisecond
)

// scanner reads the columns at risk, a page at a time. It takes no snapshot: a
// count needs none, and some servers pause their writers to give one.
type scanner struct {
	plan     *plan.Plan
	source   dialect.Database
	read     dialect.Leaser
	adopted  map[*plan.Table]bool
	progress func(rows int64)
	// screener and types are the target's, or nil.
	screener dialect.Screener
	types    dialect.TypeReader
	// notes are about the columns that cannot be judged.
	notes []schema.Note
	// text is the column that the target would get for text of any length.
	text schema.Column
	// loose says that the source lets a column hold values of any type.
	loose bool
}

func newScanner(request Request, p *plan.Plan, adopted map[*plan.Table]bool, rate throttle.Rate) *scanner {
	s := &scanner{
		plan: p, source: request.Source, read: throttle.New(rate).Leaser(request.Source.Reader),
		adopted: adopted, progress: request.Progress, loose: isLoose(request.Source),
	}
	if s.progress == nil {
		s.progress = func(int64) {}
	}
	designer := request.Target.Designer
	if request.Target.Database != nil {
		designer = request.Target.Database
	}
	s.screener, _ = designer.(dialect.Screener)
	s.types, _ = designer.(dialect.TypeReader)
	s.text = textColumn(designer, p.Target.Server)
	return s
}

func isLoose(source dialect.Syntax) bool { return source.Keeping(schema.Type{}) == dialect.Loose }

func textColumn(designer dialect.Designer, target schema.Server) schema.Column {
	column := schema.ColumnDefinition{Column: schema.Column{Name: "c", Type: schema.Type{Kind: record.String}}, Was: "c", Family: schema.Text}
	table := &schema.Definition{Name: schema.TableName{Schema: target.DefaultSchema, Name: "t"}, Columns: []schema.ColumnDefinition{column}}
	return designer.Design(&schema.Catalogue{Tables: []*schema.Definition{table}}, target).Tables[0].Columns[0]
}

// tableScan is the scan of one table.
type tableScan struct {
	*plan.Table
	// risky are indexes of Pairs. A query selects those columns, and then the key.
	risky    []int
	key      []string
	selected []string

	mutex sync.Mutex
	tally *tally
	err   error
}

func (s *scanner) scan(ctx context.Context) (*Scan, error) {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(s.plan.Settings.Workers)
	var scans []*tableScan
	for _, table := range largestFirst(s.plan.Tables) {
		t := s.prepare(table)
		if len(t.risky) == 0 || ctx.Err() != nil {
			continue
		}
		scans = append(scans, t)
		err := s.eachPage(ctx, t, func(number int, where string) {
			workers.Go(func() error { return t.settle(s.scanPage(ctx, t, number, where)) })
		})
		if err = t.settle(nil, err); err != nil {
			workers.Go(func() error { return err })
		}
	}
	stopped := context.Cause(ctx)
	if err := cmp.Or(workers.Wait(), stopped); err != nil {
		return nil, err
	}
	return summarize(scans), nil
}

func (s *scanner) prepare(table *plan.Table) *tableScan {
	t := &tableScan{Table: table, key: keyOf(table)}
	for i, pair := range table.Pairs {
		if !table.Hollow && !pair.To.Generated && s.knowType(table, i) && s.newJudge(table, i).atRisk {
			t.risky, t.selected = append(t.risky, i), append(t.selected, s.source.Quote(pair.From.Name))
		}
	}
	for _, column := range t.key {
		t.selected = append(t.selected, s.source.Quote(column))
	}
	t.tally = newTally(len(t.risky))
	return t
}

// knowType completes the type of a column for which the user has named one, or says that it cannot.
func (s *scanner) knowType(t *plan.Table, index int) (known bool) {
	to := &t.Pairs[index].To
	takesAnything := s.text.Type.Kind == record.Null
	if s.adopted[t] || t.Wanted.Columns[index].Override == "" || to.Type.Kind != record.Null || takesAnything {
		return true
	}
	if s.types != nil {
		if read, known := s.types.ReadType(to.Type.SQL, s.plan.Target.Server); known {
			to.Type = read
			return true
		}
	}
	s.notes = append(s.notes, schema.Note{
		Table: t.Name, Subject: "column " + t.Pairs[index].From.Name, Kind: schema.Caution,
		Text: "was not scanned, since only the target's server knows what " + to.Type.SQL + " holds",
	})
	return false
}

// eachPage cuts a table as a migration would, and gives the condition of each page.
func (s *scanner) eachPage(ctx context.Context, t *tableScan, visit func(number int, where string)) error {
	if t.Split || t.ChunkRows == 0 || t.Query != "" {
		visit(0, "")
		return nil
	}
	pages := paging.Plan{
		Syntax: s.source, Table: t.Source.Name, Only: t.Only, Filter: t.Filter, Size: t.ChunkRows, Unique: slices.Equal(t.Key, t.Identity),
	}
	for _, name := range t.Key {
		column := t.Source.Column(name).Column
		if s.loose {
			column.Type = schema.Type{SQL: column.Type.SQL}
		}
		pages.Key = append(pages.Key, column)
	}
	var cursor paging.Cursor
	for number := 0; !t.failed(); number++ {
		var page paging.Page
		err := retrying(ctx, func() error {
			conn, err := s.read(ctx)
			if err != nil {
				return err
			}
			defer conn.Release()
			if page, err = pages.Next(ctx, conn, &cursor); isEnd(err) {
				return nil
			}
			return err
		})
		if err != nil || page.Where == "" {
			return err
		}
		visit(number, page.Where)
	}
	return nil
}

func (t *tableScan) failed() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.err != nil
}

// settle takes in what was found, and returns only an error that ends the whole scan.
func (t *tableScan) settle(found *tally, err error) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err == nil && found != nil {
		t.tally.add(found)
	}
	if t.err = cmp.Or(t.err, err); err != nil && endsScan(err) {
		return fmt.Errorf("scan %s: %w", t.Name, err)
	}
	return nil
}

// endsScan reports that other tables would fare no better.
func endsScan(err error) bool {
	cause := dialect.CauseOf(err)
	return cause == dialect.Transient || cause == dialect.Unusable
}

func (s *scanner) query(ctx context.Context, sql string, use func(dialect.Rows) error) error {
	conn, err := s.read(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	rows, err := conn.Query(ctx, tag+sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	return use(rows)
}

func retrying(ctx context.Context, work func() error) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, pause*4 {
		err := work()
		if err == nil || attempt == attempts || dialect.CauseOf(err) != dialect.Transient {
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

// isEnd tells the end of the rows from a cut connection, whose error may wrap io.EOF.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // see above
}
