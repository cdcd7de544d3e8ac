package database

import (
	"context"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
)

// refusal marks an error as one that no retry mends. It keeps nil.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	return &dialect.Error{Cause: dialect.BadStatement, Err: err}
}

// within runs work under max_wait_time. Running out of time is transient, as
// the usual causes are a lock and a busy server.
func within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	if limit == 0 {
		return work(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := work(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("not done within max_wait_time (%s)", limit)
	}
	return err
}
