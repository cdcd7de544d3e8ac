package bucket

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/text/spelling"
)

// The schemes of a Location.
const (
	S3    = "s3"
	GCS   = "gs"
	Azure = "azblob"
	File  = "file"
)

// Location is a bucket or a part of one.
type Location struct {
	Scheme string
	// Name is the bucket's, or the absolute path of a directory.
	Name string
	// Prefix is empty or ends in a slash.
	Prefix string
	// Region and Endpoint are from the URL's query.
	Region, Endpoint string
}

// IsURL reports that a text is meant as a Location.
func IsURL(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && slices.Contains([]string{S3, GCS, Azure, File}, strings.ToLower(scheme))
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Parse reads a URL. Its path is taken as it is written, as the stores' own tools do.
// No error repeats the URL, in which someone may have put a key.
func Parse(text string) (Location, error) {
	if !IsURL(text) {
		return Location{}, errors.New("a bucket is a URL: s3://NAME/PREFIX, gs://NAME/PREFIX, azblob://CONTAINER/PREFIX or file:///DIRECTORY")
	}
	scheme, rest, _ := strings.Cut(text, "://")
	rest, query, _ := strings.Cut(rest, "?")
	l := Location{Scheme: strings.ToLower(scheme)}
	if err := l.readQuery(query); err != nil {
		return Location{}, err
	}
	if slices.Contains(strings.FieldsFunc(rest, func(r rune) bool { return r == '/' || r == '\\' }), "..") {
		return Location{}, errors.New(`a bucket's URL cannot have ".." in its path`)
	}
	if l.Scheme == File {
		return l, l.readDirectory(rest)
	}
	l.Name, l.Prefix, _ = strings.Cut(rest, "/")
	if !bucketName.MatchString(l.Name) {
		return Location{}, fmt.Errorf("%s:// must be followed by a bucket's name, of letters, digits, dots and dashes; credentials do not go in the URL", l.Scheme)
	}
	if l.Prefix = strings.Trim(l.Prefix, "/"); l.Prefix != "" {
		l.Prefix += "/"
	}
	return l, nil
}

func (l *Location) readDirectory(path string) (err error) {
	if !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "./") {
		return errors.New("write a directory as file:///ABSOLUTE/PATH, or as file://./RELATIVE/PATH")
	}
	if filepath.VolumeName(path[1:]) != "" { // file:///C:/data
		path = path[1:]
	}
	l.Name, err = filepath.Abs(filepath.FromSlash(path))
	return err
}

func (l *Location) readQuery(query string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return errors.New(`what follows "?" in a bucket's URL must be NAME=VALUE, parted by "&"`)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case name == "region" && l.Scheme == S3:
			l.Region = values.Get(name)
		case name == "endpoint" && (l.Scheme == S3 || l.Scheme == GCS):
			l.Endpoint = values.Get(name)
		default:
			return fmt.Errorf("a %s:// URL has no setting %s; s3:// takes region and endpoint, and gs:// takes endpoint", l.Scheme, spelling.Quote(name))
		}
	}
	return CheckEndpoint(l.Endpoint)
}

// CheckEndpoint accepts empty text too.
func CheckEndpoint(endpoint string) error {
	u, err := url.Parse(endpoint)
	if endpoint != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "") {
		return errors.New("an endpoint is http:// or https://, a host and perhaps a port, with no credentials")
	}
	return nil
}

// URL names an object, or with no key the location, for people.
func (l Location) URL(key string) string {
	name := l.Name
	if l.Scheme == File {
		name = "/" + strings.TrimPrefix(filepath.ToSlash(name), "/")
	}
	return strings.TrimSuffix(l.Scheme+"://"+name+"/"+l.Prefix+key, "/")
}
