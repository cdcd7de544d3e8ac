//go:build !nocloud

package bucket

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureblobs "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

// mostBlocks is Azure's limit for one blob.
const mostBlocks = 50_000

type azure struct{}

func openAzure(ctx context.Context, c *cloud, name string, options Options) error {
	settings := &container.ClientOptions{}
	settings.Transport, settings.Retry.MaxRetries = &http.Client{Transport: c.transport}, attempts-1
	client, err := azureClient(name, cmp.Or(options.ConnectionString, os.Getenv("AZURE_STORAGE_CONNECTION_STRING")), settings)
	if err != nil {
		return err
	}
	c.vendor = azure{}
	c.blobs, err = azureblob.OpenBucket(ctx, client, nil)
	return err
}

// azureClient reads the variables that gocloud's own does, which takes no transport and so has no timeout.
func azureClient(name, connection string, settings *container.ClientOptions) (*container.Client, error) {
	if connection != "" {
		client, err := container.NewClientFromConnectionString(connection, name, settings)
		if err != nil {
			return nil, errors.New("the connection string is not one of Azure Storage; copy it whole from the account's access keys")
		}
		return client, nil
	}
	account := azureblob.NewDefaultServiceURLOptions()
	service, err := azureblob.NewServiceURL(account)
	if account.AccountName == "" {
		return nil, errors.New("no storage account is named; set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT")
	} else if err != nil {
		return nil, err
	}
	address := runtime.JoinPaths(string(service), name)
	if key := os.Getenv("AZURE_STORAGE_KEY"); key != "" {
		shared, err := container.NewSharedKeyCredential(account.AccountName, key)
		if err != nil {
			return nil, errors.New("AZURE_STORAGE_KEY is not an account's key")
		}
		return container.NewClientWithSharedKeyCredential(address, shared, settings)
	}
	if account.SASToken != "" {
		return container.NewClientWithNoCredential(address, settings)
	}
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, identity, settings)
}

func (azure) prepareUpload(options *blob.WriterOptions, from *source, upload Upload) error {
	options.BufferSize = int(max(partBytes, from.size/mostBlocks+1))
	options.BeforeWrite = func(as func(any) bool) error {
		var stream *azblob.UploadStreamOptions
		if !as(&stream) {
			return errUnknownSDK
		}
		stream.TransactionalValidation = azureblobs.TransferValidationTypeComputeCRC64()
		if upload.StorageClass != "" {
			stream.AccessTier = new(azureblobs.AccessTier(upload.StorageClass))
		}
		return nil
	}
	return nil
}

func (azure) prepareDownload(func(any) bool, Download) error { return nil }
func (azure) prepareList(func(any) bool)                     {}
func (azure) describe(func(any) bool, *Object)               {}

func (azure) answer(err error) answer {
	if refusal, found := errors.AsType[*azcore.ResponseError](err); found {
		return answer{status: refusal.StatusCode, code: refusal.ErrorCode}
	}
	if _, found := errors.AsType[*azidentity.AuthenticationFailedError](err); found {
		return answer{status: http.StatusUnauthorized}
	}
	return answer{}
}
