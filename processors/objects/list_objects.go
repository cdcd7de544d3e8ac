package objects

import (
	"context"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

func init() { specs = append(specs, listObjectsSpec) }

const ownMemory = "The processor's own state has the latest objects, whatever their age."

var listObjectsSpec = flow.ProcessorSpec{
	Type:    "ListObjects",
	Summary: "Emits an empty flowfile for each new or rewritten object in S3, GCS, Azure or a directory.",
	Description: "It emits as the queue has room, and resumes a listing after a restart. It remembers up to 10,000 objects by name; " +
		"beyond that it forgets the oldest, and passes over whatever is as old as they are.",
	Example: "bucket: s3://lake/incoming\nregion: eu-west-1\nprefix: orders-",
	NiFi: flow.NiFi{
		Types: []string{"ListS3", "ListGCSBucket"},
		Differences: []string{
			"Both tracking strategies remember the latest objects by name and the others by time, and need no cache service.",
			"Objects whose key ends in a slash, which stand for folders, are not listed.",
			"Only the attributes that the reference lists are written.",
		},
	},
	Input:  flow.InputForbidden,
	Serial: true,
	Properties: withStore(
		flow.Property{Name: "prefix", Aliases: []string{"Prefix", "gcs-prefix"}, Expression: true, Subject: true, Description: "What the keys must begin with."},
		flow.Property{Name: "delimiter", Aliases: []string{"Delimiter"}, Subject: true, Description: "Leaves out keys that have this text after the prefix, such as / for those in folders."},
		flow.Property{
			Name: "listing_strategy", Aliases: []string{"Listing Strategy"}, Type: flow.Choice, Choices: []string{"tracking", "none"}, Default: "tracking",
			ChoiceAliases: map[string]string{"timestamps": "tracking", "entities": "tracking"},
			Description:   "With none, every firing emits every object.",
		},
		flow.Property{Name: "minimum_object_age", Aliases: []string{"Minimum Object Age", "min-age"}, Type: flow.Duration, Default: "0s", Description: "A younger object waits for a later firing."},
		flow.Property{Name: "maximum_object_age", Aliases: []string{"Maximum Object Age", "max-age"}, Type: flow.Duration, Description: "An older object is left out."},
		requesterPays,
		needless("listing_batch_size", "Backpressure decides when flowfiles are sent on.", "Listing Batch Size"),
		needless("list_type", "Version 2 of S3's listing is used.", "List Type"),
		needless("entity_tracking_time_window", ownMemory, "Entity Tracking Time Window", "et-time-window"),
		needless("entity_tracking_state_cache", ownMemory, "Entity Tracking State Cache", "et-state-cache"),
		only("entity_tracking_initial_listing_target", "The first firing lists every object.", []string{"all"},
			"Entity Tracking Initial Listing Target", "et-initial-listing-target"),
		only("use_versions", "Only an object's latest version is listed.", []string{"false"}, "Use Versions", "Use Generations", "gcs-use-generations"),
		only("write_object_tags", "Tags are not read.", []string{"false"}, "Write Object Tags", "write-s3-object-tags"),
		only("write_user_metadata", "FetchObject gives the metadata.", []string{"false"}, "Write User Metadata", "write-s3-user-metadata"),
	),
	Relationships: []flow.Relationship{{Name: "success", Description: "One flowfile for each object."}},
	Attributes:    withObject(flow.Attribute{Name: "filename", Description: "The key, as FetchObject takes it with the same bucket."}),
	Incremental:   tracks,
	Check:         checkStore,
	New: func(config flow.Config) (flow.Processor, error) {
		return &listObjects{store: store{config: config, pays: config.Bool(requesterPays.Name)}, capacity: mostRemembered}, nil
	},
}

func tracks(config flow.Config) bool { return config.Text("listing_strategy") != "none" }

type listObjects struct {
	store
	capacity int
	// page is what is left of the one that the committed cursor is in, or nil.
	page *listedPage
}

type listedPage struct {
	objects []bucket.Object
	next    string
}

func (l *listObjects) Trigger(ctx context.Context, session *flow.Session) error {
	m, err := recall(session, l.capacity)
	if err != nil {
		return flow.Fatal(err)
	}
	// After a rollback the page is read again.
	page := l.page
	l.page = nil
	err = l.use(ctx, nil, func(config flow.Config, b *bucket.Bucket) (err error) {
		subject := []string{b.URL(""), config.Text("prefix"), config.Text("delimiter")}
		if m.begin(subject, config.Duration("minimum_object_age")) {
			page = nil
		}
		if page == nil && !m.Pass.Listed {
			if page, err = resumePage(ctx, b, config, m.Pass); err != nil {
				return err
			}
		}
		if page != nil {
			page = l.emit(session, m, b, page)
		}
		return nil
	})
	if err != nil {
		return stopUnlessTransient(err)
	}
	if m.Pass.Listed && m.Pass.Deferred {
		l.config.Log().Warn("too many objects were written in the last minute to remember them all; a later firing lists the rest")
		m.Pass.Deferred = false
	}
	if !m.Pass.Listed || !m.finish() {
		session.Again()
	}
	m.save()
	session.OnCommit(func() { l.page = page })
	return nil
}

// resumePage reads the cursor's page, without what has been dealt with.
func resumePage(ctx context.Context, b *bucket.Bucket, config flow.Config, cursor *pass) (*listedPage, error) {
	objects, next, err := b.List(ctx, bucket.Page{Prefix: config.Text("prefix"), Delimiter: config.Text("delimiter"), Token: cursor.Token})
	if at := slices.IndexFunc(objects, func(o bucket.Object) bool { return o.Key == cursor.After }); at >= 0 {
		objects = objects[at+1:]
	} else {
		// It is gone, or new objects have pushed it to a later page.
		objects = slices.DeleteFunc(objects, func(o bucket.Object) bool { return o.Key < cursor.After })
	}
	return &listedPage{objects, next}, err
}

// emit returns what is left of the page, or nil.
func (l *listObjects) emit(session *flow.Session, m *memory, b *bucket.Bucket, page *listedPage) *listedPage {
	youngest, oldest := l.config.Duration("minimum_object_age"), l.config.Duration("maximum_object_age")
	for i, object := range page.objects {
		if session.Full() {
			return &listedPage{page.objects[i:], page.next}
		}
		m.Pass.After = object.Key
		age := time.Unix(0, m.Pass.Started).Sub(object.Modified)
		if youngest > 0 && age < youngest || oldest > 0 && age > oldest || tracks(l.config) && !m.admit(object) {
			continue
		}
		file := session.Create(nil)
		describe(file, b, object)
		file.Set("filename", object.Key)
		session.Transfer(file, "success")
	}
	if len(page.objects) > 0 {
		m.Pass.After = ""
	}
	m.Pass.Token, m.Pass.Listed = page.next, page.next == ""
	return nil
}
