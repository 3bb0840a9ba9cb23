// Package machine has the names and statuses of machines and containers, and what users ask of them.
package machine

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/names/v5"
)

// ID names a machine within its model: "3", or "3/oci/0" for a container on it.
// An id is never used twice.
type ID string

// ContainerType is the type of cloud that runs a container, such as "oci".
type ContainerType string

// NewID returns the id of a model's nth machine.
func NewID(n int64) ID {
	return ID(strconv.FormatInt(n, 10))
}

// ParseID checks an id that a user typed.
func ParseID(s string) (ID, error) {
	if !names.IsValidMachine(s) {
		return "", errors.Errorf("%q is not a machine id; ids look like 3, or 3/oci/0 for a container", s)
	}
	return ID(s), nil
}

// Validate refuses a name that could not be part of a container's id.
func (t ContainerType) Validate() error {
	if strings.Contains(string(t), "/") || !names.IsValidMachine("0/"+string(t)+"/0") {
		return errors.Errorf("%q is not a container type, such as oci or process", t)
	}
	return nil
}

// Container returns the id of the nth container of a type on this machine.
func (id ID) Container(t ContainerType, n int64) ID {
	return id + "/" + ID(t) + "/" + NewID(n)
}

// Host returns the machine that a container is on, or "" for any other machine.
func (id ID) Host() ID {
	return id.Owner().Host()
}

// Owner returns the provisioner that a machine with this id belongs to, unless a
// stack declares it or a user enlisted it.
func (id ID) Owner() Owner {
	if i := strings.LastIndexByte(string(id), '/'); i >= 0 {
		return Owner(id[:i])
	}
	return CloudOwner
}

// Tag returns the name of the machine's agent.
func (id ID) Tag() names.MachineTag {
	return names.NewMachineTag(string(id))
}

// Compare orders ids as people count, with containers after their host.
func Compare(a, b ID) int {
	left, right := string(a), string(b)
	for numeric := true; left != "" && right != ""; numeric = !numeric {
		var x, y string
		x, left, _ = strings.Cut(left, "/")
		y, right, _ = strings.Cut(right, "/")
		if numeric && len(x) != len(y) {
			return cmp.Compare(len(x), len(y))
		}
		if x != y {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(len(left), len(right))
}

// Owner names the one provisioner that starts, sweeps and destroys a machine's
// instance: CloudOwner, or "HOST/TYPE" for a container. A machine that a stack
// declares has none, and belongs to "stack/NAME". Nor has one that was enlisted.
type Owner string

// CloudOwner is the owner of the machines that run on the model's cloud.
const CloudOwner Owner = "cloud"

// EnlistedOwner stands for the owner of the hosts that users have enlisted.
const EnlistedOwner Owner = "enlisted"

const stackOwner = "stack/"

// StackOwner stands for the owner of the machines that a stack declares.
func StackOwner(stack string) Owner { return Owner(stackOwner + stack) }

// ContainerOwner returns the owner of a host's containers of one type.
func ContainerOwner(host ID, t ContainerType) Owner {
	return Owner(string(host) + "/" + string(t))
}

// Host returns the machine whose agent is this owner, or "".
func (o Owner) Host() ID {
	if i := strings.LastIndexByte(string(o), '/'); i >= 0 && !strings.HasPrefix(string(o), stackOwner) {
		return ID(o[:i])
	}
	return ""
}

// ContainerType returns the type of the owner's containers, or "".
func (o Owner) ContainerType() ContainerType {
	if i := strings.LastIndexByte(string(o), '/'); i >= 0 && !strings.HasPrefix(string(o), stackOwner) {
		return ContainerType(o[i+1:])
	}
	return ""
}
