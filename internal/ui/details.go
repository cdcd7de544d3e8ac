package ui

import (
	"net/http"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/engine/reference"
)

// details are what does not change while a processor runs. Secrets are masked.
type details struct {
	component
	// Services are those that its settings name.
	Services []component         `json:"services"`
	Help     reference.Component `json:"help"`
}

type component struct {
	Name     string               `json:"name"`
	Settings []definition.Setting `json:"settings"`
}

func (c *Console) serveDetails(r *http.Request) (details, error) {
	defined, name := c.attached().Definition, r.PathValue("processor")
	if defined == nil {
		return details{}, control.ErrClosed
	}
	at := slices.IndexFunc(defined.Processors, func(p flow.ProcessorDefinition) bool { return p.Name == name })
	if at < 0 {
		return details{}, api.Refuse(http.StatusNotFound, "there is no processor %q", name)
	}
	all := definition.Settings(defined, c.Registry)
	found := details{component: componentOf(all, "processors", name), Services: []component{}}
	for _, help := range reference.Components(c.Registry) {
		if help.Kind == "processor" && help.Type == defined.Processors[at].Type {
			found.Help = help
		}
	}
	for _, property := range found.Help.Properties {
		for _, setting := range found.Settings {
			if property.ServiceType != "" && setting.Path == "properties."+property.Name {
				found.Services = append(found.Services, componentOf(all, "services", setting.Value))
			}
		}
	}
	return found, nil
}

func componentOf(all []definition.Setting, section, name string) component {
	found := component{name, []definition.Setting{}}
	for _, setting := range all {
		if path, within := strings.CutPrefix(setting.Path, section+"."+name+"."); within {
			found.Settings = append(found.Settings, definition.Setting{Path: path, Value: setting.Value})
		}
	}
	return found
}
