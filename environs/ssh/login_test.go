package ssh

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/testing/testfiles"
)

// A testKey is a new key pair, with its private key as a file would have it.
type testKey struct {
	ssh.Signer
	private ed25519.PrivateKey
	pem     string
}

func newKey(t *testing.T) testKey {
	_, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	return testKey{Signer: signer, private: private, pem: string(pem.EncodeToMemory(block))}
}

// useEmptyHome hides the keys and the SSH agent of whoever runs the tests. It returns the new
// ~/.ssh.
func useEmptyHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(home, "no-agent"))
	dir := filepath.Join(home, ".ssh")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return dir
}

func TestABadCredentialIsRefused(t *testing.T) {
	for wantErr, secrets := range map[string]model.Secrets{
		"SUDO_PASSWORD has more than one line": {"SUDO_PASSWORD": "one\ntwo"},
		"a credential for ssh has":             {"PASSWORD": "hunter2"},
		"cannot read the credential's SSH_KEY": {"SSH_KEY": "not a key"},
	} {
		_, err := newLogin(nil, secrets)
		assert.ErrorContains(t, err, wantErr)
	}
	for _, key := range []string{"SUDO_PASSWORD", "SSH_KEY_PASSPHRASE"} {
		_, err := newLogin(nil, model.Secrets{key: "hunter2"})
		assert.NoError(t, err, key)
	}
}

func TestALockedKeyNeedsItsPassphrase(t *testing.T) {
	key := newKey(t)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key.private, "", []byte("open"))
	require.NoError(t, err)
	secrets := model.Secrets{"SSH_KEY": string(pem.EncodeToMemory(block))}

	_, err = newLogin(nil, secrets)
	assert.ErrorContains(t, err, "it has a passphrase; put that in the credential's SSH_KEY_PASSPHRASE")

	secrets["SSH_KEY_PASSPHRASE"] = "open"
	l, err := newLogin(nil, secrets)
	require.NoError(t, err)
	assert.Equal(t, key.PublicKey(), l.credentialKey.PublicKey())
}

func TestTheUsersOwnKeysAreUsedOnlyIfTheCloudNamesNone(t *testing.T) {
	sshDir := useEmptyHome(t)
	_, err := login{}.keys(t.Context())
	assert.ErrorContains(t, err, "the controller has no key to log in with")

	usersKey, fileKey, credentialKey := newKey(t), newKey(t), newKey(t)
	testfiles.Write(t, filepath.Join(sshDir, "id_ed25519"), usersKey.pem)
	testfiles.Write(t, filepath.Join(sshDir, "lab"), fileKey.pem)
	for _, test := range []struct {
		login login
		want  []testKey
	}{
		{login: login{}, want: []testKey{usersKey}},
		{login: login{keyFile: "~/.ssh/lab"}, want: []testKey{fileKey}},
		{login: login{credentialKey: credentialKey}, want: []testKey{credentialKey}},
		{login: login{credentialKey: credentialKey, keyFile: "~/.ssh/lab"}, want: []testKey{credentialKey, fileKey}},
	} {
		keys, err := test.login.keys(t.Context())
		require.NoError(t, err)
		require.Len(t, keys, len(test.want))
		for i, want := range test.want {
			assert.Equal(t, want.PublicKey(), keys[i].PublicKey())
		}
	}

	_, err = login{keyFile: "~/.ssh/missing"}.keys(t.Context())
	assert.ErrorContains(t, err, "cannot read key-file ~/.ssh/missing")
}

func TestOnlyTheEndOfLongOutputIsKept(t *testing.T) {
	var buffer tailBuffer
	_, _ = buffer.Write([]byte("ab" + strings.Repeat(".", maxOutputBytes-2)))
	_, _ = buffer.Write([]byte("z"))
	assert.Equal(t, "b"+strings.Repeat(".", maxOutputBytes-2)+"z", string(buffer))
}
