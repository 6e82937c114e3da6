package export

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/schedtrace/schedtrace/test/collector"
)

// rotate writes a new certificate for both ends, and returns a server's settings that accept no other.
func rotate(t *testing.T, files TLSFiles) *tls.Config {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	write(t, files.Authorities, certificate)
	write(t, files.Certificate, certificate)
	write(t, files.Key, key)
	return &tls.Config{
		Certificates: []tls.Certificate{pair},
		ClientAuth:   tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !state.PeerCertificates[0].Equal(pair.Leaf) {
				return x509.UnknownAuthorityError{}
			}
			return nil
		},
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestRotatedFilesAreUsed(t *testing.T) {
	forBothProtocols(t, func(t *testing.T, protocol Protocol) {
		dir := t.TempDir()
		files := TLSFiles{Authorities: filepath.Join(dir, "ca.crt"), Certificate: filepath.Join(dir, "tls.crt"), Key: filepath.Join(dir, "tls.key")}
		spans := &collector.Collector{TLS: rotate(t, files)}
		config := listen(t, protocol, spans)
		config.Endpoint.Scheme = "https"
		config.TLS = files
		config.Delay = time.Millisecond
		p := start(t, config)
		exportOne := func(when string) {
			t.Helper()
			p.Submit(hold(1))
			eventually(t, "an export "+when, func() bool { return p.Stats().Exported == p.Stats().Created })
		}
		exportOne("at first")

		write(t, files.Key, []byte("half written"))
		exportOne("in the middle of a rotation")

		spans.Close()
		spans.TLS = rotate(t, files)
		if err := spans.Listen(spans.Address()); err != nil {
			t.Fatal(err)
		}
		exportOne("after it")
	})
}
