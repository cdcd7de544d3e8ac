package routing

import (
	"context"

	"github.com/levada-flow/levada/flow"
)

func init() {
	specs = append(specs,
		junctionSpec("Funnel", "Joins several connections into one."),
		junctionSpec("InputPort", "Marks where flowfiles enter a group."),
		junctionSpec("OutputPort", "Marks where flowfiles leave a group."),
	)
}

func junctionSpec(name, summary string) flow.ProcessorSpec {
	return flow.ProcessorSpec{
		Type: name, Summary: summary, Description: "It passes flowfiles on unchanged.",
		Relationships: []flow.Relationship{{Name: success, Description: "Every flowfile."}},
		New:           func(flow.Config) (flow.Processor, error) { return junction{}, nil },
	}
}

type junction struct{}

func (junction) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		session.Transfer(file, success)
	}
	return nil
}
