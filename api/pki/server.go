package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync"
	"time"

	"github.com/croftworks/croft/core/peer"
)

// anyControllerName is in the certificate of every controller. Croft's own clients check this name,
// and not the address that they dialled, so a controller can be reached by any route.
const anyControllerName = "croft-controller"

const serverCertLifetime = 90 * 24 * time.Hour

// certifiedName returns the name that only one controller's certificate has or, for an empty
// controller, the name that all have.
func certifiedName(controller peer.Name) string {
	if controller == "" {
		return anyControllerName
	}
	return string(controller) + "." + anyControllerName
}

// ServerConfig returns the TLS settings of a controller. Its certificate is also good for loopback,
// and for the hosts of the addresses, which are HOST:PORT. It is renewed before it expires.
func (ca *CA) ServerConfig(self peer.Name, addresses []string) *tls.Config {
	certificate := &renewingCertificate{ca: ca, self: self, addresses: addresses}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.get}
}

// A renewingCertificate is a controller's certificate. It is issued at the first handshake, and
// again at the first handshake after half its lifetime. It is never stored.
type renewingCertificate struct {
	ca        *CA
	self      peer.Name
	addresses []string

	mu      sync.Mutex
	current *tls.Certificate
	renewAt time.Time
}

func (c *renewingCertificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Round(0) drops the monotonic reading, which stands still while the host is suspended.
	now := time.Now().Round(0)
	if !now.After(c.renewAt) {
		return c.current, nil
	}

	certDER, key, err := issue(serverTemplate(c.self, c.addresses), &c.ca.keyPair)
	if err != nil {
		return nil, err
	}
	// The chain includes the authority's certificate, since clients have only its fingerprint.
	c.current = &tls.Certificate{Certificate: [][]byte{certDER, c.ca.keyPair.Leaf.Raw}, PrivateKey: key}
	c.renewAt = now.Add(serverCertLifetime / 2)
	return c.current, nil
}

func serverTemplate(self peer.Name, addresses []string) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: anyControllerName},
		NotAfter:    time.Now().Add(serverCertLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{anyControllerName, certifiedName(self), "localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	for _, address := range addresses {
		host, _, _ := net.SplitHostPort(address) // A malformed address gives no host.
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}
