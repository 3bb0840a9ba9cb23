// Package image fetches container images, and keeps one unpacked copy of each for all containers.
// Begin reading at [Store.Acquire].
//
// A store is a directory, which several processes may share. It has:
//
//	ID/files       an image's root directory; ID is the digest of the image's config
//	ID/env.json    the image's environment variables
//	ID/digest      the digest by which users know the image
//	ID/users/NAME  an empty file for each container that uses the image
//	base-HASH      a link to the ID that a base, or the digest behind a tag, had when last looked up
//	partial-ID     an image that is being unpacked, which a rename turns into ID
//	lock-*         lock files
//
// Using an image needs no lock. The removal of an image begins with that of its directory "users",
// which the kernel refuses while that directory has a file. Once the directory is gone, no
// container can add a file to it.
package image

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/remove"
)

// ID names an image in its store.
type ID string

// Owners sets those properties of an unpacked file that depend on which ids containers have.
type Owners interface {
	// Chown sets a file's owner on the host, so that containers see the given user and group.
	Chown(path string, uid, gid int) error

	// SetCapabilities gives a file the capabilities in an attribute security.capability, in such a
	// way that they hold only inside containers.
	SetCapabilities(path string, attribute []byte) error

	// Finish is called when all layers have been unpacked below root.
	Finish(ctx context.Context, root string) error
}

// Store has the images of one host.
type Store struct {
	// Dir is the store's directory. It need not exist yet.
	Dir string

	// ContainerExists reports whether a container that has acquired an image still exists.
	ContainerExists func(container string) bool

	// NewOwners returns what is given each file of one image.
	NewOwners func() Owners
}

// The names of the files in a store, which the package's comment explains.
const (
	filesName  = "files"
	envName    = "env.json"
	usersName  = "users"
	digestName = "digest"

	baseLinkPrefix = "base-"
	partialPrefix  = "partial-"
	lockPrefix     = "lock-"
)

// tagLifetime is how long a tag is taken to name the same image, before its registry is asked
// again.
const tagLifetime = time.Minute

// ImageDir returns the directory of an image in the store.
func (s Store) ImageDir(id ID) string { return filepath.Join(s.Dir, string(id)) }

// FilesDir returns the root directory of the image in imageDir.
func FilesDir(imageDir string) string { return filepath.Join(imageDir, filesName) }

// Digest returns the digest that a registry had for the image in imageDir when it was fetched. For an
// image from a file, it is that of the image's config, which Docker calls the image's id. It is "" for
// an image that release 0.1.0 has fetched, and that nobody has looked up since.
func Digest(imageDir string) string {
	digest, _ := os.ReadFile(filepath.Join(imageDir, digestName))
	return string(digest)
}

// Environment returns the NAME=VALUE pairs that the image in imageDir sets.
func Environment(imageDir string) ([]string, error) {
	data, err := os.ReadFile(filepath.Join(imageDir, envName))
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the image")
	}
	var env []string
	if err := json.Unmarshal(data, &env); err != nil {
		return nil, errors.Annotate(err, "cannot read the image")
	}
	return env, nil
}

// Acquire returns the image that a base names, and fetches it if need be. The store keeps the image
// for as long as the container exists.
func (s Store) Acquire(ctx context.Context, base string, logins Logins, container string) (ID, error) {
	src, err := newSource(base, logins)
	if err != nil {
		return "", permanent(err)
	}
	link := baseLinkName(src)
	knownID, isRecent := s.readBaseLink(link)
	if isRecent || src.immutable {
		if err := s.addUser(knownID, container); err == nil {
			return knownID, nil
		}
	}

	environs.ReportProgress(ctx, "fetching the image "+base)
	unlock, err := s.lock(ctx, link)
	if err != nil {
		return "", err
	}
	defer unlock()

	// Another start may have fetched the image while this one waited for the lock.
	knownID, isRecent = s.readBaseLink(link)
	if isRecent {
		if err := s.addUser(knownID, container); err == nil {
			return knownID, nil
		}
	}

	id, err := s.fetchOrReuse(ctx, src, knownID, container)
	if err != nil {
		return "", err
	}
	if err := s.writeBaseLink(link, id); err != nil {
		return "", err
	}
	return id, nil
}

// fetchOrReuse gets a source's current image for a container. The manifest of a tag is fetched only
// if the store lacks the image for the digest that the tag has now.
func (s Store) fetchOrReuse(ctx context.Context, src source, knownID ID, container string) (ID, error) {
	if src.pin == nil {
		return s.fetchAsNamed(ctx, src, knownID, container)
	}
	pinned, err := src.pin(ctx)
	if errors.HasType[net.Error](err) {
		return s.reuseInOutage(ctx, src.classify(ctx, err), knownID, container)
	}
	if err != nil {
		// Not every registry answers a HEAD in full, and only the answer to a GET explains a refusal.
		return s.fetchAsNamed(ctx, src, knownID, container)
	}

	digestLink := baseLinkName(pinned)
	pinnedID, _ := s.readBaseLink(digestLink)
	if err := s.addUser(pinnedID, container); err == nil {
		return pinnedID, nil
	}

	img, err := pinned.open(ctx)
	if errors.HasType[net.Error](err) || isRateLimit(err) {
		return s.reuseInOutage(ctx, src.classify(ctx, err), knownID, container)
	}
	if err != nil {
		// Some registries and mirrors report a wrong digest, or serve a manifest only by its tag.
		// Nothing shows then that the image is the digest's, so the digest gets no link.
		return s.fetchAsNamed(ctx, src, knownID, container)
	}
	id, err := s.addImage(ctx, img, pinned.digest, container)
	if err != nil {
		return "", src.classify(ctx, err)
	}
	// If the digest's link cannot be written, that costs only one more fetch of the manifest.
	_ = s.writeBaseLink(digestLink, id)
	return id, nil
}

// fetchAsNamed gets a source's image for a container, without turning a tag into a digest first.
func (s Store) fetchAsNamed(ctx context.Context, src source, knownID ID, container string) (ID, error) {
	img, err := src.open(ctx)
	if err != nil {
		return s.reuseInOutage(ctx, src.classify(ctx, err), knownID, container)
	}
	id, err := s.addImage(ctx, img, src.digest, container)
	if err != nil {
		return "", src.classify(ctx, err)
	}
	return id, nil
}

// reuseInOutage returns the image knownID that a source had earlier, if the source cannot be reached
// just now and the store still has that image. Otherwise it returns the source's failure. A registry
// that is down must not keep a machine from an image that its host already has.
func (s Store) reuseInOutage(ctx context.Context, failure error, knownID ID, container string) (ID, error) {
	isOutage := environs.Classify(failure).Kind != environs.Permanent && ctx.Err() == nil
	if !isOutage {
		return "", failure
	}
	if err := s.addUser(knownID, container); err != nil {
		return "", failure
	}
	return knownID, nil
}

// baseLinkName returns the name of the link that remembers a source's image.
func baseLinkName(src source) string {
	sum := sha256.Sum256([]byte(src.key))
	return baseLinkPrefix + hex.EncodeToString(sum[:16])
}

// readBaseLink returns the image that a base had when it was last looked up, or "" if it never was.
// It also reports whether that look-up is more recent than the tagLifetime.
func (s Store) readBaseLink(name string) (id ID, isRecent bool) {
	path := filepath.Join(s.Dir, name)
	target, err := os.Readlink(path)
	if err != nil {
		return "", false
	}
	info, err := os.Lstat(path)
	if err != nil {
		return ID(target), false
	}
	return ID(target), time.Since(info.ModTime()) < tagLifetime
}

// writeBaseLink records a look-up. The link is always made anew, since its time is that of the
// look-up. It is replaced in one step, since a tag's look-up writes the link of a digest without
// holding that link's lock.
func (s Store) writeBaseLink(name string, id ID) error {
	path := filepath.Join(s.Dir, name)
	// A draft that is left behind has a link's prefix, so RemoveUnused removes it after its image.
	draft := path + "." + rand.Text()
	if err := os.Symlink(string(id), draft); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.Rename(draft, path))
}

// addUser records that a container uses an image, which keeps the image from being removed. It
// fails if the store does not have the image, or has begun to remove it.
func (s Store) addUser(id ID, container string) error {
	if id == "" {
		return errors.NotFound
	}
	return os.WriteFile(filepath.Join(s.ImageDir(id), usersName, container), nil, 0o600)
}

// addImage unpacks an image into the store, unless it is there already, with container as a user.
func (s Store) addImage(ctx context.Context, img v1.Image, registryDigest, container string) (ID, error) {
	config, digest, err := readConfig(img)
	if err != nil {
		return "", err
	}
	id := ID(digest.Hex)
	knownDigest := []byte(cmp.Or(registryDigest, digest.String()))

	// The lock of the base is not enough, since two bases may name the same image.
	unlock, err := s.lock(ctx, partialName(id))
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := s.addUser(id, container); err == nil {
		if Digest(s.ImageDir(id)) != "" {
			return id, nil
		}
		return id, durable.WriteFile(filepath.Join(s.ImageDir(id), digestName), knownDigest)
	}

	partialDir := filepath.Join(s.Dir, partialName(id))
	// Whatever cannot be removed here after a failure is left to RemoveUnused.
	defer func() { _ = remove.All(partialDir) }()
	if err := s.writeImageDir(ctx, partialDir, img, config, container); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(partialDir, digestName), knownDigest, 0o600); err != nil {
		return "", err
	}
	if err := syncFileSystem(partialDir); err != nil {
		return "", err
	}
	// A removal of the same image may have been cut short, and have left part of its directory.
	if err := remove.All(s.ImageDir(id)); err != nil {
		return "", err
	}
	if err := os.Rename(partialDir, s.ImageDir(id)); err != nil {
		return "", errors.Trace(err)
	}
	return id, nil
}

func partialName(id ID) string { return partialPrefix + string(id) }

// writeImageDir unpacks an image into dir, with container as its first user.
func (s Store) writeImageDir(
	ctx context.Context, dir string, img v1.Image, config *v1.ConfigFile, container string,
) error {
	// An earlier fetch may have been cut short.
	if err := remove.All(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, usersName), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, usersName, container), nil, 0o600); err != nil {
		return err
	}

	env, err := json.Marshal(config.Config.Env)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, envName), env, 0o600); err != nil {
		return err
	}
	owners := s.NewOwners()
	if err := unpack(ctx, img, config, FilesDir(dir), owners); err != nil {
		return err
	}
	return owners.Finish(ctx, FilesDir(dir))
}

// lock waits for the lock that guards an entry of the store: a base's link, or a partial image.
func (s Store) lock(ctx context.Context, entryName string) (unlock func(), err error) {
	const retryInterval = 10 * time.Millisecond
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, errors.Trace(err)
	}
	lock := s.lockFor(entryName)
	if _, err := lock.TryLockContext(ctx, retryInterval); err != nil {
		return nil, errors.Trace(err)
	}
	return func() { _ = lock.Close() }, nil
}

// lockFor returns the lock for an entry named KIND-HASH. Entries of one kind share a lock if their
// hashes end in the same two digits. So there are few lock files, and none ever needs to be
// removed.
func (s Store) lockFor(entryName string) *flock.Flock {
	kind, _, _ := strings.Cut(entryName, "-")
	lastDigits := entryName[len(entryName)-2:]
	return flock.New(filepath.Join(s.Dir, lockPrefix+kind+"-"+lastDigits))
}
