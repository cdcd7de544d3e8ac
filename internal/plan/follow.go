package plan

import "github.com/levada-flow/levada/internal/dialect"

// Outline is a table of the source, as far as following it depends on that. It is a stored format.
type Outline struct{}

// Outline describes the table as the plan found it.
func (t *Table) Outline() Outline { return Outline{} }

// Evolution is how a table of the source has changed, and what follows for its copy.
type Evolution struct {
	// Changes has a phrase for each difference that matters to the copy.
	Changes []string
	// Halt is empty if the copy can go on under Settings.OnSchemaChange. Otherwise it says what changed and the ways out.
	Halt string
	// Steps bring the existing table in line. They may be repeated.
	Steps []dialect.Step
	// Doubtful says that rows may have changed without a word in the log, so the copy must be compared and repaired.
	Doubtful bool
	// Shape is the earlier shape, with what the source's changes have done to it.
	Shape map[string]string
}

// Evolve compares a table that has been loaded, and is still Existing, with its outline and shape of that time.
func (p *Plan) Evolve(t *Table, was Outline, shape map[string]string) Evolution {
	return Evolution{Shape: shape}
}
