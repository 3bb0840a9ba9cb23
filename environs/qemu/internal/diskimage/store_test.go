package diskimage

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/testfiles"
)

var diskContent = strings.Repeat("disk", sectorSize)

func sumOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// A publisher serves the files of a directory, and counts the requests.
type publisher struct {
	*httptest.Server
	dir      string
	requests atomic.Int32
}

func newPublisher(t *testing.T) *publisher {
	p := &publisher{dir: t.TempDir()}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		http.FileServer(http.Dir(p.dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	testfiles.Write(t, filepath.Join(p.dir, "disk.img"), diskContent)
	return p
}

func link(t *testing.T, store Store, base string) (target string, _ error) {
	target = filepath.Join(t.TempDir(), "base.raw")
	_, err := store.Link(t.Context(), base, target)
	return target, err
}

func imagesIn(t *testing.T, store Store) []string {
	all, err := filepath.Glob(filepath.Join(store.Dir, "*"))
	require.NoError(t, err)
	return slices.DeleteFunc(all, func(path string) bool { return strings.HasSuffix(path, lockSuffix) })
}

func TestABaseIsAPathAURLWithItsChecksumOrAStockImage(t *testing.T) {
	for _, good := range []string{"/a.qcow2", "debian@13", "ubuntu@24.04", "https://a.test/b#sha256=" + strings.ToUpper(sumOf(""))} {
		assert.NoError(t, CheckBase(good))
	}
	for base, want := range map[string]string{
		"debian@12":                         "or one of debian@13, ubuntu@24.04",
		"disk.qcow2":                        "a path that begins with / or ./",
		"https://a.test/b?token=secret":     "base https://a.test/b needs its checksum, as in https://a.test/b#sha256=HEX",
		"https://a.test/b#sha256=abcd":      "needs its checksum",
		"https://a.test/b#md5=" + sumOf(""): "needs its checksum",
		"https://":                          "is none",
	} {
		assert.ErrorContains(t, CheckBase(base), want)
	}
}

func TestAnImageIsFetchedOnceHoweverManyMachinesWantIt(t *testing.T) {
	parts.Need(t, "qemu-img")
	server := newPublisher(t)
	store := Store{Dir: t.TempDir()}

	var starts sync.WaitGroup
	for range 5 {
		starts.Go(func() {
			target, err := link(t, store, server.URL+"/disk.img#sha256="+sumOf(diskContent))
			if assert.NoError(t, err) {
				assert.Equal(t, diskContent, testfiles.Read(t, target))
			}
		})
	}
	starts.Wait()

	assert.EqualValues(t, 1, server.requests.Load())
	require.Len(t, imagesIn(t, store), 1)

}

func TestADownloadThatIsWrongOrMissingFailsForGoodAndLeavesNothing(t *testing.T) {
	server := newPublisher(t)
	store := Store{Dir: t.TempDir()}
	for name, want := range map[string]string{"disk.img": "it has the sha256 checksum " + sumOf(diskContent), "missing": "404"} {
		_, err := link(t, store, server.URL+"/"+name+"#sha256="+sumOf("another"))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, environs.Permanent, environs.Classify(err).Kind)
	}
	assert.Empty(t, imagesIn(t, store))
}

func TestAnImageThatNamesAnotherFileIsRefused(t *testing.T) {
	parts.Need(t, "qemu-img")
	dir := t.TempDir()
	store := Store{Dir: t.TempDir()}
	testfiles.Write(t, filepath.Join(dir, "secret"), diskContent)

	for name, options := range map[string]string{"backed": "backing_fmt=raw,backing_file=secret", "split": "data_file=data", "alone": "compat=1.1"} {
		create := exec.CommandContext(t.Context(), "qemu-img", "create", "-f", "qcow2", "-o", options, name, "1M")
		create.Dir = dir
		require.NoError(t, create.Run())

		target, err := link(t, store, filepath.Join(dir, name))
		if name != "alone" {
			assert.ErrorContains(t, err, "it depends on another file", name)
			continue
		}
		require.NoError(t, err)
		assert.Len(t, testfiles.Read(t, target), 1<<20, "it is raw now")
	}
}

func TestAMachineKeepsItsImageWhenTheFileChangesAndUntilItIsGone(t *testing.T) {
	parts.Need(t, "qemu-img")
	store := Store{Dir: t.TempDir()}
	file := filepath.Join(t.TempDir(), "disk.img")
	testfiles.Write(t, file, diskContent)
	first, err := link(t, store, file)
	require.NoError(t, err)

	testfiles.Write(t, file, diskContent+diskContent)
	second, err := link(t, store, file)
	require.NoError(t, err)
	assert.Equal(t, diskContent, testfiles.Read(t, first))
	assert.Equal(t, diskContent+diskContent, testfiles.Read(t, second))

	require.NoError(t, os.Remove(first))
	require.NoError(t, store.RemoveUnused())
	assert.Len(t, imagesIn(t, store), 2)
	require.NoError(t, store.removeUnusedAt(time.Now().Add(2*copyLifetime)))
	assert.Len(t, imagesIn(t, store), 1)
}

func TestAStockImageIsLookedUpOnceADayAndOutlastsItsPublishersOutage(t *testing.T) {
	parts.Need(t, "qemu-img")
	server := newPublisher(t)
	store := Store{Dir: t.TempDir()}
	stock := stockImage{dir: server.URL + "/", file: "disk.img", list: "SUMS", algorithm: "sha256"}
	memo := filepath.Join(store.Dir, "memo.json")
	announce := func(content string) {
		testfiles.Write(t, filepath.Join(server.dir, "SUMS"), sumOf("x")+"  old-disk.img\n"+sumOf(content)+" *disk.img\n")
	}
	waitADay := func() { require.NoError(t, os.Chtimes(memo, time.Time{}, time.Now().Add(-lookupLifetime))) }
	linked := func() string {
		src, err := stock.resolve(t.Context(), memo)
		require.NoError(t, err)
		digest, err := store.linkLatest(t.Context(), src, "stock", filepath.Join(t.TempDir(), "base.raw"))
		require.NoError(t, err)
		return strings.TrimPrefix(digest, "sha256:")
	}

	_, err := stock.resolve(t.Context(), memo)
	assert.ErrorContains(t, err, "404")
	announce(diskContent)
	assert.Equal(t, sumOf(diskContent), linked())

	newer := diskContent + diskContent
	announce(newer)
	waitADay()
	assert.Equal(t, sumOf(diskContent), linked(), "the download is not the announced one yet")
	testfiles.Write(t, filepath.Join(server.dir, "disk.img"), newer)
	assert.Equal(t, sumOf(newer), linked())

	requests := server.requests.Load()
	assert.Equal(t, sumOf(newer), linked())
	assert.Equal(t, requests, server.requests.Load())

	waitADay()
	server.Close()
	assert.Equal(t, sumOf(newer), linked())
}
