package production_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
)

// A workload keeps adding and removing the machines of one model, and remembers which of its requests
// were acknowledged. Its records may be read only once run has returned.
type workload struct {
	model     string
	modelUUID string
	client    *api.Client

	// firstInstances has an entry for each machine that was added, until its removal is requested. The
	// entry is the first instance that the machine was seen to have, or "" before that.
	firstInstances map[string]string

	// removed lists the machines whose removal was acknowledged.
	removed []string

	// violations describes each time that a machine was seen with another instance than its first.
	violations []string
}

// newWorkload adds a model on the cloud "files", which sweeps and retries quickly.
func newWorkload(t *testing.T, client *api.Client, model string) *workload {
	response, err := client.AddModel(t.Context(), &croftv1.AddModelRequest{
		Name:  model,
		Cloud: "files",
		Config: map[string]string{
			"sweep-interval":           "2s",
			"provision-retry-delay":    "1s",
			"provisioner-harvest-mode": "all",
			"harvest-grace":            "1s",
			"harvest-limit":            "1000",
		},
	})
	require.NoError(t, err)
	return &workload{
		model:          model,
		modelUUID:      response.GetModel().GetUuid(),
		client:         client,
		firstInstances: map[string]string{},
	}
}

// run adds two machines in each round, until ctx ends. Once the model has more than 20, it also
// removes one. Any request may fail, since the test breaks the controllers meanwhile.
func (w *workload) run(ctx context.Context) {
	for round := 0; ctx.Err() == nil; round++ {
		err := w.addMachines(ctx)
		machines := w.observeMachines(ctx)
		if err == nil && len(machines) > 20 {
			// The stride spreads the removals over old and new machines.
			machine := machines[round*7%len(machines)]
			w.removeMachine(ctx, machine.GetId())
		}
		time.Sleep(400 * time.Millisecond)
	}
}

// addMachines adds two machines. The request outlasts ctx, so that no machine appears after run has returned.
func (w *workload) addMachines(ctx context.Context) error {
	request := &croftv1.AddMachinesRequest{Model: w.model, Count: 2, RequestId: rand.Text()}
	response, err := w.client.AddMachines(context.WithoutCancel(ctx), request)
	if err != nil {
		return err
	}
	for _, id := range response.GetMachines() {
		w.firstInstances[id] = ""
	}
	return nil
}

// removeMachine requests a machine's removal.
func (w *workload) removeMachine(ctx context.Context, id string) {
	// A request that fails may still have been carried out, so nothing more is expected of the machine.
	delete(w.firstInstances, id)
	request := &croftv1.RemoveMachinesRequest{Model: w.model, Machines: []string{id}}
	if _, err := w.client.RemoveMachines(ctx, request); err == nil {
		w.removed = append(w.removed, id)
	}
}

// observeMachines returns the model's machines, and records their instances. It returns none if the
// controller does not answer.
func (w *workload) observeMachines(ctx context.Context) []*croftv1.Machine {
	response, err := w.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: w.model})
	if err != nil {
		return nil
	}
	machines := response.GetStatus().GetMachines()
	for _, machine := range machines {
		id := machine.GetId()
		first, tracked := w.firstInstances[id]
		if !tracked {
			continue
		}
		current := machine.GetInstance().GetId()
		if first == "" {
			w.firstInstances[id] = current
		} else if current != first {
			w.violations = append(w.violations, fmt.Sprintf("machine %s had instance %s, and has %q", id, first, current))
		}
	}
	return machines
}

// checkAcknowledged returns an error unless the machines show every addition and every removal that
// was acknowledged.
func (w *workload) checkAcknowledged(machines []*croftv1.Machine) error {
	exists := map[string]bool{}
	for _, machine := range machines {
		exists[machine.GetId()] = true
	}
	for id := range w.firstInstances {
		if !exists[id] {
			return fmt.Errorf("machine %s of %s was acknowledged, and is lost", id, w.model)
		}
	}
	for _, id := range w.removed {
		if exists[id] {
			return fmt.Errorf("machine %s of %s was removed, and is still there", id, w.model)
		}
	}
	return nil
}
