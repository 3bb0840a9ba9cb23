package pki

import (
	"crypto/tls"
	"os"
	"sync"
	"time"

	"github.com/juju/errors"
)

// Public is a certificate from somebody else's authority. It follows its files.
type Public struct {
	certFile, keyFile string

	mu      sync.Mutex
	current *tls.Certificate
	written time.Time
}

// LoadPublic reads a certificate and its key, in PEM.
func LoadPublic(certFile, keyFile string) (*Public, error) {
	p := &Public{certFile: certFile, keyFile: keyFile}
	current, err := p.load()
	if err == nil && len(current.Leaf.DNSNames) == 0 {
		err = errors.New("it has no DNS name")
	}
	return p, errors.Annotatef(err, "cannot use the certificate %s", certFile)
}

// load keeps the last good pair while the files are being replaced.
func (p *Public) load() (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	info, err := os.Stat(p.certFile)
	if err != nil || info.ModTime().Equal(p.written) {
		return p.current, errors.Trace(err)
	}
	pair, err := tls.LoadX509KeyPair(p.certFile, p.keyFile)
	if err == nil {
		p.current, p.written = &pair, info.ModTime()
	}
	return p.current, errors.Trace(err)
}

// Covers reports whether the certificate is for a host name.
func (p *Public) Covers(host string) bool { return p.certificateFor(host) != nil }

func (p *Public) certificateFor(host string) *tls.Certificate {
	if p == nil || host == "" {
		return nil
	}
	if current, _ := p.load(); current.Leaf.VerifyHostname(host) == nil {
		return current
	}
	return nil
}

// Before has a server give the certificate to whoever asks for one of its names.
// Croft's own clients ask for none, and so still get the one that they pin.
func (p *Public) Before(own *tls.Config) *tls.Config {
	both := own.Clone()
	both.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if public := p.certificateFor(hello.ServerName); public != nil {
			return public, nil
		}
		return own.GetCertificate(hello)
	}
	return both
}
