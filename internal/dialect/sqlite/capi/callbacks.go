package capi

import (
	"math"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/levada-flow/levada/flow/record"
)

// Function is a function of SQL, which must depend only on its arguments.
// Arguments and results are Null, Int or String, and the bytes of an argument
// are valid during the call.
type Function func(arguments []record.Value) (record.Value, error)

// Accumulator is the state of an aggregate function for one group or window.
type Accumulator interface {
	// Add takes a row's argument, or takes it back as it leaves a window.
	Add(argument record.Value, back bool) error
	Result() (record.Value, error)
}

type callbacks struct {
	// Failure is the first error of a callback, which a collation must set itself.
	Failure error

	compare    func(a, b []byte) int
	functions  map[uintptr]Function
	aggregates map[uintptr]func() Accumulator
	groups     map[uintptr]Accumulator
	arguments  []record.Value
	// result is C memory from which SQLite copies a function's text.
	result     uintptr
	resultSize int
}

// SetCollation defines the connection's one collation.
func (s *Scratch) SetCollation(name string, compare func(a, b []byte) int) error {
	s.compare = compare
	return s.check(lib.Xsqlite3_create_collation_v2(s.tls, s.ptr, s.own(name), lib.SQLITE_UTF8, s.files, address(onCompare), 0))
}

// AddFunction defines a function of any number of arguments.
func (s *Scratch) AddFunction(name string, function Function) error {
	if s.functions == nil {
		s.functions = map[uintptr]Function{}
	}
	key := s.own(name)
	s.functions[key] = function
	return s.check(lib.Xsqlite3_create_function_v2(s.tls, s.ptr, key, -1, lib.SQLITE_UTF8|lib.SQLITE_DETERMINISTIC, key, address(onCall), 0, 0, 0))
}

// AddAggregate defines an aggregate and window function of one argument.
func (s *Scratch) AddAggregate(name string, start func() Accumulator) error {
	if s.aggregates == nil {
		s.aggregates, s.groups = map[uintptr]func() Accumulator{}, map[uintptr]Accumulator{}
	}
	key := s.own(name)
	s.aggregates[key] = start
	return s.check(lib.Xsqlite3_create_window_function(s.tls, s.ptr, key, 1, lib.SQLITE_UTF8, key,
		address(onStep), address(onFinal), address(onValue), address(onInverse), 0))
}

func onCompare(_ *libc.TLS, files uintptr, sizeA int32, a uintptr, sizeB int32, b uintptr) int32 {
	return int32(scratchAt(files).compare(libc.GoBytes(a, int(sizeA)), libc.GoBytes(b, int(sizeB))))
}

func caller(tls *libc.TLS, call uintptr) *Scratch {
	return scratchAt(lib.Xsqlite3_context_db_handle(tls, call))
}

func onCall(tls *libc.TLS, call uintptr, count int32, cells uintptr) {
	s := caller(tls, call)
	v, err := s.functions[lib.Xsqlite3_user_data(tls, call)](s.read(count, cells))
	s.answer(call, v, err)
}

func onStep(tls *libc.TLS, call uintptr, _ int32, cells uintptr) {
	caller(tls, call).accumulate(call, cells, false)
}

func onInverse(tls *libc.TLS, call uintptr, _ int32, cells uintptr) {
	caller(tls, call).accumulate(call, cells, true)
}

func onValue(tls *libc.TLS, call uintptr) {
	s := caller(tls, call)
	v, err := s.group(call).Result()
	s.answer(call, v, err)
}

func onFinal(tls *libc.TLS, call uintptr) {
	onValue(tls, call)
	delete(caller(tls, call).groups, lib.Xsqlite3_aggregate_context(tls, call, 1))
}

func (s *Scratch) accumulate(call, cells uintptr, back bool) {
	if err := s.group(call).Add(s.read(1, cells)[0], back); err != nil {
		s.answer(call, record.Value{}, err)
	}
}

func (s *Scratch) group(call uintptr) Accumulator {
	key := lib.Xsqlite3_aggregate_context(s.tls, call, 1)
	if s.groups[key] == nil {
		s.groups[key] = s.aggregates[lib.Xsqlite3_user_data(s.tls, call)]()
	}
	return s.groups[key]
}

func (s *Scratch) read(count int32, cells uintptr) []record.Value {
	s.arguments = s.arguments[:0]
	for i := range uintptr(count) {
		var v record.Value
		switch cell := libc.AtomicLoadPUintptr(cells + i*unsafe.Sizeof(cells)); lib.Xsqlite3_value_type(s.tls, cell) {
		case lib.SQLITE_NULL:
		case lib.SQLITE_INTEGER:
			v = record.Value{Kind: record.Int, Int: lib.Xsqlite3_value_int64(s.tls, cell)}
		default:
			data := lib.Xsqlite3_value_blob(s.tls, cell)
			v = record.Value{Kind: record.String, Bytes: libc.GoBytes(data, int(lib.Xsqlite3_value_bytes(s.tls, cell)))}
		}
		s.arguments = append(s.arguments, v)
	}
	return s.arguments
}

func (s *Scratch) answer(call uintptr, v record.Value, err error) {
	size := len(v.Bytes)
	switch {
	case err != nil:
		if s.Failure == nil {
			s.Failure = err
		}
		lib.Xsqlite3_result_error_code(s.tls, call, lib.SQLITE_ERROR)
	case v.Kind == record.Null:
		lib.Xsqlite3_result_null(s.tls, call)
	case v.Kind == record.Int:
		lib.Xsqlite3_result_int64(s.tls, call, v.Int)
	case size > math.MaxInt32/2:
		lib.Xsqlite3_result_error_toobig(s.tls, call)
	default:
		if size >= s.resultSize {
			lib.Xsqlite3_free(s.tls, s.result)
			s.resultSize = size + 1024
			if s.result = lib.Xsqlite3_malloc(s.tls, int32(s.resultSize)); s.result == 0 {
				s.resultSize = 0
				lib.Xsqlite3_result_error_nomem(s.tls, call)
				return
			}
		}
		const transient = ^uintptr(0) // SQLite copies the bytes.
		copy(libc.GoBytes(s.result, size), v.Bytes)
		lib.Xsqlite3_result_text(s.tls, call, s.result, int32(size), transient)
	}
}
