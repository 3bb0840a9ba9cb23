package agentconn

import (
	"sync"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
)

// MaxTunnels is how many tunnels one agent can have at a time, each for a command or an SSH connection.
const MaxTunnels = 128

// A tunnelID is what the API calls an exec_id. It is never zero.
type tunnelID uint64

// A tunnelSet has the tunnels whose users are waiting or connected.
type tunnelSet struct {
	mu      sync.Mutex
	lastID  tunnelID
	byAgent map[AgentID]map[tunnelID]*tunnelEntry
}

type tunnelEntry struct {
	tunnel *tunnel

	// taken is set once the agent has opened its end.
	taken bool
}

func newTunnelSet() *tunnelSet {
	return &tunnelSet{byAgent: map[AgentID]map[tunnelID]*tunnelEntry{}}
}

// add gives a new tunnel its id, unless the agent has MaxTunnels already.
func (s *tunnelSet) add(agent AgentID, t *tunnel) (tunnelID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byAgent[agent]) >= MaxTunnels {
		return 0, apierror.Conflictf("machine %s already has %d connections, which is the most", agent.Machine, MaxTunnels)
	}
	if s.byAgent[agent] == nil {
		s.byAgent[agent] = map[tunnelID]*tunnelEntry{}
	}
	s.lastID++
	s.byAgent[agent][s.lastID] = &tunnelEntry{tunnel: t}
	return s.lastID, nil
}

func (s *tunnelSet) remove(agent AgentID, id tunnelID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byAgent[agent], id)
	if len(s.byAgent[agent]) == 0 {
		delete(s.byAgent, agent)
	}
}

// take hands an agent one of its own tunnels. It hands out each only once.
func (s *tunnelSet) take(agent AgentID, id tunnelID) (*tunnel, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.byAgent[agent][id]
	if entry == nil || entry.taken {
		return nil, errors.NotFoundf("exec %d", id)
	}
	entry.taken = true
	return entry.tunnel, nil
}
