package oci

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
	"github.com/croftworks/croft/environs/oci/internal/pivot"
	"github.com/croftworks/croft/internal/linkage"
)

// A container with an image has an overlay as its root: its writableDir on top of the image. The
// overlay is mounted inside the container, so it ends with that.
// runc starts the container in a temporary "staging" root, and the package pivot then makes the
// overlay the real root.

// imageLink is the path of the link from an instance to its image's directory in the store.
func imageLink(inst local.Instance) string { return filepath.Join(inst.Dir, "image") }

// acquireImage fetches the container's image, and links the instance to it.
func (r *runcRuntime) acquireImage(ctx context.Context, inst local.Instance, store image.Store) error {
	id, err := store.Acquire(ctx, inst.Base, r.config.Load().logins, string(inst.ID))
	if err != nil {
		return errors.Annotatef(err, "cannot get the image %s", inst.Base)
	}
	if err := r.checkAgentCanRunIn(inst.Base, store.ImageDir(id)); err != nil {
		return err
	}
	// The link is relative, so that it survives a move of Croft's home.
	return errors.Trace(os.Symlink(filepath.Join("..", filepath.Base(store.Dir), string(id)), imageLink(inst)))
}

// imageDigest returns the digest of the image of the instance in a directory, or "" if that has none.
func imageDigest(instanceDir string) string {
	imageDir, err := filepath.EvalSymlinks(imageLink(local.Instance{Dir: instanceDir}))
	if err != nil {
		return ""
	}
	return image.Digest(imageDir)
}

// checkAgentCanRunIn refuses an image that lacks the dynamic loader of an agent that is not static.
func (r *runcRuntime) checkAgentCanRunIn(base, imageDir string) error {
	agentBinary, err := r.agentBinary(launch.Here())
	if err != nil {
		return errors.Trace(err)
	}
	loader := linkage.Loader(agentBinary)
	if loader == "" {
		return nil
	}
	if !pathExists(filepath.Join(image.FilesDir(imageDir), loader)) {
		cause := errors.Errorf("the image %s lacks %s: %s", base, loader, linkage.NotStatic)
		return &environs.Error{Kind: environs.Permanent, Err: cause}
	}
	return nil
}

// overlayOptionEscaper escapes the characters that have a meaning in an overlay's options.
var overlayOptionEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`)

// overlayMounts returns the mounts that make the overlay in the staging root. They first bind the
// image and the layer into the staging root, where the container's user can reach them even if
// Croft's home is private.
func (r *runcRuntime) overlayMounts(inst local.Instance) []specs.Mount {
	stagingRoot := overlayOptionEscaper.Replace(r.rootDir(inst))
	return []specs.Mount{
		bindReadOnly(imageFilesDir(inst), "/image"),
		bindWritable(layerDir(inst), "/layer"),
		{
			Destination: pivot.NewRoot,
			Type:        "overlay",
			Source:      "overlay",
			Options: []string{
				"lowerdir=" + stagingRoot + "/image",
				"upperdir=" + stagingRoot + "/layer/files",
				"workdir=" + stagingRoot + "/layer/work",
				// In a user namespace, the overlay must keep its attributes in user.*, not
				// trusted.*.
				"userxattr",
			},
		},
	}
}

// carriedMountPoints are the mounts that a container takes from its staging root into the overlay.
var carriedMountPoints = []string{"/proc", "/dev", "/run", cgroupRoot, toolsDir, launch.AgentDir}

// firstCommand returns what runc must start, so that command runs in the container's real root.
func firstCommand(inst local.Instance, command []string) []string {
	if inst.Base == local.HostBase {
		return command
	}
	return pivot.Command(agentPath, carriedMountPoints, command)
}

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// containerEnvironment returns the environment of the container's first process.
func containerEnvironment(inst local.Instance) ([]string, error) {
	if inst.Base == local.HostBase {
		return []string{"PATH=" + toolsDir + ":" + defaultPath, "HOME=/root"}, nil
	}
	env, err := image.Environment(imageLink(inst))
	if err != nil {
		return nil, err
	}
	return completeEnvironment(env), nil
}

// completeEnvironment gives an image's environment a PATH and a HOME if it lacks them, and puts
// toolsDir on the PATH.
func completeEnvironment(env []string) []string {
	indexOf := func(name string) int {
		return slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	}
	if indexOf("PATH") < 0 {
		env = append(env, "PATH="+defaultPath)
	}
	if indexOf("HOME") < 0 {
		env = append(env, "HOME=/root")
	}
	// toolsDir goes last, so that the image's own runc, which fits the image's libraries, is
	// preferred.
	env[indexOf("PATH")] += ":" + toolsDir
	return env
}
