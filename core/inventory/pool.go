package inventory

import (
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/core/work"
)

// The limits of a pool: its machines, and the containers on each of them.
const (
	MaxPoolCount  = 100_000
	MaxContainers = 100
)

// Pool is a number of alike machines that Croft keeps in existence.
type Pool struct {
	Name string

	// Count is how many machines the pool keeps. If it has a Scale, its plan sets that: to what the pool
	// wants, and the idle machines that it has not given up yet.
	Count int

	// Scale is nil unless the pool follows demand.
	Scale *scale.Policy

	Kind
	ReplacementPolicy

	Price usage.Price

	// EnvFrom and SettingsFrom name the outputs of stacks whose values are in the Kind's env and settings.
	EnvFrom      OutputRefs
	SettingsFrom OutputRefs

	// Containers run on each of the pool's machines.
	Containers []Containers

	// Created is when the pool was first applied. Croft sets this field and the following ones.
	// They are no part of what a user declares.
	Created time.Time

	// Generation counts the rolls that users have asked for with "croft pool roll".
	Generation     int64
	FailureStreaks FailureStreaks

	// VacatedIndexes are those of the machines that a roll with the strategy Recreate has yet to replace.
	VacatedIndexes []int

	// Demand is what "croft pool demand" has said, less the jobs that machines have taken since.
	Demand scale.Demand

	// Backlog is what the pool's forge has said, less the jobs that machines have taken since.
	Backlog ci.Backlog

	// WaitingClaims counts the claims that have no machine yet.
	WaitingClaims int

	// MissingOutput says why an output that the pool takes has no value. Until it has, no machine is added or rolled.
	MissingOutput string
}

// Kinds returns the kind of the pool's machines, and then the kinds of their containers.
func (p *Pool) Kinds() []*Kind {
	kinds := []*Kind{&p.Kind}
	for i := range p.Containers {
		kinds = append(kinds, &p.Containers[i].Kind)
	}
	return kinds
}

// Normalize refuses a declared pool that makes no sense, and works out the Definition of each of
// its kinds.
func (p *Pool) Normalize() error {
	if err := p.Validate(); err != nil {
		return err
	}

	if err := p.checkClaims(); err != nil {
		return errors.Annotatef(err, "pool %q", p.Name)
	}
	if err := p.normalizeForge(); err != nil {
		return errors.Annotatef(err, "pool %q", p.Name)
	}

	// A container finds its run policy by its definition, so a definition can have only one.
	policies := map[Definition]work.RunPolicy{}
	for _, kind := range p.Kinds() {
		isContainer := kind != &p.Kind
		if err := kind.normalize(isContainer); err != nil {
			return errors.Annotatef(err, "pool %q", p.Name)
		}
		if other, seen := policies[kind.Definition]; seen && other != kind.RunPolicy {
			return errors.Errorf("pool %q has two kinds of container that differ only in keys that replace none; "+
				"tell them apart with env", p.Name)
		}
		policies[kind.Definition] = kind.RunPolicy
	}
	return nil
}

// normalizeForge refuses a forge that does not fit the pool's other keys.
func (p *Pool) normalizeForge() error {
	if p.Forge == nil {
		return nil
	}
	if err := p.Forge.Normalize(p.Name); err != nil {
		return err
	}
	if err := ValidateName("credential", p.Forge.Credential); err != nil {
		return err
	}
	if p.Recipe.Run != "" {
		return errors.New("with forge, Croft starts the runner in the place of run; prepare the machine in setup, " +
			"or name a program of your own in the forge's key runner")
	}
	if p.OnExit != work.Replace {
		return errors.New("with forge, each machine runs one job; leave on-exit out")
	}
	for _, kind := range p.Kinds() {
		if slices.Contains(slices.Concat(kind.Recipe.Credentials, kind.Recipe.SetupCredentials), p.Forge.Credential) {
			return errors.Errorf("credential %q is the forge's, which no machine may get; give scripts one of their own", p.Forge.Credential)
		}
	}
	return nil
}

// Validate checks the pool's name and numbers.
func (p Pool) Validate() error {
	if err := ValidateName("pool", p.Name); err != nil {
		return err
	}
	if p.Count < 0 || p.Count > MaxPoolCount {
		return errors.Errorf("the count of pool %q must be from 0 to %d", p.Name, MaxPoolCount)
	}

	anyNegative := slices.ContainsFunc(p.Containers, func(c Containers) bool { return c.Count < 0 })
	if anyNegative || p.PerHost() > MaxContainers {
		return errors.Errorf("pool %q must have from 0 to %d containers on each machine", p.Name, MaxContainers)
	}

	if p.MaxSurge.N == 0 && p.MaxUnavailable.N == 0 && p.Strategy != Recreate {
		return errors.Errorf("pool %q could never roll: max-surge and max-unavailable are both 0", p.Name)
	}
	if p.Scale != nil {
		return errors.Annotatef(p.Scale.Validate(), "pool %q", p.Name)
	}
	return nil
}

// SingleUse reports whether the pool's machines, or some of their containers, are replaced when
// their run ends.
func (p Pool) SingleUse() bool {
	return slices.ContainsFunc(p.Kinds(), func(k *Kind) bool { return k.OnExit == work.Replace })
}

// UsedOnce reports whether m, a machine or container of the pool, is replaced when its run ends.
func (p Pool) UsedOnce(m *Machine) bool {
	if m.ID.Host() == "" {
		return p.OnExit == work.Replace || m.HasRunner()
	}
	return slices.ContainsFunc(p.Containers, func(c Containers) bool {
		return c.Fits(m) && c.OnExit == work.Replace
	})
}

// ExpiresAt returns when the pool goes to zero. For a pool without an end, that is in the far
// future.
func (p Pool) ExpiresAt() time.Time {
	return p.Expires.From(p.Created)
}

// Expired reports whether the pool has come to its end.
func (p Pool) Expired(now time.Time) bool {
	return !now.Before(p.ExpiresAt())
}

// Wanted returns how many machines the pool should have now.
func (p Pool) Wanted(now time.Time) int {
	if p.Expired(now) {
		return 0
	}
	return p.Count
}

// Outdated reports whether a roll is to replace one of the pool's machines. For a container,
// see IsUnwantedKind.
func (p Pool) Outdated(m *Machine, now time.Time) bool {
	// Age counts only once the machine has started. Until then healing judges the machine, because
	// healing backs off when replacements keep failing.
	hasStarted := m.Agent.Status == machine.AgentStarted || m.Agent.Status == machine.AgentDown
	tooOld := !now.Before(m.Created.Add(p.MaxAge))
	return (hasStarted && tooOld) || p.Superseded(m)
}

// Superseded reports whether the pool has been redefined, or rolled by hand, since it made one of
// its machines.
func (p Pool) Superseded(m *Machine) bool {
	return m.Membership.Definition != p.Definition || m.Membership.Generation != p.Generation
}
