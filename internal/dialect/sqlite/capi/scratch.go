package capi

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

const scratchPrefix = ".levada-query-"

// Scratch is a private database that can call Go. What does not fit its cache,
// sorts included, goes to files in one directory, which have no name once they are open.
type Scratch struct {
	DB
	dir string
	// system is the machine's file layer, and files our copy of it.
	system, files uintptr
	// owned is C memory that lasts as long as the connection.
	owned []uintptr
	callbacks
}

// OpenScratch makes an empty database. SQLite's own setting for the directory
// holds for the whole process, so the connection gets a file layer of its own.
func OpenScratch(dir string) (*Scratch, error) {
	s := &Scratch{DB: DB{tls: libc.NewTLS()}, dir: dir}
	s.out = s.tls.Alloc(2 * slotSize)
	s.system = lib.Xsqlite3_vfs_find(s.tls, 0)
	s.files = s.own(string(libc.GoBytes(s.system, int(unsafe.Sizeof(lib.Tsqlite3_vfs{})))))
	name := s.own(rand.Text())
	if s.files == 0 || name == 0 {
		s.files = 0
		s.Close()
		return nil, errNoMemory
	}
	files := fileLayer(s.files)
	files.FzName, files.FxOpen = name, address(onOpen)
	connections.Store(s.files, s)
	lib.Xsqlite3_vfs_register(s.tls, s.files, 0)
	const flags = lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE | lib.SQLITE_OPEN_NOMUTEX
	// An empty name means a temporary file. No name would mean memory.
	code := lib.Xsqlite3_open_v2(s.tls, s.own(""), s.out, flags, name)
	s.ptr = libc.AtomicLoadPUintptr(s.out)
	if err := s.check(code); err != nil {
		s.Close()
		return nil, err
	}
	connections.Store(s.ptr, s)
	// A sort would map its files, and their pages count as the process's memory.
	lib.Xsqlite3_test_control(s.tls, lib.SQLITE_TESTCTRL_SORTER_MMAP, libc.VaList(s.out, s.ptr, int32(0)))
	return s, nil
}

// Close frees the database and its files. Every statement and watch must have ended.
func (s *Scratch) Close() {
	connections.Delete(s.ptr)
	lib.Xsqlite3_close_v2(s.tls, s.ptr)
	if s.files != 0 {
		lib.Xsqlite3_vfs_unregister(s.tls, s.files)
		connections.Delete(s.files)
	}
	lib.Xsqlite3_free(s.tls, s.result)
	for _, ptr := range s.owned {
		libc.Xfree(s.tls, ptr)
	}
	s.tls.Free(2 * slotSize)
	s.tls.Close()
}

// SweepScratch removes the empty file that a kill between opening and unlinking leaves.
func SweepScratch(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if ours, _ := filepath.Match(scratchPrefix+"*", entry.Name()); ours {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// own copies text to C memory, or gives 0. A file's name needs two NULs after it.
func (s *Scratch) own(text string) uintptr {
	ptr, _ := libc.CString(text + "\x00")
	s.owned = append(s.owned, ptr)
	return ptr
}

func fileLayer(ptr uintptr) *lib.Tsqlite3_vfs {
	return (*lib.Tsqlite3_vfs)(unsafe.Pointer(&libc.GoBytes(ptr, int(unsafe.Sizeof(lib.Tsqlite3_vfs{})))[0]))
}

// address gives a top-level function as the library takes a callback.
func address[Func any](function Func) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }

// scratchAt finds a Scratch from the C pointer of its connection or its file layer.
func scratchAt(ptr uintptr) *Scratch {
	found, _ := connections.Load(ptr)
	return found.(*Scratch)
}

func onOpen(tls *libc.TLS, files, name, file uintptr, flags int32, outFlags uintptr) int32 {
	s := scratchAt(files)
	if name != 0 || flags&lib.SQLITE_OPEN_DELETEONCLOSE == 0 {
		return lib.SQLITE_CANTOPEN
	}
	if name = s.own(filepath.Join(s.dir, scratchPrefix+rand.Text())); name == 0 {
		return lib.SQLITE_NOMEM
	}
	open := *(*func(*libc.TLS, uintptr, uintptr, uintptr, int32, uintptr) int32)(unsafe.Pointer(&fileLayer(s.system).FxOpen))
	return open(tls, s.system, name, file, flags, outFlags)
}

// OfTheMachine reports that the disk or the memory failed, and not the SQL or the data.
func (e *Error) OfTheMachine() bool {
	switch e.Code & 0xff {
	case lib.SQLITE_FULL, lib.SQLITE_IOERR, lib.SQLITE_CANTOPEN, lib.SQLITE_NOMEM, lib.SQLITE_CORRUPT:
		return true
	}
	return false
}
