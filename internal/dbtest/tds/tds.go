// Package tds is an endpoint on loopback that speaks the wire protocol of SQL
// Server, as [MS-TDS] describes it, and answers from a test's function. A real driver
// logs in to it. It shows what a driver sends and how it reads, and knows no SQL.
package tds

import (
	"crypto/tls"
	"net"
	"sync"
	"testing"
)

// Password is the only one that the endpoint takes, from any user.
const Password = "p@ss w0rd"

// Kind is what a client asks for.
type Kind uint8

// The kinds of request. SQL is a batch, or a call of sp_executesql.
const (
	SQL Kind = iota
	Bulk
	Begin
	Commit
	Rollback
	// Gone says that the connection has ended. Its reply is ignored.
	Gone
)

// Request is one message of a client.
type Request struct {
	Kind Kind
	// Session counts connections from 1.
	Session   int
	Encrypted bool
	// SQL is the statement; for Bulk, the INSERT BULK before it.
	SQL string
	// Columns and Rows are those of a Bulk, or a statement's parameters as one row.
	Columns []Column
	Rows    []Row
	// Isolation is that of a Begin: 2 for READ COMMITTED, 5 for SNAPSHOT.
	Isolation byte
}

// Row has the bytes of each value as the protocol spells them, without their length. Nil is NULL.
type Row [][]byte

// Column describes the values in one place of a Row.
type Column struct {
	Name string
	Type
	NotNull bool
}

// Reply is the answer to a Request. The zero Reply is success.
type Reply struct {
	Columns []Column
	Rows    []Row
	// Count is the number of rows that the request changed.
	Count int
	// Errors follow the rows.
	Errors []Error
	// RolledBack tells the client that its transaction has ended.
	RolledBack bool
	// Cut, if it is not nil, gives the part of the answer's bytes to send before hanging up.
	Cut func(answer []byte) []byte
}

// HangUp is a Reply.Cut that sends nothing.
func HangUp([]byte) []byte { return nil }

// Error is a message of the server's. A zero Class is 16.
type Error struct {
	Number             int
	Class              byte
	Message, Procedure string
}

// Server is a running endpoint.
type Server struct {
	// Address is its host and port.
	Address string

	tls     *tls.Config
	answer  func(Request) Reply
	mu      sync.Mutex
	sockets []net.Conn
	stopped bool
}

// Start serves until the test ends. It offers TLS if it has a certificate. Each session calls answer from its own goroutine.
func Start(t testing.TB, certificate *tls.Certificate, answer func(Request) Reply) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Address: listener.Addr().String(), answer: answer}
	if certificate != nil {
		s.tls = &tls.Config{Certificates: []tls.Certificate{*certificate}, MaxVersion: tls.VersionTLS12}
	}
	var running sync.WaitGroup
	running.Go(func() {
		for number := 1; ; number++ {
			socket, err := listener.Accept()
			if err != nil || !s.adopt(socket) {
				return
			}
			running.Go(func() {
				if err := (&session{server: s, number: number, stream: socket}).serve(); err != nil {
					t.Errorf("session %d breaks the protocol: %v", number, err)
				}
				_ = socket.Close()
				answer(Request{Kind: Gone, Session: number})
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		s.stop()
		running.Wait()
	})
	return s
}

func (s *Server) adopt(socket net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sockets = append(s.sockets, socket); s.stopped {
		_ = socket.Close()
	}
	return !s.stopped
}

func (s *Server) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for _, socket := range s.sockets {
		_ = socket.Close()
	}
}
