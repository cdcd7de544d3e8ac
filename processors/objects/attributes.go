package objects

import (
	"slices"
	"strconv"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

// withObject adds the attributes that describe an object to a processor's own.
func withObject(own ...flow.Attribute) []flow.Attribute {
	return slices.Concat(own, []flow.Attribute{
		{Name: "object.url", Description: "The object's URL."},
		{Name: "object.key", Description: "Its key, relative to the bucket's URL."},
		{Name: "object.size", Description: "Its bytes."},
		{Name: "object.modified", Description: "When it was written, in milliseconds from 1970."},
		{Name: "s3.*", Description: "On S3, as far as the server tells: bucket, key, region, etag, version, length, lastModified, storeClass and contenttype."},
		{Name: "gcs.*", Description: "On GCS, likewise: bucket, key, uri, etag, generation, size and update.time."},
	})
}

// describe unsets what is not known, since it may be left from another object.
func describe(file *flow.FlowFile, b *bucket.Bucket, object bucket.Object) {
	size, modified := strconv.FormatInt(object.Size, 10), ""
	if !object.Modified.IsZero() {
		modified = strconv.FormatInt(object.Modified.UnixMilli(), 10)
	}
	setAll(file, map[string]string{"object.url": b.URL(object.Key), "object.key": object.Key, "object.size": size, "object.modified": modified})
	switch b.Scheme {
	case bucket.S3:
		setAll(file, map[string]string{
			"s3.bucket": b.Name, "s3.key": b.Prefix + object.Key, "s3.region": b.Region, "s3.etag": object.ETag, "s3.version": object.Version,
			"s3.length": size, "s3.lastModified": modified, "s3.storeClass": object.StorageClass, "s3.contenttype": object.ContentType,
		})
	case bucket.GCS:
		setAll(file, map[string]string{
			"gcs.bucket": b.Name, "gcs.key": b.Prefix + object.Key, "gcs.uri": b.URL(object.Key), "gcs.etag": object.ETag,
			"gcs.generation": object.Version, "gcs.size": size, "gcs.update.time": modified,
		})
	}
}

// mostAttributeBytes keeps what a server says within what a flowfile can carry.
const mostAttributeBytes = 8 << 10

func setAll(file *flow.FlowFile, attributes map[string]string) {
	for name, text := range attributes {
		if text == "" || len(text) > mostAttributeBytes {
			file.Unset(name)
		} else {
			file.Set(name, text)
		}
	}
}
