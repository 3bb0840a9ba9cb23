package image

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// A source is where an image comes from.
type source struct {
	// key changes with all that could make it another image, but for a tag that moves.
	key string

	// fixed is set if nothing else can.
	fixed bool

	onDisk bool

	open func(context.Context) (v1.Image, error)
}

var here = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// onDisk returns the path in a base that has one.
func onDisk(base string) (path string, ok bool) {
	for _, kind := range []string{"oci:", "docker-archive:"} {
		if path, ok := strings.CutPrefix(base, kind); ok {
			return path, true
		}
	}
	return base, strings.HasPrefix(base, "/") || strings.HasPrefix(base, ".")
}

// Check refuses a base that can be no image. A file is looked for only when it is needed,
// since that may be on another host.
func Check(base string) error {
	if path, ok := onDisk(base); ok && !filepath.IsAbs(path) {
		return errors.Errorf("the path in base %q is not absolute", base)
	} else if ok {
		return nil
	}
	if strings.HasSuffix(strings.TrimSuffix(base, ".gz"), ".tar") {
		return errors.Errorf("base %q would be looked for in a registry; for a file, write ./%s", base, base)
	}
	_, err := parseReference(base)
	return err
}

func parseReference(base string) (name.Reference, error) {
	ref, err := name.ParseReference(strings.TrimPrefix(base, "docker://"))
	if err != nil {
		return nil, errors.Errorf("base %q is not host, an image such as debian:12, or the path of an OCI layout or of a docker save archive", base)
	}
	return ref, nil
}

func newSource(base string, logins Logins) (source, error) {
	if path, ok := onDisk(base); ok {
		return fileSource(path)
	}
	ref, err := parseReference(base)
	if err != nil {
		return source{}, err
	}
	_, fixed := ref.(name.Digest)
	// What one login has fetched is not there for another, until the registry says so.
	return source{key: ref.Name() + "\n" + logins.key(), fixed: fixed, open: func(ctx context.Context) (v1.Image, error) {
		guarded := loginGuard{next: remote.DefaultTransport, logins: logins, registry: ref.Context().Registry}
		return remote.Image(ref,
			remote.WithContext(ctx), remote.WithPlatform(here), remote.WithAuthFromKeychain(logins), remote.WithTransport(guarded))
	}}, nil
}

// fileSource reads PATH or PATH:TAG.
func fileSource(given string) (source, error) {
	path, tag := given, ""
	info, err := os.Stat(path)
	if err != nil {
		path, tag, _ = strings.Cut(given, ":")
		info, err = os.Stat(path)
	}
	open := func(context.Context) (v1.Image, error) { return openArchive(path, tag) }
	if err == nil && info.IsDir() {
		open = func(context.Context) (v1.Image, error) { return openLayout(path, tag) }
		info, err = os.Stat(filepath.Join(path, "index.json"))
	}
	if err != nil {
		return source{}, errors.Annotate(err, "on the container's host")
	}
	return source{key: fmt.Sprint(given, info.Size(), info.ModTime().UnixNano()), fixed: true, onDisk: true, open: open}, nil
}

func openArchive(path, tag string) (v1.Image, error) {
	var wanted *name.Tag
	if tag != "" {
		parsed, err := name.NewTag(tag)
		if err != nil {
			return nil, err
		}
		wanted = &parsed
	}
	found, err := tarball.Image(func() (io.ReadCloser, error) { return openMaybeGzip(path) }, wanted)
	return found, errors.Annotate(err, "cannot read it as an archive of docker save")
}

func openMaybeGzip(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if unzipped, err := gzip.NewReader(file); err == nil {
		return struct {
			io.Reader
			io.Closer
		}{Reader: unzipped, Closer: file}, nil
	}
	_, err = file.Seek(0, io.SeekStart)
	return file, err
}

func openLayout(path, tag string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(path)
	if err != nil {
		return nil, err
	}
	const maxDepth = 4
	for range maxDepth {
		manifest, err := index.IndexManifest()
		if err != nil {
			return nil, err
		}
		chosen, err := choose(manifest.Manifests, tag)
		if err != nil {
			return nil, err
		}
		if !chosen.MediaType.IsIndex() {
			found, err := index.Image(chosen.Digest)
			if err != nil {
				return nil, err
			}
			raw, err := found.RawManifest()
			if err != nil {
				return nil, err
			}
			return found, matches(raw, chosen.Digest, "its manifest")
		}
		if index, err = index.ImageIndex(chosen.Digest); err != nil {
			return nil, err
		}
		tag = ""
	}
	return nil, errors.New("its indexes are nested too deeply")
}

// choose returns the one manifest for this host that has the tag, if there is a tag.
func choose(all []v1.Descriptor, tag string) (v1.Descriptor, error) {
	var tags []string
	fit := slices.DeleteFunc(slices.Clone(all), func(d v1.Descriptor) bool {
		own := d.Annotations["org.opencontainers.image.ref.name"]
		if own != "" && !slices.Contains(tags, own) {
			tags = append(tags, own)
		}
		return (tag != "" && own != tag) || (d.Platform != nil && !d.Platform.Satisfies(here))
	})
	switch {
	case len(fit) == 1, len(fit) > 1 && (tag != "" || len(tags) < 2):
		return fit[0], nil
	case len(fit) > 1:
		return v1.Descriptor{}, errors.Errorf("it has several images; name one as PATH:TAG, from %s", text.Join(tags))
	case tag != "" && !slices.Contains(tags, tag):
		return v1.Descriptor{}, errors.Errorf("it has no tag %q; %s", tag, text.Suggest(tag, tags))
	}
	return v1.Descriptor{}, errors.Errorf("it has no image for %s", here)
}

func matches(content []byte, digest v1.Hash, what string) error {
	if got, _, _ := v1.SHA256(bytes.NewReader(content)); got != digest {
		return errors.Errorf("%s is damaged: it does not have the digest %s", what, digest)
	}
	return nil
}

// verifiedConfig returns an image's config, which has the digests of its layers.
func verifiedConfig(found v1.Image) (*v1.ConfigFile, v1.Hash, error) {
	digest, err := found.ConfigName()
	if err != nil {
		return nil, digest, err
	}
	raw, err := found.RawConfigFile()
	if err == nil {
		err = matches(raw, digest, "its config")
	}
	if err != nil {
		return nil, digest, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(raw))
	if err == nil && (cmp.Or(config.OS, here.OS) != here.OS || cmp.Or(config.Architecture, here.Architecture) != here.Architecture) {
		err = &environs.Error{Kind: environs.Permanent, Err: errors.Errorf("it is for %s/%s, and the host is %s", config.OS, config.Architecture, here)}
	}
	return config, digest, err
}

// classify neither suspends nor slows a model: a registry is not its cloud.
func (s source) classify(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*transport.Error](err)
	switch {
	case errors.Is(err, errPlainHTTP):
		return &environs.Error{Kind: environs.Permanent, Err: err}
	case s.onDisk && ctx.Err() == nil && !errors.Is(err, syscall.ENOSPC):
		return &environs.Error{Kind: environs.Permanent, Err: err}
	case !ok && strings.Contains(err.Error(), "no child with platform"):
		return &environs.Error{Kind: environs.Permanent, Err: errors.Errorf("it has no image for %s", here)}
	case !ok:
		return err
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return &environs.Error{Kind: environs.Permanent, Err: errors.Errorf("it does not exist, or the registry refuses the credential, or needs one (%v)", err)}
	case refusal.StatusCode == http.StatusNotFound:
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	return err
}
