package nifi

import (
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// convertRelationships takes the relationships of each processor for which they are known.
func (c *converter) convertRelationships(routes map[string][]flow.Relationship) {
	for _, n := range c.nodes {
		ours, known := routes[n.name]
		if !known && n.spec != nil {
			ours = n.spec.processor.Relationships
		}
		c.route(n, ours, known)
	}
	c.connections = slices.DeleteFunc(c.connections, func(k *connection) bool { return !slices.Contains(k.source.outputs, k) })
}

func findRelationship(ours []flow.Relationship, name string) (flow.Relationship, bool) {
	at := slices.IndexFunc(ours, func(r flow.Relationship) bool { return r.Name == name })
	if at < 0 {
		at = slices.IndexFunc(ours, func(r flow.Relationship) bool { return spelling.Matches(r.Name, name, []string{name}) })
	}
	if at < 0 {
		return flow.Relationship{Name: name}, false
	}
	return ours[at], true
}

func isFailure(relationship flow.Relationship) bool {
	return relationship.Role == flow.Failure || relationship.Role == flow.Exhausted
}

// route gives every relationship a way out. Unless complete is set, there may be more than ours.
func (c *converter) route(n *component, ours []flow.Relationship, complete bool) {
	used := map[string]bool{}
	respell := func(names []string, dropsUnknown func(name string) bool) (result []string) {
		for _, name := range names {
			relationship, found := findRelationship(ours, name)
			if !found && complete && dropsUnknown(name) {
				c.report.leaveOut(n.name+"."+title(name), "Routes for relationships that do not exist here, since nothing would take them.")
			} else if !slices.Contains(result, relationship.Name) {
				result, used[relationship.Name] = append(result, relationship.Name), true
			}
		}
		return result
	}
	for _, k := range slices.Clone(n.outputs) {
		// Any other is left for the validator to mark.
		k.relationships = respell(k.relationships, func(name string) bool {
			return isAboutFailure(name) && (k.target == n || !k.feedsAlone() || slices.ContainsFunc(k.relationships, func(other string) bool {
				return !isAboutFailure(other)
			}))
		})
		if k.relationships == nil {
			k.remove()
		}
		for _, name := range k.relationships {
			if relationship, _ := findRelationship(ours, name); isFailure(relationship) && k.target != n {
				c.report.note(n.name+"."+name, "These failures keep their routes. If a route ends without holding them, "+
					"a run that loses rows there still ends with status 0.")
			}
		}
	}
	n.hold = respell(n.hold, func(string) bool { return true })
	for _, name := range n.from.Terminated {
		switch relationship, found := findRelationship(ours, name); {
		case used[relationship.Name], !found && complete:
			// NiFi too prefers a connection.
		case isFailure(relationship), n.spec == nil && isAboutFailure(name):
			n.hold, used[relationship.Name] = append(n.hold, relationship.Name), true
			c.report.note(n.name+"."+relationship.Name, "NiFi dropped these failures. Here they are held, so that a run which loses rows "+
				"cannot end with status 0. To drop them, move them from hold to terminate.")
		default:
			n.terminate, used[relationship.Name] = append(n.terminate, relationship.Name), true
		}
	}
	for _, relationship := range ours {
		if !used[relationship.Name] && relationship.Role != flow.Completion {
			n.hold = append(n.hold, relationship.Name)
			c.report.note(n.name+"."+title(relationship.Name), "These relationships led nowhere in NiFi, or are new here. Their flowfiles are held.")
		}
	}
	for _, name := range n.from.Retried {
		if relationship, _ := findRelationship(ours, name); isFailure(relationship) || isAboutFailure(name) {
			c.report.note(n.name, "NiFi retried a failure before routing it. Here the same attempts are made after a transient fault, "+
				"and bad data is routed at once.")
		} else {
			n.marks.add("NiFi retried the relationship %s, and here only transient faults are retried; loop it through RetryFlowFile", spelling.Quote(name))
		}
	}
}
