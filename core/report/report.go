// Package report describes a live tree of workers, so that a user can see what an agent is doing.
//
// A [Worker] is one node of the tree. A worker adds to its own node by implementing [Describer].
package report

// Worker describes one worker, and the workers that it supervises.
type Worker struct {
	// Name, State and Restarts are filled in by the worker's supervisor, and not by the worker.
	Name     string
	State    string
	Restarts int

	// LastError says why the worker last failed, or what it cannot do just now.
	LastError string

	// Gauges are the worker's own numbers, such as the depth of a queue.
	Gauges map[string]int

	// Workers are the worker's children.
	Workers []Worker
}

// Describer is a worker that has gauges or children to show.
type Describer interface {
	// Describe returns the worker's node. It must not wait for the worker's loop, since a report
	// is most needed when that loop is stuck.
	Describe() Worker
}
