package server

import (
	"context"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

const (
	// poolRecheckInterval is how often WatchStatus judges a pool again that is not at rest. The
	// status of such a pool can change with time alone, which no watcher would report.
	poolRecheckInterval = 250 * time.Millisecond

	// pauseFactor is how many times as long as an update took WatchStatus pauses after it. So
	// however large the model is, one client costs at most a fifth of a core.
	pauseFactor = 4
)

func (s modelService) GetStatus(ctx context.Context, r *croftv1.GetStatusRequest) (*croftv1.GetStatusResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	view := s.newStatusView(ctx, m)
	encode := view.encodeWholeModel
	if r.GetWithoutMachines() {
		encode = view.encodeOverview
	}
	encoded, err := encode(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.GetStatusResponse{Status: encoded}, nil
}

func (s modelService) WatchStatus(
	ctx context.Context, r *croftv1.WatchStatusRequest, stream *connect.ServerStream[croftv1.WatchStatusResponse],
) error {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return err
	}
	watch := statusWatch{view: s.newStatusView(ctx, m)}
	watch.summary = m.WatchSummary()
	defer watch.summary.Kill()
	watch.presence = watch.view.agents.Watch()
	defer watch.presence.Kill()
	watch.records, err = m.WatchMachines(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	defer watch.records.Kill()

	var recheckPools <-chan time.Time
	for {
		changed, err := watch.awaitChange(ctx, recheckPools)
		if err != nil {
			return err
		}

		began := time.Now()
		update, err := watch.encodeUpdate(ctx, changed)
		if err != nil {
			return err
		}
		if err := stream.Send(update); err != nil {
			return err
		}
		select {
		case <-time.After(pauseFactor * time.Since(began)):
		case <-ctx.Done():
			return ctx.Err()
		}

		untilRecheck := untilDemandChanges(watch.view.summary.Pools, began)
		if !allAtRest(update.GetStatus().GetPools()) {
			untilRecheck = min(untilRecheck, poolRecheckInterval)
		}
		recheckPools = time.After(untilRecheck)
	}
}

// untilDemandChanges returns how long it is until a demand lapses or a schedule turns, which writes nothing.
func untilDemandChanges(pools []inventory.Pool, assessed time.Time) time.Duration {
	soonest := option.Never
	for _, pool := range pools {
		soonest = min(soonest, time.Until(pool.NextChangeOfDemand(assessed)))
	}
	return soonest
}

// allAtRest reports whether every pool is ready or expired.
func allAtRest(pools []*croftv1.Pool) bool {
	for _, pool := range pools {
		if pool.GetStatus() != string(status.PoolReady) && pool.GetStatus() != string(status.PoolExpired) {
			return false
		}
	}
	return true
}

// A statusWatch keeps a view up to date, for one call of WatchStatus. The first event of records
// names every machine, so the first update has them all.
type statusWatch struct {
	view *statusView

	summary  watcher.Notify
	presence watcher.Watcher[machine.ID]
	records  watcher.Watcher[machine.ID]
}

// A machineSet has the ids of machines that may have changed.
type machineSet map[machine.ID]bool

// awaitChange waits until a watcher or recheck fires, and returns the machines to read again.
func (w statusWatch) awaitChange(ctx context.Context, recheck <-chan time.Time) (machineSet, error) {
	changed := machineSet{}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-w.summary.Changes():
	case <-recheck:
	case event := <-w.presence.Changes():
		w.addChanged(changed, event)
	case event := <-w.records.Changes():
		w.addChanged(changed, event)
	}

	// A pool is judged by its machines, so changes to records must not be left for a later update.
	select {
	case event := <-w.records.Changes():
		w.addChanged(changed, event)
	default:
	}
	return changed, nil
}

func (w statusWatch) addChanged(changed machineSet, event watcher.Event[machine.ID]) {
	for _, id := range event.Keys {
		changed[id] = true
	}
	if event.Full {
		// A full event does not name the machines that are gone, so all must be read again.
		for id := range w.view.machines {
			changed[id] = true
		}
	}
}

// encodeUpdate reads the changed machines again. It returns the model and all its pools, with those
// machines that may now look different to the client.
func (w statusWatch) encodeUpdate(ctx context.Context, changed machineSet) (*croftv1.WatchStatusResponse, error) {
	view := w.view
	oldSummary := view.summary
	removed, err := view.reload(ctx, slices.Collect(maps.Keys(changed)))
	if err != nil {
		return nil, err
	}
	modelChanged := !oldSummary.ExplainsLike(view.summary)

	var machines []*croftv1.Machine
	for id, m := range view.machines {
		// The message of a machine that is not working says what it waits for, which also depends
		// on the model and on its host.
		// The end of a claim depends on its pool.
		mayDiffer := (!m.Working() || m.IsClaimed()) && (modelChanged || changed[id.Host()])
		if (changed[id] || mayDiffer) && view.shows(m, view.machines[id.Host()]) {
			machines = append(machines, view.encodeMachine(m))
		}
	}
	return &croftv1.WatchStatusResponse{Status: view.encodeStatus(machines), Removed: text.Strings(removed)}, nil
}
