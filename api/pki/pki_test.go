package pki_test

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/testing/parts"
)

// served returns the chain that a server gives a client which asks for a name, and the server's key.
func served(t *testing.T, server *tls.Config, name string) ([]*x509.Certificate, crypto.PrivateKey) {
	t.Helper()
	certificate, err := server.GetCertificate(&tls.ClientHelloInfo{ServerName: name})
	require.NoError(t, err)
	chain, err := x509.ParseCertificates(slices.Concat(certificate.Certificate...))
	require.NoError(t, err)
	return chain, certificate.PrivateKey
}

// verify returns what a client that trusts an authority says of a chain.
func verify(ca *pki.CA, controller peer.Name, chain ...*x509.Certificate) error {
	client := pki.ClientConfig(pki.Fingerprint(ca.CertPEM()), controller)
	return client.VerifyConnection(tls.ConnectionState{PeerCertificates: chain})
}

func TestAServersCertificateRenewsItselfAndNamesItsController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca := parts.NewCA(t)
		server := ca.ServerConfig("a", nil)
		for range 30 {
			chain, _ := served(t, server, "")
			time.Sleep(30 * 24 * time.Hour)
			require.NoError(t, verify(ca, "a", chain...))
			require.NoError(t, verify(ca, "", chain...))
			require.Error(t, verify(ca, "b", chain...))
		}
	})
}

func TestAClientTrustsOnlyWhatItsOwnAuthorityHasSigned(t *testing.T) {
	ca := parts.NewCA(t)
	own, _ := served(t, ca.ServerConfig("a", nil), "")
	foreign, _ := served(t, parts.NewCA(t).ServerConfig("a", nil), "")

	assert.ErrorIs(t, verify(ca, "a", foreign...), pki.ErrWrongCA)
	assert.Error(t, verify(ca, "a", foreign[0], own[1]), "it is not enough to send the right authority along")
	assert.Empty(t, pki.Fingerprint("no certificate"))
}

func TestAServersCertificateIsGoodForLoopbackAndItsAddresses(t *testing.T) {
	chain, _ := served(t, parts.NewCA(t).ServerConfig("a", []string{"croft.example:1", "192.0.2.1:1"}), "")
	for _, host := range []string{"localhost", "127.0.0.1", "::1", "croft.example", "192.0.2.1"} {
		assert.NoError(t, chain[0].VerifyHostname(host))
	}
	assert.Error(t, chain[0].VerifyHostname("other.example"))
}

// writePublic writes a new certificate for croft.example and its key to one file of some age.
func writePublic(t *testing.T, path string, age time.Duration) *x509.Certificate {
	chain, key := served(t, parts.NewCA(t).ServerConfig("", []string{"croft.example:443"}), "")
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	content := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain[0].Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	return chain[0]
}

func TestAPublicCertificateIsForItsNamesAndFollowsItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "public.pem")
	_, err := pki.LoadPublic(path, path)
	require.ErrorContains(t, err, "cannot use the certificate "+path)

	first := writePublic(t, path, time.Hour)
	public, err := pki.LoadPublic(path, path)
	require.NoError(t, err)
	server := public.ExtendConfig(parts.NewCA(t).ServerConfig("a", nil))
	servedTo := func(name string) *x509.Certificate {
		chain, _ := served(t, server, name)
		return chain[0]
	}
	assert.True(t, public.Covers("croft.example"))
	assert.True(t, first.Equal(servedTo("croft.example")))
	assert.False(t, first.Equal(servedTo("")))
	assert.False(t, first.Equal(servedTo("other.example")))

	second := writePublic(t, path, time.Minute)
	assert.True(t, second.Equal(servedTo("croft.example")))

	require.NoError(t, os.WriteFile(path, []byte("half written"), 0o600))
	assert.True(t, second.Equal(servedTo("croft.example")), "the last good certificate stays")
}
