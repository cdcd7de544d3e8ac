package apply

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// ahead knows the keys whose rows were read from the source, and so from the future of the log.
//
//  1. position is after every transaction that any of those reads could see.
//  2. It may name too many keys, as after a rollback, and never too few. When they
//     are not known or too many, it names all.
type ahead struct {
	position string
	covers   func(change.Transaction) bool
	all      bool
	keys     map[*table]map[uint64]struct{}
	count    int
	// covered is the answer of covers for txn.
	txn     *transaction
	covered bool
}

const mostKeysAhead = 1 << 17

var keySeed = maphash.MakeSeed()

func (a *ahead) during(txn *transaction) bool {
	if a.position == "" {
		return false
	}
	if a.txn != txn {
		a.txn, a.covered = txn, a.covers(txn.Transaction)
	}
	return a.covered
}

func (a *ahead) has(t *table, key image) bool {
	_, found := a.keys[t][maphash.Bytes(keySeed, key)]
	return found || a.all && !t.keyless
}

func (a *ahead) hasAny(t *table) bool { return len(a.keys[t]) > 0 || a.all && !t.keyless }

func (a *ahead) add(t *table, key image) {
	if a.count++; a.all || a.count > mostKeysAhead {
		a.all, a.keys = true, nil
		return
	}
	if a.keys == nil {
		a.keys = map[*table]map[uint64]struct{}{}
	}
	if a.keys[t] == nil {
		a.keys[t] = map[uint64]struct{}{}
	}
	a.keys[t][maphash.Bytes(keySeed, key)] = struct{}{}
}

func (a *ahead) extend(log dialect.Log, position string) error {
	covers, err := log.Covers(position)
	if err == nil {
		a.position, a.covers, a.txn = position, covers, nil
	}
	return err
}

// follow takes the position that the ledger has.
func (a *ahead) follow(log dialect.Log, stored string) error {
	switch {
	case stored == "":
		*a = ahead{}
	case a.position == "" || !log.Reached(a.position, stored):
		a.all, a.keys = true, nil
		return a.extend(log, stored)
	}
	return nil
}

// refetch completes rows from the source, and writes them. One that is no longer there is left to the changes to come.
func (p *pass) refetch(n *tableNet, effects []*effect) error {
	t := n.table
	if len(effects) == 0 || p.doubted(t) {
		return nil
	}
	all := make([]int, len(t.columns))
	for i := range all {
		all[i] = i
	}
	for _, g := range p.groupByColumns(all, effects) {
		lacking := slices.DeleteFunc(slices.Clone(all), func(at int) bool { return slices.Contains(g.columns, at) })
		for chunk := range slices.Chunk(g.effects, keysInQuery) {
			for len(chunk) > 0 && !p.doubted(t) {
				var err error
				if chunk, err = p.refetchSome(n, lacking, chunk); err != nil {
					return err
				}
			}
		}
	}
	head, err := p.setup.Log.Head(p.ctx)
	if err != nil {
		return ofSource(err)
	}
	p.entry.Refetched = head
	return p.ahead.extend(p.setup.Log, head)
}

// refetchSome returns the effects that it had no room for.
func (p *pass) refetchSome(n *tableNet, lacking []int, effects []*effect) (rest []*effect, err error) {
	t := n.table
	waiting := make(map[string]*effect, len(effects))
	for _, e := range effects {
		waiting[e.key.text()] = e
		p.ahead.add(t, e.key)
	}
	var found []*effect
	bytes := 0
	err = p.readSource(t, lacking, effects, func(fetched record.Row) error {
		key := imageOf(fetched[:t.keys])
		e := waiting[key.text()]
		if e == nil {
			// The source now spells the key in another way.
			p.doubt(t)
			return errEnough
		}
		row := e.row.values(nil)
		for i, at := range lacking {
			row[at] = fetched[t.keys+i]
		}
		delete(waiting, key.text())
		e.row, found = imageOf(row), append(found, e)
		if bytes += len(e.row); bytes > p.windowBytes {
			rest = slices.DeleteFunc(slices.Clone(effects), func(e *effect) bool { return waiting[e.key.text()] == nil })
			return errEnough
		}
		return nil
	})
	switch {
	case dialect.IsRefusal(err):
		// The table has changed since, as the log will say.
		p.doubt(t)
		return nil, nil
	case err != nil && err != errEnough: //nolint:errorlint // it comes back as it is
		return nil, ofSource(err)
	}
	if err := p.sift(n, found); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(e *effect) bool { return e.row == nil })
	err = p.writeWhole(t, found)
	for _, e := range found {
		e.row = e.key // lets go of the long values
	}
	return rest, err
}

func (p *pass) readSource(t *table, lacking []int, effects []*effect, visit func(record.Row) error) error {
	source := p.setup.Source
	var wanted []string
	for _, at := range slices.Concat(t.key, lacking) {
		wanted = append(wanted, source.Quote(t.columns[at].from.Name))
	}
	var key []schema.Column
	for _, c := range t.columns[:t.keys] {
		key = append(key, c.from.Column)
	}
	keys := make([]record.Row, len(effects))
	for i, e := range effects {
		keys[i] = e.key.values(nil)
	}
	condition, args := among(source, key, keys)
	unfiltered := *t.Table.Table
	unfiltered.Filter = ""
	conn, err := source.Reader(p.ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	rows, err := conn.Query(p.ctx, unfiltered.Select(source, wanted, condition), args...)
	if err != nil {
		return err
	}
	return dialect.VisitRows(rows, visit)
}

// ErrSource marks a fault of the source, which says nothing about the target.
var ErrSource = errors.New("the source")

// ofSource keeps the source's refusal from being taken for the target's.
func ofSource(err error) error {
	if dialect.IsRefusal(err) {
		return dialect.Errorf(dialect.Unusable, "read a row from the source: %s", err.Error())
	}
	return fmt.Errorf("read a row from %w: %w", ErrSource, err)
}
