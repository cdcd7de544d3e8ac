//go:build !nocloud

package bucket

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfertypes "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// abortTimeout is the time to give up a multipart upload after a stop, since its parts cost money.
const abortTimeout = 5 * time.Second

type amazon struct {
	client    *s3.Client
	checksums aws.RequestChecksumCalculation
	payer     types.RequestPayer
}

func openS3(ctx context.Context, c *cloud, name string, options Options) error {
	settings := []func(*config.LoadOptions) error{
		config.WithRegion(options.Region), config.WithLogger(logging.Nop{}), config.WithRetryMaxAttempts(attempts),
	}
	switch {
	case options.Anonymous:
		settings = append(settings, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case options.AccessKeyID != "":
		keys := credentials.NewStaticCredentialsProvider(options.AccessKeyID, options.SecretAccessKey, options.SessionToken)
		settings = append(settings, config.WithCredentialsProvider(keys))
	}
	loaded, err := config.LoadDefaultConfig(ctx, settings...)
	if err != nil {
		return err
	}
	if client, built := loaded.HTTPClient.(*awshttp.BuildableClient); built { // for AWS_CA_BUNDLE
		c.transport.TLSClientConfig = client.GetTransport().TLSClientConfig
	}
	a := amazon{checksums: loaded.RequestChecksumCalculation}
	if options.RequesterPays {
		a.payer = types.RequestPayerRequester
	}
	a.client = s3.NewFromConfig(loaded, func(o *s3.Options) {
		if options.Endpoint != "" {
			o.BaseEndpoint = &options.Endpoint
		}
		o.Region, o.UsePathStyle = cmp.Or(o.Region, "us-east-1"), options.PathStyle || o.BaseEndpoint != nil
		o.HTTPClient = &http.Client{Transport: c.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		if o.Credentials != nil && !options.Anonymous {
			o.Credentials = &judgedCredentials{provider: o.Credentials}
		}
	})
	c.vendor = a
	c.blobs, err = s3blob.OpenBucket(ctx, a.client, name, nil)
	return err
}

// judgedCredentials tell the lack of credentials from a fault in renewing them, which may pass.
type judgedCredentials struct {
	provider aws.CredentialsProvider
	worked   atomic.Bool
}

func (j *judgedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := j.provider.Retrieve(ctx)
	if err == nil {
		j.worked.Store(true)
	} else if ctx.Err() == nil && !j.worked.Load() {
		err = failure(Unusable, "there are no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%w)", err)
	}
	return found, err
}

func (a amazon) prepareUpload(options *blob.WriterOptions, from *source, upload Upload) error {
	options.BeforeWrite = func(as func(any) bool) error {
		var manager *transfermanager.Client
		var input *transfermanager.UploadObjectInput
		if !as(&manager) || !as(&input) {
			return errUnknownSDK
		}
		// gocloud's own would buffer 16 MiB, and leave the parts of a stopped upload behind.
		*manager = *transfermanager.New(quietClient{a.client, from}, func(o *transfermanager.Options) {
			o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = partBytes, partBytes, partsAtOnce
			o.RequestChecksumCalculation, o.FailTimeout = a.checksums, abortTimeout
		})
		if from.size >= partBytes {
			input.ContentLength = &from.size
		}
		input.ACL, input.StorageClass = transfertypes.ObjectCannedACL(upload.ACL), transfertypes.StorageClass(upload.StorageClass)
		input.ServerSideEncryption = transfertypes.ServerSideEncryption(upload.Encryption)
		if upload.KMSKeyID != "" {
			input.SSEKMSKeyID = &upload.KMSKeyID
		}
		return nil
	}
	return nil
}

// quietClient keeps a failed completion from the transfer manager, which would print it with the standard logger.
type quietClient struct {
	*s3.Client
	from *source
}

func (q quietClient) CompleteMultipartUpload(
	ctx context.Context, input *s3.CompleteMultipartUploadInput, options ...func(*s3.Options),
) (*s3.CompleteMultipartUploadOutput, error) {
	output, err := q.Client.CompleteMultipartUpload(ctx, input, options...)
	if err == nil {
		return output, nil
	}
	q.from.fail(err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	// If this fails too, the parts are left to the bucket's lifecycle rule, as after a kill.
	_, _ = q.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: input.Bucket, Key: input.Key, UploadId: input.UploadId}, options...)
	return &s3.CompleteMultipartUploadOutput{}, nil
}

var errUnknownSDK = failure(Unusable, "a bug in levada: gocloud.dev does not give the SDK's request")

func (a amazon) prepareDownload(as func(any) bool, download Download) error {
	var input *s3.GetObjectInput
	if !as(&input) {
		return errUnknownSDK
	}
	if input.RequestPayer = a.payer; download.Version != "" {
		input.VersionId = &download.Version
	}
	return nil
}

func (a amazon) prepareList(as func(any) bool) {
	var input *s3.ListObjectsV2Input
	if as(&input) {
		input.RequestPayer = a.payer
	}
}

func (amazon) describe(as func(any) bool, object *Object) {
	var listed types.Object
	var head s3.HeadObjectOutput
	var got s3.GetObjectOutput
	switch {
	case as(&listed):
		object.ETag, object.StorageClass = aws.ToString(listed.ETag), string(listed.StorageClass)
	case as(&head):
		object.Version, object.StorageClass = aws.ToString(head.VersionId), string(head.StorageClass)
	case as(&got):
		object.ETag, object.Version, object.StorageClass = aws.ToString(got.ETag), aws.ToString(got.VersionId), string(got.StorageClass)
		object.Metadata = got.Metadata
		for name, text := range got.Metadata {
			if plain, err := url.PathUnescape(text); err == nil { // as gocloud wrote it
				object.Metadata[name] = plain
			}
		}
	}
	object.ETag = strings.Trim(object.ETag, `"`)
}

func (amazon) answer(err error) (a answer) {
	if response, found := errors.AsType[*awshttp.ResponseError](err); found {
		a.status = response.HTTPStatusCode()
	}
	if refusal, found := errors.AsType[smithy.APIError](err); found {
		a.code, a.message = refusal.ErrorCode(), refusal.ErrorMessage()
	}
	return a
}
