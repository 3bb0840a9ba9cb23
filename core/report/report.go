// Package report describes a live tree of workers. It is not offered to other
// programs.
package report

// Worker is one worker, and those that it supervises.
type Worker struct {
	Name      string
	State     string
	Restarts  int
	LastError string

	// Gauges are the worker's own numbers, such as the depth of a queue.
	Gauges map[string]int

	Workers []Worker
}

// Describer is a worker that has gauges or children to show. Describe must not
// wait for the worker's loop.
type Describer interface {
	Describe() Worker
}
