// Package enlist has the shell scripts that make an existing host a machine, and that free the host
// again. A client runs them through ssh, and so does the cloud of the type ssh.
//
// A host belongs to at most one machine, which a claim file on the host names (see [ClaimSuffix]).
// Begin with facts.go, whose scripts ask a host about itself. The scripts in install.go then claim
// the host and install the agent, or undo that. Each script is the input of the command [Shell].
//
// It is not offered to other programs.
package enlist
