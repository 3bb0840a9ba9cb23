package oci

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestACgroupsFilesAreRead(t *testing.T) {
	dir := t.TempDir()
	assert.False(t, canLimitCPUAndMemory(dir))
	for controllers, want := range map[string]bool{"cpu io memory\n": true, "cpuset memory\n": false, "cpu\n": false} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "cgroup.controllers"), []byte(controllers), 0o600))
		assert.Equal(t, want, canLimitCPUAndMemory(dir), controllers)
	}

	require.NoError(t, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("1\n0\n42\n"), 0o600))
	assert.Equal(t, []int{1, 42}, processesIn(dir))
}

func TestRuncsGlobalFlagsComeBeforeItsCommand(t *testing.T) {
	inst := local.Instance{ID: "croft-a", Dir: "/a"}
	assert.Equal(t, []string{"run", "--no-new-keyring", "--bundle", "/a", "croft-a"}, runArguments(inst, runOptions{}))
	assert.Equal(t,
		[]string{
			"--systemd-cgroup", "run", "--no-new-keyring", "--bundle", "/a",
			"--detach", "--pid-file", "/a/runc/pid", "croft-a",
		},
		runArguments(inst, runOptions{cgroup: cgroup{systemdDir: cgroupRoot}, detach: true}))
}

func TestOnlyTheMessageOfRuncsLogIsShown(t *testing.T) {
	exitErr := errors.New("exit status 1")
	assert.EqualError(t, runcError(exitErr, `time="now" level=error msg="cannot mount \"/proc\""`),
		`runc failed (exit status 1): cannot mount "/proc"`)
	assert.EqualError(t, runcError(exitErr, "killed"), "runc failed (exit status 1): killed")
}

func TestAContainerWhoseRecordAPowerCutHasEmptiedCanBeHalted(t *testing.T) {
	r, inst := newPrepared(t, false)
	testfiles.Write(t, filepath.Join(runcStateDir(inst), string(inst.ID), "state.json"), "")

	require.NoError(t, r.Halt(t.Context(), inst))
	assert.NoDirExists(t, runcStateDir(inst))
}
