package definition

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Setting is one value of a flow, fit to be shown.
type Setting struct {
	// Path is in the keys of a flow file, such as processors.read.concurrency.
	Path  string `json:"path"`
	Value string `json:"value"`
	// exact is Value with its secrets.
	exact string
}

// Settings lists what a flow sets, in the order of its file.
func Settings(definition *flow.Definition, registry flow.Registry) []Setting {
	l := lister{registry: registry, redactor: redact.New(definition.Secrets)}
	l.walk("", reflect.ValueOf(*definition))
	return l.settings
}

type lister struct {
	registry flow.Registry
	redactor redact.Redactor
	settings []Setting
}

var (
	innerCapital = regexp.MustCompile(`\B[A-Z]`)
	sizeKey      = regexp.MustCompile(`(size|disk)$`)
)

// walk relies on the fields of a Definition being named as their keys are.
func (l *lister) walk(path string, value reflect.Value) {
	switch typed := value.Interface().(type) {
	case []flow.ServiceDefinition:
		for _, s := range typed {
			spec := specMeant(s.Type, l.registry.Services, func(spec flow.ServiceSpec) string { return spec.Type })
			l.component(path+"."+s.Name, s, s.Properties, spec.Properties, spec.Dynamic)
		}
	case []flow.ProcessorDefinition:
		for _, p := range typed {
			spec := specMeant(p.Type, l.registry.Processors, func(spec flow.ProcessorSpec) string { return spec.Type })
			l.component(path+"."+p.Name, p, p.Properties, spec.Properties, spec.Dynamic)
		}
	case []flow.Connection:
		seen := map[string]int{}
		for _, c := range typed {
			name := cmp.Or(c.Name, c.From+":"+c.To)
			if seen[name]++; seen[name] > 1 {
				name += fmt.Sprintf(" (%d)", seen[name])
			}
			l.walk(path+"."+name, reflect.ValueOf(c))
		}
	case *flow.Position:
		if typed != nil {
			l.add(path, fmt.Sprintf("%v, %v", typed.X, typed.Y), false)
		}
	case []string:
		l.add(path, strings.Join(typed, ", "), false)
	default:
		l.walkPlain(path, value)
	}
}

func (l *lister) walkPlain(path string, value reflect.Value) {
	switch {
	case value.IsZero():
	case value.CanInt() && value.Int() < 0:
		l.add(path, "0", false)
	case value.CanInt() && sizeKey.MatchString(path) && value.Int()%(1<<20) == 0:
		l.add(path, fmt.Sprint(value.Int()>>20, "MiB"), false)
	case value.Kind() != reflect.Struct:
		l.add(path, fmt.Sprint(value), path == "alerts.webhook")
	default:
		for field, member := range value.Fields() {
			// A name is in the path already, but for the flow's own.
			if key := strings.ToLower(innerCapital.ReplaceAllString(field.Name, "_$0")); key != "secrets" && key != "properties" && (key != "name" || path == "") {
				l.walk(strings.TrimPrefix(path+"."+key, "."), member)
			}
		}
	}
}

func (l *lister) component(path string, fields any, properties map[string]string, declared []flow.Property, dynamic *flow.Property) {
	l.walk(path, reflect.ValueOf(fields))
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		name, secret := key, dynamic != nil && dynamic.Secret
		if at := slices.IndexFunc(declared, func(p flow.Property) bool { return spelling.Matches(key, p.Name, p.Aliases) }); at >= 0 {
			name, secret = declared[at].Name, declared[at].Secret
		}
		l.add(path+".properties."+name, cmp.Or(properties[key], `""`), secret)
	}
}

func (l *lister) add(path, value string, secret bool) {
	shown := redact.Mask
	if !secret {
		shown = redact.Passwords(l.redactor.Text(value))
	}
	if value != "" {
		l.settings = append(l.settings, Setting{path, shown, value})
	}
}

// Difference is one setting of two flows. It is empty in one that lacks it.
type Difference struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Compare also finds a secret that has changed, and shows neither value.
func Compare(before, after *flow.Definition, registry flow.Registry) (differences []Difference) {
	old, left := Settings(before, registry), map[string]Setting{}
	for _, setting := range old {
		left[setting.Path] = setting
	}
	for _, setting := range Settings(after, registry) {
		if was := left[setting.Path]; was.exact != setting.exact {
			differences = append(differences, Difference{setting.Path, was.Value, setting.Value})
		}
		delete(left, setting.Path)
	}
	for _, setting := range old {
		if _, removed := left[setting.Path]; removed {
			differences = append(differences, Difference{Path: setting.Path, Before: setting.Value})
		}
	}
	return differences
}
