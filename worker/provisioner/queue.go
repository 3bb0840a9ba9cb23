package provisioner

import (
	"container/list"
)

// A queue holds the machines that wait for a turn to start. First tries go
// before retries, and within each the pools take turns.
type queue struct {
	tiers  [2]tier
	places map[*entry]place
}

type tier struct {
	turns list.List // of *lane
	lanes map[string]*lane
}

// A lane is one pool's machines in one tier.
type lane struct {
	pool    string
	tier    *tier
	turn    *list.Element
	waiting list.List // of *entry
}

type place struct {
	lane    *lane
	element *list.Element
}

func (q *queue) len() int { return len(q.places) }

func (q *queue) push(e *entry) {
	tier := &q.tiers[min(e.Tries.Failed, 1)]
	if q.places == nil {
		q.places = map[*entry]place{}
	}
	if tier.lanes == nil {
		tier.lanes = map[string]*lane{}
	}
	l := tier.lanes[e.Pool]
	if l == nil {
		l = &lane{pool: e.Pool, tier: tier}
		l.turn, tier.lanes[e.Pool] = tier.turns.PushBack(l), l
	}
	q.places[e] = place{lane: l, element: l.waiting.PushBack(e)}
}

// pop returns the machine whose turn it is, or nil.
func (q *queue) pop() *entry {
	for i := range q.tiers {
		if turn := q.tiers[i].turns.Front(); turn != nil {
			q.tiers[i].turns.MoveToBack(turn)
			e := turn.Value.(*lane).waiting.Front().Value.(*entry)
			q.remove(e)
			return e
		}
	}
	return nil
}

// remove takes a machine out of the queue, if it is in it.
func (q *queue) remove(e *entry) {
	at, ok := q.places[e]
	if !ok {
		return
	}
	delete(q.places, e)
	at.lane.waiting.Remove(at.element)
	if at.lane.waiting.Len() == 0 {
		at.lane.tier.turns.Remove(at.lane.turn)
		delete(at.lane.tier.lanes, at.lane.pool)
	}
}
