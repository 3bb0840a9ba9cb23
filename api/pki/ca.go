// Package pki is the controller's certificate authority, and the TLS settings of the server and its
// clients. It is not offered to other programs.
//
// Begin with CA, which issues the server's certificates, and ClientConfig, which trusts only that
// authority. Public is for a certificate from another authority, which browsers trust.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"time"

	"github.com/juju/errors"
)

const (
	caLifetime = 30 * 365 * 24 * time.Hour

	// clockAllowance is how far certificates are dated back, for hosts whose clocks are behind.
	clockAllowance = 7 * 24 * time.Hour
)

// CA is a certificate authority, with its key.
type CA struct {
	keyPair tls.Certificate
}

// NewCA makes a certificate authority, and returns its certificate and key as PEM, for LoadCA.
func NewCA() ([]byte, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Croft controller CA"},
		NotAfter:              time.Now().Add(caLifetime),
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	certDER, key, err := issue(template, nil)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return slices.Concat(encodePEM("CERTIFICATE", certDER), encodePEM("PRIVATE KEY", keyDER)), nil
}

// LoadCA reads what NewCA returned.
func LoadCA(data []byte) (*CA, error) {
	keyPair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the certificate authority")
	}
	return &CA{keyPair: keyPair}, nil
}

// CertPEM returns the authority's certificate, without its key.
func (ca *CA) CertPEM() string {
	return string(encodePEM("CERTIFICATE", ca.keyPair.Leaf.Raw))
}

// issue makes a new key, and a certificate for it in DER. With a nil issuer, the certificate is
// signed with its own key.
func issue(template *x509.Certificate, issuer *tls.Certificate) ([]byte, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, errors.Trace(err)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}

	template.NotBefore = time.Now().Add(-clockAllowance)
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, nil, errors.Trace(err)
	}
	return certDER, key, nil
}

func encodePEM(blockType string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})
}
