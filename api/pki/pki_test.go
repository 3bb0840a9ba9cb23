package pki_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/testing/parts"
)

func served(t *testing.T, config *tls.Config, name string) (chain []*x509.Certificate, key any) {
	t.Helper()
	certificate, err := config.GetCertificate(&tls.ClientHelloInfo{ServerName: name})
	for i := 0; err == nil && i < len(certificate.Certificate); i++ {
		var parsed *x509.Certificate
		parsed, err = x509.ParseCertificate(certificate.Certificate[i])
		chain = append(chain, parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return chain, certificate.PrivateKey
}

func TestAServersCertificateRenewsItselfAndNamesItsController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca := parts.NewCA(t)
		server, fingerprint := ca.ServerConfig("a", nil), pki.Fingerprint(ca.CertPEM())
		for range 30 {
			chain, _ := served(t, server, "")
			time.Sleep(30 * 24 * time.Hour)
			state := tls.ConnectionState{PeerCertificates: chain}
			if err := pki.ClientConfig(fingerprint, "a").VerifyConnection(state); err != nil {
				t.Fatal(err)
			}
			if pki.ClientConfig(fingerprint, "b").VerifyConnection(state) == nil {
				t.Fatal("controller a passed for b")
			}
		}
	})
}

func TestAPublicCertificateIsForItsNamesAndFollowsItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "public.pem")
	issue := func(age time.Duration) *x509.Certificate {
		chain, key := served(t, parts.NewCA(t).ServerConfig("", []string{"croft.example:443"}), "")
		der, _ := x509.MarshalPKCS8PrivateKey(key)
		data := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain[0].Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...)
		if err := os.WriteFile(path, data, 0o600); err != nil || os.Chtimes(path, time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal(err)
		}
		return chain[0]
	}
	first := issue(time.Hour)
	public, err := pki.LoadPublic(path, path)
	if err != nil {
		t.Fatal(err)
	}
	server := public.Before(parts.NewCA(t).ServerConfig("a", nil))
	expect := func(name string, certificate *x509.Certificate, want bool) {
		t.Helper()
		if chain, _ := served(t, server, name); chain[0].Equal(certificate) != want {
			t.Errorf("%q was served the wrong certificate", name)
		}
	}
	expect("croft.example", first, true)
	expect("", first, false)
	expect("other.example", first, false)
	second := issue(time.Minute)
	expect("croft.example", second, true)
	if err := os.WriteFile(path, []byte("half written"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect("croft.example", second, true)
}
