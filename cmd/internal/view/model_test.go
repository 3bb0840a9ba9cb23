package view

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
)

func TestCurrentModelHasAStar(t *testing.T) {
	models := []*croftv1.Model{{Name: "ci"}, {Name: "lab"}}
	assert.Equal(t, "\nMODEL|CLOUD|STATUS|MESSAGE\nci\nlab *\n", printed(func(w io.Writer) { Models(w, models, "lab") }))
}

func TestConfigSaysWhereEachValueIsFrom(t *testing.T) {
	table := printed(func(w io.Writer) { ModelConfig(w, config.Values{"num-provision-workers": "32"}) })

	assert.Contains(t, table, "\nnum-provision-workers|32|model|")
	assert.Contains(t, table, "\nprovisioner-harvest-mode|destroyed|default|")
}

func TestConfigDataHasCountsAsNumbers(t *testing.T) {
	data := asJSON(t, ModelConfigData(config.Values{"num-provision-workers": "32"}))

	assert.Contains(t, data, `"num-provision-workers":32`)
	assert.Contains(t, data, `"provisioner-harvest-mode":"destroyed"`)
	assert.Contains(t, data, `"max-instances":null`)
}

func TestEachFleetChangeNamesItsSubjectOnce(t *testing.T) {
	changes := []*croftv1.FleetChange{
		{Action: string(fleet.Add), Kind: "pool", Name: "a", Details: []string{"2 machines"}},
		{Action: string(fleet.Update), Kind: "pool", Name: "b", Details: []string{"count", "base"}},
		{Action: string(fleet.Remove), Kind: "pool", Name: "c", Details: []string{"1 machine"}},
	}

	assert.Equal(t, `
+ pool a|2 machines
~ pool b|count
          base
- pool c|1 machine
`, printed(func(w io.Writer) { FleetChanges(w, changes) }))
	assert.Equal(t, "\nNothing differs.\n", printed(func(w io.Writer) { FleetChanges(w, nil) }))
}

func TestLooseInstancesListStraysFirst(t *testing.T) {
	stray := &croftv1.LooseInstance{Id: "i-1", Owner: "cloud", Since: noon(), Fate: "to be destroyed", Message: "refused"}
	kept := &croftv1.LooseInstance{Id: "i-2", Owner: "cloud", Machine: "2", Since: noon(), Fate: "stays"}
	list := func(strays, kept []*croftv1.LooseInstance) string {
		return printed(func(w io.Writer) { LooseInstances(w, &croftv1.HarvestResponse{Strays: strays, Kept: kept}) })
	}

	assert.Equal(t, `
INSTANCE|IS|OWNER|MACHINE|SINCE|FATE
i-1|stray|cloud|-|2030-01-31T12:00:00Z|to be destroyed; refused
i-2|kept|cloud|2|2030-01-31T12:00:00Z|stays
`, list([]*croftv1.LooseInstance{stray}, []*croftv1.LooseInstance{kept}))
	assert.Contains(t, list(nil, []*croftv1.LooseInstance{kept}), "i-2")
	assert.Contains(t, list([]*croftv1.LooseInstance{stray}, nil), "i-1")
	assert.Equal(t, "\nNo strays and no kept instances are known.\n", list(nil, nil))
}

func TestAbsentInstanceIsNamedWithItsMachine(t *testing.T) {
	absent := []*croftv1.Machine{{Id: "3", Instance: &croftv1.Instance{Id: "i-3"}}}
	assert.Equal(t, "\nInstance i-3 of machine 3 is absent from the list.\n",
		printed(func(w io.Writer) { AbsentInstances(w, absent) }))
}
