package machine

import (
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
)

// Placement says where a new machine goes. The zero value leaves that to Croft.
type Placement struct {
	// Zone is the one zone that the machine may use.
	Zone string

	// Type, if it is set, makes the machine a container of that type.
	Type ContainerType

	// Host is the machine on which the container runs. If Host is empty, the container gets a new
	// machine.
	Host ID
}

// ParsePlacement reads "", "zone=NAME", "TYPE" or "TYPE:HOST".
func ParsePlacement(s string) (Placement, error) {
	placement, err := parsePlacement(s)
	if err != nil {
		return Placement{}, errors.Annotatef(err, "bad placement %q", s)
	}
	return placement, nil
}

func parsePlacement(s string) (Placement, error) {
	if s == "" {
		return Placement{}, nil
	}
	zone, isZone := strings.CutPrefix(s, "zone=")
	if !isZone {
		return parseContainerPlacement(s)
	}
	if err := constraints.ValidateName("zone", zone); err != nil {
		return Placement{}, err
	}
	return Placement{Zone: zone}, nil
}

// parseContainerPlacement reads "TYPE" or "TYPE:HOST".
func parseContainerPlacement(s string) (Placement, error) {
	typeName, typedHost, hasHost := strings.Cut(s, ":")
	if typeName == "ssh" {
		// The command line handles ssh:USER@HOST itself, and never sends it as a placement.
		return Placement{}, errors.New("a client enlists a host, as in: croft machine add ssh:USER@HOST")
	}
	containerType := ContainerType(typeName)
	if err := containerType.Validate(); err != nil {
		return Placement{}, errors.New(
			"use zone=NAME, a container type such as oci, a type and a host such as oci:3, or ssh:USER@HOST")
	}
	if !hasHost {
		return Placement{Type: containerType}, nil
	}

	host, err := ParseID(typedHost)
	if err != nil {
		return Placement{}, err
	}
	hostIsContainer := host.Host() != ""
	if hostIsContainer {
		return Placement{}, errors.New("a container cannot host containers")
	}
	return Placement{Type: containerType, Host: host}, nil
}

// String returns the placement as ParsePlacement reads it.
func (p Placement) String() string {
	switch {
	case p.Zone != "":
		return "zone=" + p.Zone
	case p.Host != "":
		return string(p.Type) + ":" + string(p.Host)
	default:
		return string(p.Type)
	}
}
