package ui

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
)

// guard stands before everything but the health checks.
//
//  1. The Host must be an address or a name that we know, so that another site
//     cannot point its own name here.
//  2. An Origin must be this server, since a browser sends the cookie along with
//     the requests of other pages.
//  3. There must be a token, and a read-only one may only GET.
type guard struct {
	next http.Handler
	// names are the server's own, and proxies those that the user allows; in lower case.
	names, proxies []string
	// token is nil until there is a repository to keep one in.
	token     atomic.Pointer[string]
	readToken string
	// cookie has the port in its name, since browsers share cookies between ports.
	cookie string
}

type readOnlyKey struct{}

func isReadOnly(r *http.Request) bool { return r.Context().Value(readOnlyKey{}) != nil }

const policy = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

const tokenForm = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>Levada</title>
<h1>Levada needs a token</h1><p>Open the link that it printed when it started, or enter the token that it was given.
<form><label>Token <input name="token" type="password" autofocus></label> <button>Open</button></form>`

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	token, given := g.token.Load(), g.tokenOf(r)
	full := token != nil && matches(given, *token)
	switch {
	case !g.knowsHost(r.Host):
		api.Fail(w, api.Refuse(http.StatusForbidden, "this server does not go by that name; start it with --allow-host NAME"))
	case !g.knowsOrigin(r):
		api.Fail(w, api.Refuse(http.StatusForbidden, "requests from other pages are refused"))
	case token == nil && given != "":
		api.Fail(w, control.ErrClosed)
	case !full && !matches(given, g.readToken):
		askForToken(w, r)
	case !full && r.Method != http.MethodGet && r.Method != http.MethodHead:
		api.Fail(w, api.Refuse(http.StatusForbidden, "this token is read-only"))
	case r.ContentLength > api.MaxBodyBytes:
		api.Fail(w, api.ErrTooLarge)
	default:
		if r.URL.Path == "/" && r.URL.Query().Has("token") {
			http.SetCookie(w, &http.Cookie{
				Name: g.cookie, Value: url.QueryEscape(given), Path: "/", HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
			})
		}
		if !full {
			r = r.WithContext(context.WithValue(r.Context(), readOnlyKey{}, true))
		}
		g.next.ServeHTTP(w, r)
	}
}

func askForToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="levada"`)
	if r.URL.Path != "/" {
		api.Fail(w, api.Refuse(http.StatusUnauthorized, "a valid token is needed: send Authorization: Bearer TOKEN"))
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = w.Write([]byte(tokenForm))
}

func (g *guard) tokenOf(r *http.Request) (token string) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	if query := r.URL.Query(); query.Has("token") {
		return query.Get("token")
	}
	if cookie, err := r.Cookie(g.cookie); err == nil {
		token, _ = url.QueryUnescape(cookie.Value)
	}
	return token
}

// matches compares digests, so that its time does not even tell the length.
func matches(given, token string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && token != ""
}

func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

func (g *guard) knowsHost(host string) bool {
	name := hostName(host)
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(g.names, name) || slices.Contains(g.proxies, name)
}

func (g *guard) knowsOrigin(r *http.Request) bool {
	origins := r.Header.Values("Origin")
	if len(origins) == 0 {
		return true
	}
	origin, err := url.Parse(origins[0])
	if err != nil || origin.Host == "" || r.TLS != nil && origin.Scheme != "https" {
		return false
	}
	// A proxy may send our address as the Host. Another port of its name is another site.
	return strings.EqualFold(origin.Host, r.Host) || origin.Port() == "" && slices.Contains(g.proxies, hostName(origin.Host))
}
