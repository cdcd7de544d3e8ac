// Package formats holds the services that read and write records.
package formats

import (
	"slices"

	"github.com/levada-flow/levada/flow"
)

// specs is filled by the file of each format.
var specs []flow.ServiceSpec

// Services returns the declarations of this family.
func Services() []flow.ServiceSpec { return slices.Clone(specs) }

// settings is what every service of this family has: a configuration, and nothing to close.
type settings struct{ config flow.Config }

func (settings) Close() error { return nil }
