package state_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

const errStore = errors.ConstError("cannot store the agent binary")

func TestAFailingStoreOfAgentsHoldsStartsAndNoDestroy(t *testing.T) {
	var failure error
	c := newConfig(t)
	c.Discovery = func() (peer.Discovery, error) { return peer.Discovery{}, failure }
	_, m := open(t, c)
	add(t, m, "", 2, machine.Placement{})
	commit(t, m, provision.Record{Machine: "0", Token: begin(t, m, "0", "").Token, Instance: instance.Instance{ID: "i-0"}})
	_, err := m.RemoveMachines(t.Context(), []machine.ID{"0"}, state.RemoveOptions{Force: true})
	require.NoError(t, err)

	failure = errStore
	start := provision.Begin{Machine: "1", Attempt: inventory.Attempt{Token: instance.NewToken()}}
	results, err := m.Provisioner(machine.CloudOwner).Commit(t.Context(), []provision.Change{start, provision.Release{Machine: "0"}})
	require.NoError(t, err)
	if held := results[0]; !held.Held || held.Params != nil || !strings.Contains(held.Machine.Instance.Progress, errStore.Error()) {
		t.Errorf("the start is not held, with the cause: %+v", held)
	}
	equal(t, results[1].Destroy, []instance.ID{"i-0"})
	require.NoError(t, m.Enforce(t.Context(), nil))

	failure = nil
	if begun := commit(t, m, start); begun.Params == nil || begun.Machine.Instance.Progress != "" {
		t.Errorf("the start does not go on once the store works: %+v", begun)
	}
}

func TestAFailingStoreOfAgentsRefusesOnlyAJobThatDeclaresANewMachine(t *testing.T) {
	var failure error
	d := &desk{t: t, executor: job.Executor{Name: "lab", Offer: job.Offer{Place: "here", Run: "first", Kinds: job.Kinds(), Downloads: true}}}
	c := newConfig(t)
	c.Discovery = func() (peer.Discovery, error) { return peer.Discovery{}, failure }
	d.st, d.model = open(t, c)
	_, err := d.st.PushTemplate(t.Context(), "", state.Push{Name: "t", Source: template.Source{Archive: []byte{0}, Workdir: "."}})
	require.NoError(t, err)
	d.report(d.claim(), job.Report{Result: &job.Result{Status: job.Succeeded, Module: &template.Module{Machines: []string{"web"}}}})
	s := d.model.Stack("s")
	require.NoError(t, s.Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: template.Ref{Name: "t"}}}))
	plan := func() error {
		_, err := s.Queue(t.Context(), "", state.NewJob{Kind: job.Plan, Options: job.Options{Destroy: true}})
		return err
	}

	failure = errStore
	is(t, plan(), errStore)
	failure = nil
	require.NoError(t, plan())
	failure = errStore
	require.NoError(t, plan())
}
