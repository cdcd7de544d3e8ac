//go:build !nocloud

package objects

import (
	"bytes"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

func onS3(t *testing.T, spec flow.ProcessorSpec, own map[string]string) *flowtest.Runner {
	properties := map[string]string{"endpoint": s3Endpoint(t), "access_key_id": weedKey, "secret_access_key": weedSecret}
	maps.Copy(properties, own)
	return flowtest.New(t, spec, properties)
}

func TestS3PutListFetch(t *testing.T) {
	large := make([]byte, 11<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	contents := map[string][]byte{"large.bin": large, "empty": {}, "a b/ç+%2F&?#.txt": []byte("odd")}
	put := onS3(t, putObjectSpec, map[string]string{"bucket": "s3://lake/trip", "unique_key": "false", "overwrite_object": "false", "metadata.owner": "Zoë & co"})
	for key, content := range contents {
		put.Enqueue(content, map[string]string{"filename": key, "mime.type": "text/x-test"})
	}
	put.Enqueue([]byte("other"), map[string]string{"filename": "empty"})
	put.Enqueue(large, map[string]string{"filename": "large.bin"})
	put.Enqueue(nil, map[string]string{"filename": "header", "mime.type": "text/plain\r\nX: y"})
	if put.Run(); len(put.Output("success")) != 4 || len(put.Output("failure")) != 2 {
		t.Fatalf("the failures are %q", attributeOf(put.Output("failure"), putError))
	}

	list := onS3(t, listObjectsSpec, map[string]string{"bucket": "s3://lake", "prefix": "trip/"})
	list.Run()
	fetch := onS3(t, fetchObjectSpec, map[string]string{"bucket": "s3://${s3.bucket}"})
	for _, file := range list.Output("success") {
		fetch.Enqueue(nil, file.Attributes)
	}
	fetch.Enqueue(nil, map[string]string{"s3.bucket": "lake", "filename": "trip/none"})
	fetch.Enqueue(nil, map[string]string{"s3.bucket": "no-lake", "filename": "ready"})
	if fetch.Run(); len(fetch.Output("success")) != len(contents) || len(fetch.Output("failure")) != 2 {
		t.Fatalf("it fetched %q, and not %q", attributeOf(fetch.Output("success"), "s3.key"), attributeOf(fetch.Output("failure"), fetchError))
	}
	for _, file := range fetch.Output("success") {
		has := file.Attributes
		want, known := contents[strings.TrimPrefix(has["s3.key"], "trip/")]
		// The tag of a multipart upload ends in its number of parts.
		inParts := strings.HasSuffix(has["s3.etag"], "-3")
		if !known || !bytes.Equal(file.Content, want) || has["owner"] != "Zoë & co" || has["mime.type"] != "text/x-test" || inParts != (len(want) > 10<<20) {
			t.Errorf("%d bytes came with %q", len(file.Content), has)
		}
	}
	if list.Run(); len(list.Output("success")) != 0 {
		t.Error("it lists them again")
	}
}

// cutAfter fails where its content would end.
type cutAfter struct{ io.ReadSeeker }

func (c cutAfter) Read(p []byte) (int, error) {
	n, err := c.ReadSeeker.Read(p)
	if err != nil {
		err = io.ErrClosedPipe
	}
	return n, err
}

func TestS3CutUploadLeavesNoObject(t *testing.T) {
	b := openLake(t, "cut")
	if err := b.Put(t.Context(), "a", cutAfter{bytes.NewReader(make([]byte, 11<<20))}, bucket.Upload{}); err == nil {
		t.Error("the upload succeeded")
	}
	if _, err := b.Stat(t.Context(), "a"); bucket.CauseOf(err) != bucket.Missing {
		t.Errorf("looking for the object gives %v", err)
	}
}

func TestS3ListsManyPages(t *testing.T) {
	const count = 1100
	b := openLake(t, "many")
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { return b.Put(t.Context(), strconv.Itoa(i), strings.NewReader(""), bucket.Upload{}) })
	}
	check(t, group.Wait())
	list := onS3(t, withStumbles(listObjectsSpec), map[string]string{"bucket": "s3://lake/many", "listing_strategy": "none"})
	list.Run()
	names := attributeOf(list.Output("success"), "filename")
	if slices.Sort(names); len(names) != count || len(slices.Compact(names)) != count {
		t.Errorf("it lists %d objects, want %d different ones", len(names), count)
	}
}

func TestS3MistakesStopTheFlow(t *testing.T) {
	for _, c := range []struct {
		spec       flow.ProcessorSpec
		properties map[string]string
		want       string
	}{
		{putObjectSpec, map[string]string{"bucket": "s3://lake", "secret_access_key": "hunter2"}, "check the credentials"},
		{fetchObjectSpec, map[string]string{"bucket": "s3://lake", "access_key_id": "hunter2"}, "check the credentials"},
		{fetchObjectSpec, map[string]string{"bucket": "s3://no-lake"}, "the bucket does not exist"},
		{listObjectsSpec, map[string]string{"bucket": "s3://no-lake"}, "the bucket does not exist"},
	} {
		run := onS3(t, c.spec, c.properties)
		if c.spec.Input == flow.InputRequired {
			run.Enqueue([]byte("rows"), nil)
		}
		if err := run.TryRun(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "attempts") {
			t.Errorf("%s with %v gives %v", c.spec.Type, c.properties, err)
		}
	}
}
