package migration

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// The objects of an export beside its tables' directories.
const (
	manifestKey = "manifest.json"
	markerKey   = "_unfinished.txt"
)

const bucketEngine = "bucket"

// PlaceOfBucket is where an export goes.
func PlaceOfBucket(location bucket.Location) Place {
	return Place{Engine: bucketEngine, Server: location.Endpoint, Database: location.URL("")}
}

var errFound = errors.New("found")

// FirstObject returns a key under the bucket's prefix, or nothing. A directory need not exist yet.
func FirstObject(ctx context.Context, b *bucket.Bucket) (key string, err error) {
	err = b.Each(ctx, "", func(object bucket.Object) error {
		key = object.Key
		return errFound
	})
	if errors.Is(err, errFound) || b.Scheme == bucket.File && bucket.CauseOf(err) == bucket.NoBucket {
		return key, nil
	}
	return "", err
}

// survey refuses a prefix that is neither vacant nor that of the export with this id, which may be empty.
func (m *Migration) survey(ctx context.Context, id string) (vacant bool, err error) {
	first, err := FirstObject(ctx, m.Bucket)
	if first == "" {
		return true, err
	}
	const wayOut = "; export to another prefix, or remove everything from this one"
	where := m.Bucket.URL("")
	for _, key := range []string{markerKey, manifestKey} {
		switch head, err := m.head(ctx, key); {
		case err != nil:
			return false, err
		case id != "" && bytes.Contains(head, []byte(id)):
			return false, nil
		case key == markerKey && head != nil:
			return false, refuse("%s holds an unfinished export from another repository, which its own command can finish"+wayOut, where)
		case bytes.Contains(head, []byte(manifestKind)):
			return false, refuse("%s holds a finished export already, from another repository"+wayOut, where)
		}
	}
	return false, refuse("%s is not empty: it holds %s"+wayOut, where, spelling.Quote(first))
}

// head gives the start of an object, or nil if there is none.
func (m *Migration) head(ctx context.Context, key string) ([]byte, error) {
	content, _, err := m.Bucket.Get(ctx, key, bucket.Download{})
	if bucket.CauseOf(err) == bucket.Missing {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, 512))
}

// claim leaves the prefix with this export's marker and no manifest. Of two that found it vacant, one is refused.
func (m *Migration) claim(ctx context.Context, id string) error {
	text := "The export " + id + " of levada migrate is unfinished. Use nothing here until there is a " + manifestKey + ".\n"
	err := m.Bucket.Put(ctx, markerKey, strings.NewReader(text), bucket.Upload{ContentType: "text/plain", IfAbsent: true})
	if bucket.CauseOf(err) == bucket.Exists {
		_, err = m.survey(ctx, id)
	}
	if err != nil {
		return err
	}
	return m.Bucket.Remove(ctx, manifestKey)
}
