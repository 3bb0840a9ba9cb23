package oci

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/testing/testfiles"
)

// newPrepared returns a rootless runtime, and an instance that the runtime has prepared. A rootless
// runtime changes no owner and stays inside the instance's directory, so any user can test it.
func newPrepared(t *testing.T, fromImage bool) (*runcRuntime, local.Instance) {
	scratch := t.TempDir()
	container := trial{agentBinary: "/opt/croft", fromImage: fromImage}
	r := container.newRuntime(scratch)
	r.privilege = rootless
	r.images.NewOwners = rootless.sharedIDs().newOwners

	inst, err := container.newInstance(scratch)
	require.NoError(t, err)
	require.NoError(t, r.Prepare(t.Context(), inst, launch.Agent{JoinSecret: "join-me"}))
	return r, inst
}

func mountPoints(mounts []specs.Mount) []string {
	var destinations []string
	for _, mount := range mounts {
		destinations = append(destinations, mount.Destination)
	}
	return destinations
}

func TestAMachinesSubnetNeedsABridgeButTheCloudsDoesNot(t *testing.T) {
	config := environs.Config{Settings: model.Settings{"network": "bridge", "subnet": "10.1.0.0/16"}}
	opened, err := Provider{}.Open(environs.OpenParams{Dir: t.TempDir(), Config: config})
	require.NoError(t, err)
	check := opened.(environs.Checker).Check

	assert.NoError(t, check(machine.Spec{Base: "debian:12", Settings: machine.Overrides{"subnet": "10.2.0.0/16"}}))
	assert.NoError(t, check(machine.Spec{Base: "host", Settings: machine.Overrides{"network": "host"}}))
	assert.EqualError(t, check(machine.Spec{Settings: machine.Overrides{"network": "host", "subnet": "10.2.0.0/16"}}),
		"a subnet is for network=private or network=bridge")
	assert.ErrorContains(t, check(machine.Spec{Base: "Not An Image"}), "is not host, an image")
}

func TestARefusedConfigIsNotApplied(t *testing.T) {
	opened, err := Provider{}.Open(environs.OpenParams{Dir: t.TempDir()})
	require.NoError(t, err)
	require.Error(t, opened.SetConfig(environs.Config{Settings: model.Settings{"network": "none"}}))
	assert.NoError(t, opened.(environs.Checker).Check(machine.Spec{}))
}

func TestAContainerOnTheHostBaseHasItsOwnSystemFiles(t *testing.T) {
	_, inst := newPrepared(t, false)
	assert.Equal(t, "probe\n", testfiles.Read(t, filepath.Join(inst.Dir, "layer/files/etc/hostname")))
	assert.Contains(t, testfiles.Read(t, filepath.Join(inst.Dir, "layer/files/etc/passwd")), "root:x:0:0:")
	assert.Contains(t, testfiles.Read(t, filepath.Join(inst.Dir, "agent/agent.json")), "join-me")

	for name, want := range map[string]fs.FileMode{
		"layer/files":           fs.ModeDir | 0o755,
		"layer/files/root":      fs.ModeDir | 0o700,
		"layer/files/tmp":       fs.ModeDir | fs.ModeSticky | 0o777,
		"layer/files/etc/hosts": 0o644,
		"agent":                 fs.ModeDir | 0o700,
		"agent/agent.json":      0o600,
	} {
		info, err := os.Lstat(filepath.Join(inst.Dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode(), name)
	}
}

func TestAContainerWithAnImageKeepsTheImagesSystemFiles(t *testing.T) {
	_, inst := newPrepared(t, true)
	assert.NoFileExists(t, filepath.Join(inst.Dir, "layer/files/etc/passwd"))
	assert.FileExists(t, filepath.Join(inst.Dir, "layer/files/etc/hosts"))
	assert.DirExists(t, filepath.Join(inst.Dir, "layer/work"))
	assert.DirExists(t, filepath.Join(inst.Dir, "image/files"))
}

func TestOnlyAContainersOwnDirectoriesAreWritable(t *testing.T) {
	for _, fromImage := range []bool{false, true} {
		r, inst := newPrepared(t, fromImage)
		systemDirsToMount, err := r.makeRoot(inst, rootless.sharedIDs())
		require.NoError(t, err)
		mounts, err := r.mounts(inst, rootless.sharedIDs(), systemDirsToMount, nil)
		require.NoError(t, err)

		for _, mount := range mounts {
			if mount.Type == "bind" && !slices.Contains(mount.Options, "ro") {
				assert.True(t, strings.HasPrefix(mount.Source, inst.Dir+"/"), "%s is writable", mount.Source)
			}
		}
		assert.Equal(t, !fromImage, slices.Contains(mountPoints(mounts), "/usr"))
		assert.Equal(t, fromImage, slices.Contains(mountPoints(mounts), "/rootfs"))
		assert.Equal(t, "/var/lib/croft", mounts[len(mounts)-1].Destination, "no later mount hides the agent's")

		require.NoError(t, r.removeRoot(inst))
		assert.NoDirExists(t, r.rootDir(inst))
	}
}

func TestInstancesMustNotBeKeptWhereContainersCanReadThem(t *testing.T) {
	shared, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	inst := local.Instance{Dir: filepath.Join(shared, "home")}
	require.NoError(t, os.Mkdir(inst.Dir, 0o700))

	err = (&runcRuntime{privilege: rootless}).checkHiddenFromContainers(inst, []string{shared})
	assert.ErrorContains(t, err, "which every machine can read")
	assert.NoError(t, (&runcRuntime{privilege: rootless}).checkHiddenFromContainers(inst, []string{shared + "/ho"}))
	assert.NoError(t, (&runcRuntime{privilege: realRoot}).checkHiddenFromContainers(inst, []string{shared}))
}

func TestOnlyAContainerOnABridgeMayAdministerANetwork(t *testing.T) {
	ownNetwork := specs.LinuxNamespace{Type: specs.NetworkNamespace}
	assert.NotContains(t, namespacesFor(network{kind: hostNetwork}), ownNetwork)
	assert.NotContains(t, capabilitiesFor(network{kind: hostNetwork}).Bounding, "CAP_NET_ADMIN")
	assert.Contains(t, namespacesFor(network{kind: bridgeNetwork}), ownNetwork)
	assert.Contains(t, capabilitiesFor(network{kind: bridgeNetwork}).Effective, "CAP_NET_ADMIN")
}

func TestAnOverlaysPathsAreEscaped(t *testing.T) {
	mounts := (&runcRuntime{privilege: rootless}).overlayMounts(local.Instance{Dir: `/a,b:c\d`})
	assert.Equal(t, `lowerdir=/a\,b\:c\\d/root/image`, mounts[len(mounts)-1].Options[0])
}

func TestOnlyAContainerWithAnImageChangesItsRootFirst(t *testing.T) {
	command := []string{"sh"}
	assert.Equal(t, command, firstCommand(local.Instance{Base: "host"}, command))
	assert.Equal(t, []string{"/.croft/croft", "pivot-root"}, firstCommand(local.Instance{Base: "debian"}, command)[:2])
}

func TestAnImagesEnvironmentIsKeptAndCompleted(t *testing.T) {
	assert.Equal(t,
		[]string{"HOME=/home/app", "PATH=/app/bin:/.croft"},
		completeEnvironment([]string{"HOME=/home/app", "PATH=/app/bin"}))
	assert.Equal(t,
		[]string{"PATHS=x", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/.croft", "HOME=/root"},
		completeEnvironment([]string{"PATHS=x"}))
}
