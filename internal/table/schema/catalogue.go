package schema

// Catalogue is what a database holds, in terms that no engine owns. A dialect
// reads one from a source and designs another for a target, so no code knows a
// pair of engines. Fields that are called native hold the source's own spelling,
// and mean something only to a target of the same engine.
type Catalogue struct {
	Server Server
	// Tables include views. They are sorted by name, and every name has its schema.
	Tables []*Definition
	// Supports are what tables may need, in the order in which they can be made.
	Supports []Support
	// Others are the routines, events and the like, which no target gets.
	Others []Object
	// PartlySeen are the schemas that may have tables which the server hides from the user.
	PartlySeen []string
	// Cautions are for every migration from it, whatever the tables.
	Cautions []Note
}

// Server describes a database and the server that it is on.
type Server struct {
	// Engine is that of dialect.Syntax, and Product the name that people use.
	Engine  string `json:"engine"`
	Product string `json:"product"`
	Version string `json:"version"`
	Major   int    `json:"-"`
	Minor   int    `json:"-"`
	// ID tells this server from others, by whatever address it is reached. It
	// survives a restart, and needs no privilege. For a file it is the real path.
	ID            string `json:"id"`
	Database      string `json:"database"`
	DefaultSchema string `json:"default_schema"`
	Charset       string `json:"charset"`
	Collation     string `json:"collation"`
	// Settings are the server's own that bear on a migration, by their own names.
	Settings map[string]string `json:"settings,omitempty"`
	// EmptyIsNull says that its ordinary types of text and bytes are Type.NoEmpty.
	EmptyIsNull bool `json:"-"`
	// MayCreate reports that the user may make tables in a schema, or else that schema. It is nil if that is not known.
	MayCreate func(schema string) bool `json:"-"`
	// Native is for the dialect that read it.
	Native any `json:"-"`
}

// Object names something in a database that is not a table.
type Object struct {
	// Kind is a word for people, such as "function" or "extension".
	Kind string
	Name TableName
}

// Support is a type, a sequence, a collation or an extension.
type Support struct {
	Object
	// InColumns says that the columns which use it stand for all of it, as with an enum.
	InColumns bool
	// Native is for the dialect that read it.
	Native any
}

// Unmade returns what is to be said to the user of a target that does not make it.
func (s Support) Unmade() []Note {
	if s.InColumns {
		return nil
	}
	return []Note{{Kind: NotCarried, Subject: s.Kind + " " + s.Name.String(), Text: "it is not made; a column that uses it has a type or a counter of its own"}}
}

// Note says what a target will lack, or have otherwise than its source.
type Note struct {
	// Table is the source's name for it, or empty.
	Table string `json:"table,omitempty"`
	// Subject is the thing, such as "index ix_name" or "column price".
	Subject string `json:"subject"`
	// Text is a phrase that says what happens to it, and why.
	Text string `json:"text"`
	// Fix is the flag that settles it, if there is one.
	Fix  string   `json:"fix,omitempty"`
	Kind NoteKind `json:"kind"`
}

// NoteKind sorts notes.
type NoteKind string

// The kinds of note.
const (
	// NotCarried is something that the target will not have.
	NotCarried NoteKind = "not carried over"
	// Changed is something that it has under another name or in another form.
	Changed NoteKind = "changed"
	// AtRisk is a column that cannot hold every value of its source's type.
	AtRisk NoteKind = "values at risk"
	// Caution is about the run, and not about the schema.
	Caution NoteKind = "caution"
)
