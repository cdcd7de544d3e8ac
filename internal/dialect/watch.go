package dialect

import "context"

// Watch abandons a connection if ctx ends before stop is called. Abandon may be
// called twice, so that it has taken effect when stop returns.
func Watch(ctx context.Context, abandon func()) (stop func()) {
	unwatch := context.AfterFunc(ctx, abandon)
	return func() {
		if !unwatch() {
			abandon()
		}
	}
}
