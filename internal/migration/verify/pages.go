package verify

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
)

const countTag = "/* levada count */ "

// errNoPages says that a key has turned out to be of no use for paging.
var errNoPages = errors.New("the table cannot be read in pages")

// planPages lets several connections share a large table. Each side has its own
// pages, since only its own server knows how its keys sort.
func (m *comparison) planPages(ctx context.Context) error {
	c, t := m.checker, m.table
	size := c.limits.pageSize(t.Source)
	if c.Workers < 2 || t.Hollow || m.expectedRows() < 2*size {
		return nil
	}
	if !t.Split && t.Query == "" && len(t.Key) > 0 {
		pages := paging.Plan{Syntax: c.Source, Table: t.Source.Name, Size: size, Filter: t.Filter, Unique: slices.Equal(t.Key, t.Identity)}
		if err := m.source.pageBy(ctx, pages, t.Key); err != nil {
			return err
		}
	}
	primary := m.copy.PrimaryKey()
	if primary == nil {
		return nil
	}
	var key []string
	for _, part := range primary.Parts {
		// Each boundary would cost a sort of the table.
		if primary.Method != "" || part.Column == "" || part.Prefix > 0 || part.Descending != primary.Parts[0].Descending {
			return nil
		}
		key = append(key, part.Column)
	}
	return m.target.pageBy(ctx, paging.Plan{Syntax: c.Target, Table: m.copy.Name, Size: size, Unique: true}, key)
}

// pageSize is in rows.
func (l limits) pageSize(table *schema.Definition) int64 {
	rowBytes := table.Bytes/max(table.Rows, 1) + 1
	return min(l.pageBytes/rowBytes+1, l.pageRows)
}

func (m *comparison) expectedRows() int64 {
	if m.source.lookup != nil {
		return int64(len(m.source.lookup.entries))
	}
	return max(m.table.Source.Rows, m.copy.Rows)
}

func (s *side) pageBy(ctx context.Context, pages paging.Plan, key []string) (err error) {
	if pages.Key, err = s.loadColumns(ctx, pages.Table, key); err != nil {
		return err
	}
	for i, column := range pages.Key {
		if column.Disordered {
			return nil
		}
		pages.Key[i].NotNull = column.NotNull && !column.NullInHeirs
	}
	s.pages = &pages
	return nil
}

// readPages holds the pages to the server's own count. The copy was read in pages
// too, so a row that they skip would be missed by both.
func (s *side) readPages(ctx context.Context, to collector) error {
	group, ctx := errgroup.WithContext(ctx)
	var counted int64
	if !s.pagesProven {
		group.Go(func() error {
			return s.try(ctx, func(conn dialect.Conn) error {
				return dialect.EachRow(ctx, lend(conn), countTag+s.query([]string{s.count}), func(row record.Row) { counted = row[0].Int })
			})
		})
	}
	var read atomic.Int64
	pages := pager{side: s}
	for range cap(s.slots) {
		group.Go(func() error {
			for {
				page, err := pages.next(ctx)
				if isEnd(err) {
					return nil
				} else if err != nil {
					return err
				}
				rows, err := s.readWhere(ctx, to, page.Where)
				if err != nil {
					return err
				}
				read.Add(rows)
			}
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if s.pagesProven = s.pagesProven || read.Load() == counted; !s.pagesProven {
		return errNoPages
	}
	return nil
}

// pager hands out the pages of one reading, to any goroutine.
type pager struct {
	*side
	mu     sync.Mutex
	cursor paging.Cursor
}

func (p *pager) next(ctx context.Context) (page paging.Page, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cursor.Done {
		return page, io.EOF
	}
	err = p.try(ctx, func(conn dialect.Conn) (err error) {
		page, err = p.pages.Next(ctx, conn, &p.cursor)
		return err
	})
	if hasCause(err, dialect.BadStatement, dialect.BadData) {
		return page, errNoPages
	}
	return page, err
}
