package inventory

import (
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// This file has the rules of a pool whose machines users claim.

// checkClaims refuses claims, and the volumes of claims, where they do not fit the pool's other keys.
func (p *Pool) checkClaims() error {
	switch {
	case p.Claims == nil && len(p.VolumePathsOf(ClaimScope)) > 0:
		return errors.New("a volume with the scope claim needs the key claims, as in claims: {per-user: 1}")
	case p.Claims == nil:
		return nil
	case p.Forge != nil:
		return errors.New("claims cannot be beside forge, whose machines each run one job; make two pools")
	case slices.ContainsFunc(p.Kinds(), func(k *Kind) bool { return k.OnExit == work.Replace }):
		return errors.New("claims cannot be beside on-exit: replace, which would end a user's machine")
	default:
		return nil
	}
}

// ExposesToMembers names what a user who is root on one of the pool's machines could reach beyond that machine.
// It returns "" if there is nothing. The cloud is that of the pool's model.
func (p Pool) ExposesToMembers(cloud Cloud) string {
	hasCredentials := func(k *Kind) bool { return len(k.Recipe.Credentials)+len(k.Recipe.SetupCredentials) > 0 }
	network := cloud.Settings.With(p.Settings)["network"]

	switch {
	case cloud.Type == FallbackCloudType:
		return "the type process"
	case strings.EqualFold(network, "host"):
		return "network=host"
	case p.SettingsFrom["network"] != "":
		return "a network that an output chooses"
	case slices.ContainsFunc(p.Kinds(), hasCredentials):
		return "credentials"
	case len(p.VolumePathsOf(PoolScope)) > 0:
		return "a volume with the scope pool"
	default:
		return ""
	}
}

// A Handover gives a claim that waits its machine.
type Handover struct {
	Claim   Claim
	Machine machine.ID
}

// Handovers pairs the claims that have waited longest with the oldest spares. Connected reports whether a
// machine's agent can be reached now.
func (s PoolSnapshot) Handovers(connected func(machine.ID) bool) []Handover {
	if s.Pool.Claims == nil || s.Pool.Expired(s.Now) {
		return nil
	}
	waiting := slices.DeleteFunc(slices.Clone(s.Claims), func(c Claim) bool { return !c.IsWaiting() })
	if len(waiting) == 0 {
		return nil
	}

	containersByHost := map[machine.ID][]*Machine{}
	for i := range s.Members {
		if m := &s.Members[i]; m.ID.Host() != "" {
			containersByHost[m.ID.Host()] = append(containersByHost[m.ID.Host()], m)
		}
	}

	var handovers []Handover
	for i := range s.Members {
		m := &s.Members[i]
		if len(handovers) < len(waiting) && s.isSpare(m, containersByHost[m.ID]) && connected(m.ID) {
			handovers = append(handovers, Handover{Claim: waiting[len(handovers)], Machine: m.ID})
		}
	}
	return handovers
}

// isSpare reports whether a member may be given to a user. An outdated one may not, since it can have what
// its pool has given up in order to have claims, such as a credential. So can a container that is still leaving.
func (s PoolSnapshot) isSpare(m *Machine, containers []*Machine) bool {
	if m.ID.Host() != "" || m.WasClaimed() || s.Pool.Outdated(m, s.Now) || s.Pool.ActivityOf(m, containers) != Idle {
		return false
	}

	lacking, unmatched := s.Pool.Match(containers)
	allServe := !slices.ContainsFunc(containers, func(container *Machine) bool { return !container.Serving() })
	return len(lacking) == 0 && len(unmatched) == 0 && allServe
}
