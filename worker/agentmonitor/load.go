package agentmonitor

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

// sharedPageTimeout is how long the monitor waits for the provisioner's next page before it reads the
// pages itself. It is well below the grace that agents have after a start.
const sharedPageTimeout = 2 * time.Second

// A load is the monitor's first check of every machine. The provisioner reads them all at the same
// time, so the monitor takes its pages, and reads only those that do not come.
type load struct {
	// shared brings the provisioner's pages. It is nil once the load has ended.
	shared        <-chan provision.Page
	stopFollowing func()

	// overdue fires when the monitor is to read the next page itself.
	overdue *time.Timer

	// through is the id up to which all pages have been checked.
	through machine.ID

	// readByID has the machines that the monitor has read by their ids since the load began. A page
	// may have an older record of those. It is nil once the load has ended.
	readByID map[machine.ID]bool
}

// beginLoad must be called after the machines are watched, so that each change which a page lacks
// is still to be reported.
func beginLoad(backend Backend) load {
	shared, stop := backend.FollowLoad()
	return load{
		shared:        shared,
		stopFollowing: stop,
		overdue:       time.NewTimer(sharedPageTimeout),
		readByID:      map[machine.ID]bool{},
	}
}

// end ends the load. It may be called again.
func (l *load) end() {
	if l.hasEnded() {
		return
	}
	l.stopFollowing()
	l.overdue.Stop()
	l.shared = nil
	l.readByID = nil
}

func (l *load) hasEnded() bool {
	return l.shared == nil
}

// noteReadByID takes in that machines have been read by their ids.
func (l *load) noteReadByID(ids []machine.ID) {
	if l.hasEnded() {
		return
	}
	for _, id := range ids {
		l.readByID[id] = true
	}
}

// checkSharedPage checks a page of the provisioner's, after any before it that the monitor has missed.
func (m *Monitor) checkSharedPage(ctx context.Context, page provision.Page) error {
	for !m.load.hasEnded() && m.load.through < page.After {
		if err := m.checkNextPage(ctx); err != nil {
			return err
		}
	}

	// A provisioner that has restarted begins again with the first page.
	isNews := page.IsLast() || page.Through > m.load.through
	if m.load.hasEnded() || !isNews {
		return nil
	}
	m.load.overdue.Reset(sharedPageTimeout)
	return m.checkPage(ctx, page)
}

// checkOverduePage reads a page that the provisioner has not sent. The next is then overdue at once.
func (m *Monitor) checkOverduePage(ctx context.Context) error {
	m.load.overdue.Reset(0)
	return m.checkNextPage(ctx)
}

func (m *Monitor) checkNextPage(ctx context.Context) error {
	page, err := m.backend.MachinePage(ctx, m.load.through)
	if err != nil {
		return errors.Annotate(err, "cannot read machines")
	}
	return m.checkPage(ctx, page)
}

// checkPage checks those of a page's machines that have not been checked yet.
func (m *Monitor) checkPage(ctx context.Context, page provision.Page) error {
	var unchecked []*inventory.Machine
	for i := range page.Machines {
		record := &page.Machines[i]
		if record.ID > m.load.through && !m.load.readByID[record.ID] {
			unchecked = append(unchecked, record)
		}
	}

	m.load.through = page.Through
	if page.IsLast() {
		m.load.end()
	}
	return m.checkRecords(ctx, unchecked)
}
