//go:build pending

// Package pending holds modules in go.mod until their users arrive.
package pending

import (
	_ "github.com/go-json-experiment/json/jsontext"
	_ "github.com/parquet-go/parquet-go"
	_ "github.com/theory/jsonpath"
	_ "gocloud.dev/blob/azureblob"
	_ "gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"
)
