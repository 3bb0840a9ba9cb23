package ssh

import (
	"crypto/rand"
	"crypto/rsa"
	"math/big"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/croftworks/croft/testing/testfiles"
)

func newKnownHosts(t *testing.T, lines ...string) knownHosts {
	path := filepath.Join(t.TempDir(), "known_hosts")
	testfiles.Write(t, path, strings.Join(lines, "\n"))
	known, err := readKnownHosts(path)
	require.NoError(t, err)
	return known
}

func TestOnlyTheKnownKeyOfAHostIsAccepted(t *testing.T) {
	key := newKey(t).PublicKey()
	known := newKnownHosts(t, "# a comment", knownhosts.Line([]string{"edge"}, key))

	assert.NoError(t, known.verify("edge:22", &net.TCPAddr{}, key))
	assert.ErrorContains(t, known.verify("other:22", &net.TCPAddr{}, key), "is not in "+known.path)
	assert.ErrorContains(t, known.verify("edge:22", &net.TCPAddr{}, newKey(t).PublicKey()), "mend line 2 of")
}

func TestAHostIsAskedFirstForATypeOfKeyThatIsKnown(t *testing.T) {
	rsaKey, err := ssh.NewPublicKey(&rsa.PublicKey{N: new(big.Int).SetBit(big.NewInt(1), 2047, 1), E: 65537})
	require.NoError(t, err)
	known := newKnownHosts(t,
		knownhosts.Line([]string{"modern"}, newKey(t).PublicKey()),
		knownhosts.Line([]string{"old"}, rsaKey),
		"@cert-authority "+knownhosts.Line([]string{"certified"}, newKey(t).PublicKey()),
	)

	assert.Equal(t, "ssh-ed25519", known.algorithmsFor("modern:22")[0])
	assert.Equal(t, []string{"rsa-sha2-512", "rsa-sha2-256"}, known.algorithmsFor("old:22")[:2])
	assert.Contains(t, known.algorithmsFor("certified:22")[0], "-cert-")
	assert.Equal(t, "ssh-ed25519", known.algorithmsFor("Modern:2222")[0])
	assert.Equal(t, ssh.SupportedAlgorithms().HostKeys, known.algorithmsFor("unknown:22"))
}

func TestEntriesThatNameThePortDecideWhatIsAskedForFirst(t *testing.T) {
	key := newKey(t).PublicKey()
	const plain, certificate = ssh.KeyAlgoED25519, ssh.CertAlgoED25519v01
	for _, test := range []struct{ first, second, address, want string }{
		{first: "edge", second: "@cert-authority [edge]:2222", address: "edge:2222", want: certificate},
		{first: "*", second: "@cert-authority [*]:2222", address: "edge:2222", want: certificate},
		{first: "@cert-authority *", second: "[lab]:2222", address: "lab:2222", want: plain},
		{first: "@cert-authority lab", second: "lab,[lab]:2222", address: "lab:2222", want: plain},
		{first: "@cert-authority *,[edge]:2222", second: "[lab]:2222", address: "lab:2222", want: plain},
		{first: "@cert-authority *", second: knownhosts.HashHostname("[lab]:2222"), address: "lab:2222", want: plain},

		// Between entries of the same rank, the earlier line decides.
		{first: "@cert-authority [lab]:2222", second: "[lab]:2222", address: "lab:2222", want: certificate},
		{first: "lab", second: "@cert-authority *", address: "lab:2222", want: plain},
		{first: "@cert-authority *", second: "[lab]:22", address: "lab:22", want: certificate},
	} {
		known := newKnownHosts(t, lineFor(test.first, key), lineFor(test.second, key))
		assert.Equal(t, test.want, known.algorithmsFor(test.address)[0], "%+v", test)
	}
}

func TestACertificateAroundAKnownTypeOfKeyIsAskedForBeforeOthers(t *testing.T) {
	authority := lineFor("@cert-authority *", newKey(t).PublicKey())
	rsaKey, err := ssh.NewPublicKey(&rsa.PublicKey{N: new(big.Int).SetBit(big.NewInt(1), 2047, 1), E: 65537})
	require.NoError(t, err)
	known := newKnownHosts(t, authority, lineFor("modern", newKey(t).PublicKey()), lineFor("old", rsaKey))

	assert.Equal(t, ssh.CertAlgoED25519v01, known.algorithmsFor("modern:22")[0])
	assert.Equal(t, []string{ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}, known.algorithmsFor("old:22")[:2])
}

// lineFor returns a line of the file, with its beginning exactly as it is given.
func lineFor(beginning string, key ssh.PublicKey) string {
	return beginning + " " + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) + " a comment of many words"
}

func TestNamesAreMatchedAsOpenSSHMatchesThem(t *testing.T) {
	key := newKey(t).PublicKey()
	for _, test := range []struct {
		hosts, address string
		want           bool
	}{
		{hosts: "edge", address: "EDGE:22", want: true},
		{hosts: "other,Edge", address: "edge:22", want: true},
		{hosts: "edge", address: "edge:2222", want: true},
		{hosts: "[edge]:2222", address: "edge:2222", want: true},
		{hosts: "[edge]:2222", address: "edge:22"},
		{hosts: "[edge]:2222", address: "edge:2223"},
		{hosts: "[edge]:*", address: "edge:2222", want: true},
		{hosts: "[edge]:22", address: "edge:22", want: true},
		{hosts: "[edge]:22", address: "edge:2222"},
		{hosts: "edge:22", address: "edge:2222"},
		{hosts: "[*]:22", address: "edge:22", want: true},
		{hosts: "[*]:22", address: "edge:2222"},
		{hosts: "ed*,![edge]:22", address: "edge:22"},
		{hosts: "ed*,![edge]:22", address: "edge:2222", want: true},
		{hosts: "edge:2222", address: "edge:2222", want: true},
		{hosts: "*.example.com", address: "a.b.example.com:2222", want: true},
		{hosts: "*.example.com", address: "example.com:22"},
		{hosts: "edge-?", address: "edge-1:22", want: true},
		{hosts: "edge-[12]", address: "edge-1:22"},
		{hosts: "edge-*,!edge-2", address: "edge-2:22"},
		{hosts: "!edge-2", address: "edge-1:22"},
		{hosts: "2001:db8::1", address: "[2001:db8::1]:22", want: true},
		{hosts: "[2001:db8::1]:2222", address: "[2001:DB8::1]:2222", want: true},
		{hosts: knownhosts.HashHostname("edge"), address: "Edge:2222", want: true},
		{hosts: knownhosts.HashHostname("[edge]:2222"), address: "edge:2222", want: true},
		{hosts: knownhosts.HashHostname("edge"), address: "other:22"},
		{hosts: "#edge,*", address: "edge:22"},
		{hosts: "@unknown edge", address: "edge:22"},
		{hosts: "@cert-authority edge", address: "edge:22"},
	} {
		err := newKnownHosts(t, "not a line", lineFor(test.hosts, key)).verify(test.address, nil, key)
		assert.Equal(t, test.want, err == nil, "%+v: %v", test, err)
	}
}

func TestAKeyForAPortOverridesThoseWithoutOne(t *testing.T) {
	hostsKey := newKey(t).PublicKey()
	known := newKnownHosts(t, lineFor("edge", hostsKey), lineFor("[edge]:2222", newKey(t).PublicKey()))

	assert.ErrorContains(t, known.verify("edge:2222", nil, hostsKey), "mend line 2 of")
	assert.ErrorContains(t, known.verify("edge:2223", nil, newKey(t).PublicKey()), "is not in")
}

func TestACertificateNeedsAKnownAuthorityOrAKnownKey(t *testing.T) {
	authority := newKey(t)
	hostsKey := newKey(t).PublicKey()
	trustAll := lineFor("@cert-authority *", authority.PublicKey())

	for name, test := range map[string]struct {
		lines   []string
		change  func(*ssh.Certificate)
		wantErr string
	}{
		"an authority for all hosts": {lines: []string{trustAll}},
		"an authority for the name":  {lines: []string{lineFor("@cert-authority ed*", authority.PublicKey())}},
		"only the key is known":      {lines: []string{lineFor("edge", hostsKey)}},
		"a principal in another case": {
			lines:  []string{trustAll},
			change: func(cert *ssh.Certificate) { cert.ValidPrincipals = []string{"other", "EDGE"} },
		},
		"a principal with a wildcard": {
			lines:   []string{trustAll},
			change:  func(cert *ssh.Certificate) { cert.ValidPrincipals = []string{"ed*", "edg?", "*"} },
			wantErr: "its host certificate is refused",
		},
		"an authority for port 22": {
			lines:   []string{lineFor("@cert-authority [*]:22", authority.PublicKey())},
			wantErr: "is not in",
		},
		"an authority for other hosts": {
			lines:   []string{lineFor("@cert-authority other", authority.PublicKey())},
			wantErr: "is not in",
		},
		"the signer is only a host": {lines: []string{lineFor("*", authority.PublicKey())}, wantErr: "has changed"},
		"another principal": {
			lines:   []string{trustAll},
			change:  func(cert *ssh.Certificate) { cert.ValidPrincipals = []string{"other"} },
			wantErr: "its host certificate is refused",
		},
		"it has expired": {
			lines:   []string{trustAll},
			change:  func(cert *ssh.Certificate) { cert.ValidBefore = 1 },
			wantErr: "expired",
		},
		"a user's certificate": {
			lines:   []string{trustAll},
			change:  func(cert *ssh.Certificate) { cert.CertType = ssh.UserCert },
			wantErr: "it is a user's",
		},
		"the key is revoked": {lines: []string{trustAll, lineFor("@revoked *", hostsKey)}, wantErr: "revoked on line 2"},
		"the authority is revoked": {
			lines:   []string{lineFor("edge", hostsKey), lineFor("@revoked *", authority.PublicKey())},
			wantErr: "revoked on line 2",
		},
	} {
		cert := &ssh.Certificate{
			Key:             hostsKey,
			CertType:        ssh.HostCert,
			ValidPrincipals: []string{"edge"},
			ValidBefore:     ssh.CertTimeInfinity,
		}
		if test.change != nil {
			test.change(cert)
		}
		require.NoError(t, cert.SignCert(rand.Reader, authority))

		err := newKnownHosts(t, test.lines...).verify("Edge:2222", nil, cert)
		if test.wantErr == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, test.wantErr, name)
		}
	}
}

func TestACertificateMustBearItsAuthoritysSignature(t *testing.T) {
	authority := newKey(t)
	cert := &ssh.Certificate{
		Key:             newKey(t).PublicKey(),
		CertType:        ssh.HostCert,
		ValidPrincipals: []string{"edge"},
		ValidBefore:     ssh.CertTimeInfinity,
	}
	require.NoError(t, cert.SignCert(rand.Reader, newKey(t)))
	cert.SignatureKey = authority.PublicKey()

	known := newKnownHosts(t, lineFor("@cert-authority *", authority.PublicKey()))
	assert.ErrorContains(t, known.verify("edge:22", nil, cert), "signature does not verify")
}
