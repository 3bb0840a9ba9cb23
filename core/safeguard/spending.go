package safeguard

import (
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// Start is a kind of step that can add to the bill.
type Start int

const (
	// NewMachine is a pool that adds a machine. The machine takes its place in the pool's
	// bound at once, and in max-instances only with its first attempt.
	NewMachine Start = iota

	// FirstAttempt is a start for a machine that is known to have no instance.
	FirstAttempt

	// FurtherAttempt is a start for a machine whose last attempt may have made an instance.
	FurtherAttempt
)

// Spending is all that may be costing money.
type Spending struct {
	Brakes

	// Instances counts those of the model: running, dying, kept and left over, and each start
	// whose outcome is unknown. MaxInstances may be config.Unlimited.
	Instances, MaxInstances int

	// Pool is nil for a machine that no pool made.
	Pool *PoolSpending
}

// PoolSpending is what a pool has, or the containers of a pool on one host.
type PoolSpending struct {
	// Size is the count that the bound is worked out from, and Surge what a roll may add.
	Size, Surge int

	// Machines counts its records, also those of machines that are being removed.
	Machines int

	inventory.AbandonedAttempts

	// RetryCount is the model's provision-retry-count.
	RetryCount int
}

// leastTries leaves room for a machine to try each zone, however low the retry count is.
const leastTries = 10

// KnownBound is the most machines and leftover instances that the pool may have. It leaves
// room for all its machines to drain while their replacements work, and for a roll.
func (p PoolSpending) KnownBound() int { return 2*p.Size + p.Surge }

// TotalBound adds to KnownBound the room for starts whose outcome is unknown.
func (p PoolSpending) TotalBound() int {
	return p.KnownBound() + (p.Size+p.Surge)*max(p.RetryCount, leastTries)
}

// Allowance is the answer to a Start.
type Allowance struct {
	// Count is how many such steps may be taken now.
	Count int

	// Reason tells a user why no more may.
	Reason string
}

// JudgeStart is the one rule for spending.
func JudgeStart(start Start, s Spending) Allowance {
	leave := Allowance{Count: math.MaxInt}
	if start != FirstAttempt && s.Pool != nil {
		leave = s.Pool.room(start)
	}
	if start == NewMachine {
		return leave
	}
	if reason, held := s.Hold(false); held {
		return Allowance{Reason: reason}
	}
	if room := s.MaxInstances - s.Instances; s.MaxInstances != config.Unlimited && room < leave.Count {
		const counted = "which also counts kept instances and starts whose outcome is unknown"
		return Allowance{Count: max(0, room), Reason: fmt.Sprintf("the model is at max-instances (%d), %s", s.MaxInstances, counted)}
	}
	return leave
}

func (p PoolSpending) room(start Start) Allowance {
	known := p.Machines + p.Leftovers
	totalRoom := p.TotalBound() - known - p.Unknown
	knownRoom := p.KnownBound() - known
	if start == FurtherAttempt && knownRoom >= 0 {
		// The machine has its place already. Only the attempt that it gives up needs one.
		knownRoom = totalRoom
	}
	if knownRoom < totalRoom {
		return Allowance{
			Count:  max(0, knownRoom),
			Reason: fmt.Sprintf("the pool is at its bound of %s, with those that are not yet destroyed", text.Count(p.KnownBound(), "instance")),
		}
	}
	return Allowance{
		Count: max(0, totalRoom),
		Reason: fmt.Sprintf("the pool is at its bound of %s, since %s may have made one; each counts for provision-timeout",
			text.Count(p.TotalBound(), "instance"), text.Count(p.Unknown, "failed start")),
	}
}

// Tally counts the members of a pool that are on one level: its machines, or its containers
// on one host. Wanted is how many of them the pool wants.
func Tally(upkeep inventory.ReplacementPolicy, wanted int, members iter.Seq[*inventory.Machine], c config.Config, now time.Time) *PoolSpending {
	p := &PoolSpending{Size: wanted, RetryCount: c.RetryCount}
	for m := range members {
		if m.Instance.Status == instance.Missing && now.Sub(m.Instance.Since) >= c.ProvisionTimeout {
			continue
		}
		p.Machines++
		if m.Life == machine.Dying {
			// A pool that has shrunk must not wait for the machines that it is draining.
			p.Size = max(p.Size, m.Place.PoolSize)
		}
	}
	p.Surge, _ = upkeep.Budget(p.Size)
	return p
}
