package web

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/redact"
)

// target is where a request goes, and how that may be told.
type target struct {
	url *url.URL
	// secret says that even its path is one.
	secret bool
	shown  string
}

// parseURL never repeats the text, which may hold a secret.
func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("the URL is not of the form https://host/path or http://host/path")
	}
	return parsed, nil
}

func targetOf(config flow.Config) (target, error) {
	parsed, err := parseURL(cmp.Or(config.Text("secret_url"), config.Text("http_url")))
	if err != nil {
		return target{}, err
	}
	if strings.Contains(config.Source("http_url"), "${") && slices.Contains(strings.Split(parsed.Path, "/"), "..") {
		return target{}, errors.New(`the URL has ".." in its path, by which an attribute could reach another resource`)
	}
	if config.IsSet("secret_query") {
		parsed.RawQuery = strings.TrimPrefix(parsed.RawQuery+"&"+strings.TrimSpace(config.Text("secret_query")), "&")
	}
	parsed.RawQuery = escapeStrays(parsed.RawQuery)
	t := target{url: parsed, secret: config.IsSet("secret_url")}
	t.shown = t.show(parsed)
	return t, nil
}

// escapeStrays encodes what no query can hold, and which net/url would send as it is.
func escapeStrays(query string) string {
	var escaped []byte
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' || strings.IndexByte(`"<>#`, c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// show leaves out the user, the password, the fragment and the query's values.
func (t target) show(u *url.URL) string {
	shown := u.Scheme + "://" + u.Host
	if t.secret {
		return shown + "/" + redact.Mask
	}
	shown += u.EscapedPath()
	separator := "?"
	for pair := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		if shown += separator; len(shown) > 2000 {
			break
		}
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			shown += name + "="
		}
		shown, separator = shown+redact.Mask, "&"
	}
	return fmt.Sprintf("%.2000s", shown)
}

// secretsOf lists what a server might echo, in the forms in which it is sent.
func secretsOf(config flow.Config, t target) []string {
	_, authorization := authorizationOf(config)
	_, credential, _ := strings.Cut(authorization, " ")
	secrets := []string{authorization, credential, config.Text("request_password"), config.Text("secret_url")}
	if password, ok := t.url.User.Password(); ok {
		secrets = append(secrets, password, basicCredential(t.url.User.Username(), password))
	}
	parts, query := []string{}, config.Text("secret_query")
	if t.secret {
		parts, query = append(parts, t.url.EscapedPath()), t.url.RawQuery
	}
	for pair := range strings.SplitSeq(strings.TrimSpace(query), "&") {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(value)
		parts = append(parts, pair, value, plain, url.QueryEscape(plain))
	}
	// Masking the 2 of v=2 would garble every attribute.
	return append(secrets, slices.DeleteFunc(parts, func(part string) bool { return len(part) < 8 })...)
}

func basicCredential(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// authorizationOf gives an empty value if no property asks for one.
func authorizationOf(config flow.Config) (header, value string) {
	switch {
	case config.IsSet("request_username"):
		return "Authorization", "Basic " + basicCredential(config.Text("request_username"), config.Text("request_password"))
	case config.IsSet("request_bearer_token"):
		return "Authorization", "Bearer " + strings.TrimSpace(config.Text("request_bearer_token"))
	}
	return config.Text("request_authorization_header"), strings.TrimSpace(config.Text("request_authorization"))
}
