package postgres

import (
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// maxErrorPart bounds each part of a server's error, which may quote a value
// of any size.
const maxErrorPart = 1000

// serverError is a server's complaint. Its text leaves out the context, whose
// line number is that of one COPY and would differ on a retry.
type serverError struct{ *pgconn.PgError }

const bypassHint = "the user needs BYPASSRLS, or to own the table"

func newServerError(e *pgconn.PgError) *serverError {
	if e.Routine == "check_enable_rls" && e.Hint == "" {
		e.Hint = bypassHint
	}
	for _, part := range []*string{&e.Message, &e.Detail, &e.Hint} {
		if len(*part) > maxErrorPart {
			*part = strings.ToValidUTF8((*part)[:maxErrorPart], "") + "..."
		}
	}
	return &serverError{e}
}

func (e *serverError) Error() string {
	text := e.Message
	if e.Detail != "" {
		text += ": " + strings.TrimSuffix(e.Detail, ".")
	}
	if e.Hint != "" {
		text += "; " + strings.TrimSuffix(e.Hint, ".")
	}
	return text + " (SQLSTATE " + e.Code + ")"
}

// causes is keyed by SQLSTATE, or by its class. All else is a bad statement.
var causes = map[string]dialect.Cause{
	"08":    dialect.Transient, // connection
	"22":    dialect.BadData,
	"22P03": dialect.BadStatement, // our binary form does not suit the column
	"22P04": dialect.BadStatement, // nor our COPY stream the table
	"23":    dialect.BadData,      // constraint
	"23505": dialect.Duplicate,
	"25006": dialect.Denied,    // read only
	"25P02": dialect.Transient, // an earlier error aborted the transaction
	"28":    dialect.Unusable,  // login
	"3D":    dialect.Unusable,  // no such database
	"3F":    dialect.Missing,   // no such schema
	"40":    dialect.Transient, // deadlock, serialization
	"42501": dialect.Denied,
	"42P01": dialect.Missing,
	"44":    dialect.BadData,   // a view's check option
	"53":    dialect.Transient, // out of memory, disk or connections
	"54000": dialect.BadData,   // a row or an index entry is too big
	"55006": dialect.Transient, // object in use
	"55P03": dialect.Transient, // lock timeout
	"57":    dialect.Transient, // shutdown, cancel
	"58":    dialect.Transient, // I/O
	"72":    dialect.ViewLost,  // snapshot too old
	"P0":    dialect.BadData,   // raised by a trigger
	"XX":    dialect.Transient, // internal
}

func causeOf(e *pgconn.PgError) dialect.Cause {
	switch {
	case e.Code == "23505" && e.SchemaName == "pg_catalog":
		// Two sessions created one object at once.
		return dialect.Transient
	case e.Code == "22P03" && e.Routine == "numeric_recv":
		// Before version 14 a numeric cannot be infinite.
		return dialect.BadData
	case e.Routine == "ExecWithCheckOptions":
		// A policy refused this row, with the code of a missing privilege.
		return dialect.BadData
	}
	cause := causeOfCode(e.Code)
	if e.Routine == "exec_stmt_raise" && cause != dialect.Transient && cause != dialect.Duplicate {
		// A trigger's RAISE, which may carry any code.
		return dialect.BadData
	}
	return cause
}

func causeOfCode(code string) dialect.Cause {
	if cause, ok := causes[code]; ok {
		return cause
	}
	if cause, ok := causes[code[:min(2, len(code))]]; ok {
		return cause
	}
	return dialect.BadStatement
}

var copyContext = regexp.MustCompile(`(?m)^COPY .*?, line \d+, column `)

// blame adds to a load's error what only the load can tell: which of its
// columns the server's words name, and whether the data is at fault.
func blame(err error, columns []schema.Column) error {
	known, _ := errors.AsType[*dialect.Error](err)
	refusal, ok := errors.AsType[*serverError](err)
	if !ok || known == nil {
		return err
	}
	if refusal.Code == "21000" && refusal.Routine == "ExecOnConflictUpdate" {
		// The unique index takes as equal two keys that we took as different.
		known.Cause = dialect.Duplicate
	}
	parsing := ""
	if at := copyContext.FindStringIndex(refusal.Where); at != nil {
		parsing = refusal.Where[at[1]:]
	}
	for _, column := range columns {
		name := column.Name
		switch {
		case parsing == name || strings.HasPrefix(parsing, name+": "):
			known.Column = name
			// Types such as tsvector refuse a value with codes of other classes.
			if class := refusal.Code[:min(2, len(refusal.Code))]; class == "42" || class == "54" || class == "0A" || class == "XX" {
				known.Cause = dialect.BadData
			}
		case strings.HasPrefix(refusal.Detail, "Key ("+name+")=("), strings.HasPrefix(refusal.Detail, "Key ("+quote(name)+")=("):
			known.Column = name
		}
	}
	return err
}

// badValue is a value that we refuse on the server's behalf.
func badValue(column string, err error) error {
	return &dialect.Error{Cause: dialect.BadData, Column: column, Err: err}
}
