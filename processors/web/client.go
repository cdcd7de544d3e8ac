package web

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 64 << 10
)

// proxyFor is nil in tests.
var proxyFor = http.ProxyFromEnvironment

func newClient(config flow.Config) (*http.Client, error) {
	idle := int(config.Int("socket_idle_connections"))
	transport := &http.Transport{
		Proxy:                  proxyFor,
		DialContext:            (&net.Dialer{Timeout: config.Duration("connection_timeout")}).DialContext,
		TLSClientConfig:        &tls.Config{},
		TLSHandshakeTimeout:    config.Duration("connection_timeout"),
		ResponseHeaderTimeout:  config.Duration("socket_read_timeout"),
		IdleConnTimeout:        config.Duration("socket_idle_timeout"),
		MaxIdleConns:           idle,
		MaxIdleConnsPerHost:    idle,
		DisableKeepAlives:      idle == 0,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ForceAttemptHTTP2:      !config.Bool("http_2_disabled"),
	}
	if config.IsSet("ca_file") {
		pem, err := os.ReadFile(config.Text("ca_file"))
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s has no certificate in PEM form", config.Text("ca_file"))
		}
	}
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	if !config.Bool("response_redirects_enabled") {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client, nil
}

// harmlessHeaders may go to another origin. Any other might be a credential.
var harmlessHeaders = []string{"Accept", "Content-Encoding", "Content-Type", "Date", idempotencyKey, "User-Agent"}

func checkRedirect(next *http.Request, via []*http.Request) error {
	last, status := via[len(via)-1], next.Response.StatusCode
	switch {
	case next.Method != last.Method && status != http.StatusSeeOther:
		// The answer to a GET in its place would pass for the request's success.
		return http.ErrUseLastResponse
	case len(via) > maxRedirects:
		return refuse("it was redirected more than %d times", maxRedirects)
	case next.URL.Scheme != "https" && (next.URL.Scheme != "http" || last.URL.Scheme == "https"):
		return refuse("it was redirected from %s to %.20q, which is not followed", last.URL.Scheme, next.URL.Scheme)
	}
	// It would hold the last URL, with its query.
	next.Header.Del("Referer")
	elsewhere := func(request *http.Request) bool {
		return request.URL.Scheme != via[0].URL.Scheme || !strings.EqualFold(request.URL.Host, via[0].URL.Host)
	}
	if elsewhere(next) || slices.ContainsFunc(via, elsewhere) {
		for name := range next.Header {
			if !slices.Contains(harmlessHeaders, name) {
				delete(next.Header, name)
			}
		}
	}
	return nil
}

// explain drops the URL from an error of the client, and marks what is not transient.
func explain(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return refuse("%w; if a private authority signed it, set ca_file", err)
	}
	// net/http has no values for these errors.
	switch text := err.Error(); {
	case errors.Is(err, http.ErrSchemeMismatch):
		return refusal{err}
	case strings.Contains(text, "response headers exceeded"), strings.Contains(text, "header list larger"):
		return refuse("the response has more than %d KiB of headers", maxHeaderBytes>>10)
	case strings.Contains(text, "parse Location header"):
		return refuse("it was redirected to something that is not a URL")
	case strings.Contains(text, "timeout awaiting response headers"):
		return errors.New("no response came within socket_read_timeout")
	}
	return err
}
