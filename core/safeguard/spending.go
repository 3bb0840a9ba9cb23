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
	// NewMachine is a pool adding the record of a machine. The machine counts against the pool's
	// bound at once, and against max-instances only with its first attempt.
	NewMachine Start = iota

	// FirstAttempt is a call to the cloud for a machine that is known to have no instance.
	FirstAttempt

	// FurtherAttempt is a call to the cloud for a machine whose last attempt may have made an
	// instance.
	FurtherAttempt
)

// Spending counts all that may be costing money.
type Spending struct {
	Brakes

	// Instances counts the model's instances: running, dying, kept and left over, and one for each
	// start whose outcome is unknown.
	Instances int

	// MaxInstances is the model's max-instances. It may be config.Unlimited.
	MaxInstances int

	// Pool is nil for a machine that no pool made.
	Pool *PoolSpending
}

// PoolSpending counts either a pool's machines, or its containers on one host.
type PoolSpending struct {
	// Size is the count that the bounds are worked out from.
	Size int

	// Surge is how many machines a roll may add beyond Size.
	Surge int

	// Machines counts the records, including those of machines that are being removed.
	Machines int

	inventory.AbandonedAttempts

	// RetryCount is the model's provision-retry-count.
	RetryCount int
}

// minRetries leaves room for a machine to try each zone, however low the retry count is.
const minRetries = 10

// KnownBound is the most machines and leftover instances that the pool may have. It leaves
// room for all its machines to drain while their replacements work, and for a roll.
func (p PoolSpending) KnownBound() int {
	return 2*p.Size + p.Surge
}

// TotalBound is KnownBound with added room for the starts whose outcome is unknown: enough for
// each machine to use all its retries.
func (p PoolSpending) TotalBound() int {
	retries := max(p.RetryCount, minRetries)
	return p.KnownBound() + (p.Size+p.Surge)*retries
}

// Allowance is the answer to a Start.
type Allowance struct {
	// Count is how many steps of that kind may be taken now. It is math.MaxInt if nothing limits
	// them.
	Count int

	// Reason tells a user why no more than Count may be taken.
	Reason string
}

// JudgeStart is the one rule for spending. It returns the tightest of the limits that apply: the
// pool's bound, the brakes, and the model's max-instances.
func JudgeStart(start Start, spending Spending) Allowance {
	allowance := Allowance{Count: math.MaxInt}

	// A first attempt uses the place in the pool's bound that its machine's record has taken.
	if start != FirstAttempt && spending.Pool != nil {
		allowance = spending.Pool.allowance(start)
	}

	// A record changes nothing in the cloud, so the model's limits do not apply to it.
	if start == NewMachine {
		return allowance
	}

	if reason, held := spending.Hold(false); held {
		return Allowance{Count: 0, Reason: reason}
	}

	room := spending.MaxInstances - spending.Instances
	if spending.MaxInstances != config.Unlimited && room < allowance.Count {
		return Allowance{Count: max(0, room), Reason: AtMaxInstances(spending.MaxInstances)}
	}
	return allowance
}

// AtMaxInstances tells a user that the model's max-instances, which is limit, holds starts back.
func AtMaxInstances(limit int) string {
	return fmt.Sprintf("the model is at max-instances (%d), "+
		"which also counts kept instances and starts whose outcome is unknown", limit)
}

// allowance returns the room under the tighter of the pool's two bounds.
func (p PoolSpending) allowance(start Start) Allowance {
	known := p.Machines + p.Leftovers
	knownRoom := p.KnownBound() - known
	totalRoom := p.TotalBound() - known - p.Unknown

	// A machine that tries again has its place under the known bound already. Only the attempt
	// that it gives up needs room, and that counts as unknown.
	hasPlace := start == FurtherAttempt && knownRoom >= 0

	if !hasPlace && knownRoom < totalRoom {
		const format = "the pool is at its bound of %s, with those that are not yet destroyed"
		return Allowance{
			Count:  max(0, knownRoom),
			Reason: fmt.Sprintf(format, text.Count(p.KnownBound(), "instance")),
		}
	}

	const format = "the pool is at its bound of %s, since %s may have made one; each counts for provision-timeout"
	return Allowance{
		Count:  max(0, totalRoom),
		Reason: fmt.Sprintf(format, text.Count(p.TotalBound(), "instance"), text.Count(p.Unknown, "failed start")),
	}
}

// Tally counts members, which are either a pool's machines or its containers on one host. Wanted
// is how many of them the pool wants. The caller fills in the abandoned attempts.
func Tally(
	policy inventory.ReplacementPolicy,
	wanted int,
	members iter.Seq[*inventory.Machine],
	modelConfig config.Config,
	now time.Time,
) *PoolSpending {
	spending := &PoolSpending{Size: wanted, RetryCount: modelConfig.RetryCount}
	for m := range members {
		// An instance that has been missing for this long is taken to cost nothing, so that it
		// cannot stall the pool for ever.
		missing := m.Instance.Status == instance.Missing
		if missing && now.Sub(m.Instance.Since) >= modelConfig.ProvisionTimeout {
			continue
		}

		spending.Machines++
		if m.Life == machine.Dying {
			// A pool that has shrunk keeps its former bound while it drains machines, so that it
			// need not wait for them.
			spending.Size = max(spending.Size, m.Membership.PoolSize)
		}
	}
	spending.Surge, _ = policy.Budget(spending.Size)
	return spending
}
