// Package flow is Levada's engine: processors, wired through durable queues.
//
// To write a processor, implement [Processor] and declare it in a
// [ProcessorSpec]; package flowtest runs it in a test. To embed the engine, give
// [Open] a [Definition] and a [Registry].
//
// The engine keeps these invariants:
//
//  1. One commit. A session's flowfiles, queue moves, content references, state
//     and provenance become durable together, after its content.
//  2. Nothing is visible before it is durable. A flowfile that was taken stays
//     on its queue until the session commits; after a crash it comes again.
//  3. Every flowfile is accounted for. A commit fails if one was neither
//     transferred, removed nor kept, and a flow with a loose end is invalid.
//  4. Content is immutable and streamed. Clones and splits share it.
//  5. Backpressure is by count and by bytes, and cannot deadlock: a queue below
//     its limit admits a flowfile of any size, and held queues and edges that
//     close a cycle never block.
//  6. No polling. A processor wakes when work or room appears.
//  7. Three kinds of error. Bad data goes to a failure relationship, a transient
//     fault rolls back and is retried, and a [Fatal] one stops the flow.
//  8. The engine knows when a [Batch] of work is finished.
//  9. One owner. Other processes reach a running engine through its control socket.
//
// Inputs that wait for each other, in the bins of a [Gatherer], are under the same rules.
package flow
