package server_test

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/access"
)

func TestACallThatNamesNoMachineRetriesAllAndRemovesNone(t *testing.T) {
	admin := newFixture(t).user(adminSecret)

	_, err := admin.RetryMachines(t.Context(), &croftv1.RetryMachinesRequest{Model: "default"})
	require.NoError(t, err)
	_, err = admin.RemoveMachines(t.Context(), &croftv1.RemoveMachinesRequest{Model: "default"})
	requireCode(t, connect.CodeInvalidArgument, err)
}

func TestToAMemberNoMachineOfAnothersExists(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	member := f.user(f.CreateToken(access.Token{Name: "s1", Role: access.Member}))
	const model, id = "default", "0"

	_, err := member.GetMachine(ctx, &croftv1.GetMachineRequest{Model: model, Machine: id})
	requireCode(t, connect.CodeNotFound, err)
	_, err = member.GetMachineHistory(ctx, &croftv1.GetMachineHistoryRequest{Model: model, Machine: id})
	requireCode(t, connect.CodeNotFound, err)
	_, err = member.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: model, Machines: []string{id}})
	requireCode(t, connect.CodeNotFound, err)
	_, err = member.SetPower(ctx, &croftv1.SetPowerRequest{Model: model, Machines: []string{id}, Action: "stop"})
	requireCode(t, connect.CodeNotFound, err)
	_, err = member.ExtendClaim(ctx, &croftv1.ExtendClaimRequest{Model: model, Machine: id})
	requireCode(t, connect.CodeNotFound, err)
	_, err = member.RebuildMachine(ctx, &croftv1.RebuildMachineRequest{Model: model, Machine: id})
	requireCode(t, connect.CodeNotFound, err)

	status, err := member.GetStatus(ctx, &croftv1.GetStatusRequest{Model: model})
	require.NoError(t, err)
	assert.NotContains(t, status.String(), "machines:")
}
