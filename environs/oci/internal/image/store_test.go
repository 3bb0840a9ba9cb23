package image

import (
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/environs"
)

// newStore returns an empty store, for which the containers in the set exist.
func newStore(t *testing.T, containers map[string]bool) Store {
	return Store{
		Dir:             t.TempDir(),
		NewOwners:       func() Owners { return newRecordedOwners("") },
		ContainerExists: func(container string) bool { return containers[container] },
	}
}

// writeLayout writes an image as an OCI layout, and returns the base that names it.
func writeLayout(t *testing.T, img v1.Image) string {
	dir, err := layout.Write(t.TempDir(), empty.Index)
	require.NoError(t, err)
	require.NoError(t, dir.AppendImage(img))
	return string(dir)
}

func acquire(t *testing.T, store Store, base, container string) ID {
	t.Helper()
	id, err := store.Acquire(t.Context(), base, nil, container)
	require.NoError(t, err)
	return id
}

// backdate moves the time of the store's files that match a pattern into the past.
func backdate(t *testing.T, store Store, pattern string, age time.Duration) {
	paths, err := filepath.Glob(filepath.Join(store.Dir, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	then := unix.NsecToTimeval(time.Now().Add(-age).UnixNano())
	for _, path := range paths {
		require.NoError(t, unix.Lutimes(path, []unix.Timeval{then, then}))
	}
}

func TestOneImageIsKeptOnceInWhateverFormItComes(t *testing.T) {
	img, err := mutate.Config(buildImage(t, "file"), v1.Config{Env: []string{"GREETING=hello"}})
	require.NoError(t, err)

	nestedLayout, err := layout.Write(t.TempDir(), empty.Index)
	require.NoError(t, err)
	inner := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: img})
	require.NoError(t, nestedLayout.AppendIndex(inner, layout.WithAnnotations(map[string]string{tagAnnotation: "one"})))

	tag, err := name.NewTag("small:1")
	require.NoError(t, err)
	var archive, compressed bytes.Buffer
	require.NoError(t, tarball.Write(tag, img, &archive))
	compressor := gzip.NewWriter(&compressed)
	_, err = compressor.Write(archive.Bytes())
	require.NoError(t, err)
	require.NoError(t, compressor.Close())
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/a:b.tar", archive.Bytes(), 0o600))
	require.NoError(t, os.WriteFile(dir+"/c.tar.gz", compressed.Bytes(), 0o600))

	require.NoError(t, exec.Command("tar", "-C", string(nestedLayout), "-czf", dir+"/layout.tgz", ".").Run())

	store := newStore(t, nil)
	id := acquire(t, store, writeLayout(t, img), "a")
	assert.Equal(t, id, acquire(t, newStore(t, nil), dir+"/layout.tgz:one", "a"), "a layout in an archive")
	for _, base := range []string{"oci:" + string(nestedLayout) + ":one", dir + "/a:b.tar", dir + "/c.tar.gz:small:1"} {
		assert.Equal(t, id, acquire(t, store, base, "b"), base)
	}
	env, err := Environment(store.ImageDir(id))
	require.NoError(t, err)
	assert.Equal(t, []string{"GREETING=hello"}, env)
}

func TestADamagedImageFailsForGoodAndLeavesNothing(t *testing.T) {
	img := buildImage(t, "file")
	manifest, err := img.Manifest()
	require.NoError(t, err)
	manifestDigest, err := img.Digest()
	require.NoError(t, err)

	for _, blob := range []v1.Hash{manifestDigest, manifest.Config.Digest, manifest.Layers[0].Digest} {
		base := writeLayout(t, img)
		path := filepath.Join(base, "blobs", "sha256", blob.Hex)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, append(content, '\n'), 0o600))

		store := newStore(t, nil)
		_, err = store.Acquire(t.Context(), base, nil, "a")
		assert.ErrorContains(t, err, "is damaged")
		assert.Equal(t, environs.Permanent, environs.Classify(err).Kind)
		left, err := filepath.Glob(filepath.Join(store.Dir, "*", "files"))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestATagIsLookedUpAgainAfterAMinuteAndOutlastsAnOutage(t *testing.T) {
	hideDockerLogins(t)
	var failWith atomic.Int64
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := failWith.Load(); status != 0 {
			w.WriteHeader(int(status))
			return
		}
		images.ServeHTTP(w, r)
	}))
	defer server.Close()
	base := strings.TrimPrefix(server.URL, "http://") + "/small:1"
	ref, err := name.ParseReference(base)
	require.NoError(t, err)
	store := newStore(t, nil)

	require.NoError(t, remote.Write(ref, buildImage(t, "old")))
	oldID := acquire(t, store, base, "a")
	require.NoError(t, remote.Write(ref, buildImage(t, "new")))
	backdate(t, store, "base-*", 30*time.Second)
	assert.Equal(t, oldID, acquire(t, store, base, "b"))

	backdate(t, store, "base-*", time.Minute)
	newID := acquire(t, store, base, "c")
	assert.NotEqual(t, oldID, newID)

	// The registry client does not itself repeat a request that fails with this status.
	failWith.Store(http.StatusNotImplemented)
	backdate(t, store, "base-*", time.Minute)
	assert.Equal(t, newID, acquire(t, store, base, "d"))

	failWith.Store(http.StatusForbidden)
	backdate(t, store, "base-*", time.Minute)
	_, err = store.Acquire(t.Context(), base, nil, "e")
	assert.ErrorContains(t, err, "the registry refuses the credential")
}

// A meteredRegistry has the image "small:1", and counts the GETs of manifests as Docker Hub does.
type meteredRegistry struct {
	base  string
	pulls atomic.Int64

	// refusedMethod is the method with which no manifest can be asked for, or nil.
	refusedMethod atomic.Pointer[string]

	// answerForDigests replaces the answer to a request for a manifest by its digest, or is nil.
	answerForDigests atomic.Pointer[http.HandlerFunc]
}

func startMeteredRegistry(t *testing.T) *meteredRegistry {
	hideDockerLogins(t)
	metered := &meteredRegistry{}
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isManifest := strings.Contains(r.URL.Path, "/manifests/")
		if refused := metered.refusedMethod.Load(); isManifest && refused != nil && r.Method == *refused {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		if answer := metered.answerForDigests.Load(); answer != nil && strings.Contains(r.URL.Path, "/manifests/sha256:") {
			answer.ServeHTTP(w, r)
			return
		}
		if isManifest && r.Method == http.MethodGet {
			metered.pulls.Add(1)
		}
		images.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	metered.base = strings.TrimPrefix(server.URL, "http://") + "/small:1"
	metered.push(t, "old")
	return metered
}

func (r *meteredRegistry) push(t *testing.T, file string) {
	ref, err := name.ParseReference(r.base)
	require.NoError(t, err)
	require.NoError(t, remote.Write(ref, buildImage(t, file)))
}

func TestATagThatHasNotMovedCostsNoPull(t *testing.T) {
	hub := startMeteredRegistry(t)
	store := newStore(t, nil)
	oldID := acquire(t, store, hub.base, "a")

	backdate(t, store, "base-*", time.Minute)
	assert.Equal(t, oldID, acquire(t, store, hub.base, "b"))
	assert.EqualValues(t, 1, hub.pulls.Load())

	// While pulls are refused, the old image serves, and is not taken for the new digest's.
	hub.push(t, "new")
	hub.refusedMethod.Store(new(http.MethodGet))
	backdate(t, store, "base-*", time.Minute)
	assert.Equal(t, oldID, acquire(t, store, hub.base, "c"))

	hub.refusedMethod.Store(nil)
	backdate(t, store, "base-*", time.Minute)
	assert.NotEqual(t, oldID, acquire(t, store, hub.base, "d"))
	assert.EqualValues(t, 2, hub.pulls.Load())
}

func TestARegistryThatAnswersNoHEADStillServes(t *testing.T) {
	hub := startMeteredRegistry(t)
	hub.refusedMethod.Store(new(http.MethodHead))
	acquire(t, newStore(t, nil), hub.base, "a")
}

func answerWith(status int, body string) *http.HandlerFunc {
	return new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}

func baseLinks(t *testing.T, store Store) []string {
	links, err := filepath.Glob(filepath.Join(store.Dir, "base-*"))
	require.NoError(t, err)
	return links
}

func TestATagIsFetchedByNameIfItsDigestIsNotServed(t *testing.T) {
	for fault, answer := range map[string]*http.HandlerFunc{
		"the digest is unknown":           answerWith(http.StatusNotFound, ""),
		"digests are not served":          answerWith(http.StatusNotImplemented, ""),
		"the manifest has another digest": answerWith(http.StatusOK, "{}"),
	} {
		t.Run(fault, func(t *testing.T) {
			hub := startMeteredRegistry(t)
			hub.answerForDigests.Store(answer)
			store := newStore(t, nil)
			oldID := acquire(t, store, hub.base, "a")

			hub.push(t, "new")
			backdate(t, store, "base-*", time.Minute)
			assert.NotEqual(t, oldID, acquire(t, store, hub.base, "b"))
			assert.Len(t, baseLinks(t, store), 1, "only the tag has a link")
		})
	}
}

func TestATagIsNotFetchedByNameFromARegistryThatLimitsPulls(t *testing.T) {
	hub := startMeteredRegistry(t)
	store := newStore(t, nil)
	oldID := acquire(t, store, hub.base, "a")

	hub.push(t, "new")
	hub.answerForDigests.Store(answerWith(http.StatusTooManyRequests, ""))
	backdate(t, store, "base-*", time.Minute)
	assert.Equal(t, oldID, acquire(t, store, hub.base, "b"))
	assert.EqualValues(t, 1, hub.pulls.Load())
}

func TestALinkMayBeWrittenBySeveralStartsAtOnce(t *testing.T) {
	store := newStore(t, nil)
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			for range 200 {
				assert.NoError(t, store.writeBaseLink("base-1234", "image"))
				id, _ := store.readBaseLink("base-1234")
				assert.Equal(t, ID("image"), id)
			}
		})
	}
	starts.Wait()
	assert.Len(t, baseLinks(t, store), 1)
}

func TestAnImageIsRemovedOnlyWithoutUsers(t *testing.T) {
	containers := map[string]bool{"a": true, "b": true}
	store := newStore(t, containers)
	base := writeLayout(t, buildImage(t, "file"))
	acquire(t, store, base, "a")
	imageDir := store.ImageDir(acquire(t, store, base, "b"))

	delete(containers, "a")
	require.NoError(t, store.RemoveUnused(0))
	assert.DirExists(t, imageDir)

	delete(containers, "b")
	require.NoError(t, store.RemoveUnused(0))
	assert.NoDirExists(t, imageDir)

	acquire(t, store, base, "c")
	assert.DirExists(t, imageDir)
}

func TestTheGracePeriodBeginsWhenTheLastUserIsFoundGone(t *testing.T) {
	store := newStore(t, nil)
	imageDir := store.ImageDir(acquire(t, store, writeLayout(t, buildImage(t, "file")), "gone"))

	backdate(t, store, "*/users", 2*time.Hour)
	require.NoError(t, store.RemoveUnused(time.Hour))
	assert.DirExists(t, imageDir)

	backdate(t, store, "*/users", 2*time.Hour)
	require.NoError(t, store.RemoveUnused(time.Hour))
	assert.NoDirExists(t, imageDir)
}

func TestWhatAFetchHasLeftIsRemovedOnlyOnceTheFetchHasEnded(t *testing.T) {
	store := newStore(t, nil)
	partialDir := filepath.Join(store.Dir, "partial-abcd")
	require.NoError(t, os.Mkdir(partialDir, 0o700))
	require.NoError(t, store.writeBaseLink("base-1234", "missing"))
	unlock, err := store.lock(t.Context(), "partial-abcd")
	require.NoError(t, err)

	require.NoError(t, store.RemoveUnused(0))
	assert.DirExists(t, partialDir)
	assert.NoFileExists(t, filepath.Join(store.Dir, "base-1234"))

	unlock()
	require.NoError(t, store.RemoveUnused(0))
	assert.NoDirExists(t, partialDir)
}
