package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

// customRegion is NiFi's value of Region for one that its list lacks.
const customRegion = "use-custom-region"

// withStore puts a processor's own properties between the bucket and the ways to reach it.
func withStore(own ...flow.Property) []flow.Property {
	return slices.Concat([]flow.Property{{
		Name: "bucket", Aliases: []string{"Bucket", "gcs-bucket"}, Required: true, Expression: true, Subject: true,
		Description: "A URL: s3://NAME, gs://NAME, azblob://CONTAINER or file:///DIRECTORY. Keys are relative to any path after the name.",
	}}, own, storeProperties)
}

var storeProperties = []flow.Property{
	{Name: "region", Aliases: []string{"Region", "aws-region"}, Expression: true, Description: "S3's region. The default is that of the AWS settings, or us-east-1."},
	{Name: "custom_region", Aliases: []string{"Custom Region"}, Expression: true, Description: "The region, if region is " + customRegion + "."},
	{
		Name: "endpoint", Aliases: []string{"Endpoint Override URL", "Storage API URL", "storage-api-url"},
		Description: "The URL of another server that speaks S3 or GCS.",
	},
	{
		Name: "use_path_style_access", Aliases: []string{"Use Path Style Access", "path_style"}, Type: flow.Boolean, Default: "false",
		Description: "Puts the bucket's name in the path of a request and not in the host, as is always done with an endpoint.",
	},
	{Name: "access_key_id", Aliases: []string{"Access Key ID", "Access Key"}, Secret: true, Description: "For S3. Without it, the usual AWS credentials apply."},
	{Name: "secret_access_key", Aliases: []string{"Secret Access Key", "Secret Key"}, Secret: true, Description: "The secret of access_key_id."},
	{Name: "session_token", Secret: true, Description: "The token of a temporary access_key_id."},
	{
		Name: "service_account_json", Aliases: []string{"Service Account JSON"}, Secret: true,
		Description: "For GCS: a service account's key. Without one, the application default credentials apply.",
	},
	{Name: "service_account_json_file", Aliases: []string{"Service Account JSON File"}, Description: "A file with that key."},
	{Name: "connection_string", Secret: true, Description: "For Azure: the storage account's. Without it, the AZURE_STORAGE variables apply."},
	{
		Name: "use_anonymous_credentials", Aliases: []string{"Use Anonymous Credentials", "anonymous-credentials"}, Type: flow.Boolean, Default: "false",
		Description: "Sends no credentials, for a public bucket on S3 or GCS.",
	},
	{
		Name: "communications_timeout", Aliases: []string{"Communications Timeout"}, Type: flow.Duration, Default: bucket.DefaultTimeout.String(),
		Description: "How long a connection may be silent.",
	},
	needless("project_id", "A bucket's name is enough.", "Project ID", "gcp-project-id"),
	needless("number_of_retries", "The processor's retry settings apply.", "Number of Retries", "gcp-retry-count"),
	needless("use_chunked_encoding", "The SDK chooses.", "Use Chunked Encoding"),
	only("signer_override", "Requests are signed with version 4.", []string{"Default Signature", "AWSS3V4SignerType"}, "Signer Override"),
}

var requesterPays = flow.Property{
	Name: "requester_pays", Aliases: []string{"Requester Pays"}, Type: flow.Boolean, Default: "false",
	Description: "Agrees to pay for requests to an S3 bucket that asks for that.",
}

func needless(name, why string, aliases ...string) flow.Property {
	return flow.Property{Name: name, Aliases: aliases, Needless: true, Description: why}
}

// only declares a property of NiFi's whose other values are not supported.
func only(name, why string, choices []string, aliases ...string) flow.Property {
	return flow.Property{Name: name, Aliases: aliases, Type: flow.Choice, Choices: choices, Needless: true, Description: why}
}

func isComputed(config flow.Config, property string) bool {
	return strings.Contains(config.Source(property), "${")
}

// schemeOf is empty if only a flowfile can tell.
func schemeOf(config flow.Config) string {
	if url := config.Source("bucket"); bucket.IsURL(url) {
		scheme, _, _ := strings.Cut(url, ":")
		return strings.ToLower(scheme)
	}
	return ""
}

func checkStore(config flow.Config) (findings []flow.Finding) {
	report := func(property string, err error) {
		if err != nil {
			findings = append(findings, flow.Finding{Property: property, Message: err.Error()})
		}
	}
	if !isComputed(config, "bucket") || schemeOf(config) == "" && !strings.HasPrefix(config.Source("bucket"), "${") {
		_, err := bucket.Parse(config.Text("bucket"))
		report("bucket", err)
	}
	report("endpoint", bucket.CheckEndpoint(config.Text("endpoint")))
	if scheme := schemeOf(config); config.IsSet("endpoint") && (scheme == bucket.Azure || scheme == bucket.File) {
		report("endpoint", errors.New("it is for s3:// and gs://; Azure's is in connection_string"))
	}
	if config.IsSet("access_key_id") != config.IsSet("secret_access_key") {
		report("", errors.New("access_key_id and secret_access_key go together; set both or neither"))
	}
	if config.IsSet("service_account_json") && config.IsSet("service_account_json_file") {
		report("service_account_json_file", errors.New("service_account_json has the key already; keep one"))
	}
	if config.Text("region") == "attribute-defined-region" {
		report("region", errors.New("to take the region from an attribute, write ${s3.region}"))
	}
	return findings
}

// mostOpen bounds the buckets that stay open, where an expression chooses among many.
const mostOpen = 16

// store is a processor's way to its buckets.
type store struct {
	config flow.Config
	// pays is requester_pays.
	pays bool

	mutex sync.Mutex
	open  map[bucket.Location]*bucket.Bucket
}

// badInput is an error that the flowfile is to blame for.
type badInput struct{ error }

// use evaluates the properties for a flowfile, which may be nil, and works on its bucket.
func (s *store) use(ctx context.Context, file *flow.FlowFile, work func(flow.Config, *bucket.Bucket) error) error {
	config, err := s.config.For(file)
	if err != nil {
		return badInput{err}
	}
	// An attribute must not choose the server that gets the credentials.
	if isComputed(config, "bucket") && strings.Contains(config.Text("bucket"), "?") {
		return badInput{errors.New(`a bucket that is an expression cannot have "?" in it; use the properties region and endpoint`)}
	}
	location, err := bucket.Parse(config.Text("bucket"))
	if err != nil {
		return badInput{fmt.Errorf("property bucket: %w", err)}
	}
	region := config.Text("region")
	if region == customRegion {
		region = config.Text("custom_region")
	}
	location.Region = cmp.Or(location.Region, region)
	b, kept, err := s.bucketAt(ctx, location)
	if err != nil {
		return err
	}
	if !kept {
		defer b.Close()
	}
	return work(config, b)
}

func (s *store) bucketAt(ctx context.Context, location bucket.Location) (b *bucket.Bucket, kept bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if b := s.open[location]; b != nil {
		return b, true, nil
	}
	repository, err := repositoryOf(s.config)
	if err != nil {
		return nil, false, err
	}
	text := s.config.Text
	b, err = bucket.Open(ctx, location, bucket.Options{
		Endpoint: text("endpoint"), PathStyle: s.config.Bool("use_path_style_access"), RequesterPays: s.pays,
		AccessKeyID: text("access_key_id"), SecretAccessKey: text("secret_access_key"), SessionToken: text("session_token"),
		ServiceAccountJSON: text("service_account_json"), ServiceAccountFile: text("service_account_json_file"),
		ConnectionString: text("connection_string"), Anonymous: s.config.Bool("use_anonymous_credentials"),
		Timeout: s.config.Duration("communications_timeout"), Repository: repository,
	})
	if err != nil || len(s.open) == mostOpen {
		return b, false, err
	}
	if s.open == nil {
		s.open = map[bucket.Location]*bucket.Bucket{}
	}
	s.open[location] = b
	return b, true, nil
}

func repositoryOf(config flow.Config) (fs.FileInfo, error) {
	dir, _, err := config.Disk()
	if err != nil {
		return nil, err
	}
	return os.Stat(dir)
}

func (s *store) Close() (err error) {
	for _, b := range s.open {
		err = errors.Join(err, b.Close())
	}
	return err
}

// each does the work for as many inputs as it can in a moment. An error with one
// of the blamed causes sends its flowfile to failure, with the reason in an attribute.
func (s *store) each(session *flow.Session, reason string, blamed []bucket.Cause, work func(*flow.FlowFile) error) error {
	started := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		err := work(file)
		_, bad := errors.AsType[badInput](err)
		switch cause := bucket.CauseOf(err); {
		case err == nil:
			file.Unset(reason)
			session.Transfer(file, "success")
		case bad, slices.Contains(blamed, cause), cause == bucket.NoBucket && isComputed(s.config, "bucket"):
			file.Set(reason, err.Error())
			session.Transfer(file, "failure")
		default:
			return stopUnlessTransient(err)
		}
		if time.Since(started) > trigger.Time {
			break
		}
	}
	return nil
}

func stopUnlessTransient(err error) error {
	if _, bad := errors.AsType[badInput](err); bad || bucket.CauseOf(err) != bucket.Transient {
		return flow.Fatal(err)
	}
	return err
}
