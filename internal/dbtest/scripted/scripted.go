// Package scripted is a database/sql driver that answers from a test's script. It
// stands in for a server that cannot be installed, and proves nothing about one.
package scripted

import (
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// Call is one statement. A transaction's begin and end are BEGIN, COMMIT and
// ROLLBACK, and a ping is PING.
type Call struct {
	// Conn counts connections from 1.
	Conn int
	SQL  string
	// Args are as the caller gave them.
	Args []driver.NamedValue
	// Isolation is that of a BEGIN.
	Isolation driver.IsolationLevel
}

// Reply is the answer to a Call.
type Reply struct {
	Err      error
	Affected int64
	Columns  []Column
	Rows     [][]driver.Value
	// End follows the rows, in place of io.EOF.
	End error
}

// Column is what a driver tells of a result's column. A zero Length or Precision is not told.
type Column struct {
	Name, Type               string
	Length, Precision, Scale int64
	NotNull                  bool
}

type rule struct {
	pattern *regexp.Regexp
	answer  func(Call) Reply
}

// Server is a driver.Connector. Its zero value answers only BEGIN, COMMIT, ROLLBACK and PING.
type Server struct {
	mu    sync.Mutex
	rules []rule
	calls []Call
	conns int
}

// On answers the statements in which a regular expression is found. A later rule wins.
func (s *Server) On(pattern string, answer func(Call) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(s.rules, rule{regexp.MustCompile("(?s)" + pattern), answer})
}

// Always is On with one reply.
func (s *Server) Always(pattern string, reply Reply) {
	s.On(pattern, func(Call) Reply { return reply })
}

// Calls returns all so far, in order.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) answer(call Call) Reply {
	s.mu.Lock()
	s.calls = append(s.calls, call)
	rules := s.rules
	s.mu.Unlock()
	for _, rule := range slices.Backward(rules) {
		if rule.pattern.MatchString(call.SQL) {
			return rule.answer(call)
		}
	}
	if slices.Contains([]string{"BEGIN", "COMMIT", "ROLLBACK", "PING"}, call.SQL) {
		return Reply{}
	}
	return Reply{Err: fmt.Errorf("the script has no answer to: %s", call.SQL)}
}

// Connect makes a connection.
func (s *Server) Connect(context.Context) (driver.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns++
	return &conn{server: s, number: s.conns}, nil
}

// Driver returns the server itself.
func (s *Server) Driver() driver.Driver { return s }

// Open ignores the name.
func (s *Server) Open(string) (driver.Conn, error) { return s.Connect(context.Background()) }
