package demo

import (
	"context"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

const freeFor, busyFor = 6 * time.Second, 5 * time.Second

// Crowd plays another user of a SQLite database: until the context ends, it holds
// the write lock now and then, if that is wanted. A turn that fails is left out.
func Crowd(ctx context.Context, url string, wanted func() bool) {
	for sleep(ctx, freeFor) {
		if wanted() {
			holdLock(ctx, url)
		}
	}
}

func holdLock(ctx context.Context, url string) {
	database, err := open.Database(url, dialect.Options{})
	if err != nil {
		return
	}
	defer database.Close()
	conn, err := database.Writer(ctx)
	if err != nil {
		return
	}
	defer conn.Release()
	if conn.Begin(ctx) == nil {
		sleep(ctx, busyFor)
	}
}

func sleep(ctx context.Context, length time.Duration) (whole bool) {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
