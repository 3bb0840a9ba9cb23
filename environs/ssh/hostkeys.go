package ssh

import (
	"crypto/ed25519"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts is a file of host keys, in OpenSSH's format. Croft accepts no key that the file lacks,
// and never writes to the file.
type knownHosts struct {
	path  string
	check ssh.HostKeyCallback
}

func readKnownHosts(path string) (knownHosts, error) {
	check, err := knownhosts.New(path)
	if err != nil {
		return knownHosts{}, errors.Errorf(
			"cannot read the hosts' keys: %v; log in to each with ssh once, or set known-hosts", err)
	}
	return knownHosts{path: path, check: check}, nil
}

// verify is an ssh.HostKeyCallback whose errors tell the user what to do.
func (k knownHosts) verify(address string, remote net.Addr, key ssh.PublicKey) error {
	err := k.check(address, remote, key)
	mismatch, isMismatch := errors.AsType[*knownhosts.KeyError](err)
	if !isMismatch {
		return err
	}

	fingerprint := ssh.FingerprintSHA256(key)
	if len(mismatch.Want) == 0 {
		return errors.Errorf("its host key %s is not in %s; check it, and add it as ssh-keyscan prints it",
			fingerprint, k.path)
	}
	return errors.Errorf("its host key has changed, to %s; if that is as it should be, mend line %d of %s",
		fingerprint, mismatch.Want[0].Line, k.path)
}

// algorithmsFor returns the host key algorithms to offer to an address. A host has keys of several
// types, and presents the first that the client asks for. So the types that the file has for the
// host must come first.
func (k knownHosts) algorithmsFor(address string) []string {
	supported := ssh.SupportedAlgorithms().HostKeys
	var preferred []string
	for _, known := range k.keysOf(address) {
		switch keyType := known.Key.Type(); {
		case isCertAuthority(known):
			for _, algorithm := range supported {
				if strings.Contains(algorithm, "-cert-") {
					preferred = append(preferred, algorithm)
				}
			}
		case keyType == ssh.KeyAlgoRSA:
			// The algorithm that has the key type's own name signs with SHA-1.
			preferred = append(preferred, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		case slices.Contains(supported, keyType):
			preferred = append(preferred, keyType)
		}
	}
	return append(preferred, supported...)
}

// keysOf returns the file's keys for an address. The package knownhosts has no such look-up, but it
// lists those keys in its error for a wrong key. So keysOf checks a key that no host has.
func (k knownHosts) keysOf(address string) []knownhosts.KnownKey {
	allZeroKey, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil
	}
	err = k.check(address, &net.TCPAddr{}, allZeroKey)
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](err); ok {
		return mismatch.Want
	}
	return nil
}

// isCertAuthority reports whether a key's line has the marker @cert-authority. The package
// knownhosts does not pass the marker on, so the line is read again.
func isCertAuthority(known knownhosts.KnownKey) bool {
	content, err := os.ReadFile(known.Filename)
	if err != nil {
		return false
	}
	lines := strings.Split(string(content), "\n")
	if known.Line < 1 || known.Line > len(lines) {
		return false
	}
	return strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}
