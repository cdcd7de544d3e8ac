//go:build !nocloud

package bucket

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

type gcs struct{}

func openGCS(ctx context.Context, c *cloud, name string, options Options) error {
	signer := &http.Client{Transport: c.transport}
	if !options.Anonymous {
		found, err := googleCredentials(context.WithValue(ctx, oauth2.HTTPClient, signer), options)
		if err != nil {
			return err
		}
		signer = &http.Client{Transport: &oauth2.Transport{Base: c.transport, Source: found.TokenSource}}
	}
	// Without that option the SDK looks for credentials of its own too, and asks the metadata server.
	settings := []option.ClientOption{option.WithHTTPClient(signer), option.WithoutAuthentication()}
	if options.Endpoint != "" {
		settings = append(settings, option.WithEndpoint(strings.TrimSuffix(options.Endpoint, "/")+"/storage/v1/"))
	}
	client, err := storage.NewClient(ctx, settings...)
	if err != nil {
		return err
	}
	client.SetRetry(storage.WithMaxAttempts(attempts), storage.WithPolicy(storage.RetryAlways))
	c.vendor = gcs{}
	c.blobs, err = gcsblob.OpenBucket(ctx, nil, name, &gcsblob.Options{Client: client})
	return err
}

func googleCredentials(ctx context.Context, options Options) (found *google.Credentials, err error) {
	key := []byte(options.ServiceAccountJSON)
	if options.ServiceAccountFile != "" {
		if key, err = os.ReadFile(options.ServiceAccountFile); err != nil {
			return nil, fmt.Errorf("the service account's key: %w", err)
		}
	} else if len(key) == 0 {
		return google.FindDefaultCredentials(ctx, storage.ScopeFullControl)
	}
	if found, err = google.CredentialsFromJSONWithType(ctx, key, google.ServiceAccount, storage.ScopeFullControl); err != nil {
		return nil, errors.New(`the service account's key is not the JSON that Google gives, with "type": "service_account"`)
	}
	return found, nil
}

var googleACLs = map[string]string{
	"authenticated-read": "authenticatedRead", "bucket-owner-full-control": "bucketOwnerFullControl", "bucket-owner-read": "bucketOwnerRead",
	"private": "private", "project-private": "projectPrivate", "public-read": "publicRead",
}

func (gcs) prepareUpload(options *blob.WriterOptions, from *source, upload Upload) error {
	acl, known := googleACLs[upload.ACL]
	if !known && upload.ACL != "" {
		return failure(Rejected, "GCS has no ACL %s", upload.ACL)
	}
	digest := md5.New()
	if _, err := from.content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, err := io.Copy(digest, from.content); err != nil {
		return err
	}
	options.ContentMD5 = digest.Sum(nil)
	options.BeforeWrite = func(as func(any) bool) error {
		var writer *storage.Writer
		if !as(&writer) {
			return errUnknownSDK
		}
		writer.StorageClass, writer.PredefinedACL = upload.StorageClass, acl
		return nil
	}
	return nil
}

func (gcs) prepareDownload(as func(any) bool, download Download) error {
	var handle **storage.ObjectHandle
	if !as(&handle) {
		return errUnknownSDK
	}
	if download.Version != "" {
		generation, err := strconv.ParseInt(download.Version, 10, 64)
		if err != nil {
			return failure(Rejected, "%.80q is not the number of a generation", download.Version)
		}
		*handle = (*handle).Generation(generation)
	}
	return nil
}

func (gcs) prepareList(func(any) bool) {}

func (gcs) describe(as func(any) bool, object *Object) {
	var found storage.ObjectAttrs
	var reader *storage.Reader
	switch {
	case as(&found):
		object.ETag, object.Version = found.Etag, strconv.FormatInt(found.Generation, 10)
		object.ContentType, object.StorageClass = found.ContentType, found.StorageClass
	case as(&reader):
		object.Version, object.Metadata = strconv.FormatInt(reader.Attrs.Generation, 10), reader.Metadata()
	}
}

func (gcs) answer(err error) answer {
	if login, found := errors.AsType[*oauth2.RetrieveError](err); found && login.Response.StatusCode < http.StatusTooManyRequests {
		return answer{status: http.StatusUnauthorized, code: login.ErrorCode}
	}
	refusal, refused := errors.AsType[*googleapi.Error](err)
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return answer{status: http.StatusNotFound, code: "NoSuchBucket"}
	case errors.Is(err, storage.ErrObjectNotExist):
		return answer{status: http.StatusNotFound}
	case refused:
		return answer{status: refusal.Code, message: refusal.Message}
	}
	return answer{}
}
