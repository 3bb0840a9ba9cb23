package provisioner

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

// A matcher has the pure rules by which a list of the cloud is compared with the machines.
type matcher struct {
	listing listing
	list    cloudList
	now     time.Time

	// honoursTokens is set if the cloud makes at most one instance for each token.
	honoursTokens bool

	// consistent is set if the cloud's lists never lag behind its answers to starts.
	consistent bool

	// maxListLag is how long a list may take to show what a call did. It is provision-timeout.
	maxListLag time.Duration

	// lostAfter is how long lists must lack a recorded instance before another instance with its
	// token takes its place. It is agent-start-timeout.
	lostAfter time.Duration
}

// A matching sorts the listed instances by which machine they belong to.
type matching struct {
	// held has the machines whose recorded instance is listed.
	held map[*entry]*instance.Instance

	// reused has the machines whose instance id is listed, but for another instance.
	reused []*entry

	// adoptable has the machines whose token is on a listed instance that they should record.
	adoptable map[*entry]instance.Instance

	// unfinished has the machines whose token is on a listed instance that cannot be adopted yet.
	unfinished map[*entry]bool

	// unclaimed has the instances that no alive machine wants. The backend judges them, since it
	// knows which were kept and which tokens are retired.
	unclaimed []provision.ListedInstance
}

// match sorts the list's instances: first by their ids, and what is left by their tokens.
func (m matcher) match(x *index) matching {
	found := matching{
		held:       make(map[*entry]*instance.Instance, len(x.byInstance)),
		adoptable:  map[*entry]instance.Instance{},
		unfinished: map[*entry]bool{},
	}
	for _, id := range m.list.foreign {
		if e := x.byInstance[id]; e != nil {
			found.reused = append(found.reused, e)
		}
	}

	var unheld []instance.Instance
	for i, listed := range m.list.own {
		e := x.byInstance[listed.ID]
		switch {
		case e == nil:
			unheld = append(unheld, listed)
		case !e.owns(listed):
			found.reused = append(found.reused, e)
			unheld = append(unheld, listed)
		default:
			found.held[e] = &m.list.own[i]
			if e.Life != machine.Alive {
				// By the time that the backend judges the sweep, the instance may be a kept one.
				found.addUnclaimed(listed)
			}
		}
	}

	// Most lists have only held instances, and so need no index by token.
	if len(unheld) > 0 {
		m.matchByToken(unheld, x.byToken(), &found)
	}
	return found
}

// matchByToken sorts the listed instances that no machine has on record.
func (m matcher) matchByToken(unheld []instance.Instance, byToken map[instance.Token]*entry, found *matching) {
	for _, listed := range unheld {
		e := byToken[listed.Tags.Token()]
		switch {
		case e == nil:
			found.addUnclaimed(listed)
		case found.held[e] != nil:
			found.addUnclaimed(listed) // The cloud has made two instances for one token.
		case e.inFlight():
			// The operation, most likely this instance's own start, must end first.
		case e.Instance.ID != "" && !m.instanceIsLost(e):
			// The list lacks the recorded instance, but may only be lagging.
		case m.canAdopt(e, listed):
			found.adoptable[e] = listed
		default:
			found.unfinished[e] = true
		}
	}
}

func (m *matching) addUnclaimed(listed instance.Instance) {
	m.unclaimed = append(m.unclaimed, provision.ListedInstance{Instance: listed.ID, Token: listed.Tags.Token()})
}

// canAdopt reports whether a machine should now record a listed instance that has its token.
func (m matcher) canAdopt(e *entry, listed instance.Instance) bool {
	switch {
	case listed.Power == instance.On:
		return true
	case e.Life == machine.Dead:
		return true // The instance is recorded so that it is destroyed.
	case e.agentJoined && e.tokenSpent:
		return true // The instance has worked, and no repeated call will finish it.
	case listed.Power == instance.Off:
		// A repeated call also boots the instance, so a machine that is queued for one waits for it.
		repeatIsQueued := e.phase == queued && e.canRepeatAttempt(m.honoursTokens)
		return !repeatIsQueued
	}
	return false
}

// instanceIsLost reports whether lists have lacked a machine's recorded instance for too long for
// that to be lag.
func (m matcher) instanceIsLost(e *entry) bool {
	if e.Life != machine.Alive || e.Removal.Replace {
		return false
	}
	if e.Instance.Status == instance.Missing {
		return true
	}
	// A connected agent keeps the instance from being marked missing. But that agent may be running
	// on the other instance with the same token.
	return e.Instance.Absences >= inventory.AbsencesForMissing && m.now.Sub(e.absentSince) >= m.lostAfter
}

// attemptIsVoid reports whether the list proves that a machine's attempt has made no instance.
func (m matcher) attemptIsVoid(e *entry, found matching) bool {
	if !e.uncertain() || e.inFlight() {
		return false
	}
	instanceExists := e.agentJoined || found.unfinished[e]
	if instanceExists || !m.list.covers(e.zone()) {
		return false
	}

	if m.listing.began.Sub(e.lastCall) >= m.maxListLag {
		return true
	}
	// A list that does not lag is proof at once, if the call had ended before the listing began.
	// The cloud may still be working on an earlier task's call, or on one that timed out.
	callHadEnded := e.isCoveredBy(m.listing) && !e.callInherited && !e.callTimedOut
	return m.consistent && callHadEnded
}

// observe compares a machine's recorded instance with the listed one, which is nil if the sweep
// lacks it. It returns the change that stores what was seen, and whether that is worth storing.
func observe(record *machineRecord, listed *instance.Instance) (change provision.Observe, differs bool) {
	recorded := record.Instance
	if listed == nil {
		change = provision.Observe{
			Machine:  record.ID,
			Instance: instance.Instance{ID: recorded.ID},
			Absences: recorded.Absences + 1,
		}
		return change, recorded.Absences < inventory.AbsencesForMissing
	}

	// A sweep stores a note only for an instance that is on, and never replaces a running one's.
	seen := provision.Tidy(*listed)
	isOn := seen.Power == instance.On
	wasOn := recorded.Status == instance.Running
	if !isOn || (wasOn && recorded.Message != "") {
		seen.Note = ""
	}

	// A list that leaves out the zone or the addresses does not take them away.
	newlyListed := !recorded.Listed || recorded.Absences > 0
	newZone := seen.Zone != "" && seen.Zone != recorded.Zone
	newAddresses := len(seen.Addresses) > 0 && !slices.Equal(seen.Addresses, recorded.Addresses)
	newImage := seen.Image != "" && !recorded.HasImage
	differs = newlyListed || isOn != wasOn || seen.Note != "" || newZone || newAddresses || newImage
	return provision.Observe{Machine: record.ID, Instance: seen}, differs
}
