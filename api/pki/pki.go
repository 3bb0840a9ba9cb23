// Package pki is the controller's certificate authority. It is not offered to
// other programs.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
)

// serverName is in every server certificate. Croft's own clients check it, and
// not the address, so a controller can be reached by any route.
const serverName = "croft-controller"

const (
	caLife     = 30 * 365 * 24 * time.Hour
	serverLife = 90 * 24 * time.Hour

	// backdate allows for hosts whose clocks are behind.
	backdate = 7 * 24 * time.Hour
)

// CA is a certificate authority, with its key.
type CA struct {
	pair tls.Certificate
}

// NewCA makes a certificate authority, and returns it as PEM that LoadCA reads.
func NewCA() ([]byte, error) {
	der, key, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Croft controller CA"}, NotAfter: time.Now().Add(caLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(encode("CERTIFICATE", der), encode("PRIVATE KEY", keyDER)), errors.Trace(err)
}

// LoadCA reads what NewCA returned.
func LoadCA(data []byte) (*CA, error) {
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the certificate authority")
	}
	return &CA{pair: pair}, nil
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// issue signs a certificate for a new key. With no issuer it signs itself.
func issue(template *x509.Certificate, issuer *tls.Certificate) ([]byte, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, errors.Trace(err)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-backdate)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	return der, key, errors.Trace(err)
}

// CertPEM returns the authority's public certificate.
func (ca *CA) CertPEM() string {
	return string(encode("CERTIFICATE", ca.pair.Leaf.Raw))
}

// ServerConfig serves a controller's certificate for the hosts of the addresses, and
// replaces it before it expires.
func (ca *CA) ServerConfig(self peer.Name, addresses []string) *tls.Config {
	var mu sync.Mutex
	var current *tls.Certificate
	var renew time.Time
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			mu.Lock()
			defer mu.Unlock()
			// Round drops the monotonic reading, which stands still during a suspend.
			if now := time.Now().Round(0); now.After(renew) {
				der, key, err := issue(serverTemplate(self, addresses), &ca.pair)
				if err != nil {
					return nil, err
				}
				current, renew = &tls.Certificate{Certificate: [][]byte{der, ca.pair.Leaf.Raw}, PrivateKey: key}, now.Add(serverLife/2)
			}
			return current, nil
		},
	}
}

// certifiedName is that of one controller, or with none that of any.
func certifiedName(controller peer.Name) string {
	return strings.TrimPrefix(string(controller)+"."+serverName, ".")
}

func serverTemplate(self peer.Name, addresses []string) *x509.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: serverName}, NotAfter: time.Now().Add(serverLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames: []string{serverName, certifiedName(self), "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	for _, address := range addresses {
		host, _, _ := net.SplitHostPort(address)
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// Fingerprint returns the SHA-256 of a certificate in PEM, or "" if it is none.
func Fingerprint(certPEM string) string {
	block, _ := pem.Decode([]byte(certPEM))
	if block == nil {
		return ""
	}
	return fingerprint(block.Bytes)
}

func fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// ErrWrongCA says that the server is not the controller that was meant.
const ErrWrongCA = errors.ConstError("it is a different controller: its certificate authority is not the expected one")

// ClientConfig trusts only the authority with that fingerprint, whose certificate
// the server sends with its own. With a name, it takes no other of its controllers.
func ClientConfig(caFingerprint string, controller peer.Name) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does it, against the pinned authority
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			i := slices.IndexFunc(chain, func(c *x509.Certificate) bool { return fingerprint(c.Raw) == caFingerprint })
			if i < 0 {
				return ErrWrongCA
			}
			roots := x509.NewCertPool()
			roots.AddCert(chain[i])
			_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: certifiedName(controller)})
			return errors.Trace(err)
		},
	}
}
