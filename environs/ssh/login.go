package ssh

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/croftworks/croft/core/model"
)

// The keys of a credential. Each is optional.
const (
	privateKeyKey   = "SSH_KEY"
	passphraseKey   = "SSH_KEY_PASSPHRASE"
	sudoPasswordKey = "SUDO_PASSWORD"
)

// A login has all that is needed to recognise the hosts, and to log in to them. The files that it
// names are read at each use, so that a user's changes to them take effect at once.
type login struct {
	// credentialKey is the private key in the credential, or nil.
	credentialKey ssh.Signer

	// keyFile is the path of another private key, or empty.
	keyFile string

	// passphrase unlocks any of the private keys.
	passphrase string

	knownHostsFile string
	sudoPassword   string
}

func newLogin(settings model.Settings, secrets model.Secrets) (login, error) {
	l := login{
		keyFile:        settings["key-file"],
		passphrase:     secrets[passphraseKey],
		knownHostsFile: cmp.Or(settings["known-hosts"], "~/.ssh/known_hosts"),
		sudoPassword:   secrets[sudoPasswordKey],
	}
	privateKey := secrets[privateKeyKey]

	// sudo reads the first line of its input as the password, and the script would get the rest.
	if strings.Contains(l.sudoPassword, "\n") {
		return login{}, errors.Errorf("%s has more than one line", sudoPasswordKey)
	}
	hasKnownKey := privateKey != "" || l.passphrase != "" || l.sudoPassword != ""
	if len(secrets) > 0 && !hasKnownKey {
		return login{}, errors.Errorf("a credential for ssh has %s, %s or %s",
			privateKeyKey, passphraseKey, sudoPasswordKey)
	}

	if privateKey != "" {
		key, err := l.parseKey([]byte(privateKey))
		if err != nil {
			return login{}, errors.Annotatef(err, "cannot read the credential's %s", privateKeyKey)
		}
		l.credentialKey = key
	}
	return l, nil
}

// parseKey reads a private key, and uses the passphrase only if the key has one.
func (l login) parseKey(pem []byte) (ssh.Signer, error) {
	key, err := ssh.ParsePrivateKey(pem)
	if needsPassphrase := errors.HasType[*ssh.PassphraseMissingError](err); !needsPassphrase {
		return key, err
	}
	if l.passphrase == "" {
		return nil, errors.Errorf("it has a passphrase; put that in the credential's %s", passphraseKey)
	}
	return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(l.passphrase))
}

func (l login) readKey(path string) (ssh.Signer, error) {
	pem, err := os.ReadFile(expandHome(path))
	if err != nil {
		return nil, err
	}
	return l.parseKey(pem)
}

// expandHome replaces a leading "~/" with the home directory of the controller's user.
func expandHome(path string) string {
	relative, isInHome := strings.CutPrefix(path, "~/")
	if !isInHome {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return filepath.Join(home, relative)
}

// keys returns the keys to log in with: those of the credential and of the setting key-file or, if
// the cloud has neither, those of the controller's user.
func (l login) keys(ctx context.Context) ([]ssh.Signer, error) {
	var keys []ssh.Signer
	if l.credentialKey != nil {
		keys = append(keys, l.credentialKey)
	}
	if l.keyFile != "" {
		key, err := l.readKey(l.keyFile)
		if err != nil {
			return nil, errors.Annotatef(err, "cannot read key-file %s", l.keyFile)
		}
		keys = append(keys, key)
	}
	if len(keys) > 0 {
		return keys, nil
	}

	keys = sshAgentKeys(ctx)
	for _, algorithm := range []string{"ed25519", "ecdsa", "rsa"} {
		if key, err := l.readKey("~/.ssh/id_" + algorithm); err == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.Errorf(
			"the controller has no key to log in with; set key-file, or give the cloud a credential with %s",
			privateKeyKey)
	}
	return keys, nil
}

// sshAgentKeys returns the keys of the user's SSH agent, which can sign until ctx ends. It returns
// none if there is no working agent, since the user's key files may be enough.
func sshAgentKeys(ctx context.Context) []ssh.Signer {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	keys, err := agent.NewClient(conn).Signers()
	if err != nil {
		return nil
	}
	return keys
}
