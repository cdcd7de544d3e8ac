package apply

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/value"
)

var (
	seed   = flag.Uint64("seed", 1, "of the random histories")
	rounds = flag.Int("rounds", 3, "of each random history, before and after the target gets its keys")
)

func TestTargetFollowsRandomHistories(t *testing.T) {
	for _, source := range dbtest.Engines[:2] {
		t.Run(source.Name, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, target *dbtest.Database) {
				t.Logf("-seed %d", *seed)
				m := &model{
					rig:    newRig(t, source.Fresh(t), target, modelDDL, "where", "shown=n < 5"),
					random: rand.New(rand.NewPCG(*seed, uint64(len(t.Name())))), state: state{}, states: []state{{}},
				}
				for round := range *rounds {
					m.round(round%2 == 1)
				}
				m.prepare()
				for range *rounds {
					m.round(false)
				}
			})
		})
	}
}

// round applies some dozens of transactions, to a copy that is exact or from later states.
func (m *model) round(loose bool) {
	first, start := len(m.batches), m.log.head
	m.childrenFirst = m.source.Engine == "mysql" && m.random.IntN(3) == 0
	for range 1 + m.random.IntN(6) {
		var transactions []txn
		for range 1 + m.random.IntN(12) {
			transactions = append(transactions, m.transaction())
		}
		m.batch(transactions...)
	}
	m.store(m.setup.Source, m.state)
	until := start
	if loose {
		until += 1 + m.random.IntN(m.log.head-start)
		m.copyLoosely(start, until)
	}
	mark, err := m.applier.Track(m.t.Context())
	must(m.t, err)
	must(m.t, m.applier.Forget(m.t.Context(), mark))
	for done := first; done < len(m.batches); {
		done = m.call(first, done, until, loose)
	}
	if standing := m.applier.Standing(); standing.Batch != int64(len(m.batches)) || standing.Refetched != "" {
		m.t.Fatalf("after %d batches: %+v", len(m.batches), standing)
	}
	if doubted := m.applier.Standing().Doubted; len(doubted) > 0 {
		m.store(m.setup.Target, m.state.filtered())
		must(m.t, m.applier.Trust(m.t.Context(), doubted))
	}
	if !loose {
		m.checkNotes(m.states[start])
	}
}

// call applies some batches, perhaps again, with a fault or a stop, and returns how many are done.
func (m *model) call(first, done, until int, loose bool) int {
	if m.random.IntN(4) == 0 {
		m.restart()
	}
	m.applier.windowBytes = []int{1, 700, 3000, windowBytes, windowBytes}[m.random.IntN(5)]
	from := max(first, done-m.random.IntN(2))
	batches := m.batches[from : done+1+m.random.IntN(len(m.batches)-done)]
	stopAt := m.log.head + 1
	if m.random.IntN(2) == 0 {
		stopAt = number(m.batches[done].Position) + m.random.IntN(6)
	}
	cut := m.proxy != nil && m.random.IntN(6) == 0
	if cut {
		m.proxy.CutAtCommit(1, dbtest.Moment(m.random.IntN(2)))
	}
	var last int
	outcome, err := m.applier.Apply(m.t.Context(), batches, func(txn change.Transaction) bool {
		last = number(txn.Position)
		return last >= stopAt
	})
	if cut {
		m.proxy.CutAtCommit(1<<30, dbtest.BeforeCommit)
	}
	if known, ok := errors.AsType[*dialect.Error](err); cut && ok && known.Cause == dialect.Transient {
		return max(done, from+outcome.Done)
	}
	must(m.t, err)
	reached := number(batches[len(batches)-1].Position)
	if outcome.Stopped {
		reached = last - 1
	} else if outcome.Done != len(batches) {
		m.t.Fatalf("%d of %d batches are done", outcome.Done, len(batches))
	}
	standing := m.applier.Standing()
	if len(standing.Doubted) > 0 && (!loose || m.source.Engine != "mysql") {
		m.t.Fatalf("only the cascades into a loose copy are a reason for doubt: %+v", standing)
	}
	if reached >= until && reached >= number(standing.Refetched) {
		m.compare(reached, standing.Doubted)
	}
	return from + outcome.Done
}

func (s state) filtered() state {
	s = s.clone()
	s["shown"] = slices.DeleteFunc(s["shown"], func(row record.Row) bool { return isNull(row[2]) || row[2].Int >= 5 })
	return s
}

// copyLoosely gives each key of the target its row from some state, and a table with no key those of one.
func (m *model) copyLoosely(start, until int) {
	copied := state{}
	for _, t := range modelTables {
		skip := start + m.random.IntN(2)*m.random.IntN(until-start+1)
		table := m.table(t.name)
		if table.Skip, table.Until = strconv.Itoa(skip), ""; t.keys == 0 || m.random.IntN(4) == 0 {
			copied[t.name] = m.states[skip].filtered()[t.name]
			continue
		}
		table.Until = strconv.Itoa(until)
		chosen := map[string]int{}
		for at := skip; at <= until; at++ {
			for _, row := range m.states[at].filtered()[t.name] {
				if _, known := chosen[t.key(row)]; !known {
					chosen[t.key(row)] = skip + m.random.IntN(until-skip+1)
				}
				if chosen[t.key(row)] == at {
					copied[t.name] = append(copied[t.name], row)
				}
			}
		}
	}
	m.store(m.setup.Target, copied)
	m.restart()
}

func spell(row record.Row, quote, separator string) string {
	texts := make([]string, len(row))
	for i, v := range row {
		if texts[i] = string(value.AppendText(nil, v)); isNull(v) {
			texts[i] = "NULL"
		} else if v.Kind == record.String {
			texts[i] = quote + texts[i] + quote
		}
	}
	return strings.Join(texts, separator)
}

func (m *model) store(db dialect.Database, s state) {
	if db == m.setup.Source && m.source.Engine == "mysql" {
		return // whose log has whole rows
	}
	conn, err := db.Writer(m.t.Context())
	must(m.t, err)
	defer conn.Release()
	exec := func(sql string) {
		_, err := conn.Exec(m.t.Context(), sql)
		must(m.t, err)
	}
	for _, t := range slices.Backward(modelTables) {
		exec("DELETE FROM " + t.name)
	}
	for _, t := range modelTables {
		var rows []string
		for _, row := range s[t.name] {
			rows = append(rows, spell(row, "'", ", "))
		}
		if len(rows) > 0 {
			exec("INSERT INTO " + t.name + " VALUES (" + strings.Join(rows, "), (") + ")")
		}
	}
}

func (m *model) compare(reached int, doubted []string) {
	conn, err := m.setup.Target.Reader(m.t.Context())
	must(m.t, err)
	defer conn.Release()
	for name, rows := range m.states[reached].filtered() {
		var want, got []string
		for _, row := range rows {
			want = append(want, spell(row, "", "|"))
		}
		result, err := conn.Query(m.t.Context(), "SELECT * FROM "+name)
		must(m.t, err)
		must(m.t, dialect.VisitRows(result, func(row record.Row) error {
			got = append(got, spell(row, "", "|"))
			return nil
		}))
		slices.Sort(want)
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" && !slices.Contains(doubted, name) {
			m.t.Fatalf("%s after transaction %d (-want +got):\n%s", name, reached, diff)
		}
	}
}

// checkNotes wants every key whose row is not as it was.
func (m *model) checkNotes(was state) {
	mark, err := m.applier.Track(m.t.Context())
	must(m.t, err)
	noted := map[string]bool{}
	must(m.t, m.applier.Changed(m.t.Context(), mark, func(table string, keys []record.Row) error {
		noted[table] = noted[table] || keys == nil
		for _, key := range keys {
			noted[table+string(imageOf(key))] = true
		}
		return nil
	}))
	for _, t := range modelTables {
		for _, sides := range [][2]state{{was, m.state}, {m.state, was}} {
			for _, row := range sides[0][t.name] {
				stayed := slices.ContainsFunc(sides[1][t.name], func(other record.Row) bool { return fmt.Sprint(row) == fmt.Sprint(other) })
				if !stayed && !noted[t.name] && !noted[t.name+t.key(row)] {
					m.t.Fatalf("row %s of %s has changed, and is not noted", spell(row, "", "|"), t.name)
				}
			}
		}
	}
}
