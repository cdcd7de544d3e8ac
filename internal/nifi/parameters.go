package nifi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/internal/text/redact"
)

// parameter is one of the flow file's.
type parameter struct {
	name, description string
	value             string
	hasValue          bool
	// env is empty for one that is not expected to change from place to place.
	env string
	// withheld keeps the value out of the file, and sensitive allows it only in secret properties.
	withheld, sensitive bool
	// uses counts its references, and usedPlainly says that one is in a property that is not secret.
	uses        int
	usedPlainly bool
	// superseded says that its value is written elsewhere, as that of a JDBC URL is in translation.
	superseded bool
}

func (p *parameter) hasDefault() bool { return p.hasValue && !p.withheld }

func (p *parameter) isSecret() bool { return p.sensitive || p.withheld && !p.usedPlainly }

func (p *parameter) reference() string { return "#{" + p.name + "}" }

// origin is where NiFi defines a parameter or a variable. What no context of the
// export defines has only a name.
type origin struct {
	context  *export.Context
	name     string
	variable bool
	// value tells the variables of one name apart.
	value string
}

// parameters puts every context and every group's variables under one set of names.
type parameters struct {
	source   *export.Flow
	list     []*parameter
	byOrigin map[origin]*parameter
	byName   map[string]*parameter
	names    namer
	envs     namer
	// passwords are the values that were withheld.
	passwords []string
	// leftOut names those that nothing uses and that would have to be filled in.
	leftOut []string
}

func newParameters(source *export.Flow) *parameters {
	return &parameters{source: source, byOrigin: map[origin]*parameter{}, byName: map[string]*parameter{}, names: namer{}, envs: namer{}}
}

var (
	unfitForParameter = regexp.MustCompile(`[^\pL\pM\pN_.-]+`)
	unfitForVariable  = regexp.MustCompile(`[^A-Z0-9]+`)
)

// add puts the scope before a name that is taken.
func (ps *parameters) add(name, scope string, p parameter) *parameter {
	name = cmp.Or(strings.Trim(unfitForParameter.ReplaceAllString(title(name), "_"), "_-"), "parameter")
	if ps.byName[name] != nil && snake(scope) != "" {
		name = snake(scope) + "_" + name
	}
	p.name = ps.names.unique(name, "_")
	ps.list, ps.byName[p.name] = append(ps.list, &p), &p
	if p.sensitive || isPassword(name, cmp.Or(p.value, "unset")) || holdsPassword(p.value) {
		ps.withhold(&p)
	}
	if !p.hasValue {
		ps.giveEnv(&p)
	}
	return &p
}

func (ps *parameters) giveEnv(p *parameter) {
	if p.env == "" {
		// The prefix keeps a parameter named "user" or "path" from taking the shell's value.
		name := strings.Trim(unfitForVariable.ReplaceAllString(strings.ToUpper(fullSnake(p.name)), "_"), "_")
		if !strings.Contains(name, "_") || name[0] <= '9' {
			name = strings.TrimSuffix("FLOW_"+name, "_")
		}
		p.env = ps.envs.unique(name, "_")
	}
}

func (ps *parameters) withhold(p *parameter) {
	p.withheld = true
	ps.giveEnv(p)
	ps.remember(p.value)
}

// remember keeps a password out of comments and labels too.
func (ps *parameters) remember(password string) {
	if len(password) >= 4 {
		ps.passwords = append(ps.passwords, password)
	}
}

func (ps *parameters) prose(text string) string {
	return redact.New(ps.passwords).Text(hidePasswords(text))
}

// find looks in a context, and then in those that it inherits, in their order.
func (ps *parameters) find(context, name string, seen map[string]bool) (*export.Context, *export.Parameter) {
	at := slices.IndexFunc(ps.source.Contexts, func(c *export.Context) bool { return c.Name == context })
	if at < 0 || seen[context] {
		return nil, nil
	}
	seen[context] = true
	found := ps.source.Contexts[at]
	if i := slices.IndexFunc(found.Parameters, func(p export.Parameter) bool { return p.Name == name }); i >= 0 {
		return found, &found.Parameters[i]
	}
	for _, inherited := range found.Inherits {
		if owner, p := ps.find(inherited, name, seen); p != nil {
			return owner, p
		}
	}
	return nil, nil
}

func (ps *parameters) defines(group *export.Group, name string) bool {
	_, p := ps.find(group.Context, name, map[string]bool{})
	return p != nil
}

// inContext returns what #{name} means in a group.
func (ps *parameters) inContext(group *export.Group, name string) *parameter {
	if context, p := ps.find(group.Context, name, map[string]bool{}); p != nil {
		return ps.ofContext(context, *p)
	}
	return ps.once(origin{name: name, value: group.Context}, group.Context, parameter{description: "The export does not have its value."})
}

func (ps *parameters) ofContext(context *export.Context, p export.Parameter) *parameter {
	return ps.once(origin{context: context, name: p.Name}, context.Name, parameter{
		description: p.Description, value: p.Value, hasValue: p.HasValue, sensitive: p.Sensitive,
	})
}

// variable returns what ${name} means in a group, or nil.
func (ps *parameters) variable(group *export.Group, name string) *parameter {
	for ; group != nil; group = group.Parent {
		if i := slices.IndexFunc(group.Variables, func(v export.Property) bool { return v.Key == name }); i >= 0 {
			value := group.Variables[i].Value
			return ps.once(origin{name: name, variable: true, value: value}, group.Name, parameter{value: value, hasValue: true})
		}
	}
	return nil
}

// environment stands for what NiFi found outside the export.
func (ps *parameters) environment(name string) *parameter {
	p := parameter{description: "NiFi took it from its environment, or from a variable that the export lacks."}
	if variableName.MatchString(name) {
		p.env, ps.envs[strings.ToLower(name)] = name, 1
	}
	return ps.once(origin{name: name, variable: true, value: "\x00"}, "", p)
}

func (ps *parameters) once(from origin, scope string, p parameter) *parameter {
	if ps.byOrigin[from] == nil {
		ps.byOrigin[from] = ps.add(from.name, scope, p)
	}
	return ps.byOrigin[from]
}

// declareUnused keeps the unused ones too, unless a run would then ask for a value.
func (ps *parameters) declareUnused() {
	for _, context := range slices.SortedStableFunc(slices.Values(ps.source.Contexts), func(a, b *export.Context) int { return cmp.Compare(a.Name, b.Name) }) {
		for _, p := range slices.SortedStableFunc(slices.Values(context.Parameters), func(a, b export.Parameter) int { return cmp.Compare(a.Name, b.Name) }) {
			ps.ofContext(context, p)
		}
	}
	ps.source.Root.Walk(func(g *export.Group) {
		for _, variable := range g.Variables {
			ps.variable(g, variable.Key)
		}
	})
	ps.list = slices.DeleteFunc(ps.list, func(p *parameter) bool {
		unused := p.uses == 0 && (!p.hasDefault() || p.superseded)
		if unused {
			ps.leftOut = append(ps.leftOut, p.name)
		}
		return unused
	})
}

// ownReference finds parameters in the syntax of a flow file. A run of # of even length is none.
var ownReference = regexp.MustCompile(`(#+)\{(?:([\pL\pM\pN_.-]+)\})?`)

// expand puts text for each parameter, and undoes the escapes.
func (ps *parameters) expand(text string, value func(*parameter) string) string {
	return replaceMatches(ownReference, text, func(_ int, match []string) string {
		hashes := match[1][:len(match[1])/2]
		if p := ps.byName[match[2]]; len(match[1])%2 == 1 && p != nil {
			return hashes + value(p)
		}
		return hashes + match[0][len(match[1]):]
	})
}

func (ps *parameters) in(text string) (found []*parameter) {
	ps.expand(text, func(p *parameter) string {
		found = append(found, p)
		return ""
	})
	return found
}

// sole returns the parameter that is the whole text, or nil.
func (ps *parameters) sole(text string) *parameter {
	if inside := ps.in(text); len(inside) == 1 && inside[0].reference() == text {
		return inside[0]
	}
	return nil
}

// resolve returns the text as NiFi saw it, if the export has all its values.
func (ps *parameters) resolve(text string) (resolved string, known bool) {
	known = true
	resolved = ps.expand(text, func(p *parameter) string {
		known = known && p.hasValue && !p.sensitive
		return p.value
	})
	return resolved, known
}

// use records the references of a value that is written to the flow.
func (ps *parameters) use(text string, plainly bool) string {
	for _, p := range ps.in(text) {
		p.uses++
		p.usedPlainly = p.usedPlainly || plainly
	}
	return text
}

func replaceMatches(pattern *regexp.Regexp, text string, replace func(at int, match []string) string) string {
	var result strings.Builder
	done := 0
	for _, span := range pattern.FindAllStringSubmatchIndex(text, -1) {
		match := make([]string, len(span)/2)
		for i := range match {
			if span[2*i] >= 0 {
				match[i] = text[span[2*i]:span[2*i+1]]
			}
		}
		result.WriteString(text[done:span[0]] + replace(span[0], match))
		done = span[1]
	}
	return result.String() + text[done:]
}
