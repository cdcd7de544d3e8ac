package ui

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/net/netutil"

	"github.com/levada-flow/levada/internal/engine/api"
)

const (
	mostConnections = 512
	mostHeaderBytes = 64 << 10
	// tokenFile keeps a made token in the repository, so that a page outlives a restart.
	tokenFile = "token"
)

//go:embed dist
var dist embed.FS

// Access says where the console is served, and to whom.
type Access struct {
	// Address is HOST:PORT, or a port on loopback.
	Address string
	// Token is made if it is empty. ReadToken may be empty.
	Token, ReadToken string
	// Hosts are more names that the server goes by.
	Hosts []string
	// Certificate is nil for plain HTTP.
	Certificate *tls.Certificate
}

// Server serves a console.
type Server struct {
	http  http.Server
	guard *guard
	// URL is its address for a browser.
	URL string
	// Exposed says that other machines can reach it, with no TLS.
	Exposed bool
	served  chan struct{}
}

// ResolveAddress gives HOST:PORT.
func ResolveAddress(address string) (string, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", errors.New("give a port such as 8080, or HOST:PORT such as 0.0.0.0:8080 for other machines")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

// Serve answers until the server is closed.
func (c *Console) Serve(access Access) (*Server, error) {
	address, err := ResolveAddress(access.Address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	bound, host, scheme := listener.Addr().(*net.TCPAddr), hostName(address), "http"
	machine, _ := os.Hostname()
	g := &guard{
		next: c.guarded(), names: []string{"localhost", host, hostName(machine)},
		readToken: access.ReadToken, cookie: fmt.Sprint("levada_", bound.Port),
	}
	for _, name := range access.Hosts {
		g.proxies = append(g.proxies, hostName(name))
	}
	if access.Token != "" {
		g.token.Store(&access.Token)
	}
	if listener = netutil.LimitListener(listener, mostConnections); access.Certificate != nil {
		scheme, listener = "https", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*access.Certificate}})
		for _, name := range access.Certificate.Leaf.DNSNames {
			g.names = append(g.names, hostName(name))
		}
	}
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	if access.Certificate != nil && access.Certificate.Leaf.VerifyHostname(host) != nil {
		host = certifiedName(access.Certificate.Leaf, bound.IP.IsLoopback(), host)
	}
	s := &Server{
		guard: g, served: make(chan struct{}), Exposed: !bound.IP.IsLoopback() && access.Certificate == nil,
		URL: scheme + "://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)) + "/",
		http: http.Server{
			Handler: c.withHealth(g), MaxHeaderBytes: mostHeaderBytes, ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelDebug),
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute,
		},
	}
	go func() {
		defer close(s.served)
		_ = s.http.Serve(listener) // it ends when it is closed
	}()
	return s, nil
}

// certifiedName is a name of the server that a browser would accept the certificate for.
func certifiedName(certificate *x509.Certificate, loopback bool, fallback string) string {
	for _, name := range certificate.DNSNames {
		if name == "localhost" || !loopback && !strings.Contains(name, "*") {
			return name
		}
	}
	return fallback
}

func (c *Console) guarded() http.Handler {
	assets, _ := fs.Sub(dist, "dist") // the name is valid
	mux := http.NewServeMux()
	mux.Handle(api.Root+"/", c.api)
	mux.Handle("GET /metrics", c.newMetrics())
	mux.Handle("/", gzhttp.GzipHandler(http.FileServerFS(assets)))
	return mux
}

func (c *Console) withHealth(rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch a := c.attached(); {
		case r.URL.Path != "/healthz" && r.URL.Path != "/readyz":
			rest.ServeHTTP(w, r)
		case r.URL.Path == "/readyz" && a.desk == nil:
			http.Error(w, "no repository is open", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
}

// UseRepository returns the link with the repository's token, which is made the
// first time. It is empty if the server has a token already.
func (s *Server) UseRepository(dir string) (link string, err error) {
	if s.guard.token.Load() != nil {
		return "", nil
	}
	path, made := filepath.Join(dir, tokenFile), rand.Text()
	kept, _ := os.ReadFile(path)
	token := strings.TrimSpace(string(kept))
	// A kill can leave the file empty.
	if len(token) != len(made) {
		if token, err = made, os.WriteFile(path, []byte(made+"\n"), 0o600); err != nil {
			return "", fmt.Errorf("keep the page's token: %w", err)
		}
	}
	s.guard.token.Store(&token)
	return s.URL + "?token=" + token, nil
}

// Close leaves websockets to the console.
func (s *Server) Close() {
	_ = s.http.Close()
	<-s.served
}
