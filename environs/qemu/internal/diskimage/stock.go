package diskimage

import (
	"context"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/durable"
)

const (
	// lookupLifetime is how long a stock image is taken to be the latest, before its publisher is asked again.
	lookupLifetime = 24 * time.Hour

	lookupTimeout = 30 * time.Second
	maxListBytes  = 1 << 20
)

// A stockImage is the latest cloud image of a distribution's release.
type stockImage struct {
	// dir is the URL of the directory that has the image's file, and the list of its checksums.
	dir  string
	file string

	list      string
	algorithm string
}

var stockImages = map[string]stockImage{
	"debian@13": {
		dir:       "https://cloud.debian.org/images/cloud/trixie/latest/",
		file:      "debian-13-genericcloud-" + runtime.GOARCH + ".qcow2",
		list:      "SHA512SUMS",
		algorithm: "sha512",
	},
	"ubuntu@24.04": {
		dir:       "https://cloud-images.ubuntu.com/releases/noble/release/",
		file:      "ubuntu-24.04-server-cloudimg-" + runtime.GOARCH + ".img",
		list:      "SHA256SUMS",
		algorithm: "sha256",
	},
}

// A stockMemo is the file that has the checksum of the last version of a stock image that was fetched.
type stockMemo struct {
	path string

	// known is that checksum, or the zero value. isRecent says that it still counts as the latest.
	known    checksum
	isRecent bool
}

func readStockMemo(path string) *stockMemo {
	memo := &stockMemo{path: path}
	if err := durable.ReadJSON(path, &memo.known); err != nil {
		return memo // The image has never been fetched.
	}
	info, err := os.Stat(path)
	memo.isRecent = err == nil && time.Since(info.ModTime()) < lookupLifetime
	return memo
}

// resolve returns the image's latest version. A publisher that is away must not keep a machine from an
// image that its host already has.
func (i stockImage) resolve(ctx context.Context, memoPath string) (source, error) {
	memo := readStockMemo(memoPath)
	if memo.isRecent {
		return newDownload(i.dir+i.file, memo.known), nil
	}

	latest, err := i.lookUp(ctx)
	if err != nil && memo.known == (checksum{}) {
		return source{}, err
	}
	if err != nil {
		return newDownload(i.dir+i.file, memo.known), nil //nolint:nilerr // the version that the host has will do
	}
	src := newDownload(i.dir+i.file, latest)
	src.stock = memo
	return src, nil
}

func (i stockImage) lookUp(ctx context.Context) (checksum, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	response, err := get(ctx, i.dir+i.list)
	if err != nil {
		return checksum{}, err
	}
	defer func() { _ = response.Body.Close() }()
	list, err := io.ReadAll(io.LimitReader(response.Body, maxListBytes))
	if err != nil {
		return checksum{}, errors.Trace(err)
	}

	// Each line has a checksum and a name, which may have a star before it.
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		if len(words) != 2 || strings.TrimPrefix(words[1], "*") != i.file {
			continue
		}
		if sum, isValid := newChecksum(i.algorithm, words[0]); isValid {
			return sum, nil
		}
	}
	return checksum{}, errors.Errorf("%s has no checksum for %s", i.dir+i.list, i.file)
}
