package provisioner

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/watcher"
)

// A pagedBackend lets a task start machines while it is still loading the others. A model's cloud
// has such a backend. A host has few containers, so their task reads them by the watcher's first event.
type pagedBackend interface {
	// WatchMachineChanges is like WatchMachines, but has no first event.
	WatchMachineChanges() watcher.Watcher[machine.ID]

	Outline(ctx context.Context) (provision.Outline, error)

	// LoadPage returns the owner's machines on the page that follows an id.
	LoadPage(ctx context.Context, after machine.ID) (provision.Page, error)
}

// beginLoad watches the owner's machines, and has them all read. The watcher begins first, so it
// reports whatever a page comes too early to show.
func (t *task) beginLoad() (watcher.Watcher[machine.ID], error) {
	paged, isPaged := t.backend.(pagedBackend)
	if !isPaged || t.owner != machine.CloudOwner {
		machines, err := t.backend.WatchMachines(t.ctx)
		if err != nil {
			return nil, errors.Annotate(err, "cannot watch machines")
		}
		return machines, t.catacomb.Add(machines)
	}

	machines := paged.WatchMachineChanges()
	if err := t.catacomb.Add(machines); err != nil {
		return nil, errors.Trace(err)
	}
	outline, err := paged.Outline(t.ctx)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the outline of the machines")
	}
	t.pages = paged
	t.zones.setUnread(outline.Population)
	t.exchange.markChanged(outline.Unstarted)
	t.exchange.beginPaging()
	return machines, nil
}

// readPage reads the page that a round trip asks for, or returns nil. It runs in the background.
func (t *task) readPage(trip roundTrip) *provision.Page {
	if !trip.readsPage {
		return nil
	}
	page := retryBackend(t, func() (provision.Page, error) {
		return t.pages.LoadPage(t.ctx, trip.pageAfter)
	})
	return &page
}

// applyPage puts a page's records into the index.
func (t *task) applyPage(page provision.Page) {
	for i := range page.Machines {
		t.updateIndex(page.Machines[i].ID, &page.Machines[i])
	}
	t.exchange.notePage(page)
	if page.IsLast() {
		// A machine that is still counted as unread was removed before its page was read.
		t.zones.setUnread(nil)
	}
}

// populationKnown reports whether the task knows how many machines each zone has.
func (t *task) populationKnown() bool {
	return t.pages != nil || t.exchange.loaded
}
