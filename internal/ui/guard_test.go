package ui

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
)

func TestEveryRouteIsGuarded(t *testing.T) {
	r := start(t, "", "write")
	r.awaitFull()
	own, full := strings.TrimSuffix(r.server.URL, "/"), "Bearer "+fullToken
	for _, operation := range slices.Concat(theContract().names, []string{"GET /", "GET /app.js", "GET /metrics", "GET /none", "GET /healthz/../metrics"}) {
		method, path, _ := strings.Cut(regexp.MustCompile(`\{\w+\}`).ReplaceAllString(operation, "write"), " ")
		refused := func(status int, headers ...string) {
			response, _ := r.send(method, path, "", headers...)
			same(t, operation+" with "+strings.Join(headers, " "), response.StatusCode, status)
		}
		refused(401)
		refused(401, "Authorization", "Bearer ")
		refused(401, "Authorization", full+"x")
		refused(401, "Cookie", r.server.guard.cookie+"=")
		for _, origin := range []string{"http://other.example", "null", "http://127.0.0.1:1", own + ".other.example", "http://proxy.example:81"} {
			refused(403, "Authorization", full, "Origin", origin)
		}
		refused(403, "Authorization", full, "Host", "other.example", "Origin", "http://other.example")
		if method != http.MethodGet {
			refused(403, "Authorization", "Bearer "+readToken)
		}
	}
	same(t, "write is still stopped", r.desk.Status().Processors[2].Stopped, true)

	for _, headers := range [][]string{
		{"Authorization", full, "Origin", own}, {"Authorization", "bearer " + readToken, "Host", "LOCALHOST:9"}, {"Authorization", full, "Host", "[::1]:9"},
		{"Authorization", full, "Origin", "https://proxy.example"}, {"Authorization", full, "Host", "proxy.example:81", "Origin", "http://proxy.example:81"},
	} {
		response, _ := r.send("GET", "/api/v1/flow", "", headers...)
		same(t, strings.Join(headers, " "), response.StatusCode, 200)
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		_, text := r.send("GET", path, "")
		same(t, path, text, "ok\n")
	}
}

func TestTheLinkBecomesACookie(t *testing.T) {
	r := start(t, "")
	response, page := r.send("GET", "/?token="+url.QueryEscape(fullToken), "")
	holds(t, page, "app.js")
	holds(t, response.Header.Get("Content-Security-Policy"), "default-src 'self'", "frame-ancestors 'none'")
	cookie := response.Cookies()[0]
	same(t, "the cookie", []any{cookie.HttpOnly, cookie.SameSite}, []any{true, http.SameSiteLaxMode})
	_, text := r.send("GET", "/api/v1/session", "", "Cookie", cookie.Name+"="+cookie.Value)
	holds(t, text, `"read_only":false`)
}

func (r *rig) dial(headers ...string) (*websocket.Conn, int) {
	header := http.Header{}
	for pair := range slices.Chunk(headers, 2) {
		header.Set(pair[0], pair[1])
	}
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(r.server.URL, "http")+"api/v1/live", header)
	if response == nil {
		r.t.Fatal(err)
	} else if conn != nil {
		r.t.Cleanup(func() { conn.Close() })
	}
	return conn, response.StatusCode
}

func TestTheWebsocketIsGuardedAndLimited(t *testing.T) {
	r := start(t, "", "write")
	_, status := r.dial()
	same(t, "no token", status, 401)
	_, status = r.dial("Authorization", "Bearer "+fullToken, "Origin", "http://other.example")
	same(t, "a foreign origin", status, 403)

	// All but one never read.
	var conn *websocket.Conn
	for range mostClients {
		conn, status = r.dial("Authorization", "Bearer "+readToken)
		same(t, "a client", status, 101)
	}
	_, status = r.dial("Authorization", "Bearer "+readToken)
	same(t, "one too many", status, 503)
	r.edit("count: 2", "count: 30")
	r.post("/flow/start", "")
	await(t, "a frame with the held row and the change", func() bool {
		_, frame, err := conn.ReadMessage()
		must(t, err)
		checkSchema(t, "#/paths/~1live/get/responses/101/content/application~1json/schema", string(frame))
		return strings.Contains(string(frame), `"kind":"held"`) && strings.Contains(string(frame), `"revision"`)
	})
	conn.Close()
	await(t, "room for another", func() bool { _, status := r.dial("Authorization", "Bearer "+readToken); return status == 101 })
}

func TestABarePortIsOnLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "0.0.0.0:1": "0.0.0.0:1", "[::1]:1": "[::1]:1",
		"localhost": "", "http://localhost:1": "", "65536": "", "::1": "",
	} {
		got, err := ResolveAddress(address)
		same(t, address, []any{got, err != nil}, []any{want, want == ""})
	}
}

func TestTLSAndTheTokenOfARepository(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	certificate := tls.Certificate{Certificate: lender.TLS.Certificates[0].Certificate, PrivateKey: lender.TLS.Certificates[0].PrivateKey, Leaf: lender.Certificate()}
	dir, tokens := t.TempDir(), map[string]bool{}
	for range 2 {
		console := New(Setup{Log: slog.New(slog.DiscardHandler)})
		server, err := console.Serve(Access{Address: "0", Certificate: &certificate})
		must(t, err)
		r := &rig{t: t, server: server, client: *lender.Client()}
		for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/": 401, "/?token=": 401, "/?token=x": 503} {
			response, _ := r.send("GET", path, "")
			same(t, "before there is a repository: "+path, response.StatusCode, want)
		}
		link, err := server.UseRepository(dir)
		must(t, err)
		token := strings.TrimPrefix(link, server.URL)
		response, _ := r.send("GET", "/"+token, "")
		same(t, "the link", []any{link[:8], response.StatusCode, response.Cookies()[0].Secure}, []any{"https://", 200, true})
		tokens[token] = true
		server.Close()
		console.Close()
	}
	info, err := os.Stat(filepath.Join(dir, tokenFile))
	must(t, err)
	same(t, "tokens; the file's mode", []any{len(tokens), info.Mode().Perm()}, []any{1, os.FileMode(0o600)})
}
