package assess

import (
	"context"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// progressRows is how many rows are read between two reports of progress.
const progressRows = 1024

// pageScan judges the rows of one page. Its tally counts only if it reaches the
// end, so a page that is read again counts once.
type pageScan struct {
	*tally
	number int
	judges []*judge
	key    []string
	// pending are the changes in the current row.
	pending []change
}

func (s *scanner) scanPage(ctx context.Context, t *tableScan, number int, where string) (*tally, error) {
	p := pageScan{number: number, key: t.key}
	for _, index := range t.risky {
		p.judges = append(p.judges, s.newJudge(t.Table, index))
	}
	err := retrying(ctx, func() error {
		p.tally = newTally(len(p.judges))
		return s.query(ctx, t.Select(s.source, t.selected, where), func(rows dialect.Rows) error {
			for {
				row, err := rows.Read()
				if isEnd(err) {
					s.progress(p.rows % progressRows)
					return nil
				} else if err != nil {
					return err
				}
				if p.judgeRow(row); p.rows%progressRows == 0 {
					s.progress(progressRows)
				}
			}
		})
	})
	return p.tally, err
}

// judgeRow goes on past the first refusal, so that one scan finds every rule that is needed.
func (p *pageScan) judgeRow(row record.Row) {
	p.rows++
	p.pending = p.pending[:0]
	refused := false
	for column, j := range p.judges {
		used, err := j.decide(row[column])
		if err != nil {
			refused = true
			p.countFault(row, column, causeOf(err))
		}
		for _, rule := range used {
			p.pending = append(p.pending, change{column, rule})
		}
	}
	if refused { // it is set aside as it came
		p.setAside++
		return
	}
	for _, change := range p.pending {
		p.changes[change]++
	}
}

func (p *pageScan) countFault(row record.Row, column int, cause string) {
	gist, fix := gistOf(cause), p.judges[column].advise(row[column])
	f := p.find(column, gist, fix)
	if f == nil {
		var key []string
		for i, name := range p.key {
			key = append(key, name+"="+brief(row[len(p.judges)+i]))
		}
		f = &fault{
			fix: fix, gist: gist, page: p.number,
			reason: reasonOf(cause), key: strings.Join(key, ", "), value: brief(row[column]),
		}
		p.faults[column] = append(p.faults[column], f)
	}
	f.rows++
}
