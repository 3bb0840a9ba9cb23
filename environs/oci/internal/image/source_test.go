package image

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs"
)

func TestABaseIsAReferenceOrAnAbsolutePath(t *testing.T) {
	for _, base := range []string{
		"debian:12", "docker://hub.example.com/a/b", "/a.tar", "oci:/a:tag", "docker-archive:/a",
	} {
		assert.NoError(t, CheckBase(base), base)
	}
	for base, wantErr := range map[string]string{
		"./layout":     "is not absolute",
		"oci:layout":   "is not absolute",
		"saved.tar":    "for a file, write ./saved.tar",
		"saved.tar.gz": "for a file, write ./saved.tar.gz",
		"Not An Image": "is not host, an image",
	} {
		assert.ErrorContains(t, CheckBase(base), wantErr)
	}
}

func TestOnlyANearbyRegistryMaySpeakPlainHTTP(t *testing.T) {
	for registry, want := range map[string]string{
		"localhost:5000": "http",
		"127.0.0.2:5000": "http",
		"[::1]:5000":     "http",
		"hub.localhost":  "http",
		"10.0.0.5:5000":  "http",
		"hub.local":      "https",
		"192.0.2.7:5000": "https",
	} {
		ref, err := parseReference(registry + "/small:1")
		require.NoError(t, err)
		assert.Equal(t, want, ref.Context().Scheme(), registry)
	}
}

func TestOnlyATagCanMoveAndEachCredentialHasItsOwnKey(t *testing.T) {
	byTag, err := newSource("debian:12", Logins{})
	require.NoError(t, err)
	assert.False(t, byTag.immutable)
	assert.Equal(t, "index.docker.io/library/debian:12\n{}", byTag.key)

	withLogin, err := newSource("debian:12", Logins{"index.docker.io": {}})
	require.NoError(t, err)
	assert.NotEqual(t, byTag.key, withLogin.key)

	byDigest, err := newSource("debian@sha256:"+strings.Repeat("a", 64), Logins{})
	require.NoError(t, err)
	assert.True(t, byDigest.immutable)
}

func TestOnlyAFailureThatCannotPassIsPermanent(t *testing.T) {
	registry, disk := source{}, source{onDisk: true}
	for _, test := range []struct {
		from source
		err  error
		want environs.ErrorKind
	}{
		{from: registry, err: &transport.Error{StatusCode: http.StatusUnauthorized}, want: environs.Permanent},
		{from: registry, err: &transport.Error{StatusCode: http.StatusForbidden}, want: environs.Permanent},
		{from: registry, err: &transport.Error{StatusCode: http.StatusNotFound}, want: environs.Permanent},
		{from: registry, err: &transport.Error{StatusCode: http.StatusTooManyRequests}, want: environs.Unclassified},
		{from: registry, err: errors.New("connection refused"), want: environs.Unclassified},
		{from: registry, err: errors.New("no child with platform linux/amd64"), want: environs.Permanent},
		{from: registry, err: errPlainHTTP, want: environs.Permanent},
		{from: disk, err: errors.New("it is damaged"), want: environs.Permanent},
		{from: disk, err: syscall.ENOSPC, want: environs.Unclassified},
	} {
		assert.Equal(t, test.want, environs.Classify(test.from.classify(t.Context(), test.err)).Kind, test.err)
	}

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, environs.Unclassified, environs.Classify(disk.classify(canceled, context.Canceled)).Kind)
}

func TestAnEntryOfALayoutIsChosenByTagAndPlatform(t *testing.T) {
	tagged := func(tag string, platform *v1.Platform) v1.Descriptor {
		return v1.Descriptor{Platform: platform, Annotations: map[string]string{"org.opencontainers.image.ref.name": tag}}
	}
	foreign := &v1.Platform{OS: "plan9", Architecture: "mips"}
	one, two, oneForHost := tagged("one", nil), tagged("two", nil), tagged("one", &hostPlatform)

	for name, test := range map[string]struct {
		entries []v1.Descriptor
		tag     string
		want    v1.Descriptor
		wantErr string
	}{
		"the only entry":          {entries: []v1.Descriptor{one}, want: one},
		"the entry with the tag":  {entries: []v1.Descriptor{one, two}, tag: "two", want: two},
		"the only one for a host": {entries: []v1.Descriptor{tagged("two", foreign), oneForHost}, want: oneForHost},
		"the first of one tag":    {entries: []v1.Descriptor{one, oneForHost}, want: one},
		"the first with the tag":  {entries: []v1.Descriptor{two, one, oneForHost}, tag: "one", want: one},
		"several tags":            {entries: []v1.Descriptor{one, two}, wantErr: "name one as PATH:TAG, from one, two"},
		"an unknown tag":          {entries: []v1.Descriptor{one}, tag: "latest", wantErr: `it has no tag "latest"`},
		"another platform":        {entries: []v1.Descriptor{tagged("a", foreign)}, tag: "a", wantErr: "no image for"},
		"no entries":              {wantErr: "it has no image for linux/"},
	} {
		got, err := chooseEntry(test.entries, test.tag)
		if test.wantErr != "" {
			assert.ErrorContains(t, err, test.wantErr, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, test.want, got, name)
	}
}

func TestAnImageMustNotNameAnotherPlatform(t *testing.T) {
	assert.NoError(t, checkPlatform(&v1.ConfigFile{}))
	assert.NoError(t, checkPlatform(&v1.ConfigFile{OS: "linux", Architecture: hostPlatform.Architecture}))
	for _, config := range []*v1.ConfigFile{{OS: "windows"}, {Architecture: "vax"}} {
		assert.Equal(t, environs.Permanent, environs.Classify(checkPlatform(config)).Kind)
	}
}
