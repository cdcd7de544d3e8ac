package flow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Problem is one fault in a definition.
type Problem struct {
	// Path leads to the fault in a flow file's keys, such as "processors",
	// "read", "properties", "database". An index is its decimal number.
	Path []string
	// Message names the cause and the fix.
	Message string
	// Warning leaves the flow valid.
	Warning bool
}

// Problems is an error that lists several.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Message
		if len(problem.Path) > 0 {
			lines[i] = strings.Join(problem.Path, ".") + ": " + lines[i]
		}
		if problem.Warning {
			lines[i] = "warning: " + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}

// Validate returns every problem of the definition, warnings included.
func Validate(definition *Definition, registry Registry) Problems {
	_, problems := compile(definition, registry)
	return problems
}

// compiler turns a definition into a plan, and finds all its problems at once.
//
//  1. One mistake gives one problem. A misspelt name counts as the name that is
//     suggested for it, and what depends on something unknown is not checked.
//  2. Check and Routes see only settings that are free of errors.
//  3. The definition is never changed.
type compiler struct {
	definition *Definition
	registry   Registry
	plan       plan
	problems   Problems
	errors     int
}

// compile returns a nil plan unless every problem is a warning.
func compile(definition *Definition, registry Registry) (*plan, Problems) {
	c := compiler{definition: definition, registry: registry}
	c.plan = plan{name: definition.Name, secrets: slices.Clone(definition.Secrets)}
	c.compileRepository()
	c.compileAlerts()
	c.compileServices()
	c.compileGraph()
	redactor := redact.New(c.plan.secrets)
	for i := range c.problems {
		c.problems[i].Message = redact.Passwords(redactor.Text(c.problems[i].Message))
	}
	if c.errors > 0 {
		return nil, c.problems
	}
	return &c.plan, c.problems
}

// keyPath is a Problem's Path.
type keyPath []string

func (p keyPath) to(keys ...string) keyPath { return slices.Concat(p, keys) }

func (c *compiler) errorf(path keyPath, format string, args ...any) {
	c.problems = append(c.problems, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
	c.errors++
}

func (c *compiler) warnf(path keyPath, format string, args ...any) {
	c.problems = append(c.problems, Problem{Path: path, Message: fmt.Sprintf(format, args...), Warning: true})
}

// unknown reports a name that is not among the known, and returns the one that
// was probably meant, or "".
func (c *compiler) unknown(path keyPath, what, name string, known []string) string {
	c.errorf(path, "unknown %s %s%s", what, spelling.Quote(name), spelling.Hint(name, known))
	return spelling.Closest(name, known)
}

var componentName = regexp.MustCompile(`^[\pL\pM\pN_-]([\pL\pM\pN _-]{0,126}[\pL\pM\pN_-])?$`)

func (c *compiler) checkName(path keyPath, name string, taken map[string]bool) {
	switch {
	case !componentName.MatchString(name):
		c.errorf(path, `%s is not a valid name; use 1 to 128 letters, digits, "_", "-" and inner spaces`, spelling.Quote(name))
	case taken[name]:
		c.errorf(path, "the name %q is used twice; rename one", name)
	}
	taken[name] = true
}

// findType returns the index of the type that was meant among the known, or -1.
func (c *compiler) findType(path keyPath, what, name string, known []string) int {
	switch {
	case name == "":
		c.errorf(path, "the %s has no type%s", what, spelling.Hint("", known))
		return -1
	case !slices.Contains(known, name):
		name = c.unknown(path.to("type"), what+" type", name, known)
	}
	return slices.Index(known, name)
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

// orDefault replaces zero with the default, and refuses a negative number.
func orDefault[T ~int | ~int64](c *compiler, path keyPath, value *T, fallback T) {
	if *value < 0 {
		c.errorf(path, "must not be negative")
	}
	if *value <= 0 {
		*value = fallback
	}
}

// oneOf returns a choice in its declared spelling. The first is the default.
func (c *compiler) oneOf(path keyPath, text string, choices ...string) string {
	index := slices.Index(choices, spelling.Fold(cmp.Or(text, choices[0])))
	if index < 0 {
		c.unknown(path, path[len(path)-1], text, choices)
		return ""
	}
	return choices[index]
}

func (c *compiler) compileRepository() {
	path, settings := keyPath{"repository"}, c.definition.Repository
	settings.Compression = c.oneOf(path.to("compression"), settings.Compression, "none", "snappy", "zstd")
	switch {
	case settings.ZstdLevel < 0 || settings.ZstdLevel > 22:
		c.errorf(path.to("zstd_level"), "must be from 1 to 22")
	case settings.ZstdLevel != 0 && settings.Compression != "zstd" && settings.Compression != "":
		c.warnf(path.to("zstd_level"), "has no effect without compression: zstd")
	}
	// The repository has the defaults of these.
	orDefault(c, path.to("min_free_disk"), &settings.MinFreeDisk, 0)
	orDefault(c, path.to("provenance_size"), &settings.ProvenanceSize, 0)
	orDefault(c, path.to("provenance_age"), &settings.ProvenanceAge, 0)
	c.plan.repository = settings
}

func (c *compiler) compileAlerts() {
	if webhook := c.definition.Alerts.Webhook; webhook != "" {
		c.plan.secrets = append(c.plan.secrets, webhook)
		if err := alert.CheckWebhook(webhook); err != nil {
			c.errorf(keyPath{"alerts", "webhook"}, "%v", err)
		}
	}
}

func (c *compiler) serviceTypes() []string {
	return namesOf(c.registry.Services, func(spec ServiceSpec) string { return spec.Type })
}

func (c *compiler) compileServices() {
	taken := map[string]bool{}
	for _, service := range c.definition.Services {
		path := keyPath{"services", service.Name}
		c.checkName(path, service.Name, taken)
		index := c.findType(path, "service", service.Type, c.serviceTypes())
		if index < 0 {
			continue
		}
		spec := c.registry.Services[index]
		config, ok := c.configure(path, spec.Properties, spec.Dynamic, service.Properties)
		config.name = service.Name
		if ok {
			c.check(path, spec.Check, config)
		}
		c.plan.services = append(c.plan.services, plannedService{service.Name, spec, config})
	}
}
