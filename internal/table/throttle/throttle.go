// Package throttle limits how fast query results are read, to spare a live source.
package throttle

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/text/units"
)

// Rate is a number of rows, or of bytes of values, in a second. Zero is no limit.
type Rate struct {
	PerSecond int64
	Bytes     bool
}

var (
	perSecond = regexp.MustCompile(`\s*/\s*(?:s|sec|second)$`)
	ofRows    = regexp.MustCompile(`\s*rows?$`)
)

// Parse reads a rate such as "20MB", "20MiB/s", "5000 rows" or "5000rows/s". A
// bare number is rows, and empty text no limit.
func Parse(text string) (Rate, error) {
	if strings.TrimSpace(text) == "" {
		return Rate{}, nil
	}
	amount := perSecond.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "")
	if rows, err := units.Count(ofRows.ReplaceAllString(amount, "")); err == nil {
		return Rate{PerSecond: rows}, nil
	}
	if size, err := units.Size(amount); err == nil {
		return Rate{PerSecond: size, Bytes: true}, nil
	}
	return Rate{}, fmt.Errorf(`%s is not a rate; write the bytes or the rows in a second, such as "20MB" or "5000 rows"`, spelling.Quote(text))
}

// A result settles with the limiter this often in a second, if it has the whole
// rate to itself. What may be saved up covers a sleep that ran over.
const (
	paymentsPerSecond = 50
	paymentsInBurst   = 5
	// fixedBytes is what a value with no bytes of its own counts for.
	fixedBytes = 8
)

// Limiter shares one rate among any number of results. A nil one has no limit.
//
// It pauses between reads, with none pending, so a dialect's watch for stalls
// does not run meanwhile.
type Limiter struct {
	bucket *rate.Limiter
	bytes  bool
	// payment is how much a result reads before it settles.
	payment int
}

// New returns nil for a rate of zero.
func New(limit Rate) *Limiter {
	if limit.PerSecond <= 0 {
		return nil
	}
	payment := int(min(max(limit.PerSecond/paymentsPerSecond, 1), math.MaxInt32/paymentsInBurst))
	burst := int(min(int64(payment*paymentsInBurst), limit.PerSecond))
	return &Limiter{bucket: rate.NewLimiter(rate.Limit(limit.PerSecond), burst), bytes: limit.Bytes, payment: payment}
}

// Leaser puts the results of Query under the limit, on every connection that it leases.
func (l *Limiter) Leaser(lease dialect.Leaser) dialect.Leaser {
	if l == nil {
		return lease
	}
	return func(ctx context.Context) (dialect.Conn, error) {
		conn, err := lease(ctx)
		if err != nil {
			return nil, err
		}
		return &limitedConn{conn, l}, nil
	}
}

// charge takes an amount from the bucket, and returns how long to wait for it.
func (l *Limiter) charge(amount int) (wait time.Duration) {
	now := time.Now()
	for burst := l.bucket.Burst(); amount > 0; amount -= burst {
		wait = l.bucket.ReserveN(now, min(amount, burst)).DelayFrom(now)
	}
	return wait
}

func (l *Limiter) cost(row record.Row) (cost int) {
	if !l.bytes {
		return 1
	}
	for i := range row {
		if size := len(row[i].Bytes); size > 0 {
			cost += size
		} else {
			cost += fixedBytes
		}
	}
	return cost
}

type limitedConn struct {
	dialect.Conn
	limiter *Limiter
}

func (c *limitedConn) Query(ctx context.Context, sql string, args ...record.Value) (dialect.Rows, error) {
	rows, err := c.Conn.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return &limitedRows{Rows: rows, ctx: ctx, limiter: c.limiter}, nil
}

type limitedRows struct {
	dialect.Rows
	ctx     context.Context
	limiter *Limiter
	// owed is what has been read and not yet charged.
	owed int
	// cancelled is final, for a row was read and not handed on.
	cancelled error
}

// Read settles at the end too, or many small results would escape the limit.
func (r *limitedRows) Read() (record.Row, error) {
	if r.cancelled != nil {
		return nil, r.cancelled
	}
	row, err := r.Rows.Read()
	if err == nil {
		if r.owed += r.limiter.cost(row); r.owed < r.limiter.payment {
			return row, nil
		}
	}
	if wait := r.settle(); wait > 0 {
		select {
		case <-time.After(wait):
		case <-r.ctx.Done():
			r.cancelled = r.ctx.Err()
			return nil, r.cancelled
		}
	}
	return row, err
}

// Close leaves its debt for the next reader to wait out.
func (r *limitedRows) Close() error {
	r.settle()
	return r.Rows.Close()
}

func (r *limitedRows) settle() time.Duration {
	owed := r.owed
	r.owed = 0
	return r.limiter.charge(owed)
}
