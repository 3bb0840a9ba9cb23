package pki

import (
	"crypto/tls"
	"os"
	"sync"
	"time"

	"github.com/juju/errors"
)

// PublicCertificate is a certificate from another authority than the controller's, such as one that browsers
// trust. It is read again when its file changes. The methods accept a nil pointer, which covers
// no host.
type PublicCertificate struct {
	certFile, keyFile string

	mu sync.Mutex

	// current is the last pair that could be read, and modified is its certFile's time.
	current  *tls.Certificate
	modified time.Time
}

// LoadPublic reads a certificate and its key, in PEM.
func LoadPublic(certFile, keyFile string) (*PublicCertificate, error) {
	p := &PublicCertificate{certFile: certFile, keyFile: keyFile}
	if err := p.reloadIfChanged(); err != nil {
		return nil, errors.Annotatef(err, "cannot use the certificate %s", certFile)
	}
	if len(p.current.Leaf.DNSNames) == 0 {
		return nil, errors.Errorf("cannot use the certificate %s: it has no DNS name", certFile)
	}
	return p, nil
}

// reloadIfChanged reads both files again if certFile has changed. After an error, the last
// good pair stays. The caller holds p.mu, unless p is not shared yet.
func (p *PublicCertificate) reloadIfChanged() error {
	info, err := os.Stat(p.certFile)
	if err != nil {
		return errors.Trace(err)
	}
	if info.ModTime().Equal(p.modified) {
		return nil
	}
	keyPair, err := tls.LoadX509KeyPair(p.certFile, p.keyFile)
	if err != nil {
		return errors.Trace(err)
	}
	p.current = &keyPair
	p.modified = info.ModTime()
	return nil
}

// Covers reports whether the certificate is good for a host name.
func (p *PublicCertificate) Covers(host string) bool { return p.certificateFor(host) != nil }

// certificateFor returns the certificate, or nil if that is not good for the host.
func (p *PublicCertificate) certificateFor(host string) *tls.Certificate {
	if p == nil || host == "" {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// The files may be in the middle of being replaced. The next handshake tries again.
	_ = p.reloadIfChanged()
	if err := p.current.Leaf.VerifyHostname(host); err != nil {
		return nil
	}
	return p.current
}

// ExtendConfig returns a copy of a server's TLS settings that gives this certificate to any client that
// asks for one of its names. The dialer of Croft's own clients sends no name, so they still get
// the certificate of the authority that they pin. The settings must have a GetCertificate.
func (p *PublicCertificate) ExtendConfig(own *tls.Config) *tls.Config {
	both := own.Clone()
	both.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if public := p.certificateFor(hello.ServerName); public != nil {
			return public, nil
		}
		return own.GetCertificate(hello)
	}
	return both
}
