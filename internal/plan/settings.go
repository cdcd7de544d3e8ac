package plan

import "time"

// Settings are what a user asks of a migration. Zero is no default: use ParseSettings.
type Settings struct {
	// CONTRACT: the fields of selection and mapping are for the planner to add.

	// OnExisting is "refuse", "append", "truncate" or "replace".
	OnExisting string
	// OnRestart is "resume", "truncate" or "replace".
	OnRestart            string
	SchemaOnly, DataOnly bool
	Workers              int
	// MaxRate is as throttle.Parse reads it, or empty.
	MaxRate string
	// MaxRejects is negative for no limit.
	MaxRejects int64
	Verify     bool
	// NoRecheck opts out of verifying after a change of snapshot.
	NoRecheck   bool
	Incremental bool
	LookBack    string
	// ChunkBytes is the size that chunks aim at, and ChunkRows the user's own number, or 0.
	ChunkBytes, ChunkRows int64
	// Moved accepts other servers than the repository knows.
	Moved bool
	_     time.Duration // CONTRACT
}

// Option declares one setting, once, for the flags, the settings file and the
// properties of the Migration service.
type Option struct {
	// Name is the flag's, such as "on-existing".
	Name string
	// Help may put the name of the value in backquotes.
	Help    string
	Form    OptionForm
	Default string
	Choices []string
	// Maps says that it selects or maps, so that verify and assess take it too.
	Maps bool
}

// OptionForm says how an option is given.
type OptionForm uint8

// The forms.
const (
	// Single has one value.
	Single OptionForm = iota
	// Switch is "true" or "false".
	Switch
	// Repeated has any number of values. Where commas may part several in one, ParseSettings splits them.
	Repeated
)

// Options lists every setting.
func Options() []Option { panic("CONTRACT") }

// Values are settings as they were written, by the name of their option.
type Values map[string][]string

// ParseSettings reports every fault at once, in a *Refusal.
func ParseSettings(values Values) (Settings, error) { panic("CONTRACT") }

// ReadValues reads a settings file, in YAML or JSON.
func ReadValues(path string) (Values, error) { panic("CONTRACT") }
