package flow

import (
	"context"
	"io"
	"time"
)

// Processor does one step of a flow. It may also implement io.Closer,
// Starter, Settler and Gatherer.
type Processor interface {
	// Trigger does a bounded piece of work. When it returns nil, the engine
	// commits the session. An error or a panic rolls the session back: a Fatal
	// error then stops the flow, and any other is retried with backoff. Bad data
	// is no error: transfer it to a failure relationship, with its reason.
	//
	// Up to the processor's concurrency, calls run at once.
	Trigger(ctx context.Context, session *Session) error
}

// Starter is a processor with work to do before a flow moves.
type Starter interface {
	// Start runs once in each Run, and after each Apply, before any trigger of any
	// processor. Its session has no input. Errors count as a trigger's do, but the
	// flow stops when the attempts are spent.
	Start(ctx context.Context, session *Session) error
}

// Settler is a processor with work to do when the flow goes idle.
type Settler interface {
	// Settle runs when only held flowfiles are left (held is their number) and
	// no trigger runs anywhere. Its session has state but no input. It is called
	// again if it asks with Session.Again. If it emits a flowfile the flow goes on,
	// and later Settlers wait. A Fatal error stops the flow, and any other is only logged.
	Settle(ctx context.Context, session *Session, held int64) error
}

// Input says whether a processor takes incoming connections.
type Input uint8

// The choices for Input. A processor with no incoming connection is a source.
const (
	InputRequired Input = iota
	InputOptional
	InputForbidden
)

// ProcessorSpec declares a type of processor, once, for the engine, the
// validator, the reference and the JSON Schema.
type ProcessorSpec struct {
	Type string
	// Summary is one sentence. Description is Markdown and may be empty.
	Summary, Description string
	// Example is some properties in YAML, a line for each.
	Example string
	NiFi    NiFi
	Input   Input
	// Serial limits it to one task at a time.
	Serial bool
	// Ingests says that it brings data into the repository, so it pauses when
	// disk is low. Every source does, but an Endless one.
	Ingests bool
	// Endless marks a source whose triggers mostly wait for the outside. With no schedule,
	// a firing follows each firing, unless Options.UntilIdle is set. It pauses on low
	// disk only with Ingests, and then goes on by itself when there is room.
	Endless    bool
	Properties []Property
	// Dynamic describes properties that the user names, or is nil. Its Name is
	// a pattern in which one * stands for any text.
	Dynamic       *Property
	Relationships []Relationship
	// Routes adds relationships that depend on the settings. It may be nil.
	Routes func(Config) []Relationship
	// Incremental reports that, as a source with these settings, it remembers what
	// it has fetched. Such a source fires at every start; another does not while a
	// run is resumed, because it would fetch everything twice. It may be nil.
	Incremental func(Config) bool
	// Portable reports that a worker may run it with these settings: it keeps no state,
	// touches no file, and may be given an input twice. It may be nil.
	Portable func(Config) bool
	// Due gives the time from which a Gatherer's bin should be emptied, or zero if
	// only more input can bring that about. It is asked often, so it must be quick.
	// It is nil for any other processor.
	Due func(Config, Bin) time.Time
	// Attributes are those that it writes.
	Attributes []Attribute
	// Check reports what single properties cannot show. It may be nil.
	Check func(Config) []Finding
	// New must not block or connect.
	New func(Config) (Processor, error)
}

// ServiceSpec declares a type of service: something that processors share.
type ServiceSpec struct {
	Type string
	// Provides is a further ServiceType that it satisfies, such as RecordReader.
	Provides                      string
	Summary, Description, Example string
	NiFi                          NiFi
	Properties                    []Property
	Dynamic                       *Property
	Check                         func(Config) []Finding
	// New must not block or connect.
	New func(Config) (io.Closer, error)
}

// NiFi relates a type to NiFi's, for the importer.
type NiFi struct {
	// Types are those of NiFi's that import to it, without their package.
	Types []string
	// Differences has a sentence for each way in which it behaves differently.
	Differences []string
}

// PropertyType is the form of a property's value.
type PropertyType uint8

// The types of property.
const (
	Text     PropertyType = iota
	Integer               // not negative
	Boolean               // true or false
	Duration              // "90s", "5 mins"
	Size                  // "128MiB", "1 GB"
	Choice                // one of Choices
	List                  // a sequence, or text with commas
	Service               // the name of a service of type ServiceType
)

// Property declares one setting.
type Property struct {
	// Name is snake_case.
	Name        string
	Description string
	// Aliases are NiFi's spellings.
	Aliases  []string
	Type     PropertyType
	Default  string
	Required bool
	// NiFiDefault is what NiFi does when it is unset, if that is not Default.
	NiFiDefault string
	// Secret values are never shown, and only they may use a secret parameter.
	Secret bool
	// Expression lets the value use Expression Language; see Config.For.
	Expression bool
	// Subject marks a Text property that says what a source fetches. With
	// another value the source has not run yet, whatever it did before.
	Subject bool
	// Needless marks a property of NiFi's that has no effect here; Description
	// says why. A flow that sets it gets a warning.
	Needless bool
	// Choices match in any letter case, with "-", "_" and " " alike.
	Choices []string
	// ChoiceAliases map NiFi's spellings to Choices.
	ChoiceAliases map[string]string
	ServiceType   string
}

// Role is what the engine knows about a relationship.
type Role uint8

const (
	// Ordinary has no meaning to the engine.
	Ordinary Role = iota
	// Failure carries bad data. A flowfile that it sends round a loop is
	// penalized, and its rounds count as attempts.
	Failure
	// Exhausted is a Failure that the engine itself uses, for an input whose
	// attempts are spent.
	Exhausted
	// Completion carries the completion flowfiles of the processor's batches.
	// It carries no data, so it alone may be left unconnected.
	Completion
)

// Relationship declares one way out of a processor.
type Relationship struct {
	Name, Description string
	Role              Role
}

// Attribute declares an attribute that a processor writes.
type Attribute struct {
	Name, Description string
}

// Finding is what a Check reports.
type Finding struct {
	// Property is the one at fault, or empty.
	Property string
	// Message names the cause and the fix.
	Message string
	// Warning leaves the flow valid.
	Warning bool
}

// Registry holds the types that a flow may use.
type Registry struct {
	Processors []ProcessorSpec
	Services   []ServiceSpec
}
