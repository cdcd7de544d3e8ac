package objects

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"path"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

func init() { specs = append(specs, putObjectSpec) }

const (
	putError       = "putobject.error"
	metadataPrefix = "metadata."
	inParts        = "An object of 5 MiB or more goes in parts of that size."
	noResuming     = "An upload is never resumed. Let a lifecycle rule of the bucket clear the parts that a kill leaves."
	noGrants       = "Grants to single users are not supported."
)

var putObjectSpec = flow.ProcessorSpec{
	Type:    "PutObject",
	Summary: "Stores a flowfile's content as an object in S3, GCS, Azure or a directory.",
	Description: "The object appears whole or not at all, and the store checks it against a checksum. " +
		"A replay writes the same key again, and with `unique_key` no two flowfiles share one.",
	Example: "bucket: s3://lake/orders\nregion: eu-west-1\nkey: ${filename}.parquet",
	NiFi: flow.NiFi{
		Types: []string{"PutS3Object", "PutGCSObject"},
		Differences: []string{
			"Wrong credentials or a missing bucket stop the flow, and a network fault is retried; neither goes to failure.",
			"An upload that was cut starts again, and nothing ages off its parts.",
			"ACLs are not read from the s3.permissions attributes, and an object cannot be given tags.",
			"User metadata is written as properties named metadata.NAME.",
			"Only the attributes that the reference lists are written.",
		},
	},
	Properties: withStore(
		flow.Property{Name: "key", Aliases: []string{"Object Key", "gcs-key"}, Default: "${filename}", Expression: true, Description: "The object's key."},
		flow.Property{
			Name: "unique_key", Type: flow.Boolean, Default: "true", NiFiDefault: "false",
			Description: "Puts the flowfile's delivery key before the key's extension, so that flowfiles with one filename, such as splits, do not overwrite each other.",
		},
		flow.Property{
			Name: "overwrite_object", Aliases: []string{"Overwrite Object", "gcs-overwrite-object"}, Type: flow.Boolean, Default: "true",
			Description: "With false, an object of that key with other content sends the flowfile to failure. One with the same content is taken for a replay.",
		},
		flow.Property{Name: "content_type", Aliases: []string{"Content Type", "gcs-content-type"}, Default: "${mime.type}", Expression: true, Description: "The object's media type."},
		flow.Property{
			Name: "content_disposition", Aliases: []string{"Content Disposition", "Content Disposition Type", "gcs-content-disposition-type"},
			Type: flow.Choice, Choices: []string{"inline", "attachment"}, Description: "Whether a browser shows the object or saves it.",
		},
		flow.Property{Name: "cache_control", Aliases: []string{"Cache Control"}, Expression: true, Description: "The object's Cache-Control header."},
		flow.Property{
			Name: "storage_class", Aliases: []string{"Storage Class"}, Type: flow.Choice,
			Choices: []string{
				"STANDARD", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "REDUCED_REDUNDANCY", "GLACIER", "GLACIER_IR", "DEEP_ARCHIVE",
				"EXPRESS_ONEZONE", "OUTPOSTS", "NEARLINE", "COLDLINE", "ARCHIVE", "Hot", "Cool", "Cold",
			},
			ChoiceAliases: map[string]string{
				"StandardInfrequentAccess": "STANDARD_IA", "OneZoneInfrequentAccess": "ONEZONE_IA", "GlacierInstantRetrieval": "GLACIER_IR",
			},
			Description: "A class of S3 or GCS, or a tier of Azure. The default is the bucket's.",
		},
		flow.Property{
			Name: "server_side_encryption", Aliases: []string{"Server Side Encryption"}, Type: flow.Choice,
			Choices: []string{"none", "AES256", "aws:kms"}, Default: "none", Description: "For S3. With none, the bucket's own setting applies.",
		},
		flow.Property{Name: "kms_key_id", Description: "The key for aws:kms. The default is the account's key for S3."},
		flow.Property{
			Name: "canned_acl", Aliases: []string{"Canned ACL", "Object ACL", "gcs-object-acl"}, Type: flow.Choice, Default: "none",
			Choices: []string{
				"none", "private", "public-read", "public-read-write", "authenticated-read", "bucket-owner-read", "bucket-owner-full-control", "project-private",
			},
			ChoiceAliases: map[string]string{"${s3.permissions.cannedacl}": "none", "ALL_AUTHENTICATED_USERS": "authenticated-read"},
			Description:   "Who may read the object, on S3 or GCS.",
		},
		needless("multipart_threshold", inParts, "Multipart Threshold"),
		needless("multipart_part_size", inParts, "Multipart Part Size"),
		needless("multipart_upload_ageoff_interval", noResuming, "Multipart Upload AgeOff Interval"),
		needless("multipart_upload_max_age_threshold", noResuming, "Multipart Upload Max Age Threshold"),
		needless("temporary_directory_multipart_state", noResuming, "Temporary Directory Multipart State", "s3-temporary-directory-multipart"),
		needless("remove_tag_prefix", "Objects get no tags.", "Remove Tag Prefix", "s3-object-remove-tags-prefix"),
		needless("gzip_compression_enabled", "Content is sent as it is.", "GZIP Compression Enabled", "gzip.content.enabled"),
		only("resource_transfer_source", "The flowfile's content is what is stored.", []string{"FLOWFILE_CONTENT"}, "Resource Transfer Source"),
		only("fullcontrol_user_list", noGrants, []string{"${s3.permissions.full.users}"}, "FullControl User List"),
		only("read_permission_user_list", noGrants, []string{"${s3.permissions.read.users}"}, "Read Permission User List"),
		only("write_permission_user_list", noGrants, []string{"${s3.permissions.write.users}"}, "Write Permission User List"),
		only("read_acl_user_list", noGrants, []string{"${s3.permissions.readacl.users}"}, "Read ACL User List"),
		only("write_acl_user_list", noGrants, []string{"${s3.permissions.writeacl.users}"}, "Write ACL User List"),
		only("owner", noGrants, []string{"${s3.owner}"}, "Owner"),
	),
	Dynamic: &flow.Property{Name: metadataPrefix + "*", Expression: true, Description: "An entry of the object's metadata. A directory keeps none."},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The flowfile, once its object is durable."},
		{Name: "failure", Role: flow.Failure, Description: "A flowfile whose key or settings the store refuses, or whose object may not be overwritten."},
	},
	Attributes: withObject(flow.Attribute{Name: putError, Description: "Why a flowfile went to failure."}),
	Check:      checkPutObject,
	New:        func(config flow.Config) (flow.Processor, error) { return &putObject{store{config: config}}, nil },
}

func checkPutObject(config flow.Config) []flow.Finding {
	findings := checkStore(config)
	if scheme := schemeOf(config); scheme != "" {
		if err := uploadOf(config).Check(scheme); err != nil {
			findings = append(findings, flow.Finding{Message: err.Error()})
		}
	}
	if config.IsSet("kms_key_id") && config.Text("server_side_encryption") != "aws:kms" {
		findings = append(findings, flow.Finding{Property: "kms_key_id", Message: "it needs server_side_encryption: aws:kms"})
	}
	return findings
}

func uploadOf(config flow.Config) bucket.Upload {
	chosen := func(property string) string { return strings.TrimPrefix(config.Text(property), "none") }
	upload := bucket.Upload{
		ContentType: config.Text("content_type"), CacheControl: config.Text("cache_control"), StorageClass: config.Text("storage_class"),
		ACL: chosen("canned_acl"), Encryption: chosen("server_side_encryption"), KMSKeyID: config.Text("kms_key_id"),
		IfAbsent: !config.Bool("overwrite_object"), Metadata: map[string]string{},
	}
	for name, text := range config.Dynamic() {
		upload.Metadata[name[len(metadataPrefix):]] = strings.ToValidUTF8(text, "\uFFFD")
	}
	return upload
}

type putObject struct{ store }

func (p *putObject) Trigger(ctx context.Context, session *flow.Session) error {
	return p.each(session, putError, []bucket.Cause{bucket.Rejected, bucket.Exists}, func(file *flow.FlowFile) error {
		return p.use(ctx, file, func(config flow.Config, b *bucket.Bucket) error { return put(ctx, session, file, config, b) })
	})
}

func put(ctx context.Context, session *flow.Session, file *flow.FlowFile, config flow.Config, b *bucket.Bucket) error {
	key, upload := config.Text("key"), uploadOf(config)
	if disposition := config.Text("content_disposition"); disposition != "" {
		upload.ContentDisposition = mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(key)})
	}
	if config.Bool("unique_key") {
		key = uniqueKey(key, file.DeliveryKey())
	}
	content := session.Read(file)
	defer content.Close()
	err := b.Put(ctx, key, content, upload)
	if bucket.CauseOf(err) == bucket.Exists {
		if same, unread := holds(ctx, b, key, content); same || unread != nil {
			err = unread
		} else {
			err = fmt.Errorf("%w, with other content; change key, or set overwrite_object: true", err)
		}
	}
	if err != nil {
		return err
	}
	// Credentials may allow writing and no more.
	object, err := b.Stat(ctx, key)
	if err != nil {
		object = bucket.Object{Key: key, Size: file.Size()}
	}
	describe(file, b, object)
	file.Note(b.URL(key))
	return nil
}

// uniqueKey keeps every extension, as in .csv.gz, and leaves a key with no name for the bucket to refuse.
func uniqueKey(key, delivery string) string {
	const digits = 20
	dir, name := path.Split(key)
	if name == "" || name == ".." {
		return key
	}
	stem := len(name)
	if dot := strings.IndexByte(name[1:], '.'); dot >= 0 {
		stem = 1 + dot
	}
	return dir + name[:stem] + "-" + delivery[:digits] + name[stem:]
}

// holds reports that an object has this very content.
func holds(ctx context.Context, b *bucket.Bucket, key string, content io.ReadSeeker) (bool, error) {
	stored, _, err := b.Get(ctx, key, bucket.Download{})
	if cause := bucket.CauseOf(err); cause == bucket.Denied || cause == bucket.Missing {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer stored.Close()
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return false, err
	}
	theirs, ours := sha256.New(), sha256.New()
	if _, err := io.Copy(theirs, stored); err != nil {
		return false, err
	}
	_, err = io.Copy(ours, content)
	return err == nil && bytes.Equal(theirs.Sum(nil), ours.Sum(nil)), err
}
