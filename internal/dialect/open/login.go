package open

import (
	neturl "net/url"
	"strings"
)

// Redact returns a URL for display, without its password or its parameters.
// Of a malformed one it shows only what cannot be part of a password.
func Redact(url string) string {
	if indirect, err := isIndirect(url); indirect && err == nil {
		return url
	}
	e, url, err := find(url)
	switch {
	case err != nil:
		return "(invalid URL)"
	case isFile(e):
		return url
	}
	scheme, login, address := splitLogin(url)
	if strings.Contains(address, "@") || Check(url) != nil {
		return scheme + "..."
	}
	address, _, _ = strings.Cut(address, "?")
	if user, _, _ := strings.Cut(login, ":"); user != "" {
		return scheme + user + "@" + address
	}
	return scheme + address
}

// withLogin replaces the user and the password, each unless it is empty.
func withLogin(url, user, password string) string {
	scheme, login, address := splitLogin(url)
	name, secret, _ := strings.Cut(login, ":")
	if user != "" {
		name = escape(user)
	}
	if password != "" {
		secret = escape(password)
	}
	return scheme + name + ":" + secret + "@" + address
}

// splitLogin cuts a server's URL into "scheme://", the login and the rest.
func splitLogin(url string) (scheme, login, address string) {
	scheme, rest, _ := strings.Cut(url, "://")
	authority := rest
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		authority = rest[:end]
	}
	at := strings.LastIndexByte(authority, '@')
	return scheme + "://", rest[:max(at, 0)], rest[at+1:]
}

// escape leaves no "+", which in a login is not a space.
func escape(text string) string { return strings.ReplaceAll(neturl.QueryEscape(text), "+", "%20") }
