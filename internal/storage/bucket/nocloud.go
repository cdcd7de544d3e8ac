//go:build nocloud

package bucket

import "context"

func openCloud(_ context.Context, location Location, _ Options) (store, error) {
	return nil, failure(Unusable, "this levada was built with the tag nocloud, and has file:// but no %s://; use a build without it", location.Scheme)
}
