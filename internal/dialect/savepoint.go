package dialect

import (
	"cmp"
	"context"
	"strconv"
)

// Savepoints implements Conn.Attempt for one connection. Attempts may nest.
type Savepoints struct {
	// Words, if not nil, replace the standard's.
	Words *SavepointWords
	depth int
}

// SavepointWords each go before the name of a savepoint. Release is empty where
// the server has no such statement.
type SavepointWords struct{ Set, Undo, Release string }

var standardSavepoints = SavepointWords{Set: "SAVEPOINT", Undo: "ROLLBACK TO SAVEPOINT", Release: "RELEASE SAVEPOINT"}

// Attempt runs work under a savepoint. exec runs one statement. If exec fails,
// the transaction is in doubt, and the connection must refuse to commit it.
func (s *Savepoints) Attempt(ctx context.Context, exec func(ctx context.Context, sql string) error, work func() error) error {
	s.depth++
	defer func() { s.depth-- }()
	words, name := cmp.Or(s.Words, &standardSavepoints), " levada_"+strconv.Itoa(s.depth)
	if err := exec(ctx, words.Set+name); err != nil {
		return transactionLost(ctx, err)
	}
	failure := work()
	if failure != nil {
		if err := exec(ctx, words.Undo+name); err != nil {
			return transactionLost(ctx, failure)
		}
	}
	if words.Release == "" {
		return failure
	}
	if err := exec(ctx, words.Release+name); err != nil {
		return transactionLost(ctx, err)
	}
	return failure
}

// transactionLost keeps only the text of err, so that no caller can find a
// cause in it and carry on.
func transactionLost(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return Errorf(Transient, "the transaction was lost: %s", err.Error())
}
