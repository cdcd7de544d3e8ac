// Package bucket puts, lists and fetches objects in S3, GCS, Azure and directories.
// Only it knows gocloud.dev and the stores' SDKs, which the build tag nocloud leaves out.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
	"unicode/utf8"
)

// DefaultTimeout is how long a connection may be silent.
const DefaultTimeout = 30 * time.Second

// Options say how to reach a store. Each store reads its own. With no
// credentials here, the usual ones of its SDK apply.
type Options struct {
	Region, Endpoint                           string
	PathStyle, RequesterPays, Anonymous        bool
	AccessKeyID, SecretAccessKey, SessionToken string
	ServiceAccountJSON, ServiceAccountFile     string
	ConnectionString                           string
	Timeout                                    time.Duration
	// Repository is a directory that file:// may not enter, or nil.
	Repository fs.FileInfo
}

// Object describes one. What a store or a request does not tell is zero.
type Object struct {
	// Key is relative to the location.
	Key      string
	Size     int64
	Modified time.Time
	// Version is S3's version or GCS's generation.
	ETag, Version             string
	ContentType, StorageClass string
	Metadata                  map[string]string
}

// Upload is how an object is to be stored.
type Upload struct {
	ContentType, ContentDisposition, CacheControl string
	// ACL is in the spelling of S3, such as public-read.
	StorageClass, ACL    string
	Encryption, KMSKeyID string
	Metadata             map[string]string
	// IfAbsent gives an error with the cause Exists in place of overwriting.
	IfAbsent bool
}

// Check refuses what a store would ignore, though it changes where an object is or who can read it.
func (u Upload) Check(scheme string) error {
	switch {
	case scheme != S3 && (u.Encryption != "" || u.KMSKeyID != ""):
		return errors.New("server-side encryption can be chosen only on s3://; elsewhere it is the bucket's own setting")
	case scheme != S3 && scheme != GCS && u.ACL != "":
		return errors.New("only s3:// and gs:// have canned ACLs")
	case scheme == File && u.StorageClass != "":
		return errors.New("a directory has no storage classes")
	}
	return nil
}

// Download is the part of an object to read. The zero Download is all of its latest version.
type Download struct {
	Version string
	// Length is 0 for the rest.
	Offset, Length int64
}

// Page asks for a part of a listing.
type Page struct {
	// Prefix is what keys begin with. Keys with the Delimiter after it are left out.
	Prefix, Delimiter string
	// Token is from the page before, or empty. It may be stored.
	Token string
}

const pageSize = 1000

// store is one kind of bucket. Its errors have their Cause.
type store interface {
	io.Closer
	put(ctx context.Context, key string, content io.ReadSeeker, upload Upload) error
	stat(ctx context.Context, key string) (Object, error)
	get(ctx context.Context, key string, download Download) (io.ReadCloser, Object, error)
	list(ctx context.Context, page Page) (objects []Object, next string, err error)
	remove(ctx context.Context, key string) error
}

// Bucket is an open Location. It is safe for concurrent use.
type Bucket struct {
	Location
	store store
}

// Open sends no request to the store, and makes no directory.
func Open(ctx context.Context, location Location, options Options) (*Bucket, error) {
	if location.Scheme == File {
		return &Bucket{location, directory{location.Name, options.Repository}}, nil
	}
	store, err := openCloud(ctx, location, options)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", location.URL(""), err)
	}
	return &Bucket{location, store}, nil
}

// Close ends its connections.
func (b *Bucket) Close() error { return b.store.Close() }

// maxKeyBytes is the limit of S3 and of GCS.
const maxKeyBytes = 1024

// on does something to one object, and names that in the error.
func (b *Bucket) on(verb, key string, do func(whole string) error) (err error) {
	switch whole := b.Prefix + key; {
	case key == "" || key[len(key)-1] == '/':
		err = failure(Rejected, "a key cannot be empty or end in a slash")
	case len(whole) > maxKeyBytes || !utf8.ValidString(whole):
		err = failure(Rejected, "a key is at most %d bytes of UTF-8", maxKeyBytes)
	case hasDots(key):
		// Some servers resolve them, and the key would leave its prefix.
		err = failure(Rejected, `a key cannot have ".." between its slashes`)
	default:
		err = do(whole)
	}
	if err != nil {
		return fmt.Errorf("%s %.1200s: %w", verb, b.URL(key), err)
	}
	return nil
}

// Put stores the content whole or not at all, in bounded memory. The object is durable when it returns.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReadSeeker, upload Upload) error {
	return b.on("put", key, func(key string) error {
		if err := upload.Check(b.Scheme); err != nil {
			return failure(Rejected, "%w", err)
		}
		return b.store.put(ctx, key, content, upload)
	})
}

// Stat describes an object.
func (b *Bucket) Stat(ctx context.Context, key string) (object Object, err error) {
	err = b.on("find", key, func(key string) (err error) {
		object, err = b.store.stat(ctx, key)
		return err
	})
	object.Key = key
	return object, err
}

// Get opens an object. The reader gives io.EOF only at the true end.
func (b *Bucket) Get(ctx context.Context, key string, download Download) (content io.ReadCloser, object Object, err error) {
	err = b.on("fetch", key, func(key string) (err error) {
		if download.Version != "" && b.Scheme != S3 && b.Scheme != GCS {
			return failure(Rejected, "a version can be fetched only from s3:// and gs://")
		}
		content, object, err = b.store.get(ctx, key, download)
		return err
	})
	object.Key = key
	return content, object, err
}

// Remove is content with an object that is not there.
func (b *Bucket) Remove(ctx context.Context, key string) error {
	if err := b.on("remove", key, func(key string) error { return b.store.remove(ctx, key) }); CauseOf(err) != Missing {
		return err
	}
	return nil
}

// List gives a page of objects, in the order of their keys. Only an empty next token ends the listing.
func (b *Bucket) List(ctx context.Context, page Page) (objects []Object, next string, err error) {
	page.Prefix = b.Prefix + page.Prefix
	if objects, next, err = b.store.list(ctx, page); err != nil {
		return nil, "", fmt.Errorf("list %s: %w", b.URL(""), err)
	}
	for i := range objects {
		objects[i].Key = objects[i].Key[min(len(b.Prefix), len(objects[i].Key)):]
	}
	return objects, next, nil
}

// Each visits every object under a prefix, until visit fails.
func (b *Bucket) Each(ctx context.Context, prefix string, visit func(Object) error) error {
	for page := (Page{Prefix: prefix}); ; {
		objects, next, err := b.List(ctx, page)
		for i := 0; err == nil && i < len(objects); i++ {
			err = visit(objects[i])
		}
		if page.Token = next; err != nil || next == "" {
			return err
		}
	}
}

// Clear removes every object under a prefix that ends in a slash.
func (b *Bucket) Clear(ctx context.Context, prefix string) error {
	if dir, local := b.store.(directory); local {
		return dir.clear(prefix)
	}
	return b.Each(ctx, prefix, func(object Object) error { return b.Remove(ctx, object.Key) })
}
