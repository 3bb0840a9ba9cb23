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
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// makersKeys are the public keys with which OpenTofu and HashiCorp sign releases.
//
//go:embed keys/*.asc
var makersKeys embed.FS

const (
	maxChecksums    = 1 << 20
	maxDownload     = 512 << 20
	downloadTimeout = 30 * time.Minute
)

// A release says where an engine's makers put its files.
var releases = map[template.EngineName]struct{ url, dirPrefix, signature string }{
	template.Tofu:      {url: "https://github.com/opentofu/opentofu/releases/download", dirPrefix: "v", signature: ".gpgsig"},
	template.Terraform: {url: "https://releases.hashicorp.com/terraform", dirPrefix: "", signature: ".sig"},
}

// Downloader fetches engines.
type Downloader struct {
	// URLs are mirrors, each laid out like the makers' site that it stands for.
	URLs map[template.EngineName]string

	// Key is an armoured OpenPGP key to trust in the place of the makers'.
	Key []byte
}

// install puts a program in its place, whole and verified or not at all.
func (d *Downloader) install(ctx context.Context, program Program) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	dir := filepath.Dir(program.Path)
	unlock, err := lock(ctx, dir+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(program.Path); err == nil {
		return nil // another job was first
	}
	release := releases[program.Name]
	prefix := fmt.Sprintf("%s_%s_", program.Name, program.Version)
	base := strings.TrimSuffix(cmp.Or(d.URLs[program.Name], release.url), "/") + "/" + release.dirPrefix + program.Version + "/"
	name := prefix + runtime.GOOS + "_" + runtime.GOARCH + ".zip"
	sum, err := d.checksum(ctx, program.Name, base+prefix+"SHA256SUMS", name)
	if err != nil {
		return err
	}

	zipped, err := os.Create(dir + ".zip")
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _, _ = zipped.Close(), os.Remove(zipped.Name()) }()
	hash := sha256.New()
	size, err := fetch(ctx, base+name, io.MultiWriter(zipped, hash), maxDownload)
	if err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return errors.Errorf("%s does not have the checksum that was signed", name)
	}
	return errors.Annotatef(extract(zipped, size, program.Path), "cannot unpack %s", name)
}

// checksum returns that of a file, from a list whose signature is good.
func (d *Downloader) checksum(ctx context.Context, engine template.EngineName, url, name string) (string, error) {
	keys, err := d.keys(engine)
	if err != nil {
		return "", err
	}
	var list, signature bytes.Buffer
	if _, err := fetch(ctx, url, &list, maxChecksums); err != nil {
		return "", err
	}
	if _, err := fetch(ctx, url+releases[engine].signature, &signature, maxChecksums); err != nil {
		return "", err
	}
	check := openpgp.CheckDetachedSignature
	if bytes.HasPrefix(signature.Bytes(), []byte("-----BEGIN")) {
		check = openpgp.CheckArmoredDetachedSignature
	}
	if _, err := check(keys, bytes.NewReader(list.Bytes()), &signature, nil); err != nil {
		return "", errors.Annotate(err, "the signature of its checksums is not good")
	}
	for line := range strings.Lines(list.String()) {
		if fields := strings.Fields(line); slices.Index(fields, name) == 1 {
			return fields[0], nil
		}
	}
	return "", errors.Errorf("the release has no %s", name)
}

func (d *Downloader) keys(engine template.EngineName) (keys openpgp.EntityList, err error) {
	armoured := d.Key
	if armoured == nil {
		armoured, _ = makersKeys.ReadFile("keys/" + string(engine) + ".asc") // each engine has one
	}
	keys, err = openpgp.ReadArmoredKeyRing(bytes.NewReader(armoured))
	return keys, errors.Annotate(err, "bad signing key")
}

// Validate refuses a key that is none.
func (d *Downloader) Validate() error {
	if d.Key == nil {
		return nil
	}
	_, err := d.keys("")
	return err
}

func fetch(ctx context.Context, url string, into io.Writer, limit int64) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, errors.Trace(err)
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return 0, errors.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	size, err := io.Copy(into, io.LimitReader(response.Body, limit+1))
	if size > limit {
		err = errors.Errorf("it is larger than %d MiB", limit>>20)
	}
	return size, errors.Annotate(err, request.URL.Redacted())
}

func extract(zipped io.ReaderAt, size int64, path string) error {
	files, err := zip.NewReader(zipped, size)
	if err != nil {
		return errors.Trace(err)
	}
	content, err := files.Open(filepath.Base(path))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = content.Close() }()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return errors.Trace(err)
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := io.Copy(pending, content); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(pending.CloseAtomicallyReplace())
}
