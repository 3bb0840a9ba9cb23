// Package report describes a live tree of workers.
package report

// Worker is one worker, and those that it supervises.
type Worker struct {
	// Name, State and Restarts are filled in by whoever supervises it.
	Name     string
	State    string
	Restarts int

	// LastError says why it last failed, or what it cannot do just now.
	LastError string

	// Gauges are the worker's own numbers, such as the depth of a queue.
	Gauges map[string]int

	// Workers are its children.
	Workers []Worker
}

// Describer is a worker that has gauges or children to show.
type Describer interface {
	// Describe must not wait for the worker's loop.
	Describe() Worker
}
