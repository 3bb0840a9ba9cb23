package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
)

func TestAReferenceNamesAStackAndOneOfItsOutputs(t *testing.T) {
	ref, err := inventory.ParseOutputRef(" net.vpc_id ")
	require.NoError(t, err)
	assert.Equal(t, "net", ref.Stack())
	assert.Equal(t, "vpc_id", ref.Output())

	for _, typed := range []string{"", "net", "net.", ".vpc_id", "net.vpc.id", "net.1st", "my net.vpc_id"} {
		_, err := inventory.ParseOutputRef(typed)
		require.ErrorContains(t, err, "is not STACK.OUTPUT", typed)
	}
}

func TestReferencesNameEachStackOnceAndInOrder(t *testing.T) {
	refs := inventory.OutputRefs{"vpc": "net.vpc_id", "subnet": "net.subnet_id", "url": "db.url"}
	assert.Equal(t, []string{"db", "net"}, refs.Stacks())
}
