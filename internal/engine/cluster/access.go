package cluster

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/text/secret"
)

type usageError struct{ error }

func (u usageError) Unwrap() []error { return []error{u.error, loan.ErrUnshareable} }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Access is the way to a broker.
type Access struct {
	// URL is a list with commas of nats:// or tls:// URLs, each perhaps with user:password or a token.
	// It may be given as env:NAME or @FILE.
	URL string
	// CredsFile is a .creds file, or holds the seed of an nkey.
	CredsFile                 string
	CAFile, CertFile, KeyFile string
}

// route is an Access that has been read and checked.
type route struct {
	// urls holds the credentials, and broker is the same without them.
	urls, broker string
	options      []nats.Option
	secrets      redact.Redactor
}

func (a Access) resolve() (route, error) {
	text, err := secret.Resolve(a.URL)
	if err != nil {
		return route{}, usagef("the NATS URL: %w", err)
	}
	var urls, shown, secrets []string
	for part := range strings.SplitSeq(text, ",") {
		u, err := url.Parse(strings.TrimSpace(part))
		// No part of a bad URL is shown, since there is no telling which is the password.
		if err != nil || u.Scheme != "nats" && u.Scheme != "tls" || u.Hostname() == "" ||
			len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
			return route{}, usagef("the NATS URL must be like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222, " +
				"with commas between servers; in a password, write , / ? # %% as %%2C %%2F %%3F %%23 %%25")
		}
		password, hasPassword := u.User.Password()
		if !hasPassword {
			password = u.User.Username() // a token
		}
		urls, shown, secrets = append(urls, u.String()), append(shown, u.Scheme+"://"+u.Host), append(secrets, password)
	}
	options, err := a.fileOptions()
	return route{strings.Join(urls, ","), strings.Join(shown, ","), options, redact.New(secrets)}, err
}

func (a Access) fileOptions() (options []nats.Option, err error) {
	if a.CredsFile != "" {
		option, err := credentialsIn(a.CredsFile)
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	if a.CAFile != "" {
		options = append(options, nats.RootCAs(a.CAFile))
	}
	if (a.CertFile == "") != (a.KeyFile == "") {
		return nil, usagef("a client certificate for NATS needs both its file and that of its key")
	} else if a.CertFile != "" {
		options = append(options, nats.ClientCert(a.CertFile, a.KeyFile))
	}
	for _, option := range options { // each reads its files when it is applied
		if err := option(&nats.Options{}); err != nil {
			return nil, usagef("a file for NATS cannot be used: %w", err)
		}
	}
	return options, nil
}

func credentialsIn(path string) (nats.Option, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, usagef("the NATS credentials: %w", err)
	}
	// Both kinds of file hold a seed. Without this check, any file would be sent to the broker as a JWT.
	option, err := nats.NkeyOptionFromSeed(path)
	if err != nil {
		return nil, usagef("%s is neither a NATS .creds file nor the seed of a user's nkey", path)
	}
	if bytes.Contains(content, []byte("BEGIN NATS USER JWT")) {
		return nats.UserCredentials(path), nil
	}
	return option, nil
}
