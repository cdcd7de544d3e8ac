package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Settings are what a user asks of a migration. Zero is no default: use ParseSettings.
type Settings struct {
	// Strategy is "auto", "chunk" or "split".
	Strategy string
	// Names is "auto", "keep", "lower", "upper" or "snake".
	Names string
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
	// Format is one of formats in an export, and otherwise empty.
	Format string
	// Follow goes on with the source's log, and FromPosition does so with no copy.
	Follow       bool
	FromPosition string
	// History keeps every change as a row. It is no option: see AsHistory.
	History bool
	// OnSchemaChange is "carry", "halt" or "accept".
	OnSchemaChange string
	// BacklogBytes bounds each queue that lets one target fall behind.
	BacklogBytes int64
	// Compression is empty, or the repository's, with ZstdLevel.
	Compression string
	ZstdLevel   int

	tables, exclude, excludeColumns, reload    []setting
	renameSchemas, renameTables, renameColumns []setting
	filters, queries, types, rules, watermarks []setting
}

// setting is one value of an option that names tables or columns.
type setting struct {
	// subject is what it is for. It is empty in a rule or a watermark for every table.
	subject reference
	// Of these it has the one that its option takes.
	text string
	name reference
	rule rules.Rule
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
	// OfFlow says that it sets something in the flow, and is no property of the Migration service.
	OfFlow bool
	// Aliases are other keys for it in a file.
	Aliases []string

	read func(s *Settings, text string) error
	// fromKeys makes a value of the keys that lead to a text in a file, and of that
	// text. It is nil for an option that takes no mapping.
	fromKeys func(keys []string, text string) (string, error)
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

// Values are settings as they were written, by the name of their option.
type Values map[string][]string

// ParseSettings reports every fault at once, in a *Refusal.
func ParseSettings(values Values) (Settings, error) {
	var settings Settings
	var faults, names []string
	for _, option := range Options() {
		names = append(names, option.Name)
		texts := values[option.Name]
		if option.Default != "" {
			texts = slices.Concat([]string{option.Default}, texts)
		}
		for _, text := range texts {
			if err := option.apply(&settings, text); err != nil {
				faults = append(faults, fmt.Sprintf("--%s: %v", option.Name, err))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(names, name) {
			faults = append(faults, "there is no setting "+spelling.Quote(name)+spelling.Hint(name, names))
		}
	}
	if faults = append(faults, settings.conflicts()...); len(faults) > 0 {
		return Settings{}, &Refusal{faults}
	}
	return settings, nil
}

func (o Option) apply(s *Settings, text string) error {
	switch text = strings.TrimSpace(text); {
	case text == "" && o.Name == "tables":
		// A script's variable that was never set must not select everything.
		return errNoTables
	case text == "":
		return nil
	case len(o.Choices) > 0:
		if !slices.Contains(o.Choices, strings.ToLower(text)) {
			return fmt.Errorf("%s is not a choice%s", spelling.Quote(text), spelling.Hint(text, o.Choices))
		}
		text = strings.ToLower(text)
	}
	return o.read(s, text)
}

func (s Settings) conflicts() (faults []string) {
	for _, conflict := range []struct {
		holds bool
		fault string
	}{
		{s.SchemaOnly && s.DataOnly, "--schema-only and --data-only leave nothing to do; give one of them"},
		{s.SchemaOnly && s.Verify, "--schema-only copies no rows for --verify to compare; give one of them"},
		{s.SchemaOnly && s.Incremental, "--schema-only copies no rows, and --incremental only rows; give one of them"},
		{s.DataOnly && s.OnExisting == "replace", "--data-only makes no table, so it cannot replace one; use --on-existing truncate"},
		{s.DataOnly && s.OnRestart == "replace", "--data-only makes no table, so it cannot replace one; use --on-restart truncate"},
		{len(s.watermarks) > 0 && !s.Incremental, "--watermark is for an incremental run; add --incremental"},
		{s.Follow && s.Incremental, "--follow reads the source's log, and --incremental its tables; give one of them"},
		{s.Follow && s.SchemaOnly, "--schema-only copies no rows for --follow to keep up; give one of them"},
		{s.Follow && s.Verify, "--verify needs a source that stands still; with --follow, levada cutover --prepare compares every value"},
		{s.Follow && s.OnExisting == "append", "--follow keeps a table equal to the source's, so it cannot append; use --on-existing truncate, or --from-position"},
		{s.FromPosition != "" && !s.Follow, "--from-position says where to follow from; add --follow"},
		{s.LookBack != "" && len(s.watermarks) == 0, "--look-back counts back from a watermark; add --watermark"},
	} {
		if conflict.holds {
			faults = append(faults, conflict.fault)
		}
	}
	return faults
}
