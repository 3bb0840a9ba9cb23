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

// The root of a container with an image is an overlay of its private files on that image.
// It is mounted inside the container, so the host has no mount that could be left behind.
// The package pivot says how it becomes the root.

func imageLink(in local.Instance) string { return filepath.Join(in.Dir, "image") }

func (r *runtime) prepareLayer(ctx context.Context, in local.Instance) error {
	id, err := r.images.Acquire(ctx, in.Base, r.config.Load().logins, string(in.ID))
	if err != nil {
		return errors.Annotatef(err, "cannot get the image %s", in.Base)
	}
	if err := r.checkAgentRuns(in.Base, filepath.Join(r.images.Dir, string(id))); err != nil {
		return err
	}
	t := tree{base: filepath.Dir(privatePath(in, "/")), user: r.user}
	t.dir("/", 0o700)
	t.dir("/work", 0o700)
	if t.err != nil {
		return errors.Trace(t.err)
	}
	return errors.Trace(os.Symlink(filepath.Join("..", "images", string(id)), imageLink(in)))
}

func (r *runtime) checkAgentRuns(base, dir string) error {
	agent, err := r.agentBinary(launch.Here())
	if err != nil {
		return errors.Trace(err)
	}
	if loader := linkage.Loader(agent); loader != "" {
		if _, err := os.Lstat(filepath.Join(image.Files(dir), loader)); err != nil {
			return &environs.Error{Kind: environs.Permanent, Err: errors.Errorf("the image %s lacks %s: %s", base, loader, linkage.NotStatic)}
		}
	}
	return nil
}

var optionEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`)

// layerMounts makes the overlay in the staging root. It first binds both parts there, where the
// container's user can reach them even if the home is private.
func (r *runtime) layerMounts(in local.Instance) []specs.Mount {
	root := optionEscaper.Replace(r.rootPath(in))
	return []specs.Mount{
		bind(image.Files(imageLink(in)), "/image", "ro"),
		bind(filepath.Dir(privatePath(in, "/")), "/layer", "rw"),
		{Destination: pivot.NewRoot, Type: "overlay", Source: "overlay", Options: []string{
			"lowerdir=" + root + "/image", "upperdir=" + root + "/layer/files", "workdir=" + root + "/layer/work", "userxattr",
		}},
	}
}

// imageMountPoints are the mounts that a container takes from its staging root into its image.
var imageMountPoints = []string{"/proc", "/dev", "/run", cgroupRoot, toolsDir, launch.AgentDir}

// firstCommand returns what runc is to start, so that the container runs a command in its own root.
func firstCommand(in local.Instance, command []string) []string {
	if in.Base == local.HostBase {
		return command
	}
	return pivot.Command(agentPath, imageMountPoints, command)
}

const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment returns that of the container's first process.
func environment(in local.Instance) ([]string, error) {
	if in.Base == local.HostBase {
		return []string{"PATH=" + toolsDir + ":" + usualPath, "HOME=/root"}, nil
	}
	env, err := image.Environment(imageLink(in))
	has := func(prefix string) int {
		return slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, prefix) })
	}
	if has("PATH=") < 0 {
		env = append(env, "PATH="+usualPath)
	}
	if has("HOME=") < 0 {
		env = append(env, "HOME=/root")
	}
	// The image's own runc comes first: it fits the image's libraries.
	env[has("PATH=")] += ":" + toolsDir
	return env, err
}
