// Package enlist has the shell scripts that make an existing host a machine, and that free the host
// again. A client runs them through ssh, and so does the cloud of the type ssh.
//
// A host belongs to at most one machine, which a claim file on the host names (see [ClaimSuffix]).
// Begin with [Survey], whose output [ParseFacts] reads. [Install] then claims the host and installs
// the agent, and [Uninstall] undoes that. Each script is the input of the command [Shell].
//
// It is not offered to other programs.
package enlist
