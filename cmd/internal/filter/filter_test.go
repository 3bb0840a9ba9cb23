package filter

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/property"
)

// exampleStatus has the pools web and ci, and a machine that is left of the removed pool old.
func exampleStatus() *croftv1.Status {
	started := &croftv1.Agent{Status: "started"}
	down := &croftv1.Agent{Status: "down"}
	return &croftv1.Status{
		Model: &croftv1.Model{Name: "default"},
		Pools: []*croftv1.Pool{{Name: "ci"}, {Name: "web"}},
		Machines: []*croftv1.Machine{
			{Id: "0", Pool: new("web"), Agent: started},
			{Id: "0/oci/0", Host: new("0"), Agent: down},
			{Id: "1", Pool: new("ci"), Agent: started, Busy: true},
			{Id: "2", Pool: new("ci"), Agent: down, Run: &croftv1.Run{Status: "running", Message: "exited with 1"}},
			{Id: "3", Instance: &croftv1.Instance{Status: "error"}},
			{Id: "4", Pool: new("old"), Life: "dying"},
		},
	}
}

func pickedIDs(f Filter) []string {
	var ids []string
	for _, m := range f.Apply(exampleStatus()).GetMachines() {
		ids = append(ids, m.GetId())
	}
	return ids
}

func TestFilterPicksMachinesInAnyPoolWithAnyStatus(t *testing.T) {
	tests := []struct {
		name            string
		pools, statuses []string
		want            []string
	}{
		{name: "no condition", want: []string{"0", "0/oci/0", "1", "2", "3", "4"}},
		{name: "a container is in its host's pool", pools: []string{"web"}, want: []string{"0", "0/oci/0"}},
		{name: "several pools", pools: []string{"ci", "old"}, want: []string{"1", "2", "4"}},
		{name: "status of the agent", statuses: []string{"down"}, want: []string{"0/oci/0", "2"}},
		{name: "status of the instance, or life", statuses: []string{"error", "dying"}, want: []string{"3", "4"}},
		{name: "busy", statuses: []string{"busy"}, want: []string{"1"}},
		{name: "idle", pools: []string{"ci"}, statuses: []string{"idle"}, want: []string{"2"}},
		{name: "a run that has failed lately", statuses: []string{"failed"}, want: []string{"2"}},
		{name: "only a container", pools: []string{"web"}, statuses: []string{"down"}, want: []string{"0/oci/0"}},
		{name: "nothing", pools: []string{"web"}, statuses: []string{"busy"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, test.want, pickedIDs(Filter{Pools: test.pools, Statuses: test.statuses}))
		})
	}
}

func TestOnlyPoolsNarrowTheListOfPools(t *testing.T) {
	status := exampleStatus()

	byPool := Filter{Pools: []string{"web"}}.Apply(status)
	byStatus := Filter{Statuses: []string{"missing"}}.Apply(status)

	assert.Equal(t, status.GetPools()[1:], byPool.GetPools())
	assert.Same(t, status.GetModel(), byPool.GetModel())
	assert.Len(t, byStatus.GetPools(), 2)
	assert.Len(t, status.GetMachines(), 6, "the given status must stay as it is")
}

func TestBothConditionsPickWhatEachPicksAlone(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		pools := []string{property.Pick(random, "web", "ci", "old")}
		statuses := []string{property.Pick(random, Statuses()...), property.Pick(random, Statuses()...)}

		picked := pickedIDs(Filter{Pools: pools, Statuses: statuses})

		assert.Subset(t, pickedIDs(Filter{Pools: pools}), picked)
		assert.Subset(t, pickedIDs(Filter{Statuses: statuses}), picked)
	})
}

func TestUnknownStatusIsRefused(t *testing.T) {
	assert.NoError(t, Filter{Statuses: Statuses()}.CheckStatuses())
	assert.EqualError(t, Filter{Statuses: []string{"idle", "runninf"}}.CheckStatuses(),
		`"runninf" is not a status; did you mean "running"?`)
}

func TestPoolMustExistOrStillHaveMachines(t *testing.T) {
	status := exampleStatus()
	status.Pools = append(status.Pools, &croftv1.Pool{Name: "empty"})

	assert.NoError(t, Filter{Pools: []string{"web", "empty", "old"}}.CheckPools(status))
	assert.EqualError(t, Filter{Pools: []string{"webs"}}.CheckPools(status), `there is no pool "webs"; did you mean "web"?`)
	assert.ErrorContains(t, Filter{Pools: []string{""}}.CheckPools(status), `there is no pool ""`)
}

func TestMachinesAreReadOnlyToCheckAPoolThatIsNotListed(t *testing.T) {
	pools := exampleStatus().GetPools()
	unreadable := func(yield func(*croftv1.Machine, error) bool) { yield(nil, assert.AnError) }

	assert.NoError(t, Filter{Pools: []string{"web", "ci"}}.CheckPoolsAmong(pools, unreadable))
	assert.ErrorIs(t, Filter{Pools: []string{"old"}}.CheckPoolsAmong(pools, unreadable), assert.AnError)
}
