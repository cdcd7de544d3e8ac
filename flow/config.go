package flow

import (
	"io"
	"log/slog"
	"time"
)

// CONTRACT: every body below is to be written.

// Config holds the checked settings of one component. Its getters take a
// declared property's Name, and panic on another. An unset property gives its
// default, or zero.
type Config struct {
	// The engine sets these before it calls New.
	services map[string]io.Closer
	log      *slog.Logger
	runID    string
}

// Name is the component's name in the flow.
func (c Config) Name() string { panic("contract") }

// RunID identifies the repository, for as long as it exists.
func (c Config) RunID() string { return c.runID }

// Log is the component's logger. It masks secrets.
func (c Config) Log() *slog.Logger { return c.log }

// IsSource reports that the processor has no incoming connection.
func (c Config) IsSource() bool { panic("contract") }

// For evaluates Expression Language against a flowfile, which may be nil. The
// error names a property whose expression fails or gives the wrong type.
// Before For, a property that holds an expression gives its text, or zero.
func (c Config) For(file *FlowFile) (Config, error) { panic("contract") }

// IsSet reports that the flow gave the property a value.
func (c Config) IsSet(name string) bool { panic("contract") }

// Text returns a Text property, or a Choice in its declared spelling.
func (c Config) Text(name string) string { panic("contract") }

// Int returns an Integer property, or a Size in bytes.
func (c Config) Int(name string) int64 { panic("contract") }

// Bool returns a Boolean property.
func (c Config) Bool(name string) bool { panic("contract") }

// Duration returns a Duration property.
func (c Config) Duration(name string) time.Duration { panic("contract") }

// List returns a List property. Commas inside quotes or brackets do not split.
func (c Config) List(name string) []string { panic("contract") }

// Service returns what the named service's New returned; nil during Check.
func (c Config) Service(name string) io.Closer { panic("contract") }

// Dynamic returns the properties that the user named.
func (c Config) Dynamic() map[string]string { panic("contract") }
