package oci

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/pivot"
	"github.com/croftworks/croft/internal/durable"
)

// Paths inside a container.
const (
	toolsDir  = "/.croft"
	agentPath = toolsDir + "/croft"

	// runcPath is a link into runcDir, which is a mount.
	runcPath = toolsDir + "/runc"
	runcDir  = toolsDir + "/runc.d"
)

// sharedRoots is where real root keeps the containers' root directories. runc
// must reach them as the container's user, which it cannot under a private home.
// They hold only mount points, and are made again at each boot.
const sharedRoots = "/run/croft-oci"

var (
	// systemDirs come from the host, read-only, as directories or as links.
	systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

	// publicEtc are the directories of the host's /etc that programs need and
	// that have no secrets. They are mounted read-only.
	publicEtc = []string{"/etc/alternatives", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"}

	// copiedEtc are the files that are copied from the host.
	copiedEtc = []string{"/etc/os-release", "/etc/ld.so.cache", "/etc/services", "/etc/protocols"}

	// privateDirs are the container's own, and writable.
	privateDirs = []string{"/etc", "/root", "/home", "/tmp", "/var"}
)

func privatePath(in local.Instance, path string) string {
	return filepath.Join(in.Dir, "layer", "files", path)
}

// A tree makes files for a container's root, and stops at the first error.
type tree struct {
	base string
	user user
	err  error
}

func (t *tree) make(path string, mode fs.FileMode, create func(path string) error) {
	if t.err != nil {
		return
	}
	path = filepath.Join(t.base, path)
	t.err = create(path)
	if t.err == nil {
		t.err = t.user.give(path)
	}
	if t.err == nil && mode != 0 {
		t.err = os.Chmod(path, mode) // whatever the umask is
	}
}

func (t *tree) dir(path string, mode fs.FileMode) {
	t.make(path, mode, func(path string) error { return os.MkdirAll(path, 0o700) })
}

func (t *tree) file(path, content string) {
	t.make(path, 0o644, func(path string) error { return os.WriteFile(path, []byte(content), 0o600) })
}

func (t *tree) link(path, target string) {
	t.make(path, 0, func(path string) error { return os.Symlink(target, path) })
}

func (r *runtime) Prepare(ctx context.Context, in local.Instance, agent launch.Agent) error {
	n := r.networkOf(in)
	if n.bridged() {
		if err := r.canBridge(n); err != nil {
			return &environs.Error{Kind: environs.Permanent, Err: err}
		}
		if err := n.reroute(in, &agent.Controller); err != nil {
			return err
		}
	}
	t := tree{base: privatePath(in, "/"), user: r.user}
	if in.Base == local.HostBase {
		t.hostBase()
	} else if err := r.prepareLayer(ctx, in); err != nil {
		return err
	}
	t.dir("/", 0o755)
	t.dir("/etc", 0o755)
	t.file("/etc/hostname", in.Name+"\n")
	t.file("/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n127.0.1.1 %s\n::1 localhost\n", in.Name))
	t.file("/etc/resolv.conf", n.resolvers())

	t.base = agentDirPath(in)
	t.dir("/", 0o700)
	t.make(launch.AgentFile, 0, func(path string) error { return durable.WriteJSON(path, agent) })
	return errors.Annotate(t.err, "cannot prepare the instance's files")
}

// agentDirPath is outside the container's layer, since the layers of its own containers
// cannot be on one.
func agentDirPath(in local.Instance) string { return filepath.Join(in.Dir, "agent") }

// hostBase makes what a container needs besides the host's programs.
func (t *tree) hostBase() {
	for _, dir := range []string{"/etc", "/home", "/var", "/var/lib", "/var/log", "/var/cache"} {
		t.dir(dir, 0o755)
	}
	t.dir("/root", 0o700)
	t.dir("/tmp", 0o777|fs.ModeSticky)
	t.dir("/var/tmp", 0o777|fs.ModeSticky)
	t.link("/var/run", "/run")

	t.file("/etc/passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/usr/sbin/nologin\n")
	t.file("/etc/group", "root:x:0:\ntty:x:5:\nnogroup:x:65534:\n")
	t.file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	for _, path := range copiedEtc {
		if content, err := os.ReadFile(path); err == nil {
			t.file(path, string(content))
		}
	}
}

func (r *runtime) rootPath(in local.Instance) string {
	if r.user == realRoot {
		return filepath.Join(sharedRoots, string(in.ID))
	}
	return filepath.Join(in.Dir, "root")
}

// makeRoot makes the container's root directory, and returns those of the system
// directories that need a mount.
func (r *runtime) makeRoot(in local.Instance) (mounted []string, err error) {
	t := tree{base: r.rootPath(in), user: r.user}
	// Whoever removes the last root also removes their parent, at any moment.
	for range 10 {
		t.err = nil
		t.dir("/", 0o755)
		if !errors.Is(t.err, fs.ErrNotExist) {
			break
		}
	}
	if t.err == nil && r.user == realRoot {
		t.err = os.Chmod(sharedRoots, 0o711)
	}
	t.dir(toolsDir, 0o755)
	t.link(runcPath, runcDir+"/runc")
	if in.Base != local.HostBase {
		// A croft that is not static needs the image's libraries before it has changed the root.
		for _, dir := range systemDirs {
			t.link(dir, pivot.NewRoot+dir)
		}
		return nil, errors.Trace(t.err)
	}
	for _, dir := range systemDirs {
		if target, err := os.Readlink(dir); err == nil {
			t.link(dir, target)
		} else if isDir(dir) {
			mounted = append(mounted, dir)
		}
	}
	return mounted, errors.Trace(t.err)
}

func (r *runtime) removeRoot(in local.Instance) error {
	err := os.RemoveAll(r.rootPath(in))
	if r.user == realRoot {
		_ = os.Remove(sharedRoots) // it stays while it has others
	}
	return errors.Trace(err)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
