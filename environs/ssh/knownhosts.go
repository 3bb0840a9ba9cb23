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

// hashPrefix begins a hashed name.
const hashPrefix = "|1|"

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

// matches reports whether the entry is for a name, which is HOST or [HOST]:PORT in lower case. The
// port is the one that is dialled, since HOST may be looked up for any port.
func (e knownHost) matches(name, port string) bool {
	if saltAndHash, isHashed := strings.CutPrefix(e.hosts, hashPrefix); isHashed {
		return matchesHash(saltAndHash, name)
	}
	matched := false
	for _, pattern := range parsePatterns(e.hosts) {
		if pattern.port == defaultPort && port != defaultPort {
			continue
		}
		if !matchesPattern(pattern.text, name) {
			continue
		}
		if pattern.negated {
			return false
		}
		matched = true
	}
	return matched
}

// isFallbackFor reports whether an entry that serves an address does so without naming its port, as
// HOST and * do. No entry is a fallback for the default port, which need not be named.
func (e knownHost) isFallbackFor(address string) bool {
	if portOf(address) == defaultPort {
		return false
	}
	if saltAndHash, isHashed := strings.CutPrefix(e.hosts, hashPrefix); isHashed {
		return !matchesHash(saltAndHash, nameWithPort(address))
	}
	for _, pattern := range parsePatterns(e.hosts) {
		hasOtherPort := pattern.port != "" && pattern.port != defaultPort
		if hasOtherPort && !pattern.negated && matchesPattern(pattern.text, nameWithPort(address)) {
			return false
		}
	}
	return true
}

// A hostPattern is one of the patterns of an entry.
type hostPattern struct {
	// text is HOST or [HOST]:PORT in lower case. It leaves the default port out, as a name does.
	text string

	// port is the port as the file has it, or empty if the pattern has none.
	port string

	negated bool
}

// parsePatterns reads patterns with commas.
func parsePatterns(hosts string) []hostPattern {
	var patterns []hostPattern
	for spelled := range strings.SplitSeq(strings.ToLower(hosts), ",") {
		var pattern hostPattern
		pattern.text, pattern.negated = strings.CutPrefix(spelled, "!")
		if _, port, err := net.SplitHostPort(pattern.text); err == nil {
			// This allows the spellings HOST:PORT and [HOST]:22.
			pattern.text = knownhosts.Normalize(pattern.text)
			pattern.port = port
		}
		patterns = append(patterns, pattern)
	}
	return patterns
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
