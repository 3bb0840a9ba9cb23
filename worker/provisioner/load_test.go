package provisioner_test

import (
	"context"
	"testing"
	"time"

	"github.com/juju/names/v5"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/provisioner"
)

// An endlessLoad is a backend whose pages have no machines, and never end.
type endlessLoad struct {
	*state.Provisioner
}

func (endlessLoad) LoadPage(_ context.Context, after machine.ID) (provision.Page, error) {
	time.Sleep(10 * time.Millisecond)
	return provision.Page{After: after, Through: after + "0"}, nil
}

func TestDuringTheLoadMachinesStartInTheEmptiestZonesAndNothingIsListed(t *testing.T) {
	cluster.Run(t, simcloud.Config{Zones: []string{"a", "b", "c"}}, func(t *testing.T, h *cluster.Harness) {
		// The cluster runs no workers for a model that is added behind its back.
		uuid, err := h.State().AddModel(t.Context(), "", "other", model.LocalCloud, nil)
		require.NoError(t, err)
		other := *h
		other.UUID = uuid
		backend := other.Model().Provisioner(machine.CloudOwner)
		start := func(backend provisioner.Backend) worker.Worker {
			started, err := provisioner.NewEnvironProvisioner(provisioner.Config{
				Agent:     names.NewControllerAgentTag("0"),
				Backend:   backend,
				Providers: environs.Providers{simcloud.Provider{Cloud: h.Cloud}},
			})
			require.NoError(t, err)
			return started
		}

		first := start(backend)
		other.Add(2, "", "zones=a")
		other.Add(1, "", "zones=b")
		h.Pass(time.Second)
		require.NoError(t, worker.Stop(first))
		lists := h.Cloud.Calls(simcloud.List)

		// One machine is added before the restart, and two after it.
		other.Add(1, "")
		second := start(endlessLoad{Provisioner: backend})
		defer func() { assert.NoError(t, worker.Stop(second)) }()
		h.Pass(time.Second)
		other.Add(2, "")
		h.Pass(time.Second)

		inZone := map[string]int{}
		for _, m := range other.Machines() {
			inZone[m.Instance.Zone]++
		}
		assert.Equal(t, map[string]int{"a": 2, "b": 2, "c": 2}, inZone)
		assert.Equal(t, lists, h.Cloud.Calls(simcloud.List))
	})
}
