package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/text/secret"
	"github.com/levada-flow/levada/internal/ui"
)

// listenFlags say how a run is watched.
type listenFlags struct {
	address, token, readToken string
	certificate, key          string
	hosts                     []string
	stayOpen                  bool
	webhook                   string
}

func (f *listenFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.address, "listen", "", "serve the canvas, the API and metrics on this `address`: a port (on loopback), or HOST:PORT")
	flags.StringVar(&f.token, "token", "", "the `token` for --listen, or env:NAME or @FILE (default $LEVADA_TOKEN, or one is made)")
	flags.StringVar(&f.readToken, "read-token", "", "a second `token`, which may look but not act (default $LEVADA_READ_TOKEN)")
	flags.StringVar(&f.certificate, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `file` with that certificate's key")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "another `name` by which browsers reach --listen, such as a proxy's; may be repeated")
	flags.BoolVar(&f.stayOpen, "stay-open", false, "keep --listen open after the run, until Ctrl-C")
	flags.StringVar(&f.webhook, "webhook", "", "post alerts to this `URL`, or env:NAME or @FILE")
}

// resolve checks the flags. It leaves no reference in them, since a file may be a pipe.
func (f *listenFlags) resolve() (access ui.Access, err error) {
	if err := f.check(&access); err != nil {
		return access, exitError{exitUsage, err}
	}
	return access, nil
}

func (f *listenFlags) check(access *ui.Access) (err error) {
	for flag, value := range map[string]*string{"--token": &f.token, "--read-token": &f.readToken, "--webhook": &f.webhook} {
		if *value, err = secret.Resolve(*value); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	if err := alert.CheckWebhook(f.webhook); err != nil && f.webhook != "" {
		return fmt.Errorf("--webhook %w", err)
	}
	if f.address == "" {
		if f.token+f.readToken+f.certificate+f.key != "" || len(f.hosts) > 0 || f.stayOpen {
			return errors.New("--token, --read-token, --tls-cert, --tls-key, --allow-host and --stay-open need --listen, as in --listen 8080")
		}
		return nil
	}
	if access.Address, err = ui.ResolveAddress(f.address); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	access.Hosts = f.hosts
	access.Token, access.ReadToken = cmp.Or(f.token, os.Getenv("LEVADA_TOKEN")), cmp.Or(f.readToken, os.Getenv("LEVADA_READ_TOKEN"))
	switch {
	case access.Token != "" && access.Token == access.ReadToken:
		return errors.New("the read-only token is the same as the full one; choose another")
	case (f.certificate == "") != (f.key == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case f.certificate == "":
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(f.certificate, f.key)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	access.Certificate = &certificate
	return nil
}
