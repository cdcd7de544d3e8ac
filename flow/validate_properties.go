package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/text/spelling"
)

// configure checks a component's properties, and reports whether all are sound.
func (c *compiler) configure(component keyPath, declared []Property, dynamic *Property, given map[string]string) (Config, bool) {
	path, errorsBefore := component.to("properties"), c.errors
	names := namesOf(declared, func(property Property) string { return property.Name })
	config := Config{declared: make(map[string]*setting, len(declared))}
	for _, property := range declared {
		config.declared[property.Name] = &setting{Property: property}
	}
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(given)) {
		index := slices.IndexFunc(declared, func(p Property) bool { return spelling.Matches(key, p.Name, p.Aliases) })
		switch {
		case index >= 0:
			setting := config.declared[names[index]]
			if setting.key != "" {
				c.errorf(path.to(key), "%q and %q are the same property; keep one", setting.key, key)
			}
			setting.key, setting.given = key, given[key] != ""
			if setting.Needless && setting.given {
				c.warnf(path.to(key), "%s has no effect and can be removed. %s", setting.Name, setting.Description)
			}
		case dynamic != nil && spelling.Fits(key, dynamic.Name):
			setting := &setting{Property: *dynamic, key: key, given: true}
			setting.Name = key
			config.dynamic = append(config.dynamic, setting)
			if near := spelling.Closest(key, names); len(near) > 6 && spelling.Distance(key, near) == 1 {
				c.warnf(path.to(key), "%q is taken as a name of your own; did you mean the property %q?", key, near)
			}
		default:
			unknown = append(unknown, key)
		}
	}
	// A property that is already there, or has no effect, was not meant.
	candidates := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return config.declared[name].key != "" || config.declared[name].Needless
	})
	if dynamic != nil {
		candidates = append(candidates, dynamic.Name)
	}
	misspelt := map[string]bool{}
	for _, key := range unknown {
		misspelt[c.unknown(path.to(key), "property", key, candidates)] = true
	}
	settings := make([]*setting, len(names))
	for i, name := range names {
		settings[i] = config.declared[name]
	}
	for _, setting := range append(settings, config.dynamic...) {
		switch {
		case setting.given:
			c.assign(path.to(setting.key), &config, setting, given[setting.key])
		case setting.Default != "":
			c.assign(path.to(setting.Name), &config, setting, setting.Default)
		case setting.Required && setting.key != "":
			c.errorf(path.to(setting.key), "the property %s must not be empty", setting.Name)
		case setting.Required && !misspelt[setting.Name]:
			summary, _, _ := strings.Cut(setting.Description, ". ")
			c.errorf(path.to(setting.Name), "%s", strings.TrimSpace("the property "+setting.Name+" is required. "+summary))
		}
	}
	return config, c.errors == errorsBefore
}

func (c *compiler) assign(path keyPath, config *Config, setting *setting, text string) {
	setting.source = text
	if setting.Secret && setting.given && text != "" && !slices.Contains(c.plan.secrets, text) {
		c.plan.secrets = append(c.plan.secrets, text)
	}
	switch err := setting.assign(text); {
	case err != nil:
		c.errorf(path, "%v", err)
	case setting.templates != nil:
		setting.result = len(config.computed)
		config.computed = append(config.computed, setting)
	case setting.Type == Service:
		c.checkService(path, setting, text)
	}
}

func (c *compiler) checkService(path keyPath, setting *setting, name string) {
	services, wanted := c.definition.Services, setting.ServiceType
	names := namesOf(services, func(service ServiceDefinition) string { return service.Name })
	suits := func(service ServiceDefinition) bool {
		at := slices.Index(c.serviceTypes(), service.Type)
		return wanted == "" || at < 0 || service.Type == wanted || c.registry.Services[at].Provides == wanted
	}
	switch index := slices.Index(names, name); {
	// Flows from before there were readers could give this property any value.
	case wanted == "RecordReader" && !setting.Required && !slices.ContainsFunc(services, suits):
		setting.value = settingValue{}
		c.warnf(path, "%s has no effect, since the flow has no %s service. %s", setting.Name, wanted, setting.Description)
	case index < 0 && (len(names) == 0 || strings.Contains(name, ":")):
		c.errorf(path, "unknown service %s; declare a %s under services, and put its name here", spelling.Quote(name), c.typesOf(wanted))
	case index < 0:
		c.unknown(path, "service", name, names)
	case !suits(services[index]):
		c.errorf(path, "the service %q is a %s; name a %s", name, services[index].Type, c.typesOf(wanted))
	}
}

// typesOf spells out the types that provide a ServiceType.
func (c *compiler) typesOf(wanted string) string {
	var types []string
	for _, spec := range c.registry.Services {
		if spec.Provides == wanted && wanted != "" {
			types = append(types, spec.Type)
		}
	}
	return cmp.Or(strings.Join(types, " or "), wanted)
}

// check reports a component's own findings, at the keys that the flow used.
func (c *compiler) check(component keyPath, check func(Config) []Finding, config Config) {
	if check == nil {
		return
	}
	for _, finding := range check(config) {
		path, key := component, finding.Property
		if setting := config.declared[key]; setting != nil {
			key = cmp.Or(setting.key, key)
		}
		if key != "" {
			path = path.to("properties", key)
		}
		if finding.Warning {
			c.warnf(path, "%s", finding.Message)
		} else {
			c.errorf(path, "%s", finding.Message)
		}
	}
}
