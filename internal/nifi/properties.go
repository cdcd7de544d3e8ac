package nifi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/text/units"
)

// given is a component's properties, sorted by what its declaration makes of them.
type given struct {
	declared map[string]export.Property
	others   []export.Property
}

func (c *converter) convertProperties(n *component) {
	if n.spec == nil {
		for _, property := range n.from.Properties {
			c.keep(n, property)
		}
	} else {
		properties := c.sortProperties(n)
		// These settings have another shape here. An empty one is left out.
		var ready map[string]string
		switch {
		case n.spec.name == databaseType:
			ready = c.convertDatabase(n, &properties)
		case n.spec.declares("bucket"):
			ready = c.convertObjectStore(n, &properties)
		case n.spec.declares("request_authorization") && n.spec.declares("secret_url"):
			ready = c.convertRequest(n, &properties)
		}
		for _, declared := range n.spec.properties {
			if value, ok := ready[declared.Name]; !ok {
				c.convertDeclared(n, declared, properties)
			} else if value != "" {
				c.set(n, declared, value)
			}
		}
		for _, property := range properties.others {
			c.convertOther(n, property)
		}
		n.leaveToAuto()
	}
	if annotation := n.from.Annotation; strings.TrimSpace(annotation) != "" && (n.spec == nil || strings.Contains(annotation, "<rules>")) {
		if n.spec != nil {
			n.marks.add("advanced rules are not supported; they are kept under annotationData, to be written with ifElse or RouteOnAttribute")
		}
		c.keep(n, export.Property{Key: "annotationData", Value: annotation, Set: true})
	}
}

// leaveToAuto drops a reader's or a writer's strategies where "auto" comes to the same:
// they are NiFi's default, and no setting of their family, such as schema_text, is given.
func (n *component) leaveToAuto() {
	if strategy, _ := n.setting("schema_access_strategy"); strategy == "infer_schema" || strategy == "csv_header_derived" {
		// The first line is then the header in NiFi too, whatever this says.
		n.drop("treat_first_line_as_header")
	}
	for _, declared := range n.spec.properties {
		family, _, _ := strings.Cut(declared.Name, "_")
		related := func(s setting) bool { return s.key != declared.Name && strings.HasPrefix(s.key, family+"_") }
		if value, _ := n.setting(declared.Name); declared.Default == "auto" && value == declared.NiFiDefault && !slices.ContainsFunc(n.settings, related) {
			n.drop(declared.Name)
		}
	}
}

func (d *declaration) declares(name string) bool { return d.find(name) != nil }

func (d *declaration) find(key string) *flow.Property {
	if i := slices.IndexFunc(d.properties, func(p flow.Property) bool { return spelling.Matches(key, p.Name, p.Aliases) }); i >= 0 {
		return &d.properties[i]
	}
	return nil
}

func (c *converter) sortProperties(n *component) given {
	properties := given{declared: map[string]export.Property{}}
	for _, property := range n.from.Properties {
		declared := n.spec.find(property.Key)
		if declared == nil && property.DisplayName != "" {
			declared = n.spec.find(property.DisplayName)
		}
		switch {
		case declared == nil:
			properties.others = append(properties.others, property)
		case property.Dynamic && !slices.Contains(declared.Aliases, property.Key) && property.Key == strings.ToLower(property.Key),
			property.Set && properties.declared[declared.Name].Set:
			n.marks.add("%s would be taken for the setting %s; rename it", spelling.Quote(property.Key), declared.Name)
			property.Key += " (in NiFi)"
			c.keep(n, property)
		case !properties.declared[declared.Name].Set:
			properties.declared[declared.Name] = property
		}
	}
	return properties
}

func (c *converter) set(n *component, property flow.Property, value string) {
	n.settings = append(n.settings, setting{key: property.Name, value: c.parameters.use(value, !property.Secret)})
}

// keep writes down a property that was not converted.
func (c *converter) keep(n *component, property export.Property) {
	if !property.Set {
		return
	}
	value := c.withParameters(n, property.Value)
	switch service := c.serviceByID[property.Value]; {
	case service != nil && service.isTuning():
		return
	case service != nil:
		value = c.useService(service)
	case property.Sensitive && value != "" || isPassword(property.Key, value):
		value = c.secret(n, property.Key, value)
	default:
		value = c.withoutPasswords(n, value)
	}
	key := plainText(property.Key)
	for _, taken := n.setting(key); taken; _, taken = n.setting(key) {
		key += "_"
	}
	n.settings = append(n.settings, setting{key, c.parameters.use(value, false), true})
}

// respell converts a value to the syntax of a flow file.
func (c *converter) respell(n *component, declared flow.Property, property export.Property) string {
	value := c.withParameters(n, property.Value)
	if !property.Sensitive {
		value = c.writeOut(n, declared, value)
	}
	return c.withVariables(n, declared, value)
}

func (c *converter) convertDeclared(n *component, declared flow.Property, properties given) {
	property := properties.declared[declared.Name]
	if declared.Type != flow.Text && strings.TrimSpace(property.Value) == "" {
		property.Set = false
	}
	if !property.Set {
		property.Value = declared.NiFiDefault
	}
	switch {
	case declared.Needless && c.isNeedless(n, declared, property):
		if property.Set && !slices.Contains(c.needless[n.kind], declared.Name) {
			c.needless[n.kind] = append(c.needless[n.kind], declared.Name)
		}
	case declared.Secret && property.Value == "":
		if declared.Required || hasUserFor(declared, n.spec, properties) {
			c.set(n, declared, c.secret(n, declared.Name, ""))
		}
	case property.Value == "" && property.Set && declared.Default != "":
		c.convertEmpty(n, declared)
	case property.Value == "" || isDefault(declared, property.Value):
	case declared.Type == flow.Service:
		id, _ := c.parameters.resolve(c.withParameters(n, property.Value))
		c.set(n, declared, c.useService(c.serviceFor(id, declared)))
	default:
		c.set(n, declared, c.value(n, declared, property))
	}
}

// isNeedless is false for a choice that is not among those without effect.
func (c *converter) isNeedless(n *component, declared flow.Property, property export.Property) bool {
	if declared.Type != flow.Choice || property.Value == "" {
		return true
	}
	value, _ := c.parameters.resolve(c.withParameters(n, property.Value))
	_, ok := choiceOf(declared, value)
	return ok
}

// hasUserFor reports that a password goes with a user name, since an export does not say whether there was one.
func hasUserFor(password flow.Property, spec *declaration, properties given) bool {
	prefix, isPassword := strings.CutSuffix(password.Name, "password")
	return isPassword && slices.ContainsFunc(spec.properties, func(p flow.Property) bool {
		return strings.HasPrefix(p.Name, prefix+"user") && p.Name != prefix+"user_agent" && properties.declared[p.Name].Value != ""
	})
}

// convertEmpty deals with empty text, which is a value in NiFi and the default here.
func (c *converter) convertEmpty(n *component, declared flow.Property) {
	if declared.Expression {
		c.set(n, declared, "${literal('')}")
	} else {
		n.marks.add("%s is empty in NiFi, and here that means its default, %s", declared.Name, spelling.Quote(declared.Default))
	}
}

func (c *converter) value(n *component, declared flow.Property, property export.Property) string {
	value := c.respell(n, declared, property)
	switch {
	case declared.Secret && strings.HasSuffix(declared.Name, "url") && !property.Sensitive:
		value = c.withoutPasswords(n, value)
	case declared.Secret || property.Sensitive || declared.Type == flow.Text && isPassword(property.Key, value):
		value = c.secret(n, cmp.Or(declared.Name, property.Key), value)
	default:
		value = c.withoutPasswords(n, value)
	}
	shown := value
	if !declared.Secret {
		shown, _ = c.parameters.resolve(value)
	}
	if (!declared.Expression || declared.Secret) && declared.Type == flow.Text && strings.Contains(shown, "${") {
		n.marks.add("%s takes no Expression Language here; write a value or a parameter", cmp.Or(declared.Name, title(property.Key)))
	}
	if tidy, ok := normal(declared, value); ok {
		return tidy
	}
	return value
}

func (c *converter) convertOther(n *component, property export.Property) {
	dynamic := n.spec.dynamic != nil && spelling.Fits(property.Key, n.spec.dynamic.Name) && !property.Fixed
	switch service := c.serviceByID[property.Value]; {
	case service != nil && (service.isTuning() || spelling.Fold(property.Key) == "schemacache"):
	case dynamic && service == nil && (property.Set || property.Sensitive && property.Dynamic):
		declared := *n.spec.dynamic
		declared.Name = ""
		value := c.value(n, declared, property)
		declared.Name = plainText(property.Key)
		if _, taken := n.setting(declared.Name); taken {
			n.marks.add("two properties are named %s", spelling.Quote(declared.Name))
			return
		}
		c.set(n, declared, value)
	case property.Value != "":
		n.marks.add("the property %s is not supported", spelling.Quote(cmp.Or(property.DisplayName, property.Key)))
		c.keep(n, property)
	}
}

func choiceOf(declared flow.Property, value string) (string, bool) {
	if slices.Contains(declared.Choices, value) {
		return value, true
	}
	for _, choice := range declared.Choices {
		aliases := []string{}
		for alias, meant := range declared.ChoiceAliases {
			if meant == choice {
				aliases = append(aliases, alias)
			}
		}
		if spelling.Matches(value, choice, aliases) {
			return choice, true
		}
	}
	return "", false
}

// normal returns our spelling of a value that is not text.
func normal(declared flow.Property, value string) (string, bool) {
	switch declared.Type {
	case flow.Choice:
		return choiceOf(declared, value)
	case flow.Boolean:
		word := strings.ToLower(strings.TrimSpace(value))
		return word, word == "true" || word == "false"
	case flow.Integer:
		_, err := units.Count(value)
		return strings.TrimSpace(value), err == nil
	case flow.Duration:
		duration, err := units.Duration(value)
		return spellDuration(duration), err == nil
	case flow.Size:
		size, err := units.Size(value)
		return spellSize(size), err == nil
	}
	return "", false
}

func isDefault(declared flow.Property, value string) bool {
	theirs, ok := normal(declared, value)
	switch ours, _ := normal(declared, declared.Default); {
	case !ok:
		return value == declared.Default
	case declared.Default != "":
		return theirs == ours
	case declared.Required:
		return false
	}
	// With no default, unset is false, the only choice, or no limit on a wait.
	return theirs == "false" && declared.Type == flow.Boolean || len(declared.Choices) == 1 ||
		theirs == "0s" && (strings.HasSuffix(declared.Name, "wait_time") || strings.HasSuffix(declared.Name, "query_timeout"))
}
