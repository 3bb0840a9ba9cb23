package diskimage

import (
	"context"
	"crypto"
	"crypto/sha256"
	_ "crypto/sha512" // It is one of the algorithms.
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

var algorithms = map[string]crypto.Hash{"sha256": crypto.SHA256, "sha512": crypto.SHA512}

// A checksum is what a download must have. The zero value is for a file, which has none.
type checksum struct {
	Algorithm string `json:"algorithm"`
	Hex       string `json:"hex"`
}

func newChecksum(algorithm, digits string) (_ checksum, isValid bool) {
	hash, isKnown := algorithms[algorithm]
	sum, err := hex.DecodeString(digits)
	return checksum{Algorithm: algorithm, Hex: hex.EncodeToString(sum)}, isKnown && err == nil && len(sum) == hash.Size()
}

func (c checksum) String() string {
	if c == (checksum{}) {
		return ""
	}
	return c.Algorithm + ":" + c.Hex
}

// A source is where one version of an image comes from. It has either a path or a URL.
type source struct {
	// key names the image in the store.
	key string

	path string

	url      string
	checksum checksum

	// stock is nil unless the source is the latest version of a stock image.
	stock *stockMemo
}

func newDownload(address string, sum checksum) source {
	return source{key: sum.Algorithm + "-" + sum.Hex, url: address, checksum: sum}
}

// CheckBase refuses a base that cannot name an image. It does not look for a path, since the machine may
// be started on another host.
func CheckBase(base string) error {
	_, isStock := stockImages[base]
	switch {
	case isStock || filepath.IsAbs(base):
		return nil
	case isURL(base):
		_, err := parseURL(base)
		return err
	default:
		return errors.Errorf("base %q is not a disk image; give a path that begins with / or ./, a URL with its checksum, or one of %s",
			base, text.JoinAll(slices.Sorted(maps.Keys(stockImages))))
	}
}

// Name returns a base for a message. Of a URL, it leaves out the checksum and all that may be secret.
func Name(base string) string {
	parsed, err := url.Parse(base)
	if !isURL(base) || err != nil {
		return base
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

func isURL(base string) bool {
	return strings.HasPrefix(base, "https://") || strings.HasPrefix(base, "http://")
}

// parseURL reads URL#ALGORITHM=HEX.
func parseURL(base string) (source, error) {
	address, fragment, _ := strings.Cut(base, "#")
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" {
		return source{}, errors.New("the base begins as a URL, but is none")
	}
	algorithm, digits, _ := strings.Cut(fragment, "=")
	sum, isValid := newChecksum(algorithm, digits)
	if !isValid {
		return source{}, errors.Errorf("base %s needs its checksum, as in %[1]s#sha256=HEX; sha512 will do too", Name(address))
	}
	return newDownload(address, sum), nil
}

// resolve returns the source that a base has now.
func (s Store) resolve(ctx context.Context, base string) (source, error) {
	if stock, isStock := stockImages[base]; isStock {
		return stock.resolve(ctx, filepath.Join(s.Dir, base+".json"))
	}
	if isURL(base) {
		return parseURL(base)
	}

	info, err := os.Stat(base)
	if err != nil {
		return source{}, permanent(errors.Annotate(err, "on the machine's host"))
	}
	if !info.Mode().IsRegular() {
		return source{}, permanent(errors.New("it is not a file"))
	}
	version := sha256.Sum256(fmt.Append(nil, base, " ", info.Size(), info.ModTime().UnixNano()))
	return source{key: copyPrefix + hex.EncodeToString(version[:16]), path: base}, nil
}
