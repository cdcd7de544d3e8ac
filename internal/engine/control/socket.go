package control

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/levada-flow/levada/repository"
)

const (
	socketName = "control.sock"
	// maxSocketPath is under the limit of every system.
	maxSocketPath = 100
	// lockPatience covers an owner that has no socket: one that is starting, dying
	// or only taking a look.
	lockPatience = 10 * time.Second
)

// viaShortPath calls use with a path to dir's socket that fits a socket address.
func viaShortPath(dir string, use func(socket string) error) error {
	if socket := filepath.Join(dir, socketName); len(socket) <= maxSocketPath {
		return use(socket)
	}
	target, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "levada")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	link := filepath.Join(temp, "r")
	if err := os.Symlink(target, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}

func dial(dir string) (conn net.Conn, err error) {
	err = viaShortPath(dir, func(socket string) (err error) {
		conn, err = net.Dial("unix", socket)
		return err
	})
	return conn, err
}

// OpenRepository is repository.Open, but waits out an owner that is about to
// let go. The error wraps repository.ErrLocked if an engine runs there.
func OpenRepository(dir string, options repository.Options) (*repository.Repository, error) {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(50 * time.Millisecond) {
		repo, err := repository.Open(dir, options)
		if !errors.Is(err, repository.ErrLocked) || time.Now().After(deadline) {
			return repo, err
		}
		if Running(dir) {
			return nil, err
		}
	}
}

// Running reports that an engine answers in dir.
func Running(dir string) bool {
	conn, err := dial(dir)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
