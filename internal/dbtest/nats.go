package dbtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// NATSSettings configure a broker. The zero value lets anyone in, without TLS.
type NATSSettings struct {
	// Config is added to the server's configuration file.
	Config string
	// TLS asks for TLS, with a certificate for the loopback address that is signed by CAFile.
	TLS bool
	// ClientCertificate asks clients for one as well, such as CertFile with KeyFile.
	ClientCertificate bool
	WithoutJetStream  bool
}

// Broker is a private nats-server. Kill and Restart keep its store.
type Broker struct {
	*Server
	// URL holds no credentials.
	URL string
	// CertFile and KeyFile are empty without TLS.
	CertFile, KeyFile string
}

// NATS starts a broker that ends with the test.
func NATS(t testing.TB, settings NATSSettings) *Broker {
	t.Helper()
	broker, err := StartNATS(settings)
	Require(t, err)
	t.Cleanup(broker.Stop)
	return broker
}

// StartNATS starts a broker that the caller must stop. LEVADA_NATS may name the program or its directory.
func StartNATS(settings NATSSettings) (*Broker, error) {
	program, err := exec.LookPath(os.Getenv("LEVADA_NATS"))
	if err != nil {
		program = findProgram("LEVADA_NATS", []string{"/usr/sbin"}, "nats-server")
	}
	if program == "" {
		return nil, fmt.Errorf("nats-server is %w; install it, or set LEVADA_NATS to the program", ErrNotInstalled)
	}
	server := &Server{Engine: "nats", product: natsServer{program, settings}, settings: Settings{TLS: settings.TLS}}
	if _, err := server.start(); err != nil {
		return nil, err
	}
	broker := &Broker{Server: server, URL: "nats://" + server.Address()}
	if settings.TLS {
		broker.URL = "tls://" + server.Address()
		broker.CertFile, broker.KeyFile = server.path(certificateFile), server.path(keyFile)
	}
	return broker, nil
}

// RestartEmpty is Restart with the loss of all that the broker has stored.
func (b *Broker) RestartEmpty() error {
	b.Kill()
	if err := os.RemoveAll(b.path("jetstream")); err != nil {
		return err
	}
	return b.Restart()
}

// Streams names those of every account. It reads the store, and so needs no credentials.
func (b *Broker) Streams() []string {
	// A stream that is being deleted has a dot before its name.
	names, _ := filepath.Glob(b.path("jetstream/*/streams/[^.]*"))
	for i, path := range names {
		names[i] = filepath.Base(path)
	}
	return names
}

// Proxy starts a proxy that ends with the test. Its URL holds no credentials.
func (b *Broker) Proxy(t testing.TB) *Proxy {
	t.Helper()
	p := (&Database{Engine: b.Engine, Server: b.Server}).Proxy(t)
	p.URL = "nats://" + p.listener.Addr().String()
	return p
}

type natsServer struct {
	program  string
	settings NATSSettings
}

func (n natsServer) initialize(s *Server) error {
	var config []byte
	if !n.settings.WithoutJetStream {
		config = fmt.Appendf(config, "jetstream { store_dir: %q }\n", s.Dir)
	}
	if n.settings.TLS {
		config = fmt.Appendf(config, "tls { cert_file: %q, key_file: %q, ca_file: %q, verify: %t }\n",
			s.path(certificateFile), s.path(keyFile), s.CAFile, n.settings.ClientCertificate)
	}
	return s.writeFile("nats.conf", fmt.Appendln(config, n.settings.Config))
}

func (n natsServer) command(s *Server) *exec.Cmd {
	return s.command(n.program, "-c", s.path("nats.conf"), "-a", "127.0.0.1", "-p", strconv.Itoa(s.Port))
}

func (natsServer) readyLine() string { return "Server is ready" }

func (natsServer) stopSignal() syscall.Signal { return syscall.SIGKILL }

func (natsServer) createDatabase(*Database) error { return errors.ErrUnsupported }

func (natsServer) client(*Database, []string) *exec.Cmd { return nil }
