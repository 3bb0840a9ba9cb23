// Package worker is the parent of Croft's workers, each in a package of its own. Package logging
// is the smallest, and shows the pattern.
//
// A worker imports core and environs, and declares the narrow Backend interface that it needs. In
// the controller, package state implements that interface. On a machine, the agent's API client
// does. Only the packages that wire workers into agents know which.
package worker
