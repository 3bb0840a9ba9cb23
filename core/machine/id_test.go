package machine_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
)

func TestIDsSortAsPeopleCount(t *testing.T) {
	sorted := []machine.ID{"0", "0/lxd/3", "0/oci/2", "0/oci/10", "0/process/1", "0/z/0", "2", "3", "10", "10/oci/0"}
	for i, a := range sorted {
		for j, b := range sorted {
			assert.Equal(t, cmp.Compare(i, j), machine.Compare(a, b), "%s and %s", a, b)
		}
	}
}

func TestAnIDIsANumberOrAContainersPath(t *testing.T) {
	for _, typed := range []string{"0", "12", "3/oci/0"} {
		id, err := machine.ParseID(typed)
		require.NoError(t, err)
		assert.Equal(t, machine.ID(typed), id)
	}
	for _, typed := range []string{"", "03", "-1", "web", "3/oci", "3/OCI/0"} {
		_, err := machine.ParseID(typed)
		assert.ErrorContains(t, err, "is not a machine id", typed)
	}
}

func TestAContainersIDNamesItsHostAndItsOwner(t *testing.T) {
	host := machine.NewID(12)
	container := host.Container("oci", 10)

	assert.Equal(t, machine.ID("12/oci/10"), container)
	assert.Equal(t, host, container.Host())
	assert.Equal(t, machine.ContainerOwner(host, "oci"), container.Owner())
	assert.Equal(t, "machine-12-oci-10", container.Tag().String())

	assert.Empty(t, host.Host())
	assert.Equal(t, machine.CloudOwner, host.Owner())
}

func TestOnlyAnOwnerOfContainersHasAHostAndAType(t *testing.T) {
	containers := machine.ContainerOwner("3", "lxd")
	assert.Equal(t, machine.ID("3"), containers.Host())
	assert.Equal(t, machine.ContainerType("lxd"), containers.ContainerType())

	for _, owner := range []machine.Owner{machine.CloudOwner, machine.EnlistedOwner, machine.StackOwner("net")} {
		assert.Empty(t, owner.Host(), owner)
		assert.Empty(t, owner.ContainerType(), owner)
	}
}

func TestAContainerTypeIsOneWordInLowerCase(t *testing.T) {
	assert.NoError(t, machine.ContainerType("oci").Validate())
	for _, containerType := range []machine.ContainerType{"", "OCI", "3", "a/0/b"} {
		assert.ErrorContains(t, containerType.Validate(), "is not a container type", containerType)
	}
}
