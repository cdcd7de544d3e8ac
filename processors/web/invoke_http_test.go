package web

import (
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

func TestMain(m *testing.M) {
	proxyFor = nil
	goleak.VerifyTestMain(m)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantOutcomes sends a flowfile for each filename. It wants its relationship, then a part of its reason.
func wantOutcomes(t *testing.T, runner *flowtest.Runner, want attributes) map[string]flowtest.File {
	t.Helper()
	for name := range want {
		runner.Enqueue([]byte("request"), attributes{"filename": name})
	}
	runner.Run()
	got, inputs := attributes{}, map[string]flowtest.File{}
	for _, relationship := range []string{"original", "retry", "no_retry", "failure"} {
		for _, file := range runner.Output(relationship) {
			name, reason := file.Attributes["filename"], file.Attributes[httpError]
			if _, part, _ := strings.Cut(want[name], " "); part != "" && strings.Contains(reason, part) {
				reason = part
			}
			got[name], inputs[name] = strings.TrimSpace(relationship+" "+reason), file
			same(t, name+"'s content", string(file.Content), "request")
		}
	}
	same(t, "outcomes", got, want)
	return inputs
}

func TestStatusesAndLimits(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch name := r.URL.Path[1:]; name {
		case "long", "endless":
			if name == "long" {
				w.Header().Set("Content-Length", "100001")
			}
			for _, err := w.Write(nil); err == nil; {
				_, err = w.Write(make([]byte, 1000))
			}
		case "bomb":
			w.Header().Set("Content-Encoding", "gzip")
			compressor := gzip.NewWriter(w)
			_, _ = compressor.Write(make([]byte, 100_001))
			compressor.Close()
		case "damaged":
			w.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(w, "this is not compressed")
		case "wide":
			w.Header().Set("X-Wide", strings.Repeat("w", 2*maxHeaderBytes))
		case "many":
			for i := range 7500 {
				w.Header()[strconv.FormatInt(int64(i), 36)+"x"] = []string{""}
			}
		default:
			status, _ := strconv.Atoi(name)
			w.Header()["filename"], w.Header()["X-Two"] = []string{"forged"}, []string{"a", "b"}
			w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
			w.WriteHeader(status)
			fmt.Fprint(w, "caf\xe9 "+strings.Repeat("x", 300))
		}
	})
	runner := flowtest.New(t, invokeHTTPSpec, attributes{"Remote URL": url + "/${filename}", "maximum_response_size": "100000 B"})
	inputs := wantOutcomes(t, runner, attributes{
		"200": "original", "404": "no_retry 404 Not Found", "503": "retry 503", "a/../200": `failure ".."`, "%zz": "failure not of the form",
		"long": "failure maximum_response_size", "endless": "failure maximum_response_size", "bomb": "failure maximum_response_size",
		"damaged": "failure compression", "wide": "failure KiB of headers", "many": "failure its attributes",
	})
	same(t, "the start of an error's body", inputs["404"].Attributes[errorBody], "café "+strings.Repeat("x", 250))
	if responses := runner.Output("response"); len(responses) != 1 {
		t.Fatalf("got %d responses", len(responses))
	}
	response := runner.Output("response")[0]
	same(t, "the response",
		[]any{len(response.Content), response.Attributes["filename"], response.Attributes["X-Two"], response.Attributes["mime.type"], response.Attributes["invokehttp.tx.id"]},
		[]any{305, "200", "a, b", "text/plain; charset=iso-8859-1", inputs["200"].Attributes["invokehttp.tx.id"]})
}

func TestBodyInAnAttributeIsNotCut(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Query().Get("q")) })
	runner := flowtest.New(t, invokeHTTPSpec, attributes{
		"http_url": url + "?q=${filename}", bodyAttribute: "answer", bodyAttributeMax: "4",
		"Add Response Headers to Request": "true", "response_header_request_attributes_prefix": "h.",
	})
	fits := wantOutcomes(t, runner, attributes{"ü b": "original", "12345": "failure " + bodyAttributeMax})["ü b"].Attributes
	same(t, "attributes and responses", []any{fits["answer"], fits["h.Content-Length"], len(runner.Output("response"))}, []any{"ü b", "4", 0})
}

func TestRequestBodies(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 300_000)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := io.Reader(r.Body)
		switch r.URL.Path {
		case "/moved":
			_, _ = io.CopyN(io.Discard, r.Body, int64(len(content)))
			http.Redirect(w, r, "/plain", http.StatusTemporaryRedirect)
			return
		case "/gzip":
			body, _ = gzip.NewReader(r.Body)
		case "/form":
			part, header, err := r.FormFile("rows")
			if err != nil || header.Filename != `a"b` || r.FormValue("title") != "T" {
				t.Errorf("the form has %v, %v", header, err)
				return
			}
			body = part
		}
		w.Header().Set("X-Length", fmt.Sprint(r.ContentLength > 0))
		// It answers while it reads.
		_ = http.NewResponseController(w).EnableFullDuplex()
		_, _ = io.Copy(w, body)
	})
	for path, properties := range map[string]attributes{
		"/moved": {}, "/gzip": {"Content-Encoding": "GZIP"}, "/form": {"form-body-form-name": "rows", "post:form:title": "T"},
	} {
		properties["http_url"], properties["http_method"] = url+path, "post"
		runner := flowtest.New(t, invokeHTTPSpec, properties)
		runner.Enqueue(content, attributes{"filename": `a"b`, "record.count": "3"})
		runner.Run()
		got := runner.Output("response")
		if len(got) != 1 || !bytes.Equal(got[0].Content, content) {
			t.Fatalf("%s: the content did not come back", path)
		}
		same(t, path, []string{got[0].Attributes["X-Length"], got[0].Attributes["record.count"]}, []string{fmt.Sprint(path != "/gzip"), ""})
	}
}

func TestRetriesKeepTheirIdempotencyKey(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int{}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		key := r.Header.Get(idempotencyKey)
		if seen[key]++; seen[key] == 1 {
			w.Header().Set("Content-Length", "10")
			fmt.Fprint(w, "cut")
		}
	})
	runner := flowtest.New(t, invokeHTTPSpec, attributes{"http_url": url, "http_method": "PUT"})
	wantOutcomes(t, runner, attributes{"a": "original", "b": "original"})
	mu.Lock()
	defer mu.Unlock()
	if len(seen) != 2 || len(runner.Output("response")) != 2 {
		t.Errorf("the keys were %v, and %d responses came", seen, len(runner.Output("response")))
	}
}

func TestTimeouts(t *testing.T) {
	release := make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-release
	})
	defer close(release)
	for _, c := range []struct {
		property, path string
		size           int
	}{{"socket_read_timeout", "/", 0}, {"socket_read_timeout", "/body", 0}, {"total_timeout", "/body", 0}, {"socket_write_timeout", "/", 16 << 20}} {
		runner := flowtest.New(t, invokeHTTPSpec, attributes{"http_url": url + c.path + "?key=hush", "http_method": "POST", c.property: "20ms"})
		runner.Enqueue(make([]byte, c.size), nil)
		if err := runner.TryRun(); err == nil || !strings.Contains(err.Error(), c.property) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestSourceOverTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			http.Redirect(w, r, "http://"+r.Host, http.StatusFound)
		} else if r.URL.Path != "/rows.csv" {
			http.NotFound(w, r)
		}
		fmt.Fprint(w, r.Proto)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o666); err != nil {
		t.Fatal(err)
	}
	runner := flowtest.New(t, invokeHTTPSpec, attributes{"http_url": server.URL + "/rows.csv", "ca_file": authority, "flow-file-naming-strategy": "URL_PATH"})
	runner.Run()
	got := runner.Output("response")[0]
	same(t, "the response", []string{string(got.Content), got.Attributes["filename"], got.Attributes["invokehttp.remote.dn"]}, []string{"HTTP/2.0", "rows.csv", "O=Acme Co"})
	for want, properties := range map[string]attributes{
		"set ca_file":        {"http_url": server.URL},
		"404":                {"http_url": server.URL, "ca_file": authority},
		"redirected from ht": {"http_url": server.URL + "/down", "ca_file": authority},
	} {
		if err := flowtest.New(t, invokeHTTPSpec, properties).TryRun(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestChecks(t *testing.T) {
	for want, properties := range map[string]attributes{
		"not of the form":      {"http_url": "file:///rows.csv"},
		"either http_url":      {"secret_url": "http://127.0.0.1/"},
		"not supported":        {"oauth2-access-token-provider": "x"},
		"nor a header's name":  {"X Y": "x"},
		"by the connection":    {"content-length": "1"},
		"only one of":          {"request_username": "u", "request_bearer_token": "t"},
		"line break":           {"request_bearer_token": "a\r\nX: y"},
		"nothing is connected": {"http_method": "POST"},
		"is not a choice":      {"Digest Authentication": "true"},
		"a form needs":         {"post:form:a": "b"},
	} {
		if properties["http_url"] == "" {
			properties["http_url"] = "http://127.0.0.1/"
		}
		definition := &flow.Definition{Processors: []flow.ProcessorDefinition{{Name: "p", Type: "InvokeHTTP", Properties: properties}}}
		if problems := flow.Validate(definition, flow.Registry{Processors: specs}); !strings.Contains(problems.Error(), want) {
			t.Errorf("%v: got %v", properties, problems)
		}
	}
}
