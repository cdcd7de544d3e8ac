// Package flowtest runs one processor in a test, with no flow to write. Its
// sessions are the real ones, on a repository in the test's temporary directory.
package flowtest

import (
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

// Name is the name that the processor has in its test.
const Name = "processor"

// File is a flowfile outside the repository.
type File struct {
	Attributes map[string]string
	Content    []byte
}

// Service is a service for the processor to use.
type Service struct {
	Name       string
	Spec       flow.ServiceSpec
	Properties map[string]string
}

// Runner runs one processor.
type Runner struct {
	t          testing.TB
	dir        string
	spec       flow.ProcessorSpec
	properties map[string]string
	services   []Service

	fed     bool
	feeder  feeder
	outputs map[string]*collector
}

// New prepares a run of the processor with the given properties.
func New(t testing.TB, spec flow.ProcessorSpec, properties map[string]string, services ...Service) *Runner {
	return &Runner{t: t, dir: t.TempDir(), spec: spec, properties: properties, services: services, fed: spec.Input == flow.InputRequired}
}

// Enqueue adds an input for the next run. A processor that may go without input
// is a source until this is called.
func (r *Runner) Enqueue(content []byte, attributes map[string]string) {
	r.fed = true
	r.feeder.files = append(r.feeder.files, File{attributes, content})
}

// Run is TryRun, and fails the test on an error.
func (r *Runner) Run() {
	r.t.Helper()
	if err := r.TryRun(); err != nil {
		r.t.Fatal(err)
	}
}

// TryRun triggers a new instance of the processor until its input is used up or,
// as a source, for one firing. A transient error gets three attempts. State and
// unfinished input carry over to the next run.
func (r *Runner) TryRun() error {
	definition, registry := r.flow()
	log := slog.New(slog.NewTextHandler(r.t.Output(), nil))
	engine, err := flow.Open(r.dir, definition, registry, flow.Options{UntilIdle: true, Log: log})
	if err != nil {
		return err
	}
	defer func() {
		if err := engine.Close(); err != nil {
			r.t.Error(err)
		}
	}()
	return engine.Run(r.t.Context())
}

// Output returns what the last run sent to a relationship, in order.
func (r *Runner) Output(relationship string) []File {
	r.t.Helper()
	collected, ok := r.outputs[relationship]
	if !ok {
		r.t.Fatalf("%s has not run, or has no relationship %q", r.spec.Type, relationship)
	}
	return collected.files
}

// State returns the processor's stored state.
func (r *Runner) State() map[string]string {
	r.t.Helper()
	client, err := control.Connect(r.dir, true)
	if err != nil {
		r.t.Fatal(err)
	}
	defer client.Close()
	state, err := client.State(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return state[Name]
}

// flow puts the processor between a feeder and a collector for each relationship.
func (r *Runner) flow() (*flow.Definition, flow.Registry) {
	definition := &flow.Definition{Processors: []flow.ProcessorDefinition{{
		Name: Name, Type: r.spec.Type, Properties: r.properties, Penalty: time.Millisecond, Yield: time.Millisecond,
		Retry: flow.Retry{Attempts: 3, Backoff: time.Millisecond},
	}}}
	registry := flow.Registry{Processors: []flow.ProcessorSpec{r.spec}}
	add := func(name string, spec flow.ProcessorSpec, processor flow.Processor) {
		spec.Type, spec.New = "flowtest "+name, func(flow.Config) (flow.Processor, error) { return processor, nil }
		registry.Processors = append(registry.Processors, spec)
		definition.Processors = append(definition.Processors, flow.ProcessorDefinition{Name: name, Type: spec.Type})
	}
	for _, service := range r.services {
		registry.Services = append(registry.Services, service.Spec)
		definition.Services = append(definition.Services, flow.ServiceDefinition{Name: service.Name, Type: service.Spec.Type, Properties: service.Properties})
	}
	if r.fed {
		add("feeder", flow.ProcessorSpec{Input: flow.InputForbidden, Relationships: []flow.Relationship{{Name: "success"}}}, &r.feeder)
		definition.Connections = append(definition.Connections, flow.Connection{From: "feeder", To: Name})
	}
	r.outputs = map[string]*collector{}
	for i, relationship := range r.relationships(definition, registry) {
		name := "collector " + strconv.Itoa(i)
		r.outputs[relationship.Name] = &collector{}
		add(name, flow.ProcessorSpec{}, r.outputs[relationship.Name])
		definition.Connections = append(definition.Connections, flow.Connection{From: Name, To: name, Relationships: []string{relationship.Name}})
	}
	return definition, registry
}

// relationships has the validator work out those that depend on the properties.
func (r *Runner) relationships(definition *flow.Definition, registry flow.Registry) []flow.Relationship {
	var routes []flow.Relationship
	if r.spec.Routes != nil {
		registry.Processors = slices.Clone(registry.Processors)
		registry.Processors[0].Routes = func(config flow.Config) []flow.Relationship {
			routes = r.spec.Routes(config)
			return routes
		}
		_ = flow.Validate(definition, registry) // the run reports the problems
	}
	return slices.Concat(r.spec.Relationships, routes)
}
