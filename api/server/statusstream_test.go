package server_test

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state"
)

// newFixtureOfTwoBatches returns a fixture whose status takes two messages.
func newFixtureOfTwoBatches(t *testing.T) *fixture {
	f := newFixture(t)
	_, err := f.Model.AddMachines(t.Context(), "", state.NewMachines{Count: server.StatusBatchSize})
	require.NoError(t, err)
	return f
}

// streamedStatus puts together all that StreamStatus sends.
func streamedStatus(t *testing.T, client *api.Client) *croftv1.Status {
	reader, err := client.OpenStatus(t.Context(), "default")
	require.NoError(t, err)
	defer reader.Close()

	status := reader.Overview
	require.Empty(t, status.GetMachines())
	for m, err := range reader.Machines {
		require.NoError(t, err)
		status.Machines = append(status.Machines, m)
	}
	return status
}

func TestAStreamedStatusAddsUpToTheWholeForEachRole(t *testing.T) {
	f := newFixtureOfTwoBatches(t)
	f.connectedAgent("1")
	memberSecret := f.CreateToken(access.Token{Name: "s1", Role: access.Member})

	for secret, wantMachines := range map[string]int{adminSecret: server.StatusBatchSize + 4, memberSecret: 0} {
		client := f.user(secret)
		whole, err := client.GetStatus(t.Context(), &croftv1.GetStatusRequest{Model: "default"})
		require.NoError(t, err)

		streamed := streamedStatus(t, client)

		assert.Len(t, streamed.GetMachines(), wantMachines)
		assert.Equal(t, machineIDs(whole.GetStatus()), machineIDs(streamed))
		assert.True(t, proto.Equal(whole.GetStatus(), streamed))
	}
}

func TestAStatusWithoutMachinesIsTheOverview(t *testing.T) {
	admin := newFixture(t).user(adminSecret)
	overview := streamedStatus(t, admin)
	overview.Machines = nil

	response, err := admin.GetStatus(t.Context(), &croftv1.GetStatusRequest{Model: "default", WithoutMachines: true})

	require.NoError(t, err)
	assert.True(t, proto.Equal(overview, response.GetStatus()))
}

func TestOpeningTheStatusOfAnUnknownModelFails(t *testing.T) {
	_, err := newFixture(t).user(adminSecret).OpenStatus(t.Context(), "unknown")
	requireCode(t, connect.CodeNotFound, err)
}
