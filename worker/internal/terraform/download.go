package terraform

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// publisherKeys are the public keys with which OpenTofu and HashiCorp sign their releases.
//
//go:embed keys/*.asc
var publisherKeys embed.FS

const (
	maxChecksumsSize = 1 << 20
	maxZipSize       = 512 << 20
	downloadTimeout  = 30 * time.Minute
)

// A releaseSite says where and how an engine's publisher lays out its releases.
type releaseSite struct {
	url string

	// versionPrefix comes before the version in the name of a release's directory.
	versionPrefix string

	// signatureExtension is added to the URL of the checksums, to give that of their signature.
	signatureExtension string
}

var releaseSites = map[template.EngineName]releaseSite{
	template.Tofu: {
		url:                "https://github.com/opentofu/opentofu/releases/download",
		versionPrefix:      "v",
		signatureExtension: ".gpgsig",
	},
	template.Terraform: {
		url:                "https://releases.hashicorp.com/terraform",
		signatureExtension: ".sig",
	},
}

// A release names the files of one version of an engine, for this host's platform.
type release struct {
	zipName      string
	zipURL       string
	checksumsURL string
	signatureURL string
}

// Downloader fetches engines, and verifies their signatures.
type Downloader struct {
	// Mirrors has URLs to use in place of the publishers' sites, each laid out like the site.
	Mirrors map[template.EngineName]string

	// SigningKey is an armoured OpenPGP key to trust in place of the publishers' keys, or nil.
	SigningKey []byte
}

// Validate returns an error if SigningKey is set, and is not a key.
func (d *Downloader) Validate() error {
	if d.SigningKey == nil {
		return nil
	}
	_, err := parseKeys(d.SigningKey)
	return err
}

// install downloads a program to its Path, whole and verified or not at all.
func (d *Downloader) install(ctx context.Context, program Program) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()

	versionDir := filepath.Dir(program.Path)
	unlock, err := lockFile(ctx, versionDir+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(program.Path); err == nil {
		return nil // Another job has installed the program while this one waited for the lock.
	}

	release := d.releaseOf(program.Engine)
	wantedChecksum, err := d.fetchSignedChecksum(ctx, program.Name, release)
	if err != nil {
		return err
	}

	zipFile, err := os.Create(versionDir + ".zip")
	if err != nil {
		return errors.Trace(err)
	}
	defer func() {
		_ = zipFile.Close()
		_ = os.Remove(zipFile.Name())
	}()
	hash := sha256.New()
	size, err := fetch(ctx, release.zipURL, io.MultiWriter(zipFile, hash), maxZipSize)
	if err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != wantedChecksum {
		return errors.Errorf("%s does not have the checksum that was signed", release.zipName)
	}

	err = extractProgram(zipFile, size, program.Path)
	return errors.Annotatef(err, "cannot unpack %s", release.zipName)
}

func (d *Downloader) releaseOf(engine template.Engine) release {
	site := releaseSites[engine.Name]
	siteURL := strings.TrimSuffix(cmp.Or(d.Mirrors[engine.Name], site.url), "/")
	dirURL := siteURL + "/" + site.versionPrefix + engine.Version + "/"

	zipName := fmt.Sprintf("%s_%s_%s_%s.zip", engine.Name, engine.Version, runtime.GOOS, runtime.GOARCH)
	checksumsName := fmt.Sprintf("%s_%s_SHA256SUMS", engine.Name, engine.Version)
	return release{
		zipName:      zipName,
		zipURL:       dirURL + zipName,
		checksumsURL: dirURL + checksumsName,
		signatureURL: dirURL + checksumsName + site.signatureExtension,
	}
}

// fetchSignedChecksum returns the checksum of a release's zip file, from a list whose signature
// is good.
func (d *Downloader) fetchSignedChecksum(ctx context.Context, engine template.EngineName, r release) (string, error) {
	keys, err := d.trustedKeys(engine)
	if err != nil {
		return "", err
	}
	var checksums, signature bytes.Buffer
	if _, err := fetch(ctx, r.checksumsURL, &checksums, maxChecksumsSize); err != nil {
		return "", err
	}
	if _, err := fetch(ctx, r.signatureURL, &signature, maxChecksumsSize); err != nil {
		return "", err
	}

	checkSignature := openpgp.CheckDetachedSignature
	if bytes.HasPrefix(signature.Bytes(), []byte("-----BEGIN")) {
		checkSignature = openpgp.CheckArmoredDetachedSignature
	}
	if _, err := checkSignature(keys, bytes.NewReader(checksums.Bytes()), &signature, nil); err != nil {
		return "", errors.Annotate(err, "the signature of its checksums is not good")
	}

	// Each line has a checksum, and then the name of a file.
	for line := range strings.Lines(checksums.String()) {
		fields := strings.Fields(line)
		if len(fields) >= 2 && fields[1] == r.zipName {
			return fields[0], nil
		}
	}
	return "", errors.Errorf("the release has no %s", r.zipName)
}

// trustedKeys returns the keys that may sign the releases of an engine.
func (d *Downloader) trustedKeys(engine template.EngineName) (openpgp.EntityList, error) {
	if d.SigningKey != nil {
		return parseKeys(d.SigningKey)
	}
	armoured, err := publisherKeys.ReadFile("keys/" + string(engine) + ".asc")
	if err != nil {
		return nil, errors.Trace(err)
	}
	return parseKeys(armoured)
}

func parseKeys(armoured []byte) (openpgp.EntityList, error) {
	keys, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(armoured))
	return keys, errors.Annotate(err, "bad signing key")
}

// fetch copies what a URL has to a writer, and returns its size. Errors do not show a password
// that the URL has.
func fetch(ctx context.Context, url string, into io.Writer, maxSize int64) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, errors.Trace(err)
	}
	request.Close = true // Downloads are too rare to keep a connection for.
	shownURL := request.URL.Redacted()

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return 0, errors.Errorf("%s: %s", shownURL, response.Status)
	}

	size, err := io.Copy(into, io.LimitReader(response.Body, maxSize+1))
	if size > maxSize {
		return 0, errors.Errorf("%s: it is larger than %d MiB", shownURL, maxSize>>20)
	}
	if err != nil {
		return 0, errors.Annotate(err, shownURL)
	}
	return size, nil
}

// extractProgram writes to path the file in a zip archive that has the same base name. The file
// appears there whole or not at all.
func extractProgram(zipFile io.ReaderAt, size int64, path string) error {
	files, err := zip.NewReader(zipFile, size)
	if err != nil {
		return errors.Trace(err)
	}
	content, err := files.Open(filepath.Base(path))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = content.Close() }()

	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return errors.Trace(err)
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = pending.Cleanup() }()

	if _, err := io.Copy(pending, content); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(pending.CloseAtomicallyReplace())
}
