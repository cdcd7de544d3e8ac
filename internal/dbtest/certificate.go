package dbtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"testing"
	"time"
)

// CertificateName is the only name on a server's certificate. Reaching the
// server at its loopback address is thus like reaching it through a tunnel.
const CertificateName = "db.levada.test"

const (
	certificateFile = "server.crt"
	keyFile         = "server.key"
)

// OtherCAFile returns a file with an authority that has signed no server's certificate.
func OtherCAFile(t testing.TB) string {
	t.Helper()
	s := &Server{Dir: t.TempDir()}
	if err := s.writeCertificates(); err != nil {
		t.Fatal(err)
	}
	return s.CAFile
}

func (s *Server) writeCertificates() error {
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	serverKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Levada test CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: CertificateName}, NotBefore: from, NotAfter: until,
		DNSNames: []string{CertificateName}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if s.Engine == "nats" { // whose clients know it by its address, and may show the same certificate
		server.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
		server.ExtKeyUsage = append(server.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	serverDER, serverErr := x509.CreateCertificate(rand.Reader, server, authority, serverKey.Public(), authorityKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(serverKey)
	write := func(name, kind string, der []byte) error {
		return s.writeFile(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	s.CAFile = s.path("ca.crt")
	return errors.Join(authorityErr, serverErr, keyErr, write("ca.crt", "CERTIFICATE", authorityDER),
		write(certificateFile, "CERTIFICATE", serverDER), write(keyFile, "PRIVATE KEY", keyDER))
}
