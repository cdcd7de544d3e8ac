package flow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/text/redact"
)

// briefing is the part of a flow that workers run. It holds no secret.
type briefing struct {
	Services, Processors []component
	Sides                []farSide
	Slots                int
}

// component is a service or a processor.
type component struct {
	Name, Type string
	Properties map[string]string
	// Variables has, for each secret property, the environment variables that may hold it.
	Variables map[string][]string
	// Required names those that it cannot do without.
	Required []string
	// Terms are those of a loan.Shared service.
	Terms string
}

// brief describes the far sides, and the services that they need.
func (e *Engine) brief(ctx context.Context) ([]byte, error) {
	b, needed := briefing{Sides: e.plan.sides}, map[string]bool{}
	for _, n := range e.nodes {
		for _, side := range b.Sides {
			if at := slices.IndexFunc(side.Stations, func(s station) bool { return s.Processor == n.Name }); at >= 0 {
				b.Processors = append(b.Processors, e.describe(n.Type, n.config, nil, needed))
				// One more than the coordinator's tasks, since a slot reads and writes by turns.
				b.Slots = max(b.Slots, n.Concurrency+1)
				break
			}
		}
	}
	for described := map[string]bool{}; len(described) < len(needed); {
		for _, service := range e.plan.services {
			if !needed[service.name] || described[service.name] {
				continue
			}
			instance := e.services[service.name]
			part := e.describe(service.spec.Type, service.config, instance, needed)
			if shared, has := instance.(loan.Shared); has {
				var err error
				if part.Terms, err = shared.Terms(ctx); err != nil {
					return nil, fmt.Errorf("%s: %w", service.name, err)
				}
			}
			b.Services, described[service.name] = append(b.Services, part), true
		}
	}
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(b)
	return encoded.Bytes(), err
}

// describe adds to needed the services that the component names.
func (e *Engine) describe(kind string, config Config, instance any, needed map[string]bool) component {
	c := component{Name: config.name, Type: kind, Properties: map[string]string{}, Variables: map[string][]string{}}
	for _, setting := range slices.AppendSeq(slices.Clone(config.dynamic), maps.Values(config.declared)) {
		switch name := setting.Name; {
		case setting.Secret:
			if variable, named := strings.CutPrefix(setting.source, "env:"); named {
				c.Variables[name] = []string{variable}
			} else if variable := e.options.lending.Variables[setting.source]; variable != "" && setting.given {
				c.Variables[name] = []string{variable}
			}
			c.Variables[name] = slices.Compact(append(c.Variables[name], loan.Variable(c.Name, name)))
			if setting.Required {
				c.Required = append(c.Required, name)
			}
			if discreet, has := instance.(loan.Discreet); has {
				c.Properties[name] = discreet.Tell(name)
			}
		case !setting.given || setting.Needless:
		case setting.Type == Service:
			service := e.services[setting.value.text]
			if _, stays := service.(loan.Homebound); service != nil && !stays {
				c.Properties[name], needed[setting.value.text] = setting.value.text, true
			}
		default:
			c.Properties[name] = setting.source
		}
	}
	return c
}

// withSecrets gives the properties on a worker.
func (c component) withSecrets() map[string]string {
	properties := copyOf(c.Properties)
	for name, variables := range c.Variables {
		for _, variable := range slices.Backward(variables) {
			properties[name] = cmp.Or(os.Getenv(variable), properties[name])
		}
	}
	return properties
}

// compile checks each part as a flow's would be. The plan has no connections.
func (b *briefing) compile(registry Registry) (*plan, error) {
	c := compiler{definition: &Definition{}, registry: registry}
	for _, service := range b.Services {
		properties := service.withSecrets()
		for _, name := range service.Required {
			if properties[name] == "" {
				return nil, fmt.Errorf("the %s of %s is a secret; set %s in the worker's environment", name, service.Name, strings.Join(service.Variables[name], " or "))
			}
		}
		c.definition.Services = append(c.definition.Services, ServiceDefinition{service.Name, service.Type, properties})
	}
	c.compileServices()
	for _, processor := range b.Processors {
		v := &vertex{path: keyPath{"processors", processor.Name}, fed: true}
		v.ProcessorDefinition = ProcessorDefinition{Name: processor.Name, Type: processor.Type, Properties: processor.withSecrets()}
		if c.compileProcessor(v); c.errors == 0 && c.plan.whyItStays(v.plannedProcessor) != "" {
			c.errorf(v.path, "a worker does not run a %s", v.Type)
		}
		c.plan.processors = append(c.plan.processors, v.plannedProcessor)
	}
	if c.errors > 0 {
		return nil, redact.New(c.plan.secrets).Error(slices.DeleteFunc(c.problems, func(p Problem) bool { return p.Warning }))
	}
	return &c.plan, nil
}
