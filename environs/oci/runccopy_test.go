package oci

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/testing/testfiles"
)

// A runcHost has a file that stands for runc, outside the system directories.
type runcHost struct {
	runc         string
	instancesDir string
}

func newRuncHost(t *testing.T) runcHost {
	host := runcHost{runc: filepath.Join(t.TempDir(), "runc"), instancesDir: t.TempDir()}
	require.NoError(t, os.WriteFile(host.runc, []byte("old"), 0o755))
	return host
}

// giveRunc returns the file that a container gets as its runc at a boot.
func (h runcHost) giveRunc(t *testing.T, container string, p privilege) os.FileInfo {
	inst := local.Instance{Dir: filepath.Join(h.instancesDir, container)}
	require.NoError(t, os.MkdirAll(inst.Dir, 0o700))
	dir, err := runcDirFor(inst, p, h.runc, false)
	require.NoError(t, err)
	info, err := os.Stat(filepath.Join(dir, "runc"))
	require.NoError(t, err)
	return info
}

func TestContainersShareOneRuncAndKeepItThroughAnUpgrade(t *testing.T) {
	host := newRuncHost(t)
	assert.True(t, os.SameFile(host.giveRunc(t, "a", realRoot), host.giveRunc(t, "b", realRoot)))

	require.NoError(t, os.WriteFile(host.runc, []byte("upgraded"), 0o755))
	host.giveRunc(t, "b", realRoot)
	assert.Equal(t, "old", testfiles.Read(t, filepath.Join(host.instancesDir, "a/tools/runc")))
	assert.Equal(t, "upgraded", testfiles.Read(t, filepath.Join(host.instancesDir, "b/tools/runc")))
}

func TestOneRootlessContainerCannotChangeTheRuncOfAnother(t *testing.T) {
	host := newRuncHost(t)
	assert.False(t, os.SameFile(host.giveRunc(t, "a", rootless), host.giveRunc(t, "b", rootless)))
}

func TestAMachinePassesOnTheRuncThatItWasGiven(t *testing.T) {
	dir, err := runcDirFor(local.Instance{}, namespacedRoot, "/.croft/runc", true)
	require.NoError(t, err)
	assert.Equal(t, "/.croft/runc.d", dir)
}
