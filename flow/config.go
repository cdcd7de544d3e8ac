package flow

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/repository"
)

// Config holds the checked settings of one component. Its getters take a
// declared property's Name, and panic on another. An unset property gives its
// default, or zero.
type Config struct {
	name   string
	source bool
	// declared and dynamic are shared by every copy, and never change.
	declared map[string]*setting
	dynamic  []*setting
	// computed lists the settings that hold expressions, and results what For
	// made of each.
	computed []*setting
	results  []settingValue

	// The engine sets these before it calls New.
	services map[string]io.Closer
	log      *slog.Logger
	repo     *repository.Repository
}

// Name is the component's name in the flow.
func (c Config) Name() string { return c.name }

// RunID identifies the repository, for as long as it exists.
func (c Config) RunID() string { return c.repo.ID() }

// Disk returns the repository's directory, and the bytes that may still be brought into it.
func (c Config) Disk() (dir string, room int64, err error) { return c.repo.Room() }

// Log is the component's logger. It masks secrets.
func (c Config) Log() *slog.Logger { return c.log }

// IsSource reports that the processor has no incoming connection, other than
// from itself.
func (c Config) IsSource() bool { return c.source }

// For evaluates Expression Language against a flowfile, which may be nil. The
// error names a property whose expression fails or gives the wrong type.
// Before For, a property that holds an expression gives its text, or zero.
func (c Config) For(file *FlowFile) (Config, error) {
	if len(c.computed) == 0 {
		return c, nil
	}
	var subject expression.FlowFile
	if file != nil {
		subject = file
	}
	results := make([]settingValue, len(c.computed))
	for i, setting := range c.computed {
		var err error
		if results[i], err = setting.evaluate(subject); err != nil {
			return c, fmt.Errorf("property %s: %w", setting.Name, err)
		}
	}
	c.results = results
	return c, nil
}

// IsSet reports that the flow gave the property a value. Empty text is none.
func (c Config) IsSet(name string) bool { return c.setting(name).given }

// Text returns a Text property, or a Choice in its declared spelling.
func (c Config) Text(name string) string { return c.value(c.setting(name)).text }

// Source returns a declared or dynamic property as it was written, for a component
// that works out its expressions itself.
func (c Config) Source(name string) string {
	if at := slices.IndexFunc(c.dynamic, func(s *setting) bool { return s.Name == name }); at >= 0 {
		return c.dynamic[at].source
	}
	return c.setting(name).source
}

// Int returns an Integer property, or a Size in bytes.
func (c Config) Int(name string) int64 { return c.value(c.setting(name)).number }

// Bool returns a Boolean property.
func (c Config) Bool(name string) bool { return c.Int(name) != 0 }

// Duration returns a Duration property.
func (c Config) Duration(name string) time.Duration { return time.Duration(c.Int(name)) }

// List returns a List property. Commas inside quotes or brackets do not split,
// and a JSON array of strings gives exactly its items.
func (c Config) List(name string) []string { return slices.Clone(c.value(c.setting(name)).items) }

// Service returns what New returned for the service that the property names;
// nil during Check.
func (c Config) Service(name string) io.Closer { return c.services[c.Text(name)] }

// Dynamic returns the properties that the user named.
func (c Config) Dynamic() map[string]string {
	properties := make(map[string]string, len(c.dynamic))
	for _, setting := range c.dynamic {
		properties[setting.Name] = c.value(setting).text
	}
	return properties
}

func (c Config) setting(name string) *setting {
	setting := c.declared[name]
	if setting == nil {
		panic(fmt.Sprintf("flow: %s declares no property %q", c.name, name))
	}
	return setting
}

func (c Config) value(setting *setting) *settingValue {
	if setting.templates != nil && c.results != nil {
		return &c.results[setting.result]
	}
	return &setting.value
}
