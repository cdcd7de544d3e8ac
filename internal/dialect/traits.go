package dialect

// Traits are the ways in which an engine behaves that the code above must allow for.
// That code asks for a trait, and not for the engine's name. The zero value assumes the least.
type Traits struct {
	// Embedded says that a database is a file of this machine, with one writer at a time and no login.
	Embedded bool
	// DatabasesAreSchemas says that the server reaches its other databases as schemas.
	DatabasesAreSchemas bool
	// SkipsForeignKeys says that Options.SkipForeignKeys has an effect.
	SkipsForeignKeys bool
	// TransactionalDDL says that no statement ends a transaction but those that are meant to.
	TransactionalDDL bool
	// Scripts says that its JDBC driver takes several statements in one text, and so PutSQL does.
	Scripts bool

	// Logged says that its Database is Logged.
	Logged bool
	// LogLacksCascades says that the log is silent on the rows that a foreign key's action changes.
	LogLacksCascades bool
	// LogLacksGenerated says that the log has no values of generated columns.
	LogLacksGenerated bool
}
