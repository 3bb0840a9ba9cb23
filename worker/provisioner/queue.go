package provisioner

import (
	"container/list"
)

// A fairQueue holds machines that wait for their turn to start. First tries go before retries.
// Within each of those the pools take turns, so that a large pool cannot hold up a small one.
// Every operation takes constant time. The zero value is an empty queue.
type fairQueue struct {
	firstTries roundRobin
	retries    roundRobin
}

func (q *fairQueue) len() int {
	return q.firstTries.len() + q.retries.len()
}

// push adds a machine that is not in the queue.
func (q *fairQueue) push(e *entry) {
	if e.Tries.Failed == 0 {
		q.firstTries.push(e)
	} else {
		q.retries.push(e)
	}
}

// pop takes out the machine whose turn it is. It returns nil if the queue is empty.
func (q *fairQueue) pop() *entry {
	if q.firstTries.len() > 0 {
		return q.firstTries.pop()
	}
	return q.retries.pop()
}

// remove takes a machine out of the queue, if it is there.
func (q *fairQueue) remove(e *entry) {
	q.firstTries.remove(e)
	q.retries.remove(e)
}

// A roundRobin has a line of machines for each pool, and serves the lines in turn.
type roundRobin struct {
	// turns has a *poolLine for each line that is not empty. The line at the front is served next.
	turns list.List
	lines map[string]*poolLine

	// positions finds a machine without a search.
	positions map[*entry]position
}

// A poolLine is the waiting machines of one pool. Machines without a pool share a line.
type poolLine struct {
	pool string

	// turn is the line's element in roundRobin.turns.
	turn *list.Element

	// entries has an *entry for each machine, in the order of their arrival.
	entries list.List
}

// A position is where a machine waits.
type position struct {
	line    *poolLine
	element *list.Element
}

func (r *roundRobin) len() int {
	return len(r.positions)
}

func (r *roundRobin) push(e *entry) {
	if r.positions == nil {
		r.positions = map[*entry]position{}
		r.lines = map[string]*poolLine{}
	}

	line := r.lines[e.Pool]
	if line == nil {
		line = &poolLine{pool: e.Pool}
		line.turn = r.turns.PushBack(line)
		r.lines[e.Pool] = line
	}
	r.positions[e] = position{line: line, element: line.entries.PushBack(e)}
}

func (r *roundRobin) pop() *entry {
	turn := r.turns.Front()
	if turn == nil {
		return nil
	}
	r.turns.MoveToBack(turn)

	line := turn.Value.(*poolLine)
	e := line.entries.Front().Value.(*entry)
	r.remove(e)
	return e
}

func (r *roundRobin) remove(e *entry) {
	at, ok := r.positions[e]
	if !ok {
		return
	}
	delete(r.positions, e)

	line := at.line
	line.entries.Remove(at.element)
	if line.entries.Len() == 0 {
		r.turns.Remove(line.turn)
		delete(r.lines, line.pool)
	}
}

// takeFront removes up to count elements from the front of a slice, and returns them.
func takeFront[T any](queue *[]T, count int) []T {
	count = min(count, len(*queue))

	// The capacity is cut, so that an append to what was taken cannot overwrite what is left.
	taken := (*queue)[:count:count]
	*queue = (*queue)[count:]
	if len(*queue) == 0 {
		*queue = nil // The array can now be collected.
	}
	return taken
}

// takeAll empties a slice, and returns its elements.
func takeAll[T any](queue *[]T) []T {
	return takeFront(queue, len(*queue))
}
