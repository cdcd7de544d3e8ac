package database

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// generations keeps a processor's side of the ledger in its state, and decides
// when the ledger may forget.
//
//  1. Nothing is loaded until the state durably says that its generation is
//     open. From then on a target without the run's row stops the flow, also
//     between runs and with nothing to load.
//  2. A generation ends only when none of its deliveries can be replayed: either
//     no flowfile is left, or the target has no more entries than the sessions
//     that have committed here have acknowledged.
//  3. The state moves to the next generation first, and the target follows. So a
//     target that is ahead was moved by another copy of this repository.
//  4. A generation ends only if the target still has every delivery that was
//     acknowledged, and the next opens only on a target that has followed. So a
//     target that has lost commits stops the flow.
//  5. Under drop_ledger the run itself ends, when no flowfile is left. The state
//     says so before the run's row goes, and what comes later is a new run.
//  6. The state announces a run before the target gets its row. So no kill leaves
//     a row there that nobody would ever delete.
type generations struct {
	config   flow.Config
	database dialect.Database
	table    schema.TableName
	// nonce starts a run if the state has none. Concurrent triggers agree on it,
	// and a reset of the state makes a new processor, with another. It changes
	// only while no trigger runs.
	nonce string

	mutex sync.Mutex
	// counting holds the counters that uncommitted sessions have raised.
	counting map[int]bool
}

// The keys of the state. The dot keeps them out of an export, for a run belongs
// to one repository.
const (
	ledgerPrefix  = ".ledger."
	nonceKey      = delivery.NonceKey
	generationKey = ".ledger.generation"
	// announcedKey is the nonce of the run that is open, or about to be. It is a key
	// apart, since a slow trigger may write it after another has opened the run.
	announcedKey = ".ledger.announced"
	// phaseKey is phaseOpen, phasePruning, phaseLeaving or absent.
	phaseKey = ".ledger.phase"
	// The keys with this prefix add up to the deliveries acknowledged in this generation.
	acknowledgedPrefix = ".ledger.acknowledged."

	phaseOpen    = "open"
	phasePruning = "pruning"
	phaseLeaving = "leaving"
)

func newGenerations(config flow.Config, database dialect.Database, table schema.TableName) *generations {
	return &generations{config: config, database: database, table: table, nonce: rand.Text(), counting: map[int]bool{}}
}

func (g *generations) ledger(state map[string]string) (*delivery.Ledger, error) {
	generation, err := strconv.ParseInt(state[generationKey], 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%w: the state's %s is %q", delivery.ErrOutOfStep, generationKey, state[generationKey])
	}
	run := delivery.Digest(g.config.RunID(), g.config.Name(), state[nonceKey])
	return &delivery.Ledger{Database: g.database, Table: g.table, Run: run, Generation: generation}, nil
}

// opened returns the ledger if it is open. Otherwise it takes a step towards
// that and returns nil, for the session has to commit first.
func (g *generations) opened(ctx context.Context, session *flow.Session) (*delivery.Ledger, error) {
	state := session.State()
	if state[phaseKey] == phaseOpen {
		return g.ledger(state)
	}
	if state[phaseKey] == phaseLeaving {
		if err := g.leave(ctx, state); err != nil {
			return nil, err
		}
		state = map[string]string{announcedKey: state[announcedKey]}
	}
	if state[nonceKey] == "" {
		if state[announcedKey] == "" {
			session.SetState(announcedKey, g.nonce)
			return nil, nil
		}
		state = map[string]string{nonceKey: state[announcedKey], generationKey: "1"}
	}
	ledger, err := g.ledger(state)
	if err != nil {
		return nil, err
	}
	if state[phaseKey] == phasePruning {
		if err := ledger.Prune(ctx); err != nil {
			return nil, err
		}
	}
	if err := ledger.Open(ctx, g.config.Name()); err != nil {
		return nil, err
	}
	session.SetState(nonceKey, state[nonceKey])
	session.SetState(generationKey, state[generationKey])
	session.SetState(phaseKey, phaseOpen)
	return nil, nil
}

// acknowledge counts deliveries with the session's commit. Concurrent sessions
// raise different counters, or one would overwrite the other.
func (g *generations) acknowledge(session *flow.Session, deliveries int64) {
	g.mutex.Lock()
	counter := 0
	for g.counting[counter] {
		counter++
	}
	g.counting[counter] = true
	g.mutex.Unlock()

	key := acknowledgedPrefix + strconv.Itoa(counter)
	count, _ := strconv.ParseInt(session.State()[key], 10, 64)
	session.SetState(key, strconv.FormatInt(count+deliveries, 10))
	session.OnCommit(func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		delete(g.counting, counter)
	})
}

func (g *generations) settle(ctx context.Context, session *flow.Session, held int64) error {
	state := session.State()
	ends := held == 0 && g.config.Bool("drop_ledger")
	if state[nonceKey] == "" {
		if ends && state[announcedKey] != "" {
			// It loaded nothing, but the target may have its row.
			session.SetState(nonceKey, state[announcedKey])
			session.SetState(generationKey, "1")
			g.end(session)
		}
		return nil
	}
	ledger, err := g.ledger(state)
	if err != nil {
		return err
	}
	switch state[phaseKey] {
	case "":
		if err := ledger.Check(ctx); err != nil || !ends {
			return err
		}
		g.end(session)
		return nil
	case phaseLeaving:
		return g.drop(ctx, session, ledger)
	case phasePruning:
		session.SetState(phaseKey, "")
		if ends {
			session.Again()
		}
		return ledger.Prune(ctx)
	}
	var acknowledged int64
	var counters []string
	for key, text := range state {
		if strings.HasPrefix(key, acknowledgedPrefix) {
			count, _ := strconv.ParseInt(text, 10, 64)
			acknowledged, counters = acknowledged+count, append(counters, key)
		}
	}
	switch delivered, err := ledger.Count(ctx); {
	case err != nil:
		return err
	case delivered < acknowledged:
		return fmt.Errorf("%w: table %s holds %d of the %d deliveries that were committed, so the target has lost rows; "+
			"it was restored from a backup, or failed over to a replica that lagged", delivery.ErrOutOfStep, g.table, delivered, acknowledged)
	case delivered > acknowledged && held > 0:
		return nil
	}
	for _, key := range counters {
		session.SetState(key, "")
	}
	if ends {
		g.end(session)
		return nil
	}
	session.SetState(generationKey, strconv.FormatInt(ledger.Generation+1, 10))
	session.SetState(phaseKey, phasePruning)
	session.Again()
	return nil
}

// lost reports that the state has a run which the target does not know.
func (g *generations) lost(ctx context.Context, state map[string]string) (bool, error) {
	if state[nonceKey] == "" || state[phaseKey] == phaseLeaving {
		return false, nil
	}
	ledger, err := g.ledger(state)
	if err != nil {
		return false, err
	}
	return ledger.Lost(ctx)
}

// forget gives up the run. It is for a caller who knows that nothing can be replayed.
func (*generations) forget(session *flow.Session) {
	for key := range session.State() {
		if strings.HasPrefix(key, ledgerPrefix) {
			session.SetState(key, "")
		}
	}
}

// end notes that the run is over, and asks to be settled again.
func (g *generations) end(session *flow.Session) {
	g.nonce = rand.Text()
	session.SetState(announcedKey, "")
	session.SetState(phaseKey, phaseLeaving)
	session.Again()
}

func (g *generations) leave(ctx context.Context, state map[string]string) error {
	ledger, err := g.ledger(state)
	if err != nil {
		return err
	}
	return ledger.Leave(ctx)
}

// drop takes an ended run out of the ledger and the state.
func (g *generations) drop(ctx context.Context, session *flow.Session, ledger *delivery.Ledger) error {
	if err := ledger.Leave(ctx); err != nil {
		return err
	}
	switch err := ledger.DropIfUnused(ctx); {
	case errors.Is(err, delivery.ErrKept):
		g.config.Log().Warn(err.Error())
	case err != nil:
		return err
	}
	for _, key := range []string{nonceKey, generationKey, phaseKey} {
		session.SetState(key, "")
	}
	return nil
}
