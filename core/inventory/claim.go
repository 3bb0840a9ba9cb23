package inventory

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

const (
	// KeptVolumeTime is how long the volumes of a claim that has run out wait for their user to come back.
	KeptVolumeTime = 7 * 24 * time.Hour

	// ClaimLeaseTime is how long a claim that needs its client lasts without word from that client.
	ClaimLeaseTime = 30 * time.Second

	// maxOutageGrace is how long a user has to extend a claim whose end came while the controller was away.
	maxOutageGrace = 5 * time.Minute
)

// ClaimID tells a claim from all others, also while it has no machine.
type ClaimID string

// A Claim ties a user and a name to one machine of a pool. It exists from the user's request until its end.
type Claim struct {
	ID   ClaimID
	Pool string

	// By is the name of the user's token. Name is unique among that user's claims in the model.
	By   string
	Name string

	// Machine is empty while the claim waits for one.
	Machine machine.ID

	// Began is when the claim got its first machine or, until then, when it was asked for.
	Began time.Time

	// Length is how long the claim lasts. It is option.Never for one without an end.
	Length time.Duration

	// Lease is when the claim ends unless its client renews it. It is zero if the claim needs no client.
	Lease time.Time

	// ForOneCommand marks the claim of "croft run". It keeps its lease, and leaves no volumes behind.
	ForOneCommand bool
}

// IsWaiting reports whether the claim has no machine yet.
func (c Claim) IsWaiting() bool { return c.Machine == "" }

// Holder returns what a machine's record says of the claim.
func (c Claim) Holder() Holder {
	holder := Holder{By: c.By, Name: c.Name}
	if c.Length != option.Never {
		holder.Ends = c.Began.Add(c.Length)
	}
	return holder
}

// DueAt returns when a pool ends the claim by itself. Awake is when the controller last started or woke.
// Nobody could renew or extend the claim while the controller was away, so there is time for that first.
func (c Claim) DueAt(pool Pool, awake time.Time) time.Time {
	due := pool.ExpiresAt()
	if ends := c.Holder().Ends; !c.IsWaiting() && !ends.IsZero() {
		if ends.Before(awake) {
			ends = awake.Add(min(c.Length, maxOutageGrace))
		}
		due = instant.Earliest(due, ends)
	}
	if !c.Lease.IsZero() {
		due = instant.Earliest(due, instant.Latest(c.Lease, awake.Add(ClaimLeaseTime)))
	}
	return due
}

// A Holder is the user who has a machine, with the name and the end of the claim. It is the zero value on a
// machine that nobody has claimed. It stays after the claim's end, so that no machine is given out twice.
type Holder struct {
	By   string
	Name string

	// Ends is zero for a claim that has no end of its own.
	Ends time.Time
}

// String names the claim, as in "alice's box".
func (h Holder) String() string { return h.By + "'s " + h.Name }

// EndsIn returns when the claim ends, which is no later than its pool does. It is zero if neither has an end.
func (h Holder) EndsIn(pool Pool) time.Time {
	switch {
	case pool.Expires == option.Deadline{}:
		return h.Ends
	case h.Ends.IsZero():
		return pool.ExpiresAt()
	default:
		return instant.Earliest(h.Ends, pool.ExpiresAt())
	}
}

// WasClaimed reports whether the machine has been given to a user at any time.
func (m *Machine) WasClaimed() bool { return m.Holder.By != "" }

// IsClaimed reports whether a claim holds the machine now.
func (m *Machine) IsClaimed() bool { return m.WasClaimed() && m.Life == machine.Alive }

// A name is one label of a host name, so that "ssh NAME.croft" works. No id begins with a letter.
var claimNamePattern = text.Pattern(`^[a-z]([a-z0-9-]{0,78}[a-z0-9])?$`)

// ParseClaimName checks a name that a user has chosen. Case does not count, as in any host name.
func ParseClaimName(typed string) (string, error) {
	name := strings.ToLower(typed)
	if !claimNamePattern().MatchString(name) {
		return "", errors.Errorf("%q is not a valid name for a machine; begin with a letter, "+
			"and use at most 80 letters, digits and hyphens", text.Line(typed))
	}
	return name, nil
}

// DefaultClaimName returns a name such as "alice-dev", or "alice-dev-2" if the user has taken that.
func DefaultClaimName(user, pool string, taken []string) string {
	stem := strings.ToLower(strings.ReplaceAll(user+"-"+pool, "_", "-"))
	stem = strings.TrimRight(stem, "-")

	name := stem
	for number := 2; slices.Contains(taken, name); number++ {
		name = fmt.Sprint(stem, "-", number)
	}
	return name
}
