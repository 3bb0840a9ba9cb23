package question

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
)

func TestApplyNamesOnlyThePoolsThatLoseMachines(t *testing.T) {
	grown := &croftv1.FleetChange{Name: "grown"}
	emptyReplaced := &croftv1.FleetChange{Name: "empty", Replaces: true}
	shrunk := &croftv1.FleetChange{Name: "web", Destroys: true}
	replaced := &croftv1.FleetChange{Name: "ci", Destroys: true, Replaces: true}

	assert.Empty(t, ApplyFleet([]*croftv1.FleetChange{grown, emptyReplaced}))
	assert.Equal(t, "remove machines or containers of pool web", ApplyFleet([]*croftv1.FleetChange{grown, shrunk}))
	assert.Equal(t, "remove machines or containers of pool web, and replace machines or containers of pool ci",
		ApplyFleet([]*croftv1.FleetChange{replaced, shrunk}))
}

func TestRemovalSaysAllThatIsDestroyed(t *testing.T) {
	tests := []struct {
		name     string
		removals []*croftv1.Removal
		want     string
	}{{
		name:     "a missing or a kept instance is not destroyed",
		removals: []*croftv1.Removal{{Machine: "0"}, {Machine: "1", Instance: "i-1", Kept: true}},
		want:     "remove machine 0, 1, and destroy 0 instances",
	}, {
		name:     "a busy machine that may finish is not named",
		removals: []*croftv1.Removal{{Machine: "0", Instance: "i-0", Busy: true}},
		want:     "remove machine 0, and destroy 1 instance",
	}, {
		name: "kept containers and ended jobs are named",
		removals: []*croftv1.Removal{
			{Machine: "0", Instance: "i-0", Ends: []string{"c-1"}},
			{Machine: "1", Instance: "i-1", Ends: []string{"c-2"}, EndsWork: new(true)},
		},
		want: "remove machine 0, 1, and destroy 2 instances with the kept containers c-1, c-2, " +
			"which ends the job of busy machine 1",
	}}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, test.want, RemoveMachines(test.removals))
		})
	}
}

func TestRetryCountsEveryInstanceThatItDestroys(t *testing.T) {
	destroys := []*croftv1.Removal{{Machine: "3", Instance: "i-3"}, {Machine: "4"}}
	assert.Equal(t, "start machine 3, 4 anew, and destroy 2 instances", RetryMachines(destroys))
}

func TestDestroyingAKeptHostNamesTheContainersInIt(t *testing.T) {
	kept := []*croftv1.LooseInstance{
		{Id: "host-0", Machine: "0", Owner: "cloud"},
		{Id: "host-1", Machine: "1", Owner: "cloud"},
		{Id: "nameless", Owner: "cloud"},
		{Id: "a", Machine: "0/oci/0", Owner: "0/oci"},
		{Id: "b", Machine: "0/oci/1", Owner: "0/oci"},
		{Id: "c", Machine: "1/oci/0", Owner: "1/oci"},
	}
	tests := []struct {
		ids  []string
		want string
	}{
		{ids: []string{"host-0"}, want: "destroy instance host-0 with the kept containers a, b"},
		{ids: []string{"host-0", "a"}, want: "destroy instance host-0, a with the kept containers b"},
		{ids: []string{"a"}, want: "destroy instance a"},
		{ids: []string{"nameless"}, want: "destroy instance nameless"},
	}
	for _, test := range tests {
		assert.Equal(t, test.want, DestroyLooseInstances(test.ids, kept))
	}
}

func TestRemovingAModelNamesItsStacks(t *testing.T) {
	assert.Equal(t, "remove model ci and its 1 machine", RemoveModel("ci", 1, nil, nil))
	assert.Equal(t, "remove model ci and its 1 machine, with all that is in /cache of pool a",
		RemoveModel("ci", 1, nil, []string{"/cache of pool a"}))
	assert.Equal(t, "remove model ci and its 0 machines, after destroying the resources of stack db, net",
		RemoveModel("ci", 0, []string{"db", "net"}, nil))
}
