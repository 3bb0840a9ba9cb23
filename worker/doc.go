// Package worker is the parent of Croft's workers, each in a package of its own.
//
// A worker imports core and environs, and declares the narrow backend that it
// needs. In the controller state meets that, and on a machine the API client
// does. Only package agent, which wires the workers into agents, knows which.
package worker
