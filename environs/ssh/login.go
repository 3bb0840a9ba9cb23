package ssh

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/model"
)

// The keys of a credential. Each is optional.
const (
	privateKey    = "SSH_KEY"
	passphraseKey = "SSH_KEY_PASSPHRASE"
	sudoKey       = "SUDO_PASSWORD"
)

const (
	errUnreachable = errors.ConstError("the host does not answer")
	errRefused     = errors.ConstError("the host refuses the login")

	connectPatience = 15 * time.Second
	maxOutput       = 64 << 10
)

// A login is how hosts are known and logged in to. Its files are read at each use, so
// that what a user adds to them holds at once.
type login struct {
	key                      ssh.Signer // from the credential
	keyFile, knownHosts      string
	passphrase, sudoPassword string
}

func newLogin(settings model.Settings, secrets model.Secrets) (l login, err error) {
	l = login{keyFile: settings["key-file"], knownHosts: settings["known-hosts"], passphrase: secrets[passphraseKey], sudoPassword: secrets[sudoKey]}
	if strings.Contains(l.sudoPassword, "\n") {
		return l, errors.Errorf("%s has more than one line", sudoKey)
	}
	if len(secrets) > 0 && secrets[privateKey]+l.passphrase+l.sudoPassword == "" {
		return l, errors.Errorf("a credential for ssh has %s, %s or %s", privateKey, passphraseKey, sudoKey)
	}
	if secrets[privateKey] != "" {
		l.key, err = l.parseKey([]byte(secrets[privateKey]))
	}
	return l, errors.Annotatef(err, "cannot read the credential's %s", privateKey)
}

func (l login) parseKey(pem []byte) (ssh.Signer, error) {
	key, err := ssh.ParsePrivateKey(pem)
	if !errors.HasType[*ssh.PassphraseMissingError](err) {
		return key, err
	}
	if l.passphrase == "" {
		return nil, errors.Errorf("it has a passphrase; put that in the credential's %s", passphraseKey)
	}
	return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(l.passphrase))
}

func inHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func (l login) readKey(path string) (ssh.Signer, error) {
	pem, err := os.ReadFile(inHome(path))
	if err != nil {
		return nil, err
	}
	return l.parseKey(pem)
}

// keys returns those that were named or, if none was, those of the controller's user.
// The agent's can sign until ctx ends.
func (l login) keys(ctx context.Context) (keys []ssh.Signer, err error) {
	if l.key != nil {
		keys = append(keys, l.key)
	}
	if l.keyFile != "" {
		key, err := l.readKey(l.keyFile)
		return append(keys, key), errors.Annotatef(err, "cannot read key-file %s", l.keyFile)
	}
	if len(keys) > 0 {
		return keys, nil
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		keys, _ = agent.NewClient(conn).Signers() // the files may do
	}
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		if key, err := l.readKey("~/.ssh/id_" + kind); err == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.Errorf("the controller has no key to log in with; set key-file, or give the cloud a credential with %s", privateKey)
	}
	return keys, nil
}

// trust has a config accept only a key that the file of known hosts has for an address.
func (l login) trust(config *ssh.ClientConfig, address string) error {
	file := inHome(cmp.Or(l.knownHosts, "~/.ssh/known_hosts"))
	check, err := knownhosts.New(file)
	if err != nil {
		return errors.Errorf("cannot read the hosts' keys: %v; log in to each with ssh once, or set known-hosts", err)
	}
	config.HostKeyCallback = func(name string, remote net.Addr, key ssh.PublicKey) error {
		err := check(name, remote, key)
		switch mismatch, ok := errors.AsType[*knownhosts.KeyError](err); {
		case ok && len(mismatch.Want) > 0:
			return errors.Errorf("its host key has changed, to %s; if that is as it should be, mend line %d of %s", ssh.FingerprintSHA256(key), mismatch.Want[0].Line, file)
		case ok:
			return errors.Errorf("its host key %s is not in %s; check it, and add it as ssh-keyscan prints it", ssh.FingerprintSHA256(key), file)
		}
		return err
	}
	// A host has keys of several kinds, and must be asked first for one that is known. A key
	// that no host has brings out which those are.
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, nobody)); ok {
		config.HostKeyAlgorithms = algorithmsFor(mismatch.Want)
	}
	return nil
}

func algorithmsFor(known []knownhosts.KnownKey) (preferred []string) {
	supported := ssh.SupportedAlgorithms().HostKeys
	for _, k := range known {
		switch {
		case isAuthority(k):
			preferred = append(preferred, slices.DeleteFunc(slices.Clone(supported), func(name string) bool { return !strings.Contains(name, "-cert-") })...)
		case k.Key.Type() == ssh.KeyAlgoRSA:
			preferred = append(preferred, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		case slices.Contains(supported, k.Key.Type()):
			preferred = append(preferred, k.Key.Type())
		}
	}
	return append(preferred, supported...)
}

func isAuthority(k knownhosts.KnownKey) bool {
	content, _ := os.ReadFile(k.Filename) // it has just been read
	lines := strings.Split(string(content), "\n")
	return k.Line >= 1 && k.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[k.Line-1]), "@cert-authority")
}

// run runs a script on a host, and returns its output.
func (l login) run(ctx context.Context, host enlist.Host, script string) (output string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := l.connect(ctx, host)
	if err != nil {
		return "", err
	}
	session, err := client.NewSession()
	if err != nil {
		return "", errors.Annotate(err, "cannot open a session")
	}
	var stdout, stderr tail
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader(script), &stdout, &stderr
	switch err := session.Run(enlist.Shell); {
	case err == nil:
		return string(stdout), nil
	case ctx.Err() != nil:
		return "", errors.WithType(errors.Annotate(ctx.Err(), errUnreachable.Error()), errUnreachable)
	case len(stderr) == 0:
		return "", errors.Trace(err)
	default:
		return "", &scriptError{said: enlist.LastLines(string(stderr)), cause: err}
	}
}

// connect returns a client that is closed when ctx ends.
func (l login) connect(ctx context.Context, host enlist.Host) (*ssh.Client, error) {
	address := net.JoinHostPort(host.Name, cmp.Or(host.Port, "22"))
	keys, err := l.keys(ctx)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: host.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)}}
	if err := l.trust(config, address); err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: connectPatience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, errors.WithType(err, errUnreachable)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer time.AfterFunc(connectPatience, func() { _ = conn.Close() }).Stop()
	secure, channels, requests, err := ssh.NewClientConn(conn, address, config)
	switch {
	case err == nil:
		return ssh.NewClient(secure, channels, requests), nil
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, errors.WithType(errors.New("it takes none of the controller's keys"), errRefused)
	case errors.HasType[*net.OpError](err), errors.Is(err, io.EOF):
		return nil, errors.WithType(err, errUnreachable)
	}
	return nil, errors.New(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "))
}

// A scriptError is a failure in the script's own words.
type scriptError struct {
	said  string
	cause error
}

func (e *scriptError) Error() string { return e.said }
func (e *scriptError) Unwrap() error { return e.cause }

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}
