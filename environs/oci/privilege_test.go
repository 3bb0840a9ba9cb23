package oci

import (
	"testing"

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
		{uid: 0, uidMap: "0 100000 65536\n", want: namespacedRoot},
		{uid: 0, uidMap: "0 100000 65535\n", want: rootless},
		{uid: 0, uidMap: "0 1000 1\n", want: rootless},
		{uid: 0, uidMap: "0 1000 1\n1 100000 65535\n", want: namespacedRoot},
		{uid: 0, uidMap: "0 100000 1000\n1000 1000 1\n1001 101001 65536\n", want: rootless},
		{uid: 0, uidMap: "", want: rootless},
	} {
		assert.Equal(t, test.want, privilegeOf(test.uid, test.uidMap), "%+v", test)
	}
}
