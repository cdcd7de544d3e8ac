package loan

import (
	"io"
	"log/slog"
	"regexp"
	"strings"
)

// Lending makes an engine a coordinator.
type Lending struct {
	Exchange Exchange
	// Variables gives, for a secret, the environment variable that it came from. A worker looks there first.
	Variables map[string]string
}

// These are set by package flow, which so need export nothing for workers.
var (
	// LendThrough takes a *flow.Options.
	LendThrough func(options any, lending *Lending)
	// OpenWorkshop takes a flow.Registry, and opens a worker's repository, which it empties.
	OpenWorkshop func(registry any, dir string, log *slog.Logger) (Opener, io.Closer, error)
)

var notInVariables = regexp.MustCompile(`[^A-Z0-9]`)

// Variable is where a worker finds a secret property of a service.
func Variable(service, property string) string {
	return notInVariables.ReplaceAllString(strings.ToUpper(service+"_"+property), "_")
}
