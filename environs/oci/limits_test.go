package oci

import (
	"strings"
	"testing"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/environs/internal/local"
)

var fullEnforcement = enforcement{cgroup: true, cgroupPids: true, cgroupSwap: true, processRlimit: true, disk: true}

func TestEachConstraintThatDoesNotHoldIsNamed(t *testing.T) {
	host := local.Host{Cores: 2, Memory: 1024 * constraints.MiB, FreeDiskBytes: 1 << 30}
	for _, test := range []struct {
		wanted string
		means  enforcement
		want   string
	}{
		{wanted: ""},
		{wanted: "cores=2 mem=1G pids=200 root-disk=1G", means: fullEnforcement},
		{wanted: "pids=200", means: enforcement{processRlimit: true}},
		{wanted: "cores=1", want: "cores and mem cannot be enforced"},
		{wanted: "mem=64M", want: "cores and mem cannot be enforced"},
		{wanted: "pids=200", want: "pids cannot be enforced"},
		{wanted: "root-disk=1G", want: "root-disk is checked only every few seconds"},
		{wanted: "pids=501", means: fullEnforcement, want: "the host allows only 500 processes"},
		{wanted: "root-disk=2G", means: fullEnforcement, want: "the host's disk has less room than root-disk"},
		{wanted: "cores=3", means: fullEnforcement, want: "the host has only 2 cores"},
		{wanted: "mem=900G", means: fullEnforcement, want: "the host has only 1G of memory"},
	} {
		wanted, err := constraints.Parse(test.wanted)
		require.NoError(t, err)
		cause, _, _ := strings.Cut(strings.Join(test.means.shortfalls(wanted, host, 500), "; "), ":")
		assert.Equal(t, test.want, cause, test.wanted)
	}
}

func TestConstraintsBecomeTheLimitsThatTheHostCanEnforce(t *testing.T) {
	wanted := constraints.Value{Cores: 2, Mem: 64 * constraints.MiB, Pids: 200}
	assert.Nil(t, enforcement{}.resources(wanted))
	assert.Nil(t, enforcement{}.rlimits(wanted))
	assert.Equal(t, []string{"CROFT_LIMITS=shared-disk"}, enforcement{}.limitsEnv(wanted))

	limits := fullEnforcement.resources(wanted)
	assert.EqualValues(t, 2*(*limits.CPU.Period), *limits.CPU.Quota)
	assert.EqualValues(t, 64<<20, *limits.Memory.Limit)
	assert.EqualValues(t, 64<<20, *limits.Memory.Swap, "swap adds nothing to mem")
	assert.EqualValues(t, 200, limits.Pids.Limit)
	assert.EqualValues(t, 200, fullEnforcement.rlimits(wanted)[0].Hard)
	assert.Equal(t, []string{"CROFT_LIMITS=mem pids root-disk"}, fullEnforcement.limitsEnv(wanted))

	plain := enforcement{cgroup: true}.resources(wanted)
	assert.Nil(t, plain.Memory.Swap)
	assert.Nil(t, plain.Pids)
}

func TestWithoutADiskOfItsOwnTheAgentAndALimitOnFilesHoldRootDisk(t *testing.T) {
	wanted := constraints.Value{RootDisk: 100 * constraints.MiB}
	assert.Equal(t, []string{"CROFT_DISK_BYTES=104857600", "CROFT_LIMITS=shared-disk"}, enforcement{}.limitsEnv(wanted))
	assert.Equal(t, []specs.POSIXRlimit{{Type: "RLIMIT_FSIZE", Soft: 100 << 20, Hard: 100 << 20}}, enforcement{}.rlimits(wanted))
	assert.Empty(t, enforcement{disk: true}.rlimits(wanted))
}

func TestProcessesAreBoundedByDefault(t *testing.T) {
	limits := fullEnforcement.resources(constraints.Value{})
	assert.EqualValues(t, 4096, limits.Pids.Limit)
	assert.Nil(t, limits.Memory)
	assert.Nil(t, limits.CPU)
}
