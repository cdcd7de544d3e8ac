//go:build !nocloud

package bucket

import (
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// mock is a server on loopback that keeps the requests it has answered. It shows what
// the SDKs send and how their errors are sorted, and not that a real service agrees.
type mock struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []string
}

func newMock(t *testing.T, answer http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		m.mutex.Lock()
		m.requests = append(m.requests, fmt.Sprintf("%s %s %v %.2000s", r.Method, r.URL, r.Header, body))
		m.mutex.Unlock()
		answer(w, r)
	}))
	t.Cleanup(m.Close)
	// No SDK may look further than this machine.
	for name, text := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": "none", "AWS_SHARED_CREDENTIALS_FILE": "none", "AWS_PROFILE": "",
		"GCE_METADATA_HOST": m.Listener.Addr().String(), "STORAGE_EMULATOR_HOST": "",
	} {
		t.Setenv(name, text)
	}
	return m
}

func (m *mock) sent() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return strings.Join(m.requests, "\n")
}

func (m *mock) open(t *testing.T, scheme string) *Bucket {
	options := Options{Endpoint: m.URL, Anonymous: true}
	switch scheme {
	case S3:
		options = Options{Endpoint: m.URL, AccessKeyID: "id", SecretAccessKey: "hunter2"}
	case Azure:
		options = Options{ConnectionString: "BlobEndpoint=" + m.URL + "/account;SharedAccessSignature=sig=hunter2"}
	}
	return openURL(t, scheme+"://lake/in", options)
}

func TestUploadsCarryChecksumsAndSettings(t *testing.T) {
	sum := md5.Sum([]byte("rows"))
	for scheme, c := range map[string]struct {
		upload Upload
		want   []string
	}{
		S3: {
			Upload{StorageClass: "STANDARD_IA", Encryption: "aws:kms", KMSKeyID: "k1", ACL: "private", IfAbsent: true},
			[]string{"PUT /lake/in/a", "X-Amz-Checksum-Crc32:", "Storage-Class:[STANDARD_IA]", "Encryption:[aws:kms]", "Key-Id:[k1]", "Acl:[private]", "If-None-Match:[*]"},
		},
		GCS: {
			Upload{StorageClass: "NEARLINE", ACL: "project-private", IfAbsent: true},
			[]string{`"name":"in/a"`, base64.StdEncoding.EncodeToString(sum[:]), "NEARLINE", "predefinedAcl=projectPrivate", "ifGenerationMatch=0"},
		},
		Azure: {Upload{StorageClass: "Cool", IfAbsent: true}, []string{"PUT /account/lake/in", "X-Ms-Content-Crc64:", "Tier:[Cool]", "If-None-Match:[*]"}},
	} {
		m := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
			switch scheme {
			case Azure:
				w.WriteHeader(http.StatusCreated)
			case GCS:
				fmt.Fprint(w, `{"name": "in/a"}`)
			}
		})
		check(t, m.open(t, scheme).Put(t.Context(), "a", strings.NewReader("rows"), c.upload))
		for _, want := range c.want {
			if !strings.Contains(m.sent(), want) {
				t.Errorf("%s: no %q in\n%s", scheme, want, m.sent())
			}
		}
	}
}

func TestCutUploadSendsNothing(t *testing.T) {
	for _, scheme := range []string{S3, GCS, Azure} {
		m := newMock(t, func(http.ResponseWriter, *http.Request) {})
		if err := m.open(t, scheme).Put(t.Context(), "a", cut(1000), Upload{}); !errors.Is(err, errCut) || m.sent() != "" {
			t.Errorf("%s: %v, after\n%s", scheme, err, m.sent())
		}
	}
}

func TestRefusedCompletionIsAnErrorAndNoLogLine(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("uploads") {
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>u1</UploadId></InitiateMultipartUploadResult>")
		} else if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusPreconditionFailed)
		}
	})
	err := m.open(t, S3).Put(t.Context(), "a", strings.NewReader(strings.Repeat("x", partBytes+1)), Upload{IfAbsent: true})
	if aborted := strings.Contains(m.sent(), "DELETE /lake/in/a?uploadId=u1"); CauseOf(err) != Exists || !aborted || logged.Len() > 0 {
		t.Errorf("the put gives %v, aborted is %t, and the log has %q", err, aborted, &logged)
	}
}

func TestRefusalsAreSorted(t *testing.T) {
	for _, scheme := range []string{S3, GCS, Azure} {
		for status, want := range map[int]Cause{400: Rejected, 401: Unusable, 403: Denied, 404: Missing, 409: Transient} {
			b := newMock(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }).open(t, scheme)
			if _, _, err := b.Get(t.Context(), "a", Download{}); err == nil || CauseOf(err) != want || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s, status %d: a fetch has the cause %d: %v", scheme, status, CauseOf(err), err)
			}
			if want == Missing {
				want = NoBucket
			}
			if err := b.Put(t.Context(), "a", strings.NewReader("rows"), Upload{}); err == nil || CauseOf(err) != want {
				t.Errorf("%s, status %d: a put has the cause %d: %v", scheme, status, CauseOf(err), err)
			}
			if _, _, err := b.List(t.Context(), Page{}); err == nil || CauseOf(err) != want {
				t.Errorf("%s, status %d: a listing has the cause %d: %v", scheme, status, CauseOf(err), err)
			}
		}
	}
}

func TestSilentDownloadFails(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "a start")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	b := openURL(t, "s3://lake", Options{Endpoint: m.URL, Anonymous: true, Timeout: 300 * time.Millisecond})
	content, _, err := b.Get(t.Context(), "a", Download{})
	if err == nil {
		defer content.Close()
		_, err = io.ReadAll(content)
	}
	if err == nil || CauseOf(err) != Transient {
		t.Errorf("the download gives %v", err)
	}
}

func TestListingsAndDownloads(t *testing.T) {
	for scheme, listing := range map[string]string{
		GCS: `{"items": [{"name": "in/dir/"}, {"name": "in/a", "size": "4", "generation": "7", "updated": "2026-01-31T00:00:00Z"}]}`,
		Azure: `<EnumerationResults><Blobs><Blob><Name>in/a</Name><Properties><Last-Modified>Sat, 31 Jan 2026 00:00:00 GMT</Last-Modified>` +
			`<Content-Length>4</Content-Length></Properties></Blob></Blobs></EnumerationResults>`,
	} {
		b := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Last-Modified", "Sat, 31 Jan 2026 00:00:00 GMT")
			if r.URL.Query().Get("prefix") == "in/" {
				fmt.Fprint(w, listing)
			} else if strings.HasSuffix(r.URL.Path, "/lake/in/a") {
				fmt.Fprint(w, "rows")
			}
		}).open(t, scheme)
		objects, next, err := b.List(t.Context(), Page{})
		if err != nil || next != "" || len(objects) != 1 || objects[0].Key != "a" || objects[0].Size != 4 || objects[0].Modified.Day() != 31 {
			t.Errorf("%s lists %+v, %q, %v", scheme, objects, next, err)
		}
		content, _, err := b.Get(t.Context(), "a", Download{})
		check(t, err)
		if text, err := io.ReadAll(content); errors.Join(err, content.Close()) != nil || string(text) != "rows" {
			t.Errorf("%s gives %q, %v", scheme, text, err)
		}
	}
}
