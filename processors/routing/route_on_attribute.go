package routing

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/language/expression"
)

func init() { specs = append(specs, routeSpec) }

const (
	byName   = "route_to_property_name"
	matchAll = "match_all"
	matchAny = "match_any"

	matched        = "matched"
	unmatched      = "unmatched"
	routeAttribute = "RouteOnAttribute.Route"
)

var routeSpec = flow.ProcessorSpec{
	Type:    "RouteOnAttribute",
	Summary: "Routes flowfiles by conditions on their attributes.",
	Description: "By default each condition is a relationship of the same name, and a flowfile that meets several is cloned. " +
		"Under `match_all` and `match_any` there is one relationship, `matched`, instead. An expression that fails stops the flow.",
	Example: "large: ${fileSize:gt(1000)}",
	NiFi: flow.NiFi{
		Types:       []string{"RouteOnAttribute"},
		Differences: []string{"An expression that fails stops the flow, where NiFi retries the flowfile for ever."},
	},
	Properties: []flow.Property{{
		Name: "routing_strategy", Aliases: []string{"Routing Strategy"}, Type: flow.Choice, Default: byName,
		Choices: []string{byName, matchAll, matchAny},
		ChoiceAliases: map[string]string{
			"Route to 'match' if all match": matchAll, "Route to 'matched' if all match": matchAll,
			"Route to 'match' if any matches": matchAny, "Route to 'matched' if any matches": matchAny,
		},
		Description: "How the conditions choose a relationship.",
	}},
	Dynamic:       &flow.Property{Name: "*", Expression: true, Description: "A condition, such as `${fileSize:gt(1000)}`."},
	Relationships: []flow.Relationship{{Name: unmatched, Description: "Flowfiles that go nowhere else."}},
	Attributes:    []flow.Attribute{{Name: routeAttribute, Description: "The relationship that the flowfile took."}},
	Routes:        routesOf,
	Check:         checkConditions,
	Portable:      loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		return &router{config, config.Text("routing_strategy"), conditionNames(config)}, nil
	},
}

func conditionNames(config flow.Config) []string { return slices.Sorted(maps.Keys(config.Dynamic())) }

func routesOf(config flow.Config) []flow.Relationship {
	if config.Text("routing_strategy") != byName {
		return []flow.Relationship{{Name: matched, Description: "Flowfiles that meet the conditions."}}
	}
	var routes []flow.Relationship
	for _, name := range conditionNames(config) {
		if name != unmatched {
			routes = append(routes, flow.Relationship{Name: name, Description: "Flowfiles that meet this condition."})
		}
	}
	return routes
}

func checkConditions(config flow.Config) []flow.Finding {
	conditions := config.Dynamic()
	if len(conditions) == 0 {
		return []flow.Finding{{Message: "there is no condition; add a property such as large: ${fileSize:gt(1000)}"}}
	}
	findings := checkNoState(config)
	for _, name := range conditionNames(config) {
		source := strings.TrimSpace(conditions[name])
		template, err := expression.Compile(source)
		switch {
		case name == unmatched:
			findings = append(findings, flow.Finding{Property: name, Message: "unmatched is where other flowfiles go; give the condition another name"})
		case strings.EqualFold(source, "true") || strings.EqualFold(source, "false"):
		case err != nil || !template.IsOneExpression():
			// "${a} > 1" is text, and would silently never be true.
			findings = append(findings, flow.Finding{Property: name, Message: "a condition is one expression, such as ${size:gt(1000)}; there are no operators"})
		}
	}
	return findings
}

type router struct {
	config   flow.Config
	strategy string
	names    []string
}

func (r *router) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		config, err := r.config.For(file)
		if err != nil {
			return fatalFor(file, err)
		}
		routes := r.routes(config.Dynamic())
		for i, route := range routes {
			output := file
			if i < len(routes)-1 {
				output = session.Clone(file)
			}
			output.Set(routeAttribute, route)
			session.Transfer(output, route)
		}
	}
	return nil
}

func (r *router) routes(results map[string]string) []string {
	var met []string
	for _, name := range r.names {
		if strings.EqualFold(strings.TrimSpace(results[name]), "true") {
			met = append(met, name)
		}
	}
	switch {
	case len(met) == 0 || r.strategy == matchAll && len(met) < len(r.names):
		return []string{unmatched}
	case r.strategy == byName:
		return met
	}
	return []string{matched}
}
