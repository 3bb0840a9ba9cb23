package inventory

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// The limits of a pool.
const (
	MaxPoolCount  = 100_000
	MaxContainers = 100
)

// Pool is a number of alike machines that Croft keeps in existence.
type Pool struct {
	Name  string
	Count int
	Kind
	ReplacementPolicy

	// Containers run on each of the pool's machines.
	Containers []Containers

	// The rest is no part of what a user declares. Generation counts the rolls by hand.
	Created        time.Time
	Generation     int64
	FailureStreaks FailureStreaks
}

// Containers is a number of alike containers.
type Containers struct {
	Count int

	// Type is the model's default type if empty.
	Type machine.ContainerType
	Kind
}

// Kind is what some of a pool's machines are, and what they do.
type Kind struct {
	machine.Spec
	work.RunPolicy

	// Recipe can be large. A pool that was read to be kept or shown lacks it.
	Recipe work.Recipe

	// Definition is set by Normalize.
	Definition Definition
}

// Kinds returns that of the pool's machines, and then those of their containers.
func (p *Pool) Kinds() []*Kind {
	kinds := []*Kind{&p.Kind}
	for i := range p.Containers {
		kinds = append(kinds, &p.Containers[i].Kind)
	}
	return kinds
}

// Normalize refuses a declared pool that makes no sense, and works out its definitions.
func (p *Pool) Normalize() error {
	if err := p.Validate(); err != nil {
		return err
	}
	terms := map[Definition]work.RunPolicy{}
	for i, kind := range p.Kinds() {
		if err := kind.normalize(i > 0); err != nil {
			return errors.Annotatef(err, "pool %q", p.Name)
		}
		if other, ok := terms[kind.Definition]; ok && other != kind.RunPolicy {
			return errors.Errorf("pool %q has two kinds of container that differ only in keys that replace none; tell them apart with env", p.Name)
		}
		terms[kind.Definition] = kind.RunPolicy
	}
	return nil
}

func (k *Kind) normalize(container bool) error {
	if err := k.Recipe.Normalize(); err != nil {
		return err
	}
	if k.OnExit == work.Replace && k.Recipe.Run == "" {
		return errors.New("on-exit: replace needs a script in run")
	}
	for _, name := range slices.Concat(k.Recipe.Credentials, k.Recipe.SetupCredentials) {
		if err := ValidateName("credential", name); err != nil {
			return err
		}
	}
	// A change of this form would replace every machine of every pool.
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode([]any{container, k.Constraints.String(), k.Base, k.Settings.String(), k.Recipe})
	k.Definition = Definition(base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:15]))
	return errors.Trace(err)
}

// Validate checks the pool's name and numbers.
func (p Pool) Validate() error {
	if err := ValidateName("pool", p.Name); err != nil {
		return err
	}
	if p.Count < 0 || p.Count > MaxPoolCount {
		return errors.Errorf("the count of pool %q must be from 0 to %d", p.Name, MaxPoolCount)
	}
	if p.PerHost() > MaxContainers || slices.ContainsFunc(p.Containers, func(c Containers) bool { return c.Count < 0 }) {
		return errors.Errorf("pool %q must have from 0 to %d containers on each machine", p.Name, MaxContainers)
	}
	if p.MaxSurge.N == 0 && p.MaxUnavailable.N == 0 {
		return errors.Errorf("pool %q could never roll: max-surge and max-unavailable are both 0", p.Name)
	}
	return nil
}

// PerHost returns how many containers each of the pool's machines has.
func (p Pool) PerHost() (total int) {
	for _, c := range p.Containers {
		total += c.Count
	}
	return total
}

// SingleUse reports whether the pool's machines, or some of their containers, are used once.
func (p Pool) SingleUse() bool {
	return slices.ContainsFunc(p.Kinds(), func(k *Kind) bool { return k.OnExit == work.Replace })
}

// UsedOnce reports whether one of the pool's machines or containers is replaced when its run ends.
func (p Pool) UsedOnce(m *Machine) bool {
	if m.ID.Host() == "" {
		return p.OnExit == work.Replace
	}
	return slices.ContainsFunc(p.Containers, func(c Containers) bool { return c.Fits(m) && c.OnExit == work.Replace })
}

// Expired reports whether the pool has come to its end.
func (p Pool) Expired(now time.Time) bool { return !now.Before(p.Expires.From(p.Created)) }

// Wanted returns how many machines the pool should have.
func (p Pool) Wanted(now time.Time) int {
	if p.Expired(now) {
		return 0
	}
	return p.Count
}

// Outdated reports whether one of the pool's machines is due to be replaced by a roll. Age
// counts only once it has started: until then it is for healing to judge, with its back-off.
func (p Pool) Outdated(m *Machine, now time.Time) bool {
	aged := !now.Before(m.Created.Add(p.MaxAge)) && (m.Agent.Status == machine.AgentStarted || m.Agent.Status == machine.AgentDown)
	return aged || m.Place.Definition != p.Definition || m.Place.Generation != p.Generation
}

// Fits reports whether a container is of this kind.
func (c Containers) Fits(m *Machine) bool {
	return m.Place.Definition == c.Definition && (c.Type == "" || m.ID.Owner().ContainerType() == c.Type)
}

// Misfit reports whether a container is of no kind that the pool has now.
func (p Pool) Misfit(m *Machine) bool {
	return !slices.ContainsFunc(p.Containers, func(c Containers) bool { return c.Count > 0 && c.Fits(m) })
}

// Match compares the live containers that the pool made on one host with those that it
// wants. It returns the kind of each that is lacking, and those that it has no use for.
// Earlier containers are matched first.
func (p Pool) Match(have []*Machine) (lacking []*Containers, unmatched []*Machine) {
	unmatched = slices.Clone(have)
	// Those that name a type choose first, since the others take any.
	for _, typed := range []bool{true, false} {
		for i := range p.Containers {
			want, left := &p.Containers[i], p.Containers[i].Count
			if typed != (want.Type != "") {
				continue
			}
			unmatched = slices.DeleteFunc(unmatched, func(m *Machine) bool {
				fits := left > 0 && want.Fits(m)
				if fits {
					left--
				}
				return fits
			})
			lacking = append(lacking, slices.Repeat([]*Containers{want}, left)...)
		}
	}
	return lacking, unmatched
}
