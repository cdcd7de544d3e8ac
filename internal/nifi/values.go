package nifi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/nifi/export"
)

var (
	nifiReference = regexp.MustCompile(`(#+)\{(?:(?:'([^'{}\n]+)'|"([^"{}\n]+)"|([^'"{}\n]+))\})?`)
	nifiParameter = regexp.MustCompile(`^[\w. -]*\w[\w. -]*$`)
	// subject finds the name that an expression starts with. A run of $ of even length starts none.
	subject = regexp.MustCompile(`(#*)(\$+)\{\s*(?:([^\s${}()\[\],:;/*'"#\d][^\s${}()\[\],:;/*'"#]*)|'([^'$#\\\n]+)'|"([^"$#\\\n]+)")\s*([:}])`)
	// soleParameter is an expression that only gives a parameter's value.
	soleParameter = regexp.MustCompile(`\$\{\s*(#\{[^{}]+\})\s*\}`)
	variableName  = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	javaProperty  = regexp.MustCompile(`^(java\.|os\.(name|arch|version)$|user\.(home|dir)$|(file|line|path)\.separator$|nifi\.)`)
)

// withParameters respells NiFi's parameters as those of the flow file.
func (c *converter) withParameters(n *component, value string) string {
	// In a script, #{x} is more likely the language's own.
	script := n.spec == nil && strings.Contains(value, "\n")
	return replaceMatches(nifiReference, value, func(_ int, match []string) string {
		hashes, name := match[1], strings.TrimSpace(match[2]+match[3]+match[4])
		switch {
		case len(hashes)%2 == 0:
			return match[0]
		case c.parameters.defines(n.from.Group, name) || nifiParameter.MatchString(name) && !script:
			return hashes[1:] + c.parameters.inContext(n.from.Group, name).reference()
		}
		return hashes + match[0]
	})
}

// writeOut puts its value for each parameter that reads a variable or the environment,
// since one parameter cannot refer to another.
func (c *converter) writeOut(n *component, property flow.Property, value string) string {
	return replaceMatches(ownReference, value, func(at int, match []string) string {
		p := c.parameters.byName[match[2]]
		if len(match[1])%2 == 0 || p == nil || !p.hasDefault() || endsInExpression(value[:at]) {
			return match[0]
		}
		text := hashesAndBrace.ReplaceAllString(p.value, "$1$1{")
		if c.withVariables(n, property, text) == text {
			return match[0]
		}
		p.superseded = true
		c.report.note(p.name, "These parameters read a variable or the environment, so their expressions are written where they were used.")
		return match[1][1:] + text
	})
}

// endsInExpression reports that the text leaves a ${ open.
func endsInExpression(text string) bool {
	depth := 0
	for i := range len(text) {
		switch {
		case text[i] == '{' && (depth > 0 || strings.HasSuffix(text[:i], "$")):
			depth++
		case text[i] == '}' && depth > 0:
			depth--
		}
	}
	return depth > 0
}

// withVariables makes parameters of the names that NiFi found not among a flowfile's
// attributes, but among the variables or in the environment.
func (c *converter) withVariables(n *component, property flow.Property, value string) string {
	evaluated := property.Expression && !property.Secret
	// Only a processor with input, or a service that it calls, sees attributes.
	seesAttributes := evaluated
	if n.from.Kind != export.Service {
		seesAttributes = !n.isSource() || n.spec.processor.Input == flow.InputRequired
	}
	// ReplaceText takes an expression's result for plain text, and a parameter's value for a pattern.
	staysExpression := evaluated && n.kind == "ReplaceText"
	value = replaceMatches(subject, value, func(at int, match []string) string {
		hashes, dollars, name, end := match[1], match[2], match[3]+match[4]+match[5], match[6]
		if len(dollars)%2 == 0 {
			return match[0]
		}
		p := c.outsideValue(n, name, seesAttributes)
		switch {
		case p == nil:
			return match[0]
		case seesAttributes && c.attributes[name] || seesAttributes && evaluated && !p.hasValue:
			// An attribute of the same name comes first.
			return match[0][:len(match[0])-1] + ":replaceNull(" + p.reference() + ")" + end
		case end == ":" || len(dollars) > 1 || staysExpression || strings.HasSuffix(strings.TrimSpace(value[:at]), "${"):
			return hashes + dollars + "{" + p.reference() + end
		}
		return hashes + hashes + p.reference()
	})
	if !evaluated {
		value = soleParameter.ReplaceAllString(value, "$1")
	}
	return value
}

// outsideValue returns nil for a name that is taken for an attribute.
func (c *converter) outsideValue(n *component, name string, seesAttributes bool) *parameter {
	if p := c.parameters.variable(n.from.Group, name); p != nil {
		if strings.Contains(p.value, "${") {
			n.marks.add("the variable %s holds ${, which was plain text in NiFi; write it as $${ in the parameter", p.name)
		}
		return p
	}
	switch {
	case c.attributes[name] && seesAttributes, n.from.Kind != export.Service && slices.Contains(builtInAttributes, name):
	case !seesAttributes || variableName.MatchString(name) || javaProperty.MatchString(name):
		p := c.parameters.environment(name)
		c.report.note(n.name, "Expressions read no environment here, so ${%s} became the parameter %s.", title(name), p.name)
		return p
	case !c.mayBeSet(name):
		c.report.note("${"+title(name)+"}", "Nothing in the flow is known to set these attributes. If NiFi found one in its environment, "+
			"or in a variable outside the export, it is empty here: make it a parameter.")
	}
	return nil
}

// mayBeSet finds the attributes that are numbered, or named by a pattern.
func (c *converter) mayBeSet(name string) bool {
	for end := range name {
		if name[end] == '.' && (c.attributes[name[:end]] || c.attributes[name[:end+1]+"*"]) {
			return true
		}
	}
	return false
}

var builtInAttributes = []string{
	"uuid", "filename", "path", "mime.type", "fileSize", "entryDate", "lineageStartDate", "schema.name", "avro.schema",
	"field.name", "field.type", "field.value", "record.index", "retry.error",
}

var attributePattern = regexp.MustCompile(`[<*A-Z].*`)

// attributesSetIn takes each property's key for an attribute too, as it is in most that users name.
func attributesSetIn(source *export.Flow, registry flow.Registry) map[string]bool {
	names := map[string]bool{}
	for _, name := range builtInAttributes {
		names[name] = true
	}
	source.Root.Walk(func(g *export.Group) {
		for _, node := range g.Nodes {
			for _, property := range node.Properties {
				names[property.Key] = names[property.Key] || property.Set && !property.Fixed
			}
			for _, spec := range registry.Processors {
				if slices.Contains(spec.NiFi.Types, className(node.Type)) {
					for _, attribute := range spec.Attributes {
						names[attribute.Name], names[attributePattern.ReplaceAllString(attribute.Name, "*")] = true, true
					}
				}
			}
		}
	})
	return names
}

// withoutPasswords puts a parameter for each password inside a value.
func (c *converter) withoutPasswords(n *component, value string) string {
	patterns := passwordsInValues
	if n.spec == nil {
		patterns = passwordsInProse
	}
	return replacePasswords(value, patterns, func(password string) string { return c.secret(n, "password", password) })
}

// secret returns text that stands for a secret value, and holds none of it.
func (c *converter) secret(n *component, key, value string) string {
	if !onlyReferences.MatchString(value) {
		c.parameters.remember(value)
		p := c.parameters.add(n.name+"_"+snake(key), "", parameter{})
		c.parameters.withhold(p)
		return p.reference()
	}
	for _, p := range c.parameters.in(value) {
		c.parameters.withhold(p)
	}
	for _, match := range subject.FindAllStringSubmatch(value, -1) {
		if p := c.parameters.variable(n.from.Group, match[3]+match[4]+match[5]); p != nil {
			c.parameters.withhold(p)
		}
	}
	return value
}
