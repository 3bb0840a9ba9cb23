// Package watcher tells a worker what to read again. It is not offered to other programs.
//
// An event carries keys, never values, so a reader always acts on what is true now. Events
// coalesce: a slow reader costs one set of keys, and never holds up a writer.
//
// Begin with Watcher, which is the reader's side. Feed is the writer's side of one watcher, and
// Feeds sends to any number of them.
package watcher

// Event names the things that may have changed, or may be gone.
type Event[K comparable] struct {
	Keys []K

	// Full marks the first event, and the first after the watcher has lost its place. Keys then
	// include all that exist, and whatever else the reader knows of is gone.
	Full bool
}

// Watcher is a worker that delivers events.
type Watcher[K comparable] interface {
	// Kill asks the watcher to stop, and Wait returns once it has.
	Kill()
	Wait() error

	// Changes returns the channel of events, which is closed when the watcher stops.
	Changes() <-chan Event[K]
}

// Notify is a watcher of a single thing, whose events therefore need no keys.
type Notify = Watcher[struct{}]
