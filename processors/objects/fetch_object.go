package objects

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/processors/internal/attrlimit"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, fetchObjectSpec) }

const fetchError = "fetchobject.error"

var fetchObjectSpec = flow.ProcessorSpec{
	Type:    "FetchObject",
	Summary: "Replaces a flowfile's content with an object from S3, GCS, Azure or a directory.",
	Example: "bucket: s3://lake/incoming\nregion: eu-west-1",
	NiFi: flow.NiFi{
		Types: []string{"FetchS3Object", "FetchGCSObject"},
		Differences: []string{
			"Wrong credentials stop the flow, and a network fault is retried; neither goes to failure.",
			"Only the attributes that the reference lists are written.",
		},
	},
	Ingests: true,
	Properties: withStore(
		flow.Property{Name: "key", Aliases: []string{"Object Key", "gcs-key"}, Default: "${filename}", Expression: true, Description: "The object's key."},
		flow.Property{
			Name: "version", Aliases: []string{"Version", "Object Generation", "gcs-generation"}, Expression: true,
			Description: "A version on S3, or a generation on GCS. The default is the latest.",
		},
		flow.Property{Name: "range_start", Aliases: []string{"Range Start", "gcs-object-range-start"}, Type: flow.Size, Expression: true, Description: "The bytes to skip."},
		flow.Property{
			Name: "range_length", Aliases: []string{"Range Length", "gcs-object-range-length"}, Type: flow.Size, Expression: true,
			Description: "The most bytes to fetch. The default is all.",
		},
		requesterPays,
	),
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The flowfile, with the object as its content."},
		{Name: "failure", Role: flow.Failure, Description: "A flowfile whose object is missing or may not be read."},
	},
	Attributes: withObject(
		flow.Attribute{Name: "filename", Description: "The key's last part; on GCS, as in NiFi, all of the key."},
		flow.Attribute{Name: "path", Description: "What comes before that, if anything."},
		flow.Attribute{Name: "absolute.path", Description: "The key, if it has such a path."},
		flow.Attribute{Name: "mime.type", Description: "The object's media type, if it has one."},
		flow.Attribute{Name: recordio.CountAttribute, Description: "Removed."},
		flow.Attribute{Name: "*", Description: "Each entry of the object's metadata, on S3 and GCS."},
		flow.Attribute{Name: fetchError, Description: "Why a flowfile went to failure."},
	),
	Check: func(config flow.Config) []flow.Finding {
		findings := checkStore(config)
		if scheme := schemeOf(config); config.IsSet("version") && (scheme == bucket.Azure || scheme == bucket.File) {
			findings = append(findings, flow.Finding{Property: "version", Message: "a version can be fetched only from s3:// and gs://"})
		}
		if config.IsSet("range_length") && !isComputed(config, "range_length") && config.Int("range_length") == 0 {
			findings = append(findings, flow.Finding{Property: "range_length", Message: "a range has at least one byte; leave it out to fetch all"})
		}
		return findings
	},
	New: func(config flow.Config) (flow.Processor, error) {
		return &fetchObject{store{config: config, pays: config.Bool(requesterPays.Name)}}, nil
	},
}

type fetchObject struct{ store }

func (f *fetchObject) Trigger(ctx context.Context, session *flow.Session) error {
	// S3 denies a missing object to those who may not list the bucket.
	return f.each(session, fetchError, []bucket.Cause{bucket.Missing, bucket.Rejected, bucket.Denied}, func(file *flow.FlowFile) error {
		return f.use(ctx, file, func(config flow.Config, b *bucket.Bucket) error { return fetch(ctx, session, file, config, b) })
	})
}

func fetch(ctx context.Context, session *flow.Session, file *flow.FlowFile, config flow.Config, b *bucket.Bucket) error {
	key := config.Text("key")
	body, object, err := b.Get(ctx, key, bucket.Download{Version: config.Text("version"), Offset: config.Int("range_start"), Length: config.Int("range_length")})
	if err != nil {
		return err
	}
	defer body.Close()
	if err := attrlimit.Check(file, object.Metadata); err != nil {
		return badInput{fmt.Errorf("with the metadata of %s, %w", b.URL(key), err)}
	}
	content := session.Write(file)
	if _, err := io.Copy(content, body); err != nil {
		return fmt.Errorf("fetch %s: %w", b.URL(key), err)
	}
	setAll(file, object.Metadata)
	describe(file, b, object)
	setAll(file, map[string]string{"filename": key, "mime.type": object.ContentType, recordio.CountAttribute: ""})
	if dir, name := path.Split(key); dir != "" && b.Scheme != bucket.GCS {
		setAll(file, map[string]string{"filename": name, "path": dir[:len(dir)-1], "absolute.path": key})
	}
	file.Note(b.URL(key))
	return content.Close()
}
