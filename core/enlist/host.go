// Package enlist has the shell scripts that make an existing host a machine, and free
// it again. A client runs them through ssh, and so does the cloud of that type. It is
// not offered to other programs.
package enlist

import (
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Host is where to log in. User and Port may be empty.
type Host struct {
	User, Name, Port string
}

// Nothing may begin with a hyphen, which ssh would take for an option.
var hostPattern = text.Pattern(`^(?:(\w[\w.@-]{0,63})@)?(?:(\w[\w.-]{0,119})|\[([0-9A-Fa-f:.]{2,45})\])(?::([0-9]{1,5}))?$`)

// ParseHost reads [USER@]HOST[:PORT], with an IPv6 address in brackets.
func ParseHost(s string) (Host, error) {
	parts := hostPattern().FindStringSubmatch(s)
	if parts != nil {
		if port, err := strconv.ParseUint(parts[4], 10, 16); parts[4] == "" || (err == nil && port != 0) {
			return Host{User: parts[1], Name: parts[2] + parts[3], Port: parts[4]}, nil
		}
	}
	return Host{}, errors.Errorf("%q is not USER@HOST or USER@HOST:PORT", s)
}

// Place returns the host without its user.
func (h Host) Place() string {
	name := h.Name
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	return strings.TrimSuffix(name+":"+h.Port, ":")
}

// String returns what ParseHost reads.
func (h Host) String() string {
	return strings.TrimPrefix(h.User+"@"+h.Place(), "@")
}
