package ssh

import (
	"bytes"
	"net"
	"slices"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// verify is an ssh.HostKeyCallback that decides as OpenSSH does. Its errors tell the user what to do.
func (k knownHosts) verify(address string, _ net.Addr, key ssh.PublicKey) error {
	if line, isRevoked := k.revocationOf(key); isRevoked {
		return errors.Errorf("its host key, or the authority that signed it, is revoked on line %d of %s", line, k.path)
	}
	cert, isCert := key.(*ssh.Certificate)
	if !isCert {
		return k.verifyKey(address, key)
	}

	// Where a certificate does not help, the key inside it may still be known.
	keyErr := k.verifyKey(address, cert.Key)
	if keyErr == nil {
		return nil
	}
	if !hasKey(k.authoritiesOf(address), cert.SignatureKey) {
		return keyErr
	}
	return errors.Annotate(verifyCertificate(address, cert), "its host certificate is refused")
}

// verifyKey checks a key that is no certificate.
func (k knownHosts) verifyKey(address string, key ssh.PublicKey) error {
	known := k.keysOf(address)
	if hasKey(known, key) {
		return nil
	}

	// A key that was known only without the port may be that of another server on the same host.
	fingerprint := ssh.FingerprintSHA256(key)
	if len(known) == 0 || !known[0].matches(nameWithPort(address), portOf(address)) {
		return errors.Errorf("its host key %s is not in %s; check it, and add it as ssh-keyscan prints it",
			fingerprint, k.path)
	}
	return errors.Errorf("its host key has changed, to %s; if that is as it should be, mend line %d of %s",
		fingerprint, known[0].line, k.path)
}

// verifyCertificate checks that a certificate is signed, is valid now, and is for the address's host.
func verifyCertificate(address string, cert *ssh.Certificate) error {
	if cert.CertType != ssh.HostCert {
		return errors.New("it is a user's")
	}
	// CheckCert compares names exactly, so it is given the certificate's own spelling.
	principal := nameWithoutPort(address)
	for _, spelling := range cert.ValidPrincipals {
		if strings.EqualFold(spelling, principal) {
			principal = spelling
		}
	}
	var checker ssh.CertChecker
	return checker.CheckCert(principal, cert)
}

// revocationOf returns the line that revokes a key, or the signer of a certificate. A revoked key is
// refused for every host, whichever hosts its line names.
func (k knownHosts) revocationOf(key ssh.PublicKey) (line int, isRevoked bool) {
	cert, isCert := key.(*ssh.Certificate)
	for _, entry := range k.entries {
		if entry.marker != revokedMarker {
			continue
		}
		if sameKey(entry.key, key) || (isCert && sameKey(entry.key, cert.SignatureKey)) {
			return entry.line, true
		}
	}
	return 0, false
}

// keysOf returns the entries with an address's own keys. Those without a port serve any port for
// which the file has none.
func (k knownHosts) keysOf(address string) []knownHost {
	port := portOf(address)
	if forThePort := k.find("", nameWithPort(address), port); len(forThePort) > 0 {
		return forThePort
	}
	return k.find("", nameWithoutPort(address), port)
}

// authoritiesOf returns the entries of those who may sign an address's keys.
func (k knownHosts) authoritiesOf(address string) []knownHost {
	port := portOf(address)
	return slices.Concat(
		k.find(authorityMarker, nameWithPort(address), port),
		k.find(authorityMarker, nameWithoutPort(address), port),
	)
}

func (k knownHosts) find(marker, name, port string) []knownHost {
	var found []knownHost
	for _, entry := range k.entries {
		if entry.marker == marker && entry.matches(name, port) {
			found = append(found, entry)
		}
	}
	return found
}

// algorithmsFor returns the host key algorithms to offer to an address. A host has keys of several
// types, and presents the first that the client asks for. So the types that the file can vouch for
// must come first.
func (k knownHosts) algorithmsFor(address string) []string {
	keys := k.keysOf(address)
	entries := slices.Concat(keys, k.authoritiesOf(address))
	slices.SortFunc(entries, func(a, b knownHost) int { return a.line - b.line })

	// An entry that does not name the port may be meant for another server, so its types come later.
	var forThePort, fallbacks []string
	for _, entry := range entries {
		algorithms := keyAlgorithms(entry.key)
		if entry.marker == authorityMarker {
			algorithms = certificateAlgorithms(keys)
		}
		if entry.isFallbackFor(address) {
			fallbacks = append(fallbacks, algorithms...)
		} else {
			forThePort = append(forThePort, algorithms...)
		}
	}
	return withoutRepeats(slices.Concat(forThePort, fallbacks, ssh.SupportedAlgorithms().HostKeys))
}

// keyAlgorithms returns the supported algorithms with which a host can present a key.
func keyAlgorithms(key ssh.PublicKey) []string {
	switch keyType := key.Type(); {
	case keyType == ssh.KeyAlgoRSA:
		// The algorithm that has the key type's own name signs with SHA-1.
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	case slices.Contains(ssh.SupportedAlgorithms().HostKeys, keyType):
		return []string{keyType}
	default:
		return nil
	}
}

// certificateAlgorithms returns the supported algorithms for certificates. Those for the types of a
// host's known keys come first, since such a key is accepted even if its certificate is not.
func certificateAlgorithms(keys []knownHost) []string {
	const suffix = "-cert-v01@openssh.com"
	supported := ssh.SupportedAlgorithms().HostKeys

	var algorithms []string
	for _, entry := range keys {
		for _, plain := range keyAlgorithms(entry.key) {
			if slices.Contains(supported, plain+suffix) {
				algorithms = append(algorithms, plain+suffix)
			}
		}
	}
	for _, algorithm := range supported {
		if strings.HasSuffix(algorithm, suffix) {
			algorithms = append(algorithms, algorithm)
		}
	}
	return algorithms
}

// withoutRepeats keeps the first mention of each algorithm.
func withoutRepeats(algorithms []string) []string {
	var distinct []string
	for _, algorithm := range algorithms {
		if !slices.Contains(distinct, algorithm) {
			distinct = append(distinct, algorithm)
		}
	}
	return distinct
}

// nameWithPort spells HOST:PORT as the file does: [HOST]:PORT, or HOST for the default port.
func nameWithPort(address string) string {
	return knownhosts.Normalize(strings.ToLower(address))
}

func nameWithoutPort(address string) string {
	host, _, _ := net.SplitHostPort(address) // Every address here has a port.
	return strings.ToLower(host)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address) // Every address here has a port.
	return port
}

func hasKey(entries []knownHost, key ssh.PublicKey) bool {
	return slices.ContainsFunc(entries, func(entry knownHost) bool { return sameKey(entry.key, key) })
}

// sameKey compares two keys. A certificate stands for the key inside it.
func sameKey(a, b ssh.PublicKey) bool {
	return bytes.Equal(withoutCertificate(a).Marshal(), withoutCertificate(b).Marshal())
}

func withoutCertificate(key ssh.PublicKey) ssh.PublicKey {
	if cert, isCert := key.(*ssh.Certificate); isCert {
		return cert.Key
	}
	return key
}
