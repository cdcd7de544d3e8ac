package flow

// CONTRACT: every body below is to be written.

// Problem is one fault in a definition.
type Problem struct {
	// Path leads to the fault in a flow file's keys, such as "processors",
	// "read", "properties", "database". An index is its decimal number.
	Path []string
	// Message names the cause and the fix.
	Message string
	// Warning leaves the flow valid.
	Warning bool
}

// Problems is an error that lists several.
type Problems []Problem

func (p Problems) Error() string { panic("contract") }

// Validate returns every problem of the definition, warnings included.
func Validate(definition *Definition, registry Registry) Problems { panic("contract") }

// compile returns a nil plan unless every problem is a warning.
func compile(definition *Definition, registry Registry) (*plan, Problems) { panic("contract") }
