package enlist

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Host is where ssh logs in.
type Host struct {
	// User is empty if ssh is to choose the user.
	User string

	// Name is a host name or an IP address. An IPv6 address has no brackets here.
	Name string

	// Port is empty if ssh is to choose the port.
	Port string
}

// hostPattern matches [USER@]HOST[:PORT]. No part may begin with a hyphen, which ssh would take for
// an option.
var hostPattern = text.Pattern(`^` +
	`(?:(\w[\w.@-]{0,63})@)?` + // the user
	`(?:(\w[\w.-]{0,119})|\[([0-9A-Fa-f:.]{2,45})\])` + // a name, or an IPv6 address
	`(?::([0-9]{1,5}))?` + // the port
	`$`)

// ParseHost reads [USER@]HOST[:PORT], with an IPv6 address in brackets.
func ParseHost(s string) (Host, error) {
	match := hostPattern().FindStringSubmatch(s)
	if match == nil {
		return Host{}, notAHostError(s)
	}
	user, name, ipv6Address, port := match[1], match[2], match[3], match[4]
	if port != "" && !isPort(port) {
		return Host{}, notAHostError(s)
	}
	return Host{User: user, Name: cmp.Or(name, ipv6Address), Port: port}, nil
}

func notAHostError(typed string) error {
	return errors.Errorf("%q is not USER@HOST or USER@HOST:PORT", typed)
}

func isPort(digits string) bool {
	port, err := strconv.ParseUint(digits, 10, 16)
	return err == nil && port != 0
}

// Address returns HOST or HOST:PORT, without the user. It identifies the host, whoever logs in there.
func (h Host) Address() string {
	place := h.Name
	if isIPv6 := strings.Contains(h.Name, ":"); isIPv6 {
		place = "[" + h.Name + "]"
	}
	if h.Port != "" {
		place += ":" + h.Port
	}
	return place
}

// String returns the host as ParseHost reads it.
func (h Host) String() string {
	if h.User == "" {
		return h.Address()
	}
	return h.User + "@" + h.Address()
}
