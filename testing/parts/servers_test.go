package parts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAServerThatHasExitedIsNotTakenForStarted(t *testing.T) {
	listener, err := HoldPort()
	require.NoError(t, err)
	address := listener.Addr().String()
	exited := make(chan struct{})
	assert.NoError(t, awaitServer(address, exited))

	close(exited)
	assert.ErrorIs(t, awaitServer(address, exited), errServerExited, "something else listens")

	require.NoError(t, listener.Close())
	assert.ErrorIs(t, awaitServer(address, exited), errServerExited, "nothing listens")
}
