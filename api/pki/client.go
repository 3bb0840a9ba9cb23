package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
)

// ErrWrongCA says that the server is not the controller that was meant. Its text follows
// the server's address.
const ErrWrongCA = errors.ConstError("it is a different controller: its certificate authority is not the expected one")

// ClientConfig returns TLS settings that trust only the authority with that fingerprint. If a
// controller is named, they accept only that one among the controllers that share the authority.
func ClientConfig(caFingerprint string, controller peer.Name) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection verifies, against the pinned authority
		VerifyConnection: func(state tls.ConnectionState) error {
			return verifyChain(state.PeerCertificates, caFingerprint, controller)
		},
	}
}

// verifyChain finds the authority among the certificates that a server sent, and checks that it has
// signed the first, which is the server's own.
func verifyChain(chain []*x509.Certificate, caFingerprint string, controller peer.Name) error {
	caIndex := slices.IndexFunc(chain, func(certificate *x509.Certificate) bool {
		return FingerprintOfDER(certificate.Raw) == caFingerprint
	})
	if caIndex < 0 {
		return ErrWrongCA
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[caIndex])
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: certifiedName(controller)})
	return errors.Trace(err)
}

// Fingerprint returns the SHA-256 of a certificate's DER form, in lower-case hexadecimal. It returns
// "" if the text is not PEM.
func Fingerprint(certPEM string) string {
	block, _ := pem.Decode([]byte(certPEM))
	if block == nil {
		return ""
	}
	return FingerprintOfDER(block.Bytes)
}

// FingerprintOfDER is Fingerprint for a certificate in DER.
func FingerprintOfDER(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}
