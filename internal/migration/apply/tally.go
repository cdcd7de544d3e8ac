package apply

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
)

// tally is what the intake has found in one batch.
type tally struct {
	batch  int64
	whole  bool
	counts map[*table]*count
}

type count struct {
	table      *table
	changes    int64
	mended     map[string]int64
	superseded []string
	// unadmitted has the filter's values of mended rows, which count only if they meet it, and uses their rules.
	unadmitted []record.Row
	uses       [][]string
	bytes      int
}

func (t *tally) of(fed *table) *count {
	if t.counts == nil {
		t.counts = map[*table]*count{}
	}
	if t.counts[fed] == nil {
		t.counts[fed] = &count{table: fed, mended: map[string]int64{}}
	}
	return t.counts[fed]
}

func (in *intake) countUses(c *count, row record.Row) error {
	if c.table.Filter == "" || lacksAny(row, c.table.filtered) {
		c.add(in.used)
		return nil
	}
	kept := imageOf(pick(row, c.table.filtered))
	c.unadmitted, c.uses = append(c.unadmitted, kept.values(nil)), append(c.uses, slices.Clone(in.used))
	if c.bytes += len(kept); len(c.unadmitted) < rowsToAdmit && c.bytes < in.windowBytes/8 {
		return nil
	}
	return in.countAdmitted(c)
}

func (c *count) add(rules []string) {
	for _, rule := range rules {
		c.mended[rule]++
	}
}

func (in *intake) countFiltered(t *tally) error {
	for _, c := range t.counts {
		if err := in.countAdmitted(c); err != nil {
			return err
		}
	}
	return nil
}

func (in *intake) countAdmitted(c *count) error {
	if len(c.unadmitted) == 0 {
		return nil
	}
	admitted, err := in.admit(in.ctx, c.table, c.unadmitted)
	if err != nil && !isRefusal(err) { // the writing meets that too, and names the row
		return err
	}
	for i, counts := range admitted {
		if counts {
			c.add(c.uses[i])
		}
	}
	c.unadmitted, c.uses, c.bytes = nil, nil, 0
	return nil
}

// outcome is of all that was read if that has been committed, and otherwise of the replays.
func (in *intake) outcome(committed bool) Outcome {
	outcome := Outcome{
		Stopped: committed && in.stopped,
		Changes: map[string]int64{}, Mended: map[string]map[string]int64{}, Superseded: map[string][]string{},
	}
	for _, tally := range in.tallies {
		done := tally.whole && (committed || tally.batch < in.from.batch)
		if !done && !committed {
			break
		}
		for t, c := range tally.counts {
			// A batch that is not done is read again, and equal rows with no key would then count twice.
			if len(c.superseded) > 0 && (done || !t.keyless) {
				outcome.Superseded[t.Name] = append(outcome.Superseded[t.Name], c.superseded...)
			}
			if done && c.changes > 0 {
				outcome.add(t.Name, c)
			}
		}
		if done {
			outcome.Done++
		}
	}
	return outcome
}

func (o *Outcome) add(name string, c *count) {
	o.Changes[name] += c.changes
	for rule, uses := range c.mended {
		if o.Mended[name] == nil {
			o.Mended[name] = map[string]int64{}
		}
		o.Mended[name][rule] += uses
	}
}
