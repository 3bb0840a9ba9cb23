package provisioner

import (
	"github.com/croftworks/croft/core/launch"
)

// starts holds the machines that are on their way to an instance. A machine waits in a queue, then
// has its attempt committed, then waits for a worker, and then has the cloud called.
//
// A worker is not a goroutine. It is one of the slots that num-provision-workers gives to calls in
// flight.
type starts struct {
	// uncertain queues the machines whose last attempt may have made an instance, and certain
	// queues the others. They are apart because an uncertain machine counts against max-instances
	// already, so the backend may let it go on while it holds the others.
	certain, uncertain fairQueue

	// full is set once the backend has held back a certain machine. No other is offered to it until
	// something may have made room. roomEpoch counts those events.
	full      bool
	roomEpoch int

	// paramsEpoch counts the changes of settings that outdate the parameters of a start.
	paramsEpoch int

	// committing counts the attempts that the backend has not yet answered.
	committing int

	// prepared has the committed attempts that wait for a worker.
	prepared []preparedStart

	// powerSwitches has the machines whose instances wait for a worker to boot or halt them.
	powerSwitches []*entry

	// running counts the workers that are in use, for starts, boots and halts.
	running int
}

// A preparedStart is an attempt that the backend has committed.
type preparedStart struct {
	entry  *entry
	params launch.Params

	// repeat is set if the cloud may have seen the token before.
	repeat bool
}

// enqueue has a machine wait for its turn to start.
func (s *starts) enqueue(e *entry) {
	e.phase = queued
	if e.uncertain() {
		s.uncertain.push(e)
	} else {
		s.certain.push(e)
	}
}

// dequeue takes a machine out of the queues, if it is in one.
func (s *starts) dequeue(e *entry) {
	s.certain.remove(e)
	s.uncertain.remove(e)
}

// waiting counts the queued machines that next can return.
func (s *starts) waiting() int {
	if s.full {
		return s.uncertain.len()
	}
	return s.certain.len() + s.uncertain.len()
}

// next takes out the machine whose turn it is, or returns nil. First tries go before retries, and
// within each, uncertain machines go first.
func (s *starts) next() *entry {
	switch {
	case s.full || s.uncertain.firstTries.len() > 0:
		return s.uncertain.pop()
	case s.certain.firstTries.len() > 0:
		return s.certain.pop()
	case s.uncertain.len() > 0:
		return s.uncertain.pop()
	}
	return s.certain.pop()
}

// underWay counts the starts that have left the queues, and the boots that have a worker.
func (s *starts) underWay() int {
	return s.committing + len(s.prepared) + s.running
}

// noteRoomMade takes in an event after which the backend may accept attempts that it has held.
func (s *starts) noteRoomMade() {
	s.full = false
	s.roomEpoch++
}

// noteHeld takes in that the backend held an attempt, which was proposed in the given roomEpoch.
// If room may have been made since, the answer is out of date.
func (s *starts) noteHeld(roomEpoch int) {
	if roomEpoch == s.roomEpoch {
		s.full = true
	}
}
