package flow_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors"
)

// printContent is a processor: it prints each flowfile and passes it on.
type printContent struct {
	prefix string
}

// printContentSpec declares it, for the engine, the validator and the docs.
var printContentSpec = flow.ProcessorSpec{
	Type:          "PrintContent",
	Summary:       "Prints the content of each flowfile.",
	Properties:    []flow.Property{{Name: "prefix", Description: "Goes before the content.", Default: ">"}},
	Relationships: []flow.Relationship{{Name: "success", Description: "Every flowfile."}},
	New: func(config flow.Config) (flow.Processor, error) {
		return printContent{config.Text("prefix")}, nil
	},
}

func (p printContent) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		content, err := io.ReadAll(io.LimitReader(session.Read(file), 80))
		if err != nil {
			return err // the session rolls back, and the flowfile comes again
		}
		session.OnCommit(func() { fmt.Println(p.prefix, string(content)) })
		session.Transfer(file, "success")
	}
	return nil
}

// This writes a processor and embeds the engine. levada.LoadFlow gives the same
// definition from a flow file.
func Example() {
	registry := processors.Registry()
	registry.Processors = append(registry.Processors, printContentSpec)
	definition := &flow.Definition{
		Processors: []flow.ProcessorDefinition{
			{Name: "make", Type: "GenerateFlowFile", Properties: map[string]string{"custom_text": "water", "count": "2"}},
			{Name: "print", Type: "PrintContent", Terminate: []string{"success"}},
		},
		Connections: []flow.Connection{{From: "make", To: "print"}},
	}

	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	engine, err := flow.Open(dir, definition, registry, flow.Options{UntilIdle: true})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	if err := engine.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("held:", engine.Status().Held)
	// Output:
	// > water
	// > water
	// held: 0
}
