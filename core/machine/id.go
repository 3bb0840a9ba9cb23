// Package machine has the names and statuses of machines and containers, and what users ask of
// them. A container is a machine too: one that runs on another machine, its host.
//
// Begin with [ID], and then [Owner], which says who provisions a machine. [Spec] and [Placement]
// are the two halves of a request for a machine: what it must be, and where it goes.
package machine

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/names/v5"

	"github.com/croftworks/croft/core/text"
)

// ID names a machine within its model: "3", or "3/oci/0" for a container on machine 3.
// An id is never used twice.
type ID string

// NewID returns the id of a model's nth machine, counting from 0.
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

var namePattern = text.Pattern(`^[A-Za-z][A-Za-z0-9_.-]{0,252}$`)

// IsName reports whether what a user has typed for a machine is a name. Any id begins with a digit.
func IsName(typed string) bool {
	return namePattern().MatchString(typed)
}

// CheckReference refuses what could be neither a machine's id nor its name.
func CheckReference(typed string) error {
	if IsName(typed) {
		return nil
	}
	_, err := ParseID(typed)
	return err
}

// Container returns the id of the nth container of a type on this machine.
func (id ID) Container(t ContainerType, n int64) ID {
	return id + "/" + ID(t) + "/" + NewID(n)
}

// Host returns the machine that a container is on, or "" if the id is not a container's.
func (id ID) Host() ID {
	return id.Owner().Host()
}

// Owner returns the provisioner that a machine with this id belongs to: "3/oci" for the container
// "3/oci/0", and CloudOwner for any machine that is not a container.
//
// An id does not show that a Terraform stack declares a machine, or that a user enlisted an existing
// computer. Such a machine has another owner, so use inventory.Machine.Owner where there is a record.
func (id ID) Owner() Owner {
	lastSlash := strings.LastIndexByte(string(id), '/')
	if lastSlash < 0 {
		return CloudOwner
	}
	return Owner(id[:lastSlash])
}

// Tag returns the machine's tag, such as "machine-3", which identifies its agent.
func (id ID) Tag() names.MachineTag {
	return names.NewMachineTag(string(id))
}

// Compare orders ids as people count, so that 2 comes before 10, and puts containers right after
// their host. Its result is that of cmp.Compare.
func Compare(a, b ID) int {
	restA, restB := string(a), string(b)

	// The parts of an id alternate between numbers and container types.
	isNumber := true
	for restA != "" && restB != "" {
		var partA, partB string
		partA, restA, _ = strings.Cut(restA, "/")
		partB, restB, _ = strings.Cut(restB, "/")

		// A number has no leading zeros, so the longer of two numbers is the greater.
		if isNumber && len(partA) != len(partB) {
			return cmp.Compare(len(partA), len(partB))
		}
		if partA != partB {
			return cmp.Compare(partA, partB)
		}
		isNumber = !isNumber
	}

	// If one id has parts left, it names a container on the other.
	return cmp.Compare(len(restA), len(restB))
}

// ContainerType says what runs a container, such as "oci". Each is also a type of cloud, since the
// same provider starts both.
type ContainerType string

// Validate refuses a type that could not be the middle part of a container's id.
func (t ContainerType) Validate() error {
	// With slashes, a type such as "a/0/b" would give the valid id of a nested container.
	hasSlash := strings.Contains(string(t), "/")
	sampleID := NewID(0).Container(t, 0)
	if hasSlash || !names.IsValidMachine(string(sampleID)) {
		return errors.Errorf("%q is not a container type, such as oci or process", t)
	}
	return nil
}
