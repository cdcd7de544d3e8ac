// Package storehook lets tests stand between the repository and its stores.
package storehook

// Store names one of the repository's two stores.
type Store string

// The stores.
const (
	Records Store = "records"
	Content Store = "content"
)

// Func is given every write to a store. Calling write applies and syncs it; a
// hook may instead fail it, delay it, or apply it and then report a failure.
type Func func(store Store, write func() error) error
