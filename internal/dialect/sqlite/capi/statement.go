package capi

import (
	"fmt"
	"math"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/levada-flow/levada/flow/record"
)

// Statement is a prepared statement. Its values are of SQLite's five storage
// classes: Null, Int, Float64, String and Bytes.
type Statement struct {
	db  *DB
	tls *libc.TLS
	ptr uintptr
	// arena is C memory that holds the bytes of the bound values.
	arena     uintptr
	arenaSize int
}

// Prepare compiles sql, which must be exactly one statement.
func (db *DB) Prepare(sql string) (*Statement, error) {
	if strings.ContainsRune(sql, 0) {
		return nil, &Error{lib.SQLITE_ERROR, "the SQL holds a NUL character; pass such text as a parameter"}
	}
	text, err := libc.CString(sql)
	if err != nil {
		return nil, errNoMemory
	}
	defer libc.Xfree(db.tls, text)
	first, rest, err := db.compile(text)
	if err != nil {
		return nil, err
	}
	if first == 0 {
		return nil, &Error{lib.SQLITE_ERROR, "the SQL is empty"}
	}
	if second, _, err := db.compile(rest); second != 0 || err != nil {
		lib.Xsqlite3_finalize(db.tls, second)
		lib.Xsqlite3_finalize(db.tls, first)
		return nil, &Error{lib.SQLITE_ERROR, "the SQL holds more than one statement"}
	}
	return &Statement{db: db, tls: db.tls, ptr: first}, nil
}

// compile skips empty statements and compiles the next one, if there is one.
func (db *DB) compile(text uintptr) (statement, rest uintptr, err error) {
	for rest = text; statement == 0 && libc.GoBytes(rest, 1)[0] != 0; {
		if err := db.check(lib.Xsqlite3_prepare_v2(db.tls, db.ptr, rest, -1, db.out, db.out+slotSize)); err != nil {
			return 0, 0, err
		}
		statement, rest = libc.AtomicLoadPUintptr(db.out), libc.AtomicLoadPUintptr(db.out+slotSize)
	}
	return statement, rest, nil
}

// Close frees the statement and its locks.
func (s *Statement) Close() {
	lib.Xsqlite3_finalize(s.tls, s.ptr)
	lib.Xsqlite3_free(s.tls, s.arena)
}

// Parameters returns the number of values that the statement takes.
func (s *Statement) Parameters() int { return int(lib.Xsqlite3_bind_parameter_count(s.tls, s.ptr)) }

// Bind rewinds the statement and sets all its parameters to copies of values.
func (s *Statement) Bind(values []record.Value) error {
	lib.Xsqlite3_reset(s.tls, s.ptr)
	// The spare byte keeps the address of an empty value from being NULL.
	size := 1
	for i := range values {
		size += len(values[i].Bytes)
	}
	if size > math.MaxInt32/2 {
		return &Error{lib.SQLITE_TOOBIG, "the row is over SQLite's limit of 1 GB"}
	}
	if size > s.arenaSize {
		lib.Xsqlite3_free(s.tls, s.arena)
		s.arenaSize = size + min(size, 1<<20)
		if s.arena = lib.Xsqlite3_malloc(s.tls, int32(s.arenaSize)); s.arena == 0 {
			s.arenaSize = 0
			return errNoMemory
		}
	}
	const static = 0 // SQLite neither copies nor frees the bytes.
	memory, used := libc.GoBytes(s.arena, size), 0
	for i := range values {
		v, index, at := &values[i], int32(i+1), s.arena+uintptr(used)
		var code int32
		switch v.Kind {
		case record.Int:
			code = lib.Xsqlite3_bind_int64(s.tls, s.ptr, index, v.Int)
		case record.Float64:
			code = lib.Xsqlite3_bind_double(s.tls, s.ptr, index, math.Float64frombits(uint64(v.Int)))
		case record.String:
			used += copy(memory[used:], v.Bytes)
			code = lib.Xsqlite3_bind_text(s.tls, s.ptr, index, at, int32(len(v.Bytes)), static)
		case record.Bytes:
			used += copy(memory[used:], v.Bytes)
			code = lib.Xsqlite3_bind_blob(s.tls, s.ptr, index, at, int32(len(v.Bytes)), static)
		case record.Null:
			code = lib.Xsqlite3_bind_null(s.tls, s.ptr, index)
		default:
			return &Error{lib.SQLITE_MISMATCH, fmt.Sprintf("%s is not a storage class", v.Kind)}
		}
		if code != lib.SQLITE_OK {
			return s.db.check(code)
		}
	}
	return nil
}

// Step moves to the next row, and reports false at the end of the result.
func (s *Statement) Step() (bool, error) {
	switch code := lib.Xsqlite3_step(s.tls, s.ptr); code {
	case lib.SQLITE_ROW:
		return true, nil
	case lib.SQLITE_DONE:
		return false, nil
	default:
		err := s.db.check(code)
		lib.Xsqlite3_reset(s.tls, s.ptr)
		return false, err
	}
}

// Run steps to the end.
func (s *Statement) Run() error {
	for {
		if more, err := s.Step(); !more {
			return err
		}
	}
}

// Columns returns the width of the result.
func (s *Statement) Columns() int { return int(lib.Xsqlite3_column_count(s.tls, s.ptr)) }

// Column returns a column's name and declared type. An expression has no type.
func (s *Statement) Column(i int) (name, declared string) {
	return libc.GoString(lib.Xsqlite3_column_name(s.tls, s.ptr, int32(i))),
		libc.GoString(lib.Xsqlite3_column_decltype(s.tls, s.ptr, int32(i)))
}

// Scan reads the current row as it is stored. The bytes are SQLite's own
// memory, which the next call on the statement frees.
func (s *Statement) Scan(row record.Row) error {
	for i := range row {
		cell := lib.Xsqlite3_column_value(s.tls, s.ptr, int32(i))
		var kind record.Kind
		var data uintptr
		switch lib.Xsqlite3_value_type(s.tls, cell) {
		case lib.SQLITE_INTEGER:
			row[i] = record.Value{Kind: record.Int, Int: lib.Xsqlite3_value_int64(s.tls, cell)}
			continue
		case lib.SQLITE_FLOAT:
			row[i] = record.Value{Kind: record.Float64, Int: int64(math.Float64bits(lib.Xsqlite3_value_double(s.tls, cell)))}
			continue
		case lib.SQLITE_TEXT:
			kind, data = record.String, lib.Xsqlite3_value_text(s.tls, cell)
		case lib.SQLITE_BLOB:
			kind, data = record.Bytes, lib.Xsqlite3_value_blob(s.tls, cell)
		default:
			row[i] = record.Value{}
			continue
		}
		size := int(lib.Xsqlite3_value_bytes(s.tls, cell))
		if data == 0 && (size > 0 || lib.Xsqlite3_errcode(s.tls, s.db.ptr) == lib.SQLITE_NOMEM) {
			return errNoMemory
		}
		row[i] = record.Value{Kind: kind, Bytes: libc.GoBytes(data, size)}
	}
	return nil
}

// Numeric reports whether a column of numeric affinity would store the current
// row's first value as a number.
func (s *Statement) Numeric() bool {
	class := lib.Xsqlite3_value_numeric_type(s.tls, lib.Xsqlite3_column_value(s.tls, s.ptr, 0))
	return class == lib.SQLITE_INTEGER || class == lib.SQLITE_FLOAT
}
