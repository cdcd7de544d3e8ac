package nifi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/definition"
)

// findRoutes asks each converted processor for its relationships, which may depend
// on its settings. One whose settings have an error cannot say.
func (c *converter) findRoutes() map[string][]flow.Relationship {
	routes := map[string][]flow.Relationship{}
	for _, n := range c.nodes {
		if n.spec != nil && n.spec.processor.Routes == nil {
			routes[n.name] = n.spec.processor.Relationships
		}
	}
	registry := flow.Registry{Processors: slices.Clone(c.registry.Processors), Services: c.registry.Services}
	for i, spec := range c.registry.Processors {
		if spec.Routes != nil {
			registry.Processors[i].Routes = func(config flow.Config) []flow.Relationship {
				more := spec.Routes(config)
				routes[config.Name()] = slices.Concat(spec.Relationships, more)
				return more
			}
		}
	}
	standIns := map[string]string{}
	for _, p := range c.parameters.list {
		if !p.hasDefault() {
			standIns[p.name] = "1"
		}
	}
	_, _ = definition.Parse("flow.yaml", c.render(forValidator), definition.Options{Registry: registry, Parameters: standIns})
	return routes
}

// markErrors runs the validator on the flow without its marks, which would hide what else is wrong.
func (c *converter) markErrors() error {
	text := c.render(forValidator)
	if len(text) > maxFlowFile {
		return errTooLarge
	}
	byPath := map[string]*component{}
	for _, n := range c.nodes {
		byPath["processors."+n.name] = n
	}
	for _, n := range c.services {
		byPath["services."+n.name] = n
	}
	_, diagnostics := definition.Parse("flow.yaml", text, definition.Options{Registry: c.registry, AllowUnset: true})
	for _, d := range diagnostics {
		path := append(strings.SplitN(d.Path, ".", 3), "", "")
		message, n := d.Message, byPath[path[0]+"."+path[1]]
		if key := strings.TrimPrefix(path[2], "properties."); key != "" && path[0] != "connections" && !strings.Contains(message, key) {
			message = key + ": " + message
		}
		index, notIndex := strconv.Atoi(path[1])
		switch {
		case n != nil && n.spec == nil && n.marks != nil, path[0] == "parameters" && d.Warning:
		case n != nil && d.Warning:
			c.report.note(n.name, "The validator warns: %s.", strings.TrimSuffix(oneLine(message), "."))
		case n != nil:
			// A port with no input has been told so in better words.
			if !n.isJunction() || n.marks == nil {
				n.marks.add("%s", message)
			}
		case path[0] == "connections" && notIndex == nil && d.Warning:
			c.report.note(c.connections[index].String(), "The validator warns: %s.", oneLine(message))
		case path[0] == "connections" && notIndex == nil:
			c.connections[index].marks.add("%s", message)
		default:
			return fmt.Errorf("it makes a flow that cannot be read: %s", message)
		}
	}
	return nil
}
