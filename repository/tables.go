package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// verifyTables checks the tables of a store that is not open. Badger would take
// a damaged key for an absent one, and then the sweep would delete the content
// of a flowfile that is still queued. Its own check maps every table at once,
// and panics beyond recovery on some damage.
func verifyTables(options badger.Options) error {
	file, err := os.Open(filepath.Join(options.Dir, badger.ManifestFilename))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, options.ExternalMagicVersion, options)
	if err != nil {
		return fmt.Errorf("%s: %w", badger.ManifestFilename, err)
	}
	for id := range manifest.Tables {
		if err := verifyTable(table.NewFilename(id, options.Dir)); err != nil {
			return err
		}
	}
	return nil
}

func verifyTable(path string) (err error) {
	file, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer file.Fd.Close()
	defer z.Munmap(file.Data) //nolint:errcheck // Nothing was written.
	// What Badger says of the damage is a dump of its index.
	damage := fmt.Errorf("%s fails its checksum", filepath.Base(path))
	defer func() {
		if recover() != nil {
			err = damage
		}
	}()
	if t, err := table.OpenTable(file, table.Options{}); err != nil || t.VerifyChecksum() != nil {
		return damage
	}
	return nil
}
