package dialect

import (
	"context"
	"strconv"
)

// Savepoints implements Conn.Attempt for one connection. Attempts may nest.
type Savepoints struct {
	depth int
}

// Attempt runs work under a savepoint. exec runs one statement. If exec fails,
// the transaction is in doubt, and the connection must refuse to commit it.
func (s *Savepoints) Attempt(ctx context.Context, exec func(ctx context.Context, sql string) error, work func() error) error {
	s.depth++
	defer func() { s.depth-- }()
	savepoint := "SAVEPOINT levada_" + strconv.Itoa(s.depth)
	if err := exec(ctx, savepoint); err != nil {
		return transactionLost(ctx, err)
	}
	failure := work()
	if failure != nil {
		if err := exec(ctx, "ROLLBACK TO "+savepoint); err != nil {
			return transactionLost(ctx, failure)
		}
	}
	if err := exec(ctx, "RELEASE "+savepoint); err != nil {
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
