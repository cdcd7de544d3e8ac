//go:build !nocloud

package bucket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"gocloud.dev/blob"
)

// An upload holds a few parts in memory. They are larger only where an object would have too many.
const (
	partBytes   = 5 << 20
	partsAtOnce = 2
	// attempts are the SDK's own. The engine tries again after those, and says so.
	attempts = 3
)

// vendor is what gocloud.dev leaves to each store. The func(any) bool is gocloud's way to the SDK's own types.
type vendor interface {
	prepareUpload(options *blob.WriterOptions, from *source, upload Upload) error
	prepareDownload(as func(any) bool, download Download) error
	prepareList(as func(any) bool)
	// describe adds to an object what a listing, a reader or its attributes know.
	describe(as func(any) bool, object *Object)
	// answer finds the server's refusal in an error. Its status is 0 if there is none.
	answer(err error) answer
}

type answer struct {
	status        int
	code, message string
}

type cloud struct {
	vendor
	blobs     *blob.Bucket
	transport *http.Transport
}

func openCloud(ctx context.Context, location Location, options Options) (store, error) {
	options.Region, options.Endpoint = cmp.Or(location.Region, options.Region), cmp.Or(location.Endpoint, options.Endpoint)
	open := map[string]func(context.Context, *cloud, string, Options) error{S3: openS3, GCS: openGCS, Azure: openAzure}[location.Scheme]
	c := &cloud{transport: newTransport(cmp.Or(options.Timeout, DefaultTimeout))}
	// Credentials renew themselves under this context, long after the caller's has ended.
	if err := open(context.WithoutCancel(ctx), c, location.Name, options); err != nil {
		return nil, failure(Unusable, "%w", err)
	}
	return c, nil
}

func newTransport(timeout time.Duration) *http.Transport {
	dialer := &net.Dialer{Timeout: timeout}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: timeout / 2, DisableCompression: true,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn, timeout}, nil
		},
	}
}

// impatientConn fails once nothing has moved either way for its timeout, however long the transfer.
type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

func (c *cloud) Close() error {
	defer c.transport.CloseIdleConnections()
	return c.blobs.Close()
}

func (c *cloud) put(ctx context.Context, key string, content io.ReadSeeker, upload Upload) error {
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if strings.ContainsFunc(upload.ContentType+upload.ContentDisposition+upload.CacheControl+upload.StorageClass+upload.KMSKeyID, unicode.IsControl) {
		return failure(Rejected, "a control character cannot go in a header, such as the content type")
	}
	options := &blob.WriterOptions{
		ContentType: cmp.Or(upload.ContentType, "application/octet-stream"), ContentDisposition: upload.ContentDisposition,
		CacheControl: upload.CacheControl, Metadata: upload.Metadata, IfNotExist: upload.IfAbsent,
		BufferSize: partBytes, MaxConcurrency: partsAtOnce,
	}
	if _, _, err := mime.ParseMediaType(options.ContentType); err != nil {
		return failure(Rejected, "%.200q is not a content type", options.ContentType)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	from := &source{content: content, size: size, cancel: cancel}
	if err := c.prepareUpload(options, from, upload); err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err = c.blobs.Upload(ctx, key, from, options)
	if err = c.judge(cmp.Or(from.err, err)); CauseOf(err) == Missing {
		err = errNoBucket
	}
	return err
}

// source is the content of one upload, and the way to give that up.
type source struct {
	content io.ReadSeeker
	size    int64
	cancel  func()
	// err is why it was given up, whatever the SDK then says.
	err error
}

func (s *source) fail(err error) {
	s.err = err
	s.cancel()
}

// Read gives up at a fault: gocloud closes its writer then too, which would publish a part of the object.
func (s *source) Read(p []byte) (int, error) {
	n, err := s.content.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		s.fail(err)
	}
	return n, err
}

func (c *cloud) stat(ctx context.Context, key string) (Object, error) {
	found, err := c.blobs.Attributes(ctx, key)
	if err != nil {
		return Object{}, c.judge(err)
	}
	object := Object{Size: found.Size, Modified: found.ModTime, ETag: strings.Trim(found.ETag, `"`), ContentType: found.ContentType}
	c.describe(found.As, &object)
	return object, nil
}

func (c *cloud) get(ctx context.Context, key string, download Download) (io.ReadCloser, Object, error) {
	prepare := func(as func(any) bool) error { return c.prepareDownload(as, download) }
	reader, err := c.blobs.NewRangeReader(ctx, key, download.Offset, cmp.Or(download.Length, -1), &blob.ReaderOptions{BeforeRead: prepare})
	if err != nil {
		return nil, Object{}, c.judge(err)
	}
	object := Object{Size: reader.Size(), Modified: reader.ModTime(), ContentType: reader.ContentType()}
	c.describe(reader.As, &object)
	return reader, object, nil
}

func (c *cloud) list(ctx context.Context, page Page) (objects []Object, next string, err error) {
	options := &blob.ListOptions{Prefix: page.Prefix, Delimiter: page.Delimiter, BeforeList: func(as func(any) bool) error {
		c.prepareList(as)
		return nil
	}}
	found, token, err := c.blobs.ListPage(ctx, []byte(cmp.Or(page.Token, string(blob.FirstPageToken))), pageSize, options)
	if err = c.judge(err); CauseOf(err) == Missing {
		err = errNoBucket
	}
	for _, listed := range found {
		// A console makes such an object to stand for a folder.
		if !listed.IsDir && !strings.HasSuffix(listed.Key, "/") {
			object := Object{Key: listed.Key, Size: listed.Size, Modified: listed.ModTime}
			c.describe(listed.As, &object)
			objects = append(objects, object)
		}
	}
	return objects, string(token), err
}

func (c *cloud) remove(ctx context.Context, key string) error {
	return c.judge(c.blobs.Delete(ctx, key))
}

var errNoBucket = failure(NoBucket, "the bucket does not exist; create it, or check its name")

// judge gives an error its cause. It keeps no URL, which may hold a signature.
func (c *cloud) judge(err error) error {
	if err == nil {
		return nil
	}
	if caused, judged := errors.AsType[causedError](err); judged {
		return caused
	}
	if a := c.answer(err); a.status >= http.StatusMultipleChoices {
		return a.judge()
	}
	if request, found := errors.AsType[*url.Error](err); found {
		err = request.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failure(Unusable, "%w; to trust another authority, name its PEM file in SSL_CERT_FILE", err)
	}
	return err
}

func (a answer) judge() error {
	first, _, _ := strings.Cut(a.message, "\n")
	said := strings.TrimRight(fmt.Sprintf("%d %s: %.300s", a.status, cmp.Or(a.code, http.StatusText(a.status)), first), ":. ")
	switch a.code {
	case "NoSuchBucket", "ContainerNotFound":
		return errNoBucket
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "AuthenticationFailed":
		return failure(Unusable, "%s; check the credentials", said)
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return failure(NoBucket, "%s; set the region that the bucket is in", said)
	case "RequestTimeTooSkewed":
		return failure(Unusable, "%s; set this machine's clock", said)
	case "BlobAlreadyExists":
		a.status = http.StatusPreconditionFailed
	case "RequestTimeout", "BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch", "NoSuchUpload", "Crc64Mismatch":
		return errors.New(said)
	}
	switch a.status {
	case http.StatusNotFound:
		return failure(Missing, "there is no such object")
	case http.StatusPreconditionFailed:
		return failure(Exists, "the object exists")
	case http.StatusUnauthorized:
		return failure(Unusable, "%s; check the credentials", said)
	case http.StatusForbidden:
		return failure(Denied, "%s; check the credentials, and what they are allowed", said)
	case http.StatusMovedPermanently:
		return failure(NoBucket, "%s; set the region that the bucket is in", said)
	case http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge, http.StatusRequestedRangeNotSatisfiable, http.StatusNotImplemented:
		return failure(Rejected, "%s", said)
	}
	return errors.New(said)
}
