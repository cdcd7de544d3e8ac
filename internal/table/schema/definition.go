package schema

import "github.com/levada-flow/levada/internal/table/sqlexpr"

// Definition is all that a catalogue knows of one table or view.
type Definition struct {
	Name TableName
	// Was is the name in the source, which a mapping leaves alone.
	Was     TableName
	Form    Form
	Comment string
	Columns []ColumnDefinition
	// Indexes include the primary key and the unique constraints.
	Indexes     []Index
	ForeignKeys []ForeignKey
	Checks      []Check
	Triggers    []Trigger
	// Parents are the tables that it inherits from or, with Partition, the one
	// that it is a part of.
	Parents   []TableName
	Partition bool
	// Partitioned says that its rows are stored in parts. Those are tables too
	// only if Form is Parent.
	Partitioned bool
	// Transactional is false where neither a snapshot nor a rollback covers it.
	Transactional bool
	// PartlySeen says that it may have columns which the server hides from the user.
	PartlySeen bool
	// Denied says that the user may read none of its columns.
	Denied bool
	// Withheld is as in Table.
	Withheld string
	// Rows and Bytes are estimates of its own data, without indexes. A Parent's
	// are those of all its parts. Bytes counts values as they are read.
	Rows, Bytes int64
	// Stamp changes when the table is dropped and made again. Other DDL may change it too, and no write of rows does.
	Stamp string
	// Files changes whenever its rows are all written anew. It is empty unless Stamp outlasts all other DDL.
	Files string
	// Lacks lists what else it has that the model has no place for, and that only
	// Native could carry.
	Lacks []Lack
	// Native is for the dialect that read it.
	Native any
}

// Form is the kind of thing that a Definition describes.
type Form uint8

// The forms.
const (
	// Base is a table with rows of its own.
	Base Form = iota
	// Parent is a table whose rows are all in partitions that are tables.
	Parent
	// View is anything else that can be read: it is copied only when it is named.
	View
)

// Lack is a feature of a table outside the neutral model.
type Lack struct {
	// Subject is the thing, such as "policy tenant_only" or "column seen: ON UPDATE".
	Subject string
	// Column is the source's column that it belongs to, if any.
	Column string
	// Native says that a target of the same engine gets it.
	Native bool
}

// ColumnDefinition is a column with all that it takes to make it again.
type ColumnDefinition struct {
	// Column is as dialect.Conn.Describe gives it, where the server enforces types.
	// Elsewhere its Type says what the declared type is meant to hold.
	Column
	// Was is the name in the source, by which expressions refer to it.
	Was    string
	Family Family
	// Members are those of an Enum or a Set, in order.
	Members []string
	// Folds says that its collation takes some different texts for equal.
	Folds bool
	// Unsigned says that it is declared to refuse negative numbers.
	Unsigned bool
	// Override is the user's type for it, in the target's SQL.
	Override string
	Default  *Expression
	// Computed is set if the column is Generated; Virtual, if that is not stored.
	Computed *Expression
	Virtual  bool
	Counter  *Counter
	Comment  string
	// Stamp, if there is one, stays through a change of its name or type, and differs once it is dropped and made again.
	Stamp string
	// Backfilled says that the rows which are older than it are known to have been given a value.
	Backfilled bool
	// Native is for the dialect that read it.
	Native any
}

// Plainer is a ColumnDefinition.Native that says more of its column than which values it holds.
type Plainer interface {
	// Plain gives a Native that says no more.
	Plain() any
}

// Family is what a type is for. Type has its sizes.
type Family uint8

// The families, with the kind in which their values travel.
const (
	// Other has no like in other engines. It travels as String or as Bytes.
	Other Family = iota
	Boolean
	// Integer is an Int within Min and Max, or else a Decimal of Precision digits.
	Integer
	// Decimal has no bound if Precision is 0.
	Decimal
	Float32
	Float64
	// Text has no bound if Length and MaxBytes are 0. Padded is CHAR(n).
	Text
	// Binary has no bound if Length is 0. Padded is BINARY(n).
	Binary
	// Bits is a bit string of Type.Bits.
	Bits
	Date
	// Time is a time of day.
	Time
	// Duration is signed hours, minutes and seconds: a Time within a day, and else a String.
	Duration
	Timestamp
	Instant
	UUID
	JSON
	XML
	Enum
	// Set is a String of members parted by commas.
	Set
	// Array is a String in the source's spelling.
	Array
	// Spatial travels as Other does.
	Spatial
	// Untyped takes integers, floats, text and bytes alike.
	Untyped
)

// Expression is a default, a check, a generated column or a part of an index.
type Expression struct {
	// SQL is native, and names columns as the source does.
	SQL string
	// Tree is the same in neutral terms, or nil if there are none for it.
	Tree *sqlexpr.Node
	// Columns are those that it uses, by the source's names, whether or not it has a Tree.
	Columns []string
	// Needs names something of the user's that it uses and no target gets, such as a function.
	Needs string
}

// Counter makes a column an identity.
type Counter struct {
	// Next is the value that the source would give next. It saturates.
	Next, Step int64
	// Always says that an insert may not give a value unless it insists.
	Always bool
	// Whole says that its column is meant for integers, though the engine's habit makes it a decimal.
	Whole bool
}

// Index is an index, or a constraint that is kept by one.
type Index struct {
	// Name may be empty where the source has none.
	Name            string
	Primary, Unique bool
	// Method is empty for an ordered index, and else the source's word for it.
	Method string
	Parts  []IndexPart
	// Where makes it partial.
	Where *Expression
	// Deferrable is for a constraint that may wait for the commit.
	Deferrable bool
	// Logged says that the table was told to name its rows in the change log by this key.
	Logged bool
	// Later asks a designer to make it in TableDesign.Later.
	Later   bool
	Comment string
	// Bytes is an estimate.
	Bytes int64
	// Native is for the dialect that read it.
	Native any
}

// IndexPart is a column, or else an expression.
type IndexPart struct {
	Column     string
	Expression *Expression
	// Prefix is the leading characters or bytes that count; 0 means all.
	Prefix     int
	Descending bool
}

// ForeignKey is a reference from its table's Columns to another's.
type ForeignKey struct {
	// Name may be empty where the source has none.
	Name          string    `json:"name"`
	Columns       []string  `json:"columns"`
	Parent        TableName `json:"parent"`
	ParentColumns []string  `json:"parent_columns"`
	// OnDelete and OnUpdate are standard SQL, or empty for NO ACTION.
	OnDelete   string `json:"on_delete,omitempty"`
	OnUpdate   string `json:"on_update,omitempty"`
	MatchFull  bool   `json:"match_full,omitempty"`
	Deferrable bool   `json:"deferrable,omitempty"`
	Deferred   bool   `json:"deferred,omitempty"`
	// Unvalidated says that the server does not vouch for the rows that were there before it.
	Unvalidated bool `json:"unvalidated,omitempty"`
	// Native is for the dialect that read it.
	Native any `json:"-"`
}

// Check is a check constraint.
type Check struct {
	// Name may be empty where the source has none.
	Name      string
	Condition *Expression
	// Unvalidated says that rows may break it.
	Unvalidated bool
	// Native is for the dialect that read it.
	Native any
}

// Trigger is one that a user made.
type Trigger struct {
	Name    string
	Enabled bool
}

// Column returns the column with exactly this name, or nil.
func (d *Definition) Column(name string) *ColumnDefinition {
	for i := range d.Columns {
		if d.Columns[i].Name == name {
			return &d.Columns[i]
		}
	}
	return nil
}

// PrimaryKey returns the primary key, or nil.
func (d *Definition) PrimaryKey() *Index {
	for i := range d.Indexes {
		if d.Indexes[i].Primary {
			return &d.Indexes[i]
		}
	}
	return nil
}
