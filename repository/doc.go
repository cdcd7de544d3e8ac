// Package repository stores flowfiles, queues, content, state and provenance
// in one directory.
//
// It serves the engine in package flow and is not a stable API: it may change
// in any release. What is stable is the directory, which every later release
// opens; docs/architecture.md describes it.
//
// There are two Badger stores, one for content and one for records, and no
// transaction spans both. Order does that work:
//
//  1. Content is synced before a record refers to it. Commit refuses otherwise.
//  2. A commit is one synced transaction of the records, or a journal that one
//     marker publishes. It returns, and can be seen, only after that sync.
//  3. Content is deleted only after its last reference is durably gone. Open
//     deletes what a crash has left in between.
//  4. After a failed write nothing more is written or deleted, until Open.
package repository
