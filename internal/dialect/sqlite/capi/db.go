// Package capi is a thin binding of SQLite's C interface, as modernc.org/sqlite
// translates it. That module's database/sql driver turns the text of a DATE
// column into a time.Time and allocates for every value; this does neither.
//
// A DB and its statements serve one goroutine at a time.
package capi

import (
	"context"
	"encoding/binary"
	"sync"
	"time"
	"unsafe"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // Its init fits the library to the machine's page size.
	lib "modernc.org/sqlite/lib"
)

// Error is an extended result code and its message.
type Error struct {
	Code    int32
	Message string
}

func (e *Error) Error() string { return e.Message }

var errNoMemory = &Error{lib.SQLITE_NOMEM, "out of memory"}

// DB is one connection.
type DB struct {
	// Busy is called while a lock is not to be had, with the number of earlier
	// calls for it, and says whether to try again. Nil gives up at once.
	Busy func(calls int) bool

	tls *libc.TLS
	ptr uintptr
	// out is C memory for two results that SQLite passes back by pointer.
	out uintptr
}

const slotSize = 8

// connections finds a DB from its C pointer, for callbacks.
var connections sync.Map

// Open opens the file at an absolute path, for writing too if it may. Even a
// reader needs that right, to roll back the journal of a killed writer.
func Open(path string, create bool) (*DB, error) {
	db := &DB{tls: libc.NewTLS()}
	db.out = db.tls.Alloc(2 * slotSize)
	flags := int32(lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_NOMUTEX | lib.SQLITE_OPEN_EXRESCODE)
	if create {
		flags |= lib.SQLITE_OPEN_CREATE
	}
	name := db.push(path)
	code := lib.Xsqlite3_open_v2(db.tls, name, db.out, flags, 0)
	db.pop(path)
	db.ptr = libc.AtomicLoadPUintptr(db.out)
	if err := db.check(code); err != nil {
		db.Close()
		return nil, err
	}
	connections.Store(db.ptr, db)
	// The library takes a callback as the word that a Go func value consists of.
	callback := onBusy
	lib.Xsqlite3_busy_handler(db.tls, db.ptr, *(*uintptr)(unsafe.Pointer(&callback)), db.ptr)
	return db, nil
}

func onBusy(_ *libc.TLS, ptr uintptr, calls int32) int32 {
	found, _ := connections.Load(ptr)
	db, ok := found.(*DB)
	return libc.Bool32(ok && db.Busy != nil && db.Busy(int(calls)))
}

// Close rolls back and disconnects. Every statement and watch must have ended.
func (db *DB) Close() {
	connections.Delete(db.ptr)
	lib.Xsqlite3_close_v2(db.tls, db.ptr)
	db.tls.Free(2 * slotSize)
	db.tls.Close()
}

// push copies text to the C stack, with a NUL after it. pop takes it off.
func (db *DB) push(text string) uintptr {
	ptr := db.tls.Alloc(len(text) + 1)
	memory := libc.GoBytes(ptr, len(text)+1)
	memory[copy(memory, text)] = 0
	return ptr
}

func (db *DB) pop(text string) { db.tls.Free(len(text) + 1) }

func (db *DB) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return &Error{code, libc.GoString(lib.Xsqlite3_errmsg(db.tls, db.ptr))}
}

// Watch interrupts the connection's statements from the end of ctx until stop
// is called. It must keep at it, because SQLite forgets an interrupt that comes
// just before a statement starts.
func (db *DB) Watch(ctx context.Context) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	callOff := context.AfterFunc(ctx, func() {
		defer close(stopped)
		tls := libc.NewTLS()
		defer tls.Close()
		for {
			lib.Xsqlite3_interrupt(tls, db.ptr)
			select {
			case <-stopping:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	return func() {
		if !callOff() {
			close(stopping)
			<-stopped
		}
	}
}

// Exec runs one statement to its end.
func (db *DB) Exec(sql string) error {
	statement, err := db.Prepare(sql)
	if err != nil {
		return err
	}
	defer statement.Close()
	return statement.Run()
}

// InTransaction reports whether a BEGIN is in force.
func (db *DB) InTransaction() bool { return lib.Xsqlite3_get_autocommit(db.tls, db.ptr) == 0 }

// Writing reports whether the connection has won the right to write.
func (db *DB) Writing() bool {
	return lib.Xsqlite3_txn_state(db.tls, db.ptr, 0) == lib.SQLITE_TXN_WRITE
}

// Changes counts the rows that the last INSERT, UPDATE or DELETE itself changed.
func (db *DB) Changes() int64 { return lib.Xsqlite3_changes64(db.tls, db.ptr) }

// TotalChanges counts the rows that the connection has ever changed.
func (db *DB) TotalChanges() int64 { return lib.Xsqlite3_total_changes64(db.tls, db.ptr) }

// BreaksDeferredKey reports whether a deferred foreign key would fail a commit.
func (db *DB) BreaksDeferredKey() bool {
	lib.Xsqlite3_db_status(db.tls, db.ptr, lib.SQLITE_DBSTATUS_DEFERRED_FKS, db.out, db.out+slotSize, 0)
	return binary.NativeEndian.Uint32(libc.GoBytes(db.out, 4)) != 0
}

// AllowQuotedStrings says whether a "name" that matches no column is text.
func (db *DB) AllowQuotedStrings(allow bool) {
	arguments := libc.VaList(db.out, libc.Bool32(allow), uintptr(0))
	lib.Xsqlite3_db_config(db.tls, db.ptr, lib.SQLITE_DBCONFIG_DQS_DML, arguments)
}

// KeepLogOnClose keeps the connection, should it be the last, from moving the
// write-ahead log into the file.
func (db *DB) KeepLogOnClose() {
	lib.Xsqlite3_db_config(db.tls, db.ptr, lib.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, libc.VaList(db.out, int32(1), uintptr(0)))
}

// CopyTo replaces the content of target with what the connection sees.
func (db *DB) CopyTo(ctx context.Context, target *DB) error {
	const main, pagesPerStep = "main", 1024
	name := db.push(main)
	defer db.pop(main)
	backup := lib.Xsqlite3_backup_init(db.tls, target.ptr, name, db.ptr, name)
	if backup == 0 {
		return target.check(lib.Xsqlite3_errcode(db.tls, target.ptr))
	}
	defer lib.Xsqlite3_backup_finish(db.tls, backup)
	for ctx.Err() == nil {
		switch code := lib.Xsqlite3_backup_step(db.tls, backup, pagesPerStep); code {
		case lib.SQLITE_OK:
		case lib.SQLITE_DONE:
			return nil
		default:
			return &Error{code, libc.GoString(lib.Xsqlite3_errstr(db.tls, code))}
		}
	}
	return ctx.Err()
}
