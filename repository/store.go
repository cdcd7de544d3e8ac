package repository

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/levada-flow/levada/internal/engine/storehook"
)

// store is one Badger database. Every change to it goes through write.
type store struct {
	name   storehook.Store
	path   string
	db     *badger.DB
	hook   storehook.Func
	health *health
	// listed is the directory's modification time at its last sync.
	listed atomic.Int64
}

// update sets a key, or deletes it if the value is nil.
type update struct{ key, value []byte }

func storeOptions(path string) badger.Options {
	defaults := badger.DefaultOptions(path)
	defaults.TableSizeMultiplier = 1 // Tables are built in memory.
	return defaults.
		WithSyncWrites(true).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithNumCompactors(2).
		WithBaseTableSize(1 << 20)
}

func openStore(name storehook.Store, options badger.Options, hook storehook.Func, health *health) (*store, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	if err := removeEmptyLogs(options.Dir); err != nil {
		return nil, err
	}
	options = options.WithLogger(storeLog{name, health})
	var db *badger.DB
	err := verifyTables(options)
	open := badger.Open
	if err == nil && name == storehook.Content {
		open, err = badger.OpenManaged, prepareValueLogs(options.Dir)
	}
	if err == nil {
		db, err = open(options)
	}
	if err != nil {
		// Badger flattens the cause into text.
		for _, cause := range machineFaults {
			if strings.Contains(err.Error(), cause.Error()) {
				return nil, fmt.Errorf("open %s: %w", options.Dir, err)
			}
		}
		return nil, corrupt("%s does not open: %v", options.Dir, err)
	}
	if hook == nil {
		hook = func(_ storehook.Store, write func() error) error { return write() }
	}
	return &store{name: name, path: options.Dir, db: db, hook: hook, health: health}, nil
}

// removeEmptyLogs mends what a kill leaves when Badger has created a log and not
// sized it, or emptied one and not unlinked it. Badger would refuse to open.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if kind := filepath.Ext(entry.Name()); kind != ".mem" && kind != ".vlog" {
			continue
		}
		info, err := entry.Info()
		if err == nil && info.Size() == 0 {
			err = os.Remove(filepath.Join(dir, entry.Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) close() error {
	if s == nil {
		return nil
	}
	return s.db.Close()
}

// write runs one durable change. If it fails, so does every later one.
func (s *store) write(change func() error) error {
	if err := s.health.err(); err != nil {
		return err
	}
	err := s.hook(s.name, func() error {
		if err := change(); err != nil {
			return err
		}
		return s.syncNames()
	})
	if err != nil {
		s.health.fail(s.name, err)
	}
	return s.health.err()
}

// syncNames makes the names of new log files durable, which Badger leaves out.
func (s *store) syncNames() error {
	info, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	modified := info.ModTime()
	// On macOS, Badger's msync leaves data in the drive's cache, which a sync of the directory empties.
	if modified.UnixNano() == s.listed.Load() && runtime.GOOS != "darwin" {
		return nil
	}
	// Within one tick of the kernel's clock, another change could get the same time.
	settled := time.Since(modified).Abs() > 20*time.Millisecond
	if err := syncDirectory(s.path); err != nil {
		return err
	}
	if settled {
		s.listed.Store(modified.UnixNano())
	}
	return nil
}

// stage puts the updates into a transaction, in order.
func stage(txn *badger.Txn, updates []update) (err error) {
	for _, u := range updates {
		if u.value == nil {
			err = txn.Delete(u.key)
		} else {
			err = txn.Set(u.key, u.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// health remembers the first failed write. What is on disk is unknown after it,
// so nothing more is written to either store, and nothing is deleted.
type health struct {
	log     *slog.Logger
	failure atomic.Pointer[error]
}

func (h *health) fail(name storehook.Store, cause error) {
	fix := "check the disk"
	if text := cause.Error(); strings.Contains(text, syscall.EMFILE.Error()) || strings.Contains(text, syscall.ENOMEM.Error()) {
		fix = "raise the limits on open files (ulimit -n) and mappings (vm.max_map_count)"
	}
	err := fmt.Errorf("write the repository's %s: %w; %s, then run again", name, cause, fix)
	h.failure.CompareAndSwap(nil, &err)
}

func (h *health) err() error {
	if err := h.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// storeLog receives Badger's log.
type storeLog struct {
	name   storehook.Store
	health *health
}

func (l storeLog) Errorf(format string, args ...any) {
	message := strings.TrimSpace(fmt.Sprintf(format, args...))
	// Badger only logs that a value log did not sync, and lets the commit succeed.
	if strings.HasPrefix(format, "Error while curlf sync") {
		l.health.fail(l.name, fmt.Errorf("sync: %v", args...))
	}
	l.health.log.Warn("storage error", "store", l.name, "detail", message)
}

func (l storeLog) Warningf(format string, args ...any) {
	l.health.log.Debug("storage warning", "store", l.name, "detail", strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (storeLog) Infof(string, ...any)  {}
func (storeLog) Debugf(string, ...any) {}
