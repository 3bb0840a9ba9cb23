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

	// Type makes the machine a container, on Host or else on a new machine.
	Type ContainerType
	Host ID
}

// ParsePlacement reads "", "zone=NAME", "TYPE" or "TYPE:HOST".
func ParsePlacement(s string) (Placement, error) {
	p, err := parsePlacement(s)
	return p, errors.Annotatef(err, "bad placement %q", s)
}

func parsePlacement(s string) (Placement, error) {
	if s == "" {
		return Placement{}, nil
	}
	if zone, ok := strings.CutPrefix(s, "zone="); ok {
		return Placement{Zone: zone}, constraints.ValidateName("zone", zone)
	}
	kind, host, hasHost := strings.Cut(s, ":")
	if kind == "ssh" {
		return Placement{}, errors.New("a client enlists a host, as in: croft machine add ssh:USER@HOST")
	}
	p := Placement{Type: ContainerType(kind)}
	if p.Type.Validate() != nil {
		return Placement{}, errors.New("use zone=NAME, a container type such as oci, a type and a host such as oci:3, or ssh:USER@HOST")
	}
	if !hasHost {
		return p, nil
	}
	var err error
	if p.Host, err = ParseID(host); err != nil {
		return Placement{}, err
	}
	if p.Host.Host() != "" {
		return Placement{}, errors.New("a container cannot host containers")
	}
	return p, nil
}

// String returns what ParsePlacement reads.
func (p Placement) String() string {
	switch {
	case p.Zone != "":
		return "zone=" + p.Zone
	case p.Host != "":
		return string(p.Type) + ":" + string(p.Host)
	}
	return string(p.Type)
}
