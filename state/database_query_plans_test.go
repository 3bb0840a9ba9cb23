package state_test

import (
	"database/sql"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// wholeModelRead matches a step of a query plan whose cost grows with the number of machines.
var wholeModelRead = regexp.MustCompile(
	`SCAN (machines|history|attempts|owners)|SEARCH (machines|history|attempts|owners) .*\(model=\?\)`)

// A benchmark shows a scan only as a slowness, and only in the steps that it times.
func TestLifeOfOneMachineReadsNoWholeModel(t *testing.T) {
	if postgres != nil {
		t.Skip("PostgreSQL's plans depend on the rows that it has")
	}
	cfg := newConfig(t)
	st, m := openState(t, cfg)

	runLifeOfOneHost(t, m)

	db := openRawDatabase(t, cfg.Location)
	for _, statement := range st.Statements() {
		for _, step := range queryPlan(t, db, statement) {
			assert.NotRegexp(t, wholeModelRead, step, "in the plan of: %s", statement)
		}
	}
}

// runLifeOfOneHost adds a machine with a container, starts it, and removes it again.
func runLifeOfOneHost(t *testing.T, m *state.Model) {
	ctx := t.Context()
	host := addPlacedMachines(t, m, 1, machine.Placement{Type: "oci"})[0]
	params := startInstance(t, m, host, "i-1")

	agent := joinAgent(t, m, host, params)
	containers, err := agent.WatchContainers(ctx)
	require.NoError(t, err)
	containers.Kill()
	_, err = agent.Self(ctx)
	require.NoError(t, err)
	require.NoError(t, agent.Report(ctx, inventory.Report{Status: machine.AgentStarted}))

	removeMachines(t, m, host)
	require.NoError(t, agent.SetStopped(ctx))
	released := commitChange(t, m, provision.Release{Machine: host})
	require.Equal(t, []instance.ID{"i-1"}, released.Destroy)
	commitChange(t, m, provision.Destroyed{Machine: host, Instance: "i-1"})
}

// queryPlan returns the steps in which SQLite would run a statement.
func queryPlan(t *testing.T, db *sql.DB, statement string) []string {
	t.Helper()
	// Each placeholder gets a value that is valid both as text and as a JSON list.
	var args []any
	for number := 1; strings.Contains(statement, "$"+strconv.Itoa(number)); number++ {
		args = append(args, "[]")
	}
	rows, err := db.Query("EXPLAIN QUERY PLAN "+statement, args...)
	require.NoError(t, err)
	defer func() { require.NoError(t, rows.Close()) }()

	var steps []string
	for rows.Next() {
		var id, parent, unused int
		var step string
		require.NoError(t, rows.Scan(&id, &parent, &unused, &step))
		steps = append(steps, step)
	}
	require.NoError(t, rows.Err())
	return steps
}
