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

// Subject is what controllers tell each other about: one agent, as MODEL-UUID/MACHINE-ID, or
// AllExecutors.
type Subject string

// AllExecutors is the one subject for the executors, which are few, and are always listed together.
const AllExecutors Subject = "executors"

func agentSubject(uuid model.UUID, id machine.ID) Subject {
	return Subject(string(uuid) + "/" + string(id))
}

// splitAgent is the inverse of agentSubject. A container's id has slashes, but a UUID has none.
func (s Subject) splitAgent() (model.UUID, machine.ID) {
	uuid, id, _ := strings.Cut(string(s), "/")
	return model.UUID(uuid), machine.ID(id)
}

// Update is what a controller tells the others about its own connections.
type Update struct {
	// Agents says for each agent that it names whether that is connected to the controller.
	Agents map[Subject]bool

	// Executors are all that are connected to the controller. nil means that they have not changed.
	Executors []job.Executor

	// Full makes the update replace all that the controller has said before.
	Full bool
}

// PeerReports is what the other controllers say about some subjects. A controller is named by its
// term, which ends with its lease.
type PeerReports struct {
	// Agents has the terms of the controllers that each agent is connected to, the latest last.
	Agents map[Subject][]peer.Term

	// Executors are those that are connected to any of the other controllers.
	Executors []job.Executor

	// Live are the terms that have not ended.
	Live []peer.Term

	// Removed has the agents whose machines have been removed.
	Removed map[Subject]bool
}

// WatchLocal watches agents connect to this controller, and disconnect. Its first event names none.
func (t *Tracker) WatchLocal() watcher.Watcher[Subject] {
	return t.localChanges.Watch()
}

// LocalAgents lists the agents that are connected to this controller.
func (t *Tracker) LocalAgents() []Subject {
	return t.subjectsWhere(agent.isLocal)
}

// RemoteAgents lists the agents that are connected to another controller.
func (t *Tracker) RemoteAgents() []Subject {
	return t.subjectsWhere(agent.isRemote)
}

func (t *Tracker) subjectsWhere(matches func(agent) bool) []Subject {
	var subjects []Subject
	for _, model := range t.allModels() {
		subjects = append(subjects, model.subjectsWhere(matches)...)
	}
	return subjects
}

// IsLocal reports whether an agent is connected to this controller.
func (t *Tracker) IsLocal(subject Subject) bool {
	uuid, id := subject.splitAgent()
	status := t.Model(uuid).Status(id)
	return status.Connected && status.Via == 0
}

// ApplyPeerReports takes in what the other controllers say about one agent.
func (t *Tracker) ApplyPeerReports(subject Subject, reports PeerReports) {
	uuid, id := subject.splitAgent()
	model := t.Model(uuid)
	model.updateAgent(id, func(a *agent) {
		a.setRemoteTerms(reports.Agents[subject], reports.Live, t.Lag)
	})
	if reports.Removed[subject] {
		model.Forget(id)
	}
}

// setRemoteTerms records which other controllers the agent is now connected to.
func (a *agent) setRemoteTerms(terms, liveTerms []peer.Term, lag time.Duration) {
	if slices.Equal(a.remoteTerms, terms) {
		return
	}

	// If the agent's controller has gone, the agent has not left. It has to find another
	// controller, as after this one's start.
	lostItsController := len(terms) == 0 && !slices.Contains(liveTerms, a.latestRemoteTerm())
	if lostItsController {
		a.lastConnected = time.Time{}
		a.controllerLostAt = time.Now()
	} else {
		a.lastConnected = time.Now().Add(lag)
	}
	a.remoteTerms = terms
}
