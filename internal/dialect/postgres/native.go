package postgres

import "github.com/levada-flow/levada/internal/table/schema"

// The SQL in these types names every object of the user's with its schema, and
// columns as the source does. None is changed once the catalogue is read.

// object is something that a table or an expression depends on. It is the Native
// of a schema.Support.
type object struct {
	// kind is a word for people. With no detail, it is the whole description.
	kind    string
	was     schema.TableName
	comment string
	// uses are those without which it cannot be made.
	uses []*object
	// detail is one of the types below, or nil for what no target gets, such as a function.
	detail any
	// unused says that no table needs it.
	unused bool
}

func (o *object) String() string {
	switch o.detail.(type) {
	case nil:
		return o.kind
	case extension, newType, systemCollation:
		return o.kind + " " + o.was.Name
	}
	return o.kind + " " + o.was.String()
}

func (o *object) isEnumOrDomain() bool {
	switch o.detail.(type) {
	case enum, *domain:
		return true
	}
	return false
}

// The details of objects.
type (
	extension struct{}
	// newType is built in since some release.
	newType struct{ since int }
	// systemCollation is built in, but differs from one operating system to another.
	systemCollation struct{}
	collation       struct {
		provider, options string
		since             int
	}
	enum   struct{ labels []string }
	domain struct {
		base, collation reference
		notNull         bool
		fill            clause
		checks          []domainCheck
	}
	domainCheck struct {
		clause
		name      string
		validated bool
	}
	composite struct {
		fields []field
		// ofTable says that it is the type of a table's rows.
		ofTable bool
	}
	field struct {
		name           string
		typ, collation reference
	}
	rangeType struct {
		subtype, opclass, collation, difference reference
		// multirange comes into being with it.
		multirange schema.TableName
	}
	multirange struct{}
	sequence   struct {
		typ                          string
		start, step, min, max, cache int64
		cycles                       bool
		// next is what it would give next. Where it is unread, that is its start.
		next   int64
		unread bool
		// owner and column name the column that it goes with, if any.
		owner    schema.TableName
		column   string
		identity bool
		// users are the defaults that use it, and partitions how many of those are a partition's.
		users, partitions int
		// shared says that something other than its owner uses it.
		shared bool
	}
)

// reference is the name of a type, a collation or the like. Its object is nil if
// every server has it.
type reference struct {
	sql    string
	object *object
}

func (r reference) uses() []*object {
	if r.object == nil {
		return nil
	}
	return []*object{r.object}
}

// clause is an expression that belongs to no table.
type clause struct {
	sql  string
	uses []*object
}

type nativeTable struct {
	// keyword is what DDL calls it.
	keyword string
	// options are its storage parameters, each as name=value.
	options         []string
	unlogged        bool
	replicaIdentity string
	strategy, bound string
	key             *schema.Expression
	keyUses         []*object
	// hashesEnum says that which partition a row is in depends on the database.
	hashesEnum bool
	// neighbours is the number of tables in its database.
	neighbours int
}

type nativeColumn struct {
	// base is the declared type without its domains. An empty collation is the type's own.
	declared, base, collation reference
	// uses are those of its default or its generation.
	uses []*object
	// counter is the sequence behind its Counter, and owns are those that go with it.
	counter *object
	owns    []*object
	// notNull and hasDefault are the column's own, and domainNotNull and domainDefault its type's.
	notNull, hasDefault          bool
	domainNotNull, domainDefault bool
	// identity is also true of a partition that only follows its parent's.
	identity, local bool
	// notNullName, notNullAlone and notNullLater are from release 18. The last is NOT VALID.
	notNullName                      string
	notNullAlone, notNullLater       bool
	storage, compression, statistics string
	options                          []string
}

// Plain leaves out its domains too, which may refuse NULL.
func (c *nativeColumn) Plain() any {
	return &nativeColumn{declared: c.base, base: c.base, collation: c.collation, local: true}
}

type nativeIndex struct {
	method string
	// constraint is "PRIMARY KEY", "UNIQUE", "EXCLUDE" or empty.
	constraint              string
	parts                   []nativePart
	include, options        []string
	uses                    []*object
	nullsClash, deferred    bool
	withoutOverlaps         bool
	clustered, replicaIndex bool
}

type nativePart struct {
	collation  reference
	opclass    string
	parameters []string
	// operator is that of an exclusion constraint.
	operator   string
	nullsFirst bool
}

type nativeCheck struct {
	uses                     []*object
	comment                  string
	local, alone, unenforced bool
	// ofDomain says that it stands for a check of a column's type.
	ofDomain bool
}

type nativeKey struct {
	comment string
	// cleared are the columns that ON DELETE sets, if not all.
	cleared            []string
	period, unenforced bool
	// rootTable and rootName are the key of a partitioned table that it is a copy of.
	rootTable schema.TableName
	rootName  string
}

// nativeOf returns a Native of this dialect, or else an empty one.
func nativeOf[T any](native any) *T {
	if ours, ok := native.(*T); ok && ours != nil {
		return ours
	}
	return new(T)
}
