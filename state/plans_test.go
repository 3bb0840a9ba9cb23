package state_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// A benchmark shows a scan only as a slowness, and only in the steps that it times.
func TestLifeOfOneMachineReadsNoWholeModel(t *testing.T) {
	if postgres != nil {
		return // its plans depend on the rows that it has
	}
	c, ctx := newConfig(t), t.Context()
	st, m := open(t, c)
	host := add(t, m, "", 1, machine.Placement{Type: "oci"})[0]
	params := begin(t, m, host, "")
	commit(t, m, provision.Record{Machine: host, Token: params.Token, Instance: instance.Instance{ID: "i-1"}})
	credential := strings.Repeat("c", 26)
	require.NoError(t, m.Join(ctx, host, params.Agent.JoinSecret, credential))
	agent := m.Agent(host, credential)
	containers, err := agent.WatchContainers(ctx)
	require.NoError(t, err)
	containers.Kill()
	_, err = agent.Self(ctx)
	require.NoError(t, err)
	require.NoError(t, agent.Report(ctx, inventory.Report{Status: machine.AgentStarted}))
	_, err = m.RemoveMachines(ctx, []machine.ID{host}, state.RemoveOptions{})
	require.NoError(t, err)
	require.NoError(t, agent.SetStopped(ctx))
	equal(t, commit(t, m, provision.Release{Machine: host}).Destroy, []instance.ID{"i-1"})
	commit(t, m, provision.Destroyed{Machine: host, Instance: "i-1"})

	wholeModel := regexp.MustCompile(`SCAN (machines|history|attempts|owners)|SEARCH (machines|history|attempts|owners) .*\(model=\?\)`)
	db := rawDatabase(t, c.Location)
	for _, statement := range st.Statements() {
		var args []any
		for strings.Contains(statement, "$"+strconv.Itoa(len(args)+1)) {
			args = append(args, "[]")
		}
		plan, err := db.Query("EXPLAIN QUERY PLAN "+statement, args...)
		require.NoError(t, err)
		for plan.Next() {
			var step string
			if require.NoError(t, plan.Scan(new(int), new(int), new(int), &step)); wholeModel.MatchString(step) {
				t.Errorf("%s\n\tdoes: %s", statement, step)
			}
		}
		require.NoError(t, plan.Err())
		require.NoError(t, plan.Close())
	}
}
