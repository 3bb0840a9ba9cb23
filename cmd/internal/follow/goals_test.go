package follow

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

// workingMachine returns a machine or, if its id says so, a container for which all is well.
func workingMachine(id string) *croftv1.Machine {
	m := &croftv1.Machine{
		Id:       id,
		Life:     "alive",
		Instance: &croftv1.Instance{Status: "running"},
		Agent:    &croftv1.Agent{Status: "started", Connected: true},
	}
	if host := machine.ID(id).Host(); host != "" {
		m.Host = new(string(host))
	}
	return m
}

// machineWithInstance returns a machine without an agent, whose message repeats its status.
func machineWithInstance(id, status string) *croftv1.Machine {
	m := workingMachine(id)
	m.Instance = &croftv1.Instance{Status: status, Message: "it is " + status}
	m.Agent = &croftv1.Agent{Status: "pending"}
	return m
}

// madeByPool marks a machine as one that a pool has made. Only a host names the pool itself.
func madeByPool(pool string, m *croftv1.Machine) *croftv1.Machine {
	m.Index = new(int32(0))
	if m.Host == nil {
		m.Pool = &pool
	}
	return m
}

func TestACleanUpThatFailsIsAReasonToWait(t *testing.T) {
	status := statusOf()
	status.Model.CleaningUp = new(true)
	status.Model.CleanUpError = new("the forge is away")
	goal := AndCleanedUp(ModelEmpty())

	progress, err := goal(status)
	require.NoError(t, err)
	assert.Equal(t, []string{"the forge is away"}, progress.OtherReasons)

	_, err = UnlessCleanUpFails(goal)(status)
	assert.EqualError(t, err, "the forge is away")
}

func statusOf(machines ...*croftv1.Machine) *Status {
	status := &Status{Model: &croftv1.Model{Name: "ci", Life: "alive"}, Machines: map[string]*croftv1.Machine{}}
	for _, m := range machines {
		status.Machines[m.GetId()] = m
	}
	return status
}

// withPool adds a pool of two, whose message repeats its status.
func withPool(name, poolStatus string, status *Status) *Status {
	pool := &croftv1.Pool{Name: name, Count: 2, Status: poolStatus, Message: "it is " + poolStatus}
	status.Pools = append(status.Pools, pool)
	return status
}

// judge returns the progress of a goal that must not fail.
func judge(t *testing.T, goal Goal, status *Status) Progress {
	t.Helper()
	progress, err := goal(status)
	require.NoError(t, err)
	return progress
}

func upgrading(id, upgrade string) *croftv1.Machine {
	m := workingMachine(id)
	m.Agent.Upgrade = &upgrade
	m.Agent.Message = "upgrade " + upgrade
	return m
}

func TestFailedUpgradeIsReportedOnlyOnceAllHaveEnded(t *testing.T) {
	goal := Upgraded("0", "1", "2")

	progress := judge(t, goal, statusOf(upgrading("0", "failed"), upgrading("1", "pending"), workingMachine("2")))
	assert.Equal(t, "1 of 3 upgraded", progress.summary())
	assert.Equal(t, []string{"machine 1: upgrade pending"}, progress.Reasons(5))

	_, err := goal(statusOf(upgrading("0", "failed"), workingMachine("1"), workingMachine("2")))
	assert.EqualError(t, err, "machine 0: upgrade failed")
}

func TestUpgradeFailsIfTheAgentIsLostBeforeItEnds(t *testing.T) {
	for name, status := range map[string]*Status{
		"removed":      statusOf(),
		"started anew": statusOf(machineWithInstance("0", "allocating")),
	} {
		_, err := Upgraded("0")(status)
		assert.EqualError(t, err, "machine 0 was removed or started anew before its upgrade had ended", name)
	}
}

func TestAgentThatIsStillInItsSetupCountsAsUpgraded(t *testing.T) {
	inSetup := workingMachine("0")
	inSetup.Agent.Status = "pending"
	assert.True(t, judge(t, Upgraded("0"), statusOf(inSetup)).Reached())
}

func TestUpgradeStillCountsAfterItsMachineIsRemoved(t *testing.T) {
	goal := Upgraded("0", "1")
	judge(t, goal, statusOf(workingMachine("0"), upgrading("1", "pending")))

	progress := judge(t, goal, statusOf(workingMachine("1")))

	assert.Equal(t, "2 of 2 upgraded", progress.summary())
}

func TestRemovedWaitsOnlyForTheNamedMachines(t *testing.T) {
	goal := Removed("0", "1")

	progress := judge(t, goal, statusOf(workingMachine("1"), workingMachine("2")))
	assert.Equal(t, "1 of 2 removed", progress.summary())
	assert.False(t, progress.Reached())

	assert.True(t, judge(t, goal, statusOf(workingMachine("2"))).Reached())
}

func TestPrunedWaitsOnlyForMachinesOfRemovedPools(t *testing.T) {
	left := madeByPool("old", workingMachine("2"))
	status := withPool("web", "ready", statusOf(workingMachine("0"), madeByPool("web", workingMachine("1")), left))

	progress := judge(t, Pruned(), status)

	assert.Equal(t, []*croftv1.Machine{left}, progress.Waiting)
	assert.Equal(t, "0 of 1 removed", progress.summary())
}

func TestModelEmptyCountsFromTheMostMachinesSeen(t *testing.T) {
	goal := ModelEmpty()

	assert.Equal(t, "0 of 2 removed", judge(t, goal, statusOf(workingMachine("0"), workingMachine("1"))).summary())
	assert.Equal(t, "1 of 2 removed", judge(t, goal, statusOf(workingMachine("1"))).summary())
	assert.True(t, judge(t, goal, statusOf()).Reached())
}

func TestModelRemovedWaitsUntilTheEmptyModelIsDead(t *testing.T) {
	status := statusOf()
	status.Model.Life = "dying"
	status.Model.Message = "sweeping"
	assert.Equal(t, []string{"model ci: sweeping"}, judge(t, ModelRemoved(), status).Reasons(5))

	status.Model.Life = "dead"
	assert.True(t, judge(t, ModelRemoved(), status).Reached())
}

func TestAnotherCountFailsTheWaitUnlessThePoolHasExpired(t *testing.T) {
	scaling := withPool("web", "scaling", statusOf())

	assert.True(t, judge(t, PoolKeepsCount("web", 2), scaling).Reached())
	assert.True(t, judge(t, PoolKeepsCount("other", 5), scaling).Reached())
	assert.True(t, judge(t, PoolKeepsCount("web", 5), withPool("web", "expired", statusOf())).Reached())

	_, err := PoolKeepsCount("web", 5)(scaling)
	assert.EqualError(t, err, "another change has set the count of pool web to 2")
}

func TestAllStopsAtTheFirstGoalThatIsNotReached(t *testing.T) {
	status := statusOf(workingMachine("0"))

	assert.Equal(t, "0 of 1 removed", judge(t, All(Removed("0"), Ready("unknown")), status).summary())
	assert.Equal(t, "1 of 1 ready", judge(t, All(Removed("7"), Ready()), status).summary())

	_, err := All(Ready("unknown"), Removed("7"))(status)
	assert.ErrorContains(t, err, "there is no pool")
}
