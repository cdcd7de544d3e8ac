package nifi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/nifi/export"
)

func (c *converter) findServices() {
	for id, name := range c.source.Outside {
		c.serviceByID[id] = c.outsideService(name)
	}
	c.source.Root.Walk(func(g *export.Group) {
		for _, from := range g.Services {
			service := c.newComponent(from)
			for _, id := range from.IDs {
				c.serviceByID[id] = service
			}
		}
	})
	delete(c.serviceByID, "")
	// What kind an outside service is shows only where a converted processor uses it, which may be late.
	for _, n := range c.nodes {
		for _, property := range n.from.Properties {
			if n.spec != nil && c.serviceByID[property.Value] != nil {
				if declared := n.spec.find(property.Key); declared != nil && declared.Type == flow.Service {
					c.serviceFor(property.Value, *declared)
				}
			}
		}
	}
}

func (c *converter) outsideService(name string) *component {
	return &component{from: &export.Component{Kind: export.Service, Name: name, Group: c.source.Root}, madeUp: true}
}

// serviceFor returns the service with an id. One that the export lacks gets the kind that the property wants.
func (c *converter) serviceFor(id string, property flow.Property) *component {
	if c.serviceByID[id] == nil {
		c.serviceByID[id] = c.outsideService(property.Name)
	}
	service := c.serviceByID[id]
	if service.madeUp && service.kind == "" {
		service.kind = property.ServiceType
	}
	return service
}

// isTuning reports a service that changes only how fast NiFi is.
func (n *component) isTuning() bool { return className(n.from.Type) == "VolatileSchemaCache" }

// useService converts a service at its first use, and returns its name.
func (c *converter) useService(service *component) string {
	if service.name != "" {
		return service.name
	}
	service.name, c.services = c.serviceNames.unique(baseName(service.from), "_"), append(c.services, service)
	if service.madeUp {
		c.fillIn(service)
	} else {
		c.convertProperties(service)
	}
	return service.name
}

// fillIn makes parameters for a service of which the export has only the name.
func (c *converter) fillIn(service *component) {
	candidates := slices.DeleteFunc(declarations(c.registry), func(d *declaration) bool { return d.provides == "" || d.provides != service.kind })
	switch {
	case service.kind == databaseType && len(candidates) == 1:
		service.spec = candidates[0]
		p := c.parameters.add(service.name+"_url", "", parameter{sensitive: true, description: urlWithLogin})
		c.set(service, *service.spec.find("url"), p.reference())
	case len(candidates) > 1:
		var types []string
		var named string
		for _, d := range candidates {
			// NiFi names a service after its type, until someone renames it.
			if types = append(types, d.name); slices.Contains(d.nifi.Types, service.from.Name) {
				named = d.name
			}
		}
		slices.Sort(types)
		p := c.parameters.add(service.name+"_type", "", parameter{value: named, hasValue: named != "", description: "One of " + strings.Join(types, ", ") + "."})
		service.kind, service.likely = c.parameters.use(p.reference(), true), named
		c.report.note(service.name, "The export has only the name of these readers and writers. The type of each is a parameter, and its "+
			"settings are Levada's defaults: copy NiFi's own to its properties.")
	default:
		service.kind = cmp.Or(service.kind, "Unknown")
		service.marks.add("the export has only the name of this service; give it a type and properties")
	}
}
