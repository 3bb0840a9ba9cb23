package agentclient

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/internal/watcher"
)

// The tests of package server run this client against a real server.

// newIdleConnection returns a connection that does not dial, so that the test decides its state.
func newIdleConnection() *Connection {
	return &Connection{whenConnected: make(chan struct{})}
}

func TestACallIsRepeatedOnlyAfterAFailureOfTheConnection(t *testing.T) {
	answer := func(code connect.Code) error { return connect.NewWireError(code, assert.AnError) }
	for failure, wantRepeat := range map[error]bool{
		assert.AnError:                        true,
		answer(connect.CodeUnavailable):       true,
		answer(connect.CodeUnauthenticated):   true,
		answer(connect.CodeResourceExhausted): true,
		answer(connect.CodePermissionDenied):  false,
		answer(connect.CodeInvalidArgument):   false,
		answer(connect.CodeInternal):          false,
	} {
		synctest.Test(t, func(t *testing.T) {
			conn := newIdleConnection()
			conn.markConnected()
			tries := 0
			failOnce := func(_ context.Context, request *string) (*string, error) {
				tries++
				if tries == 1 {
					return nil, failure
				}
				return request, nil
			}

			_, err := call(t.Context(), conn, failOnce, new("request"))
			if wantRepeat {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, failure)
			}
		})
	}
}

func TestACallWaitsWhileThereIsNoStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := newIdleConnection()
		assert.False(t, conn.markConnected())
		assert.True(t, conn.markConnected())
		assert.True(t, conn.markDisconnected())
		assert.False(t, conn.markDisconnected())
		echo := func(_ context.Context, request *string) (*string, error) { return request, nil }

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := call(ctx, conn, echo, new("request"))
		require.ErrorIs(t, err, context.DeadlineExceeded)

		time.AfterFunc(time.Hour, func() { conn.markConnected() })
		_, err = call(t.Context(), conn, echo, new("request"))
		require.NoError(t, err)
	})
}

func TestEachWatcherGetsOnlyItsOwnEventsUntilItIsKilled(t *testing.T) {
	conn := newIdleConnection()
	self := conn.WatchSelf()
	settings := conn.WatchSettings()
	calls := conn.WatchCalls()
	containers := conn.watchers.watchContainers("oci")
	containers.SendAll()
	<-self.Changes()
	<-settings.Changes()
	<-calls.Changes()
	<-containers.Changes()

	conn.watchers.deliver(&croftv1.AttendResponse{SelfChanged: true, Containers: []string{"0/lxd/0"}})
	assert.Len(t, self.Changes(), 1)
	assert.Empty(t, settings.Changes())
	assert.Empty(t, calls.Changes())
	assert.Empty(t, containers.Changes())

	conn.watchers.deliver(&croftv1.AttendResponse{ExecId: 7, Containers: []string{"0/lxd/0", "0/oci/1"}})
	assert.Equal(t, []remote.Call{7}, (<-calls.Changes()).Keys)
	assert.Equal(t, watcher.Event[machine.ID]{Keys: []machine.ID{"0/oci/1"}}, <-containers.Changes())

	conn.watchers.deliver(&croftv1.AttendResponse{AllContainers: true})
	assert.True(t, (<-containers.Changes()).Full, "a full event counts even if it is empty")

	self.Kill()
	settings.Kill()
	calls.Kill()
	containers.Kill()
	assert.Empty(t, conn.watchers.subscribers)
}
