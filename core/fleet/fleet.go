// Package fleet reads the fleet file, and compares what it declares with what exists.
//
// Begin with [Parse]. Reading has two stages. First the YAML becomes a tree of nodes, with its
// aliases resolved (document.go and resolve.go). Then tables of keys read that tree into a [Fleet]
// (keys.go, and the files whose names end in "keys"). The same tables give [JSONSchema], so a new
// key needs one entry.
//
// [Fleet.DiffConfig] and [Fleet.DiffPools] make the comparison, as a list of [Change] values.
//
// It is not offered to other programs.
package fleet

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
)

// Fleet is what a fleet file declares.
type Fleet struct {
	// Model is the model's name. It is empty if the file leaves that to the command line.
	Model string

	// Cloud is the zero value if the file names no cloud. With only a Name it refers to a cloud
	// that exists, and with a Type it declares a cloud.
	Cloud inventory.Cloud

	Config config.Values

	// Stacks and Pools are in the order of the file.
	Stacks []Stack
	Pools  []Pool
}

// Stack is a stack as the file declares it.
type Stack struct {
	stack.Declared

	// Dir is the path of its source, as typed. Whoever has read the file packs that into the Source.
	Dir string
}

// Pool is a pool as the file declares it.
type Pool struct {
	inventory.Pool

	// Counted is set if the file gives the pool's count. Otherwise a pool that exists keeps the
	// count that it has.
	Counted bool
}

// Normalize refuses a pool that makes no sense, and works out its definitions.
func (p *Pool) Normalize() error {
	if p.Counted && p.Scale != nil {
		return errors.Errorf("pool %q has both count and scale; keep scale to follow demand, or count for a fixed size", p.Name)
	}
	if p.Forge != nil && !p.Counted && p.Scale == nil {
		return errors.Errorf("pool %q has a forge, and would start no machine for its jobs; give it scale: {max: N}", p.Name)
	}
	if err := p.CheckOutputsTaken(); err != nil {
		return errors.Annotatef(err, "pool %q", p.Name)
	}
	return p.Pool.Normalize()
}
