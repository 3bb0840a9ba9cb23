package presence

import (
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/watcher"
)

// Subject is what controllers tell each other about: one agent, or all executors.
type Subject string

// AllExecutors is the subject for the executors.
const AllExecutors Subject = "executors"

func agentSubject(uuid model.UUID, id machine.ID) Subject {
	return Subject(string(uuid) + "/" + string(id))
}

func (t *Tracker) find(s Subject) (*Model, machine.ID) {
	uuid, id, _ := strings.Cut(string(s), "/")
	return t.Model(model.UUID(uuid)), machine.ID(id)
}

// Update is what a controller tells the others.
type Update struct {
	// Agents says of each whether it is connected to that controller.
	Agents map[Subject]bool

	// Executors are all that are, unless it is nil.
	Executors []job.Executor

	// Full takes the place of all earlier news.
	Full bool
}

// PeerReports is what the other controllers say of some subjects.
type PeerReports struct {
	// Agents has the terms of those that each is connected to, the latest last.
	Agents    map[Subject][]peer.Term
	Executors []job.Executor

	// Live are the terms that have not ended, and Removed the agents whose machines have.
	Live    []peer.Term
	Removed map[Subject]bool
}

// WatchHere watches agents connect to this controller, and leave it. Its first event names none.
func (t *Tracker) WatchHere() watcher.Watcher[Subject] { return t.local.Watch() }

// Connected lists the agents that are connected to this controller, and to others.
func (t *Tracker) Connected() (here, elsewhere []Subject) {
	t.each(func(m *Model, id machine.ID, a agent) {
		if a.streams > 0 {
			here = append(here, agentSubject(m.uuid, id))
		}
		if len(a.elsewhere) > 0 {
			elsewhere = append(elsewhere, agentSubject(m.uuid, id))
		}
	})
	return here, elsewhere
}

// Here reports whether an agent is connected to this controller.
func (t *Tracker) Here(s Subject) bool {
	m, id := t.find(s)
	status := m.Status(id)
	return status.Connected && status.Via == 0
}

// Hear takes what the other controllers say of an agent.
func (t *Tracker) Hear(s Subject, heard PeerReports) {
	m, id := t.find(s)
	m.change(id, func(a *agent) {
		now := heard.Agents[s]
		switch {
		case slices.Equal(a.elsewhere, now):
		case len(now) == 0 && !slices.Contains(heard.Live, a.elsewhere[len(a.elsewhere)-1]):
			a.left, a.orphaned = time.Time{}, time.Now()
		default:
			a.left = time.Now().Add(t.Lag)
		}
		a.elsewhere = now
	})
	if heard.Removed[s] {
		m.Forget(id)
	}
}
