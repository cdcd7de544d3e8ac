// Package wait pauses for as long as a context allows.
package wait

import (
	"context"
	"time"
)

// For returns nil once the time has passed, or the context's error if that ends first.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
