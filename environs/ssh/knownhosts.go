package ssh

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"net"
	"os"
	"path"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The markers with which a line of the file can begin.
const (
	authorityMarker = "@cert-authority"
	revokedMarker   = "@revoked"
)

// knownHosts is a file of host keys, in OpenSSH's format. Croft accepts no key that the file lacks,
// and never writes to the file.
//
// A file that ssh accepts must serve Croft too. The package knownhosts matches names by other rules
// than OpenSSH, so the file is read here.
type knownHosts struct {
	path    string
	entries []knownHost
}

// A knownHost is one line of the file.
type knownHost struct {
	line int

	// marker is empty for a host's own key.
	marker string

	// hosts is a hashed name, or patterns with commas.
	hosts string

	key ssh.PublicKey
}

// readKnownHosts skips the lines that it cannot read, as ssh does.
func readKnownHosts(file string) (knownHosts, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return knownHosts{}, errors.Errorf(
			"cannot read the hosts' keys: %v; log in to each with ssh once, or set known-hosts", err)
	}
	known := knownHosts{path: file}
	for i, line := range strings.Split(string(content), "\n") {
		if entry, ok := parseKnownHost(line); ok {
			entry.line = i + 1
			known.entries = append(known.entries, entry)
		}
	}
	return known, nil
}

// parseKnownHost reads "[MARKER] HOSTS TYPE KEY [COMMENT]".
func parseKnownHost(line string) (entry knownHost, ok bool) {
	fields := strings.Fields(line)
	if len(fields) > 0 && (fields[0] == authorityMarker || fields[0] == revokedMarker) {
		entry.marker = fields[0]
		fields = fields[1:]
	}
	if len(fields) < 3 || strings.HasPrefix(fields[0], "#") {
		return knownHost{}, false
	}
	entry.hosts = fields[0]

	encoded, err := base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return knownHost{}, false
	}
	entry.key, err = ssh.ParsePublicKey(encoded)
	if err != nil || entry.key.Type() != fields[1] {
		return knownHost{}, false
	}
	return entry, true
}

// matches reports whether the entry is for a name, which is HOST or [HOST]:PORT in lower case.
func (e knownHost) matches(name string) bool {
	if saltAndHash, isHashed := strings.CutPrefix(e.hosts, "|1|"); isHashed {
		return matchesHash(saltAndHash, name)
	}
	matched := false
	for pattern := range strings.SplitSeq(e.hosts, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if _, _, err := net.SplitHostPort(pattern); err == nil {
			// This allows the spellings HOST:PORT and [HOST]:22.
			pattern = knownhosts.Normalize(pattern)
		}
		if !matchesPattern(strings.ToLower(pattern), name) {
			continue
		}
		if negated {
			return false
		}
		matched = true
	}
	return matched
}

// matchesHash reports whether "SALT|HASH" is the hash of a name.
func matchesHash(saltAndHash, name string) bool {
	encodedSalt, encodedHash, _ := strings.Cut(saltAndHash, "|")
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return false
	}
	hash := hmac.New(sha1.New, salt)
	hash.Write([]byte(name))
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)) == encodedHash
}

// escapeAllButWildcards leaves * and ? as the only special characters of a pattern for path.Match.
var escapeAllButWildcards = strings.NewReplacer(`\`, `\\`, `[`, `\[`)

// matchesPattern reports whether a name fits a pattern, in which * is any text and ? any character.
func matchesPattern(pattern, name string) bool {
	// The escaped pattern is always well formed, and no name has the slash at which a * would stop.
	matched, _ := path.Match(escapeAllButWildcards.Replace(pattern), name)
	return matched
}
