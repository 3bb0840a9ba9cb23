package inventory

import (
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/machine"
)

// PoolSnapshot is all that is on record about a pool at one moment. It is what a pool's plan reads.
type PoolSnapshot struct {
	Pool Pool

	// Members are the machines and containers that the pool has made, in the order of their ids.
	Members []Machine
	Now     time.Time

	// Paused is set if the model is paused, and Config is the model's config.
	Paused bool
	Config config.Config

	Abandoned AbandonedAttempts

	// Claims are the pool's claims, the oldest first.
	Claims []Claim

	// VolumesKeptUntil is when the first of the volumes is due that claims have left. It is zero if there are none.
	VolumesKeptUntil time.Time

	// Sweeping has the owners that have been asked for a sweep, and have not answered yet.
	Sweeping []machine.Owner
}

// AbandonedAttempts counts the attempts that a pool's machines have given up, and that may still
// be costing money.
type AbandonedAttempts struct {
	// Leftovers counts the attempts whose instance a list has shown.
	Leftovers int

	// Unknown counts the attempts that may have made an instance.
	Unknown int
}

// PoolStep is what a pool's plan answers: the changes that bring the pool nearer to what it
// declares. They are made in one transaction.
type PoolStep struct {
	Remove []PoolRemoval

	// WriteOff lists the machines whose instances are missing. The pool stops counting on them,
	// but they are not removed yet, because their instances may turn up again.
	WriteOff []PoolRemoval

	// Boot lists the machines whose instances are off, and are to be booted again.
	Boot []machine.ID

	// HandOver lists the spares that claims get, and EndClaims the claims that have run out.
	HandOver  []Handover
	EndClaims []Claim

	// Stop lists the claimed machines that have been idle for idle-stop.
	Stop []machine.ID

	// DeleteKeptVolumes is set if claims have left volumes whose time is up.
	DeleteKeptVolumes bool

	// Add is the number of new machines, each with all the pool's containers.
	Add int

	// AddContainers lists the containers to add on existing machines.
	AddContainers []MissingContainer

	// NewCount is nil unless the count of a pool that follows demand is to change.
	NewCount *int

	// FailureStreaks replace the pool's streaks.
	FailureStreaks FailureStreaks

	// Again is when to plan again, even if no record changes until then.
	Again time.Time
}

// PoolRemoval is a machine that a pool removes, and why.
type PoolRemoval struct {
	Machine machine.ID
	Reason  string

	// PassesIndexOn is set if the machine's replacement is to have its index.
	PassesIndexOn bool
}

// MissingContainer is a container that a host lacks.
type MissingContainer struct {
	Host machine.ID
	Kind *Containers
}

// Idle reports whether the step leaves a pool as it is.
func (s PoolStep) Idle(pool Pool) bool {
	adds := s.Add > 0 || len(s.AddContainers) > 0
	removes := len(s.Remove) > 0 || len(s.WriteOff) > 0
	boots := len(s.Boot) > 0
	changesClaims := len(s.HandOver) > 0 || len(s.EndClaims) > 0 || len(s.Stop) > 0 || s.DeleteKeptVolumes
	return !adds && !removes && !boots && !changesClaims && s.NewCount == nil && s.FailureStreaks == pool.FailureStreaks
}
