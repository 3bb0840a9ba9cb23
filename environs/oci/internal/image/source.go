package image

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

// hostPlatform is the platform that an image must be for.
var hostPlatform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// A source is where the image of a base comes from: a registry, or a path on this host.
type source struct {
	// key identifies the source in the store. Sources with the same key have the same image, unless
	// a registry has moved a tag meanwhile.
	key string

	// immutable says that the key always stands for the same image. It is false only for a tag.
	immutable bool

	// digest is set if the source is a digest in a registry.
	digest string

	// onDisk says that the source is a path.
	onDisk bool

	// open reads the image's manifest. Its layers are read later, as they are needed.
	open func(context.Context) (v1.Image, error)

	// pin asks a registry for the digest that a tag has now, and returns the source for that digest.
	// It is nil unless the source is a tag.
	pin func(context.Context) (source, error)
}

// CheckBase refuses a base that cannot name an image. It does not look for a path, since the
// container may be started on another host.
func CheckBase(base string) error {
	if path, isPath := pathInBase(base); isPath {
		if !filepath.IsAbs(path) {
			return errors.Errorf("the path in base %q is not absolute", base)
		}
		return nil
	}
	if strings.HasSuffix(base, ".tar") || strings.HasSuffix(base, ".tar.gz") {
		return errors.Errorf("base %q would be looked for in a registry; for a file, write ./%s", base, base)
	}
	_, err := parseReference(base)
	return err
}

// pathInBase reports whether a base names a file or a directory, and if so returns PATH or
// PATH:TAG.
func pathInBase(base string) (path string, isPath bool) {
	for _, prefix := range []string{"oci:", "docker-archive:"} {
		if path, hasPrefix := strings.CutPrefix(base, prefix); hasPrefix {
			return path, true
		}
	}
	if strings.HasPrefix(base, "/") || strings.HasPrefix(base, ".") {
		return base, true
	}
	return "", false
}

// parseReference reads a base that names an image in a registry.
func parseReference(base string) (name.Reference, error) {
	spelled := strings.TrimPrefix(base, "docker://")
	ref, err := name.ParseReference(spelled)
	if err != nil {
		return nil, errors.Errorf("base %q is not host, an image such as debian:12, "+
			"or the path of an OCI layout or of a docker save archive", base)
	}

	// By itself, the registry client allows plain HTTP for only some spellings of loopback.
	registry := url.URL{Host: ref.Context().RegistryStr()}
	if isLoopback(registry.Hostname()) {
		return name.ParseReference(spelled, name.Insecure)
	}
	return ref, nil
}

func newSource(base string, logins Logins) (source, error) {
	if path, isPath := pathInBase(base); isPath {
		return newDiskSource(path)
	}
	ref, err := parseReference(base)
	if err != nil {
		return source{}, err
	}
	return newRegistrySource(ref, logins)
}

func newRegistrySource(ref name.Reference, logins Logins) (source, error) {
	// The logins are part of the key. So an image that was fetched with one credential is not given
	// to a cloud with another, until the registry has accepted that credential too.
	loginsJSON, err := json.Marshal(logins)
	if err != nil {
		return source{}, errors.Trace(err)
	}

	guard := loginGuard{next: remote.DefaultTransport, logins: logins, registry: ref.Context().Registry}
	options := func(ctx context.Context) []remote.Option {
		return []remote.Option{
			remote.WithContext(ctx),
			remote.WithPlatform(hostPlatform),
			remote.WithAuthFromKeychain(logins),
			remote.WithTransport(guard),
		}
	}
	src := source{
		key:  ref.Name() + "\n" + string(loginsJSON),
		open: func(ctx context.Context) (v1.Image, error) { return remote.Image(ref, options(ctx)...) },
	}
	if _, isDigest := ref.(name.Digest); isDigest {
		src.immutable = true
		src.digest = ref.Identifier()
		return src, nil
	}

	src.pin = func(ctx context.Context) (source, error) {
		// Docker Hub counts each GET of a manifest against its limit on pulls, and no HEAD.
		manifest, err := remote.Head(ref, options(ctx)...)
		if err != nil {
			return source{}, err
		}
		return newRegistrySource(ref.Context().Digest(manifest.Digest.String()), logins)
	}
	return src, nil
}

// classify marks an error of fetching from the source as permanent, if another try cannot help. It
// never uses the kinds Credential and Throttled, which would suspend or slow the whole model: a
// registry is not the model's cloud.
func (s source) classify(ctx context.Context, err error) error {
	if errors.Is(err, errPlainHTTP) {
		return permanent(err)
	}
	if s.onDisk {
		mayPass := ctx.Err() != nil || errors.Is(err, syscall.ENOSPC)
		if mayPass {
			return err
		}
		return permanent(err)
	}

	registryErr, registryHasAnswered := errors.AsType[*transport.Error](err)
	if !registryHasAnswered {
		// The registry client has no type for this error.
		if strings.Contains(err.Error(), "no child with platform") {
			return permanent(errNoImageForHost())
		}
		return err
	}
	switch registryErr.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		// Many registries answer so for a missing image too, in order not to reveal private ones.
		cause := errors.Errorf("it does not exist, or the registry refuses the credential, or needs one (%v)", err)
		return permanent(cause)
	case http.StatusNotFound:
		return permanent(err)
	default:
		return err
	}
}

// isRateLimit reports whether a registry has refused a request because it has had too many.
func isRateLimit(err error) bool {
	registryErr, registryHasAnswered := errors.AsType[*transport.Error](err)
	return registryHasAnswered && registryErr.StatusCode == http.StatusTooManyRequests
}

func permanent(cause error) error {
	return &environs.Error{Kind: environs.Permanent, Err: cause}
}

func errNoImageForHost() error {
	return errors.Errorf("it has no image for %s", hostPlatform)
}
