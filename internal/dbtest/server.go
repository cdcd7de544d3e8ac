package dbtest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const startTimeout = 3 * time.Minute

var errPortTaken = errors.New("the port is taken")

// Settings configure a server. The zero value gives a quick one that survives
// Kill but not a power cut, and that has no TLS.
type Settings struct {
	// Extra holds server settings by their own names. They override ours.
	Extra map[string]string
	// TLS offers TLS, with a certificate for CertificateName alone that is
	// signed by Server.CAFile.
	TLS bool
	// Durable keeps the server's own defaults for syncing and memory.
	Durable bool
	// Logged keeps a log of changes, which the owner of each database may capture.
	Logged bool
}

// product is what differs between the servers.
type product interface {
	initialize(s *Server) error
	command(s *Server) *exec.Cmd
	// readyLine is what the server logs once it takes connections.
	readyLine() string
	// stopSignal ends the server at once, with all that it holds.
	stopSignal() syscall.Signal
	createDatabase(d *Database) error
	client(d *Database, args []string) *exec.Cmd
}

// Server is a private server on a loopback port. It dies with this process.
type Server struct {
	// Engine is that of dialect.Syntax.
	Engine string
	Port   int
	// Dir holds all the server's files.
	Dir string
	// CAFile is empty without Settings.TLS.
	CAFile string
	// Socket is MariaDB's Unix socket, or the directory of PostgreSQL's.
	Socket string

	// host is empty but for a hosted server, which has no product and cannot be stopped.
	host, adminName string
	product         product
	settings        Settings
	owner           *syscall.Credential // nil for our own user
	adminPassword   string
	databases       atomic.Int64

	mu       sync.Mutex
	pid      int // 0 while the server is down
	watchdog *watchdog
}

const adminUser = "levada_admin"

func (s *Server) start() (_ *Server, err error) {
	s.adminPassword = rand.Text()
	if s.Dir, err = os.MkdirTemp("", "levada-"+s.Engine+"-"); err != nil {
		return nil, err
	}
	if s.watchdog, err = startWatchdog(s.Dir, s.product.stopSignal()); err != nil {
		return nil, errors.Join(err, os.Remove(s.Dir))
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if err := s.give(s.Dir); err != nil {
		return nil, err
	}
	if s.settings.TLS {
		if err := s.writeCertificates(); err != nil {
			return nil, err
		}
	}
	if err := s.product.initialize(s); err != nil {
		return nil, err
	}
	for range 5 {
		if s.Port, err = freePort(); err != nil {
			return nil, err
		}
		if err = s.launch(); !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// launch runs the server and waits for its own word that it is ready, so that
// we never knock on a port that another program took first.
func (s *Server) launch() error {
	log, err := os.Create(s.path("server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.product.command(s)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.setPID(cmd.Process.Pid)
	_ = cmd.Process.Release() // reaped by pid, which needs no goroutine
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(10 * time.Millisecond) {
		exited := reap(s.pid, syscall.WNOHANG)
		said, _ := os.ReadFile(log.Name())
		switch {
		case exited:
			s.setPID(0)
			if bytes.Contains(bytes.ToLower(said), []byte("address already in use")) {
				return fmt.Errorf("%s on port %d: %w", s.Engine, s.Port, errPortTaken)
			}
			return fmt.Errorf("%s exited while starting:\n%s", s.Engine, said)
		case bytes.Contains(said, []byte(s.product.readyLine())):
			return nil
		case time.Now().After(deadline):
			s.kill()
			return fmt.Errorf("%s did not start within %s:\n%s", s.Engine, startTimeout, said)
		}
	}
}

// Address is the server's host and port.
func (s *Server) Address() string {
	return net.JoinHostPort(cmp.Or(s.host, "127.0.0.1"), strconv.Itoa(s.Port))
}

// NewDatabase creates an empty database and an ordinary user who owns it.
func (s *Server) NewDatabase() (*Database, error) {
	n := s.databases.Add(1)
	d := s.database(fmt.Sprint("db", n), fmt.Sprint("user", n), rand.Text())
	if err := s.product.createDatabase(d); err != nil {
		return nil, fmt.Errorf("create a database on %s: %w", s.Engine, err)
	}
	return d, nil
}

// Kill ends every process of the server with SIGKILL. The data stays.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
}

// Restart kills the server if it is running, starts it on the same port and
// waits until it has recovered.
func (s *Server) Restart() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog == nil {
		return errors.New("the server has been stopped for good")
	}
	s.kill()
	return s.launch()
}

// Stop ends the server and removes its files. It may be called again.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog == nil {
		return
	}
	if s.pid != 0 {
		_ = syscall.Kill(s.pid, s.product.stopSignal())
		reap(s.pid, 0)
		s.setPID(0)
	}
	s.watchdog.finish()
	s.watchdog = nil
}

func (s *Server) kill() {
	if s.pid != 0 {
		killFamily(s.pid)
		s.setPID(0)
	}
}

func (s *Server) setPID(pid int) {
	s.pid = pid
	s.watchdog.watch(pid)
}

func (s *Server) database(name, user, password string) *Database {
	d := &Database{Engine: s.Engine, Name: name, User: user, Password: password, Server: s}
	d.URL = d.urlAt(s.Address())
	return d
}

// admin enters the named database, or the server's own, as the superuser.
func (s *Server) admin(name string) *Database {
	if name == "" {
		name = s.Engine
	}
	return s.database(name, cmp.Or(s.adminName, adminUser), s.adminPassword)
}

func (s *Server) path(name string) string { return filepath.Join(s.Dir, name) }

// writeFile writes a file that only the server's user can read.
func (s *Server) writeFile(name string, content []byte) error {
	if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
		return err
	}
	return s.give(s.path(name))
}

func (s *Server) give(path string) error {
	if s.owner == nil {
		return nil
	}
	return os.Chown(path, int(s.owner.Uid), int(s.owner.Gid))
}
