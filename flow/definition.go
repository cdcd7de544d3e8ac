package flow

import "time"

// Definition is a flow: what a flow file says, with its parameters filled in.
// Throughout, zero means the default.
type Definition struct {
	// Name may be empty. A repository refuses a flow of another name.
	Name        string
	Repository  RepositorySettings
	Services    []ServiceDefinition
	Processors  []ProcessorDefinition
	Connections []Connection
	Alerts      AlertSettings
	// Secrets are texts to keep out of logs and errors, besides the values of
	// secret properties.
	Secrets []string
}

// RepositorySettings tune the repository.
type RepositorySettings struct {
	// Compression is "none" (the default), "snappy" or "zstd".
	Compression string
	ZstdLevel   int
	// MinFreeDisk is the free space, in bytes, below which sources pause.
	MinFreeDisk int64
	// ProvenanceSize and ProvenanceAge bound the stored provenance.
	ProvenanceSize int64
	ProvenanceAge  time.Duration
}

// AlertSettings say when the levada command raises alerts; the engine raises
// none. A negative threshold turns its alert off.
type AlertSettings struct {
	// Webhook is a URL to post them to. It is a secret.
	Webhook string
	// Failures counts a processor's failed attempts in a row, and Held the held flowfiles.
	Failures, Held int64
	// Backpressure is how long a queue stays full.
	Backpressure time.Duration
	// LowDisk is the room, in bytes, that is left above MinFreeDisk.
	LowDisk int64
	// Lag is how far a target that follows a source may fall behind it.
	Lag time.Duration
	// KeptLog is how many bytes of its log that source may have to keep.
	KeptLog int64
}

// ServiceDefinition is one service of a flow.
type ServiceDefinition struct {
	Name, Type string
	Properties map[string]string
}

// ProcessorDefinition is one processor of a flow.
type ProcessorDefinition struct {
	Name, Type string
	Properties map[string]string
	// Schedule is "once", "on-start" (the default of a source), a duration or a
	// cron line. A processor with input runs whenever it has work, unless a
	// duration or a cron line paces it.
	Schedule    string
	Concurrency int
	// Terminate lists the relationships whose flowfiles are dropped.
	Terminate []string
	// Hold lists the relationships whose flowfiles wait for a person.
	Hold []string
	// Penalty is how long a penalized flowfile waits, and Yield how long a
	// processor that yields does.
	Penalty, Yield time.Duration
	Retry          Retry
	// Position places it on the canvas. It may be nil.
	Position *Position
	// Group frames it with others on the canvas. A slash parts a group from one inside it.
	Group string
}

// Position is the top left corner of a processor on the canvas, in pixels.
type Position struct {
	X, Y float64
}

// Retry bounds the attempts at work that keeps failing.
type Retry struct {
	Attempts int
	// Backoff is the first wait. It doubles up to MaxBackoff.
	Backoff, MaxBackoff time.Duration
}

// Connection is a queue between two processors.
type Connection struct {
	// Name names the queue. The default is "from:to", followed by ":" and the
	// first relationship for all but the first connection of such a pair.
	Name     string
	From, To string
	// Relationships default to "success".
	Relationships []string
	Backpressure  Backpressure
	// Prioritizer is "fifo" (the default), "oldest", "newest" or "priority".
	Prioritizer string
	// Expiration drops flowfiles that entered the flow longer ago.
	Expiration time.Duration
	// Ordered gives flowfiles to one task, strictly in order.
	Ordered bool
	// LoadBalanced lets workers take flowfiles from it, in a run that has any.
	LoadBalanced bool
}

// Backpressure is the depth at which a queue stops its producer. A negative
// limit is no limit.
type Backpressure struct {
	Count, Size int64
}
