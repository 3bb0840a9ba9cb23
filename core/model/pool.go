package model

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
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
	machine.Spec

	// Containers run on each of the pool's machines.
	Containers []Containers
}

// Containers is a number of alike containers.
type Containers struct {
	Count int

	// Type is the model's default type if empty.
	Type machine.ContainerType
	machine.Spec
}

// Validate checks the pool's name and numbers.
func (p Pool) Validate() error {
	if err := ValidateName("pool", p.Name); err != nil {
		return err
	}
	if p.Count < 0 || p.Count > MaxPoolCount {
		return errors.Errorf("the count of pool %q must be from 0 to %d", p.Name, MaxPoolCount)
	}
	total := 0
	for _, c := range p.Containers {
		total += c.Count
		if c.Count < 0 || total > MaxContainers {
			return errors.Errorf("pool %q must have from 0 to %d containers on each machine", p.Name, MaxContainers)
		}
	}
	return nil
}

// Match compares the live containers that the pool made on one host with those
// that it wants. It returns how many of each kind are lacking, and which are
// too many. Earlier containers are matched first.
func (p Pool) Match(have []machine.Machine) (lacking []Containers, surplus []machine.Machine) {
	surplus = slices.Clone(have)
	// Those that name a type choose first, since the others take any.
	for _, typed := range []bool{true, false} {
		for _, want := range p.Containers {
			if typed != (want.Type != "") {
				continue
			}
			surplus = slices.DeleteFunc(surplus, func(m machine.Machine) bool {
				fits := want.Count > 0 && m.Equal(want.Spec) && (!typed || m.ID.Owner().ContainerType() == want.Type)
				if fits {
					want.Count--
				}
				return fits
			})
			if want.Count > 0 {
				lacking = append(lacking, want)
			}
		}
	}
	return lacking, surplus
}

// Resize is what brings a pool to its count.
type Resize struct {
	// Add is the number of new machines, each with the pool's containers.
	Add int

	// AddContainers are those that the machines which stay are lacking.
	AddContainers map[machine.ID][]Containers

	Remove []machine.ID
}
