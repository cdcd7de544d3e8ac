package demo

import (
	"context"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/wait"
)

const freeFor, busyFor = 6 * time.Second, 5 * time.Second

// Crowd plays another user of a SQLite database: until the context ends, it holds
// the write lock now and then, if that is wanted. A turn that fails is left out.
func Crowd(ctx context.Context, url string, wanted func() bool) {
	for wait.For(ctx, freeFor) == nil {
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
		_ = wait.For(ctx, busyFor)
	}
}
