package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
)

func TestAnIDThatAStartHasReturnedIsNotDestroyedForItsEarlierHolder(t *testing.T) {
	m := newModelWithPool(t, 2)
	reused := instance.Instance{ID: "i-0"}
	earlierToken := beginAttempt(t, m, "0").Token
	earlier := commitChange(t, m, provision.Record{Machine: "0", Token: earlierToken, Instance: reused})
	require.Equal(t, reused.ID, earlier.Machine.Instance.ID)

	laterToken := beginAttempt(t, m, "1").Token
	later := commitChange(t, m, provision.Record{Machine: "1", Token: laterToken, Instance: reused})
	assert.Empty(t, later.Machine.Instance.ID, "the earlier machine still has the id")

	removeMachines(t, m, "0")
	released := commitChange(t, m, provision.Release{Machine: "0"})
	assert.Zero(t, released, "nothing is to be destroyed")

	later = commitChange(t, m, provision.Record{Machine: "1", Token: laterToken, Instance: reused, Listed: true})
	assert.Equal(t, reused.ID, later.Machine.Instance.ID)
}
