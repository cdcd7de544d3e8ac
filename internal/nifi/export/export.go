// Package export reads the files that NiFi exports, of any version, into one
// model. It interprets nothing: values are NiFi's own texts.
package export

// Flow is one export.
type Flow struct {
	// Format is "flow definition", "registry snapshot", "flow.json" or "template".
	Format string
	// Version is NiFi's, or empty.
	Version  string
	Root     *Group
	Contexts []*Context
	// Outside names, by id, the services that the export uses but does not hold.
	Outside map[string]string
	// Others describes what is no part of the graph, such as reporting tasks.
	Others []string
}

// Group is a process group. Its lists have an order that does not depend on the file's.
type Group struct {
	ID, Name, Comments string
	Position           Point
	Parent             *Group
	Groups             []*Group
	// Nodes are what connections join: processors, ports and funnels.
	Nodes, Services []*Component
	Connections     []*Connection
	Labels          []Label
	Context         string
	Variables       []Property

	Concurrency, OutboundPolicy, Engine string
	// InRegistry says that the export has only the place of its contents in a registry.
	InRegistry bool
}

// Walk visits the group, and then those inside it.
func (g *Group) Walk(visit func(*Group)) {
	visit(g)
	for _, child := range g.Groups {
		child.Walk(visit)
	}
}

// Point is a place on the canvas of one group.
type Point struct{ X, Y float64 }

// Label is a note on the canvas.
type Label struct {
	Text     string
	Position Point
}

// Kind is what a component is.
type Kind string

// The kinds of component.
const (
	Processor  Kind = "processor"
	Service    Kind = "service"
	Funnel     Kind = "funnel"
	InputPort  Kind = "input port"
	OutputPort Kind = "output port"
	// Remote is a remote process group, with its ports.
	Remote Kind = "remote group"
)

// Component is a processor, a service, a port, a funnel or a remote group.
type Component struct {
	Kind Kind
	// IDs are all that may refer to it.
	IDs                           []string
	Name, Type, Version, Comments string
	Group                         *Group
	Position                      Point
	Properties                    []Property
	Annotation                    string
	Disabled, RemoteAccess        bool
	// Running is false for all in a flow definition, which does not say.
	Running bool

	Strategy, Period, Tasks, Node string
	Penalty, Yield                string
	Terminated, Retried           []string
	Retries, Backoff, MaxBackoff  string
}

// Property is a setting or a variable.
type Property struct {
	Key, Value, DisplayName string
	// Set tells empty text from no value. NiFi exports no sensitive value.
	Set, Sensitive bool
	// Dynamic and Fixed are both false where the export does not say whether the user named it.
	Dynamic, Fixed bool
}

// Connection is a queue.
type Connection struct {
	Name, Comments          string
	From, To                End
	Relationships           []string
	Count, Size, Expiration string
	Prioritizers            []string
	LoadBalancing           string
}

// End is one end of a connection.
type End struct{ ID, GroupID, Name string }

// Context is a parameter context.
type Context struct {
	Name       string
	Inherits   []string
	Parameters []Parameter
}

// Parameter is one of a context's.
type Parameter struct {
	Name, Value, Description string
	HasValue, Sensitive      bool
}
