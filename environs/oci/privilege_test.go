package oci

import (
	"testing"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/stretchr/testify/assert"
)

func TestThePrivilegeFollowsFromTheUserAndItsIDMap(t *testing.T) {
	const wholeHost = "         0          0 4294967295\n"
	for _, test := range []struct {
		uid    int
		uidMap string
		want   privilege
	}{
		{uid: 0, uidMap: wholeHost, want: realRoot},
		{uid: 1000, uidMap: wholeHost, want: rootless},
		{uid: 0, uidMap: "0 1879048192 65536\n", want: namespacedRoot},
		{uid: 0, uidMap: "0 100000 10000\n", want: namespacedRoot},
		{uid: 0, uidMap: "0 100000 9999\n", want: rootless},
		{uid: 0, uidMap: "0 1000 1\n", want: rootless},
		{uid: 0, uidMap: "0 1000 1\n1 100000 65536\n", want: rootless},
		{uid: 0, uidMap: "", want: rootless},
	} {
		assert.Equal(t, test.want, privilegeOf(test.uid, test.uidMap), "%+v", test)
	}
}

func TestAContainersRootIsNeverTheHostsRealRoot(t *testing.T) {
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 0x6FFF0000, Size: 65536}}, realRoot.idMapping(0))
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 0, Size: 65536}}, namespacedRoot.idMapping(0))
	assert.Equal(t, []specs.LinuxIDMapping{{HostID: 1000, Size: 1}}, rootless.idMapping(1000))
}

func TestAnIDOutsideTheContainersRangeIsNobody(t *testing.T) {
	for containerID, want := range map[int]int{0: 0, 65535: 65535, 65536: 65534, -1: 65534} {
		assert.Equal(t, want, namespacedRoot.hostID(containerID))
		assert.Equal(t, 0x6FFF0000+want, realRoot.hostID(containerID))
	}
}
