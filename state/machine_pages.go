package state

import (
	"context"
	"slices"
	"sync"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// This file reads a model's machines page by page. Two workers need them all when they start, so
// the pages that the provisioner reads are shared.

const (
	// machinesInPage is the most machines that a page has.
	machinesInPage = 500

	// maxUnreadPages is how far a follower can fall behind before it misses a page.
	maxUnreadPages = 16
)

// WatchMachineChanges is like WatchMachines, but has no first event.
func (m *Model) WatchMachineChanges() watcher.Watcher[machine.ID] {
	return store.WatchKeyChanges[machine.ID](m.st.db, topicOf(m.uuid, machinesTopic), selectMachineIDsSQL, m.uuid)
}

// MachinePage returns the page of machines and containers that follows an id.
func (m *Model) MachinePage(ctx context.Context, after machine.ID) (provision.Page, error) {
	return withResult(ctx, m.read, func(t *modelTx) (provision.Page, error) {
		return t.machinePage(after)
	})
}

func (t *modelTx) machinePage(after machine.ID) (provision.Page, error) {
	// Most models are small, so the first page makes no room in advance.
	expected := machinesInPage
	if after == "" {
		expected = 0
	}
	machines, err := t.machinesWhere(expected, `id > $2 ORDER BY id LIMIT $3`, after, machinesInPage)
	if err != nil {
		return provision.Page{}, err
	}
	page := provision.Page{After: after, Machines: machines}
	if len(machines) == machinesInPage {
		page.Through = machines[len(machines)-1].ID
	}
	return page, nil
}

// FollowLoad sends the pages that the model's provisioner begins to read from now on, in this
// process, until stop is called. The receiver must not change them. The provisioner never waits for
// it, so it misses pages if it falls behind.
func (m *Model) FollowLoad() (pages <-chan provision.Page, stop func()) {
	follower := &loadFollower{model: m.uuid, pages: make(chan provision.Page, maxUnreadPages)}
	m.st.loadFollowers.add(follower)
	return follower.pages, func() { m.st.loadFollowers.remove(follower) }
}

// A loadFollower is the sending side of one call to FollowLoad.
type loadFollower struct {
	model model.UUID
	pages chan provision.Page
}

// offer sends a page, unless it would have to wait.
func (f *loadFollower) offer(page provision.Page) {
	select {
	case f.pages <- page:
	default:
	}
}

// loadFollowers has the followers of all models. The zero value is ready for use.
type loadFollowers struct {
	mu      sync.Mutex
	byModel map[model.UUID][]*loadFollower
}

func (l *loadFollowers) add(follower *loadFollower) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byModel == nil {
		l.byModel = map[model.UUID][]*loadFollower{}
	}
	l.byModel[follower.model] = append(l.byModel[follower.model], follower)
}

func (l *loadFollowers) remove(follower *loadFollower) {
	l.mu.Lock()
	defer l.mu.Unlock()
	others := slices.DeleteFunc(l.byModel[follower.model], func(other *loadFollower) bool { return other == follower })
	if len(others) == 0 {
		delete(l.byModel, follower.model)
		return
	}
	l.byModel[follower.model] = others
}

// of returns the present followers of a model.
func (l *loadFollowers) of(modelUUID model.UUID) []*loadFollower {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.byModel[modelUUID])
}
