// Package deadlines keeps many deadlines in order, so that a worker needs only one timer for them
// all. Begin with Queue.
package deadlines

import (
	"container/heap"
	"time"
)

// Queue holds at most one deadline for each key. The zero value is an empty queue. A queue is not
// safe for concurrent use.
type Queue[K comparable] struct {
	byTime entryHeap[K]
	byKey  map[K]*entry[K]
}

// An entry is the deadline of one key.
type entry[K comparable] struct {
	key      K
	deadline time.Time

	// heapIndex is where the entry is in byTime, so that it can be removed without a search.
	heapIndex int
}

// Set gives a key a deadline, in place of any that it had.
func (q *Queue[K]) Set(key K, deadline time.Time) {
	q.Cancel(key)
	if q.byKey == nil {
		q.byKey = map[K]*entry[K]{}
	}
	added := &entry[K]{key: key, deadline: deadline}
	q.byKey[key] = added
	heap.Push(&q.byTime, added)
}

// Cancel removes a key's deadline, if it has one.
func (q *Queue[K]) Cancel(key K) {
	removed, ok := q.byKey[key]
	if !ok {
		return
	}
	heap.Remove(&q.byTime, removed.heapIndex)
	delete(q.byKey, key)
}

// Len returns how many keys have a deadline.
func (q *Queue[K]) Len() int {
	return len(q.byTime)
}

// Next returns the earliest deadline, or the zero time if there is none.
func (q *Queue[K]) Next() time.Time {
	if q.Len() == 0 {
		return time.Time{}
	}
	return q.byTime[0].deadline
}

// Due removes and returns the keys whose deadlines are now or earlier, the earliest first.
func (q *Queue[K]) Due(now time.Time) []K {
	var keys []K
	for q.Len() > 0 && !q.Next().After(now) {
		earliest := q.byTime[0].key
		keys = append(keys, earliest)
		q.Cancel(earliest)
	}
	return keys
}

// Drain removes and returns every key, in no particular order.
func (q *Queue[K]) Drain() []K {
	keys := make([]K, q.Len())
	for i, entry := range q.byTime {
		keys[i] = entry.key
	}
	*q = Queue[K]{}
	return keys
}

// entryHeap implements heap.Interface, with the earliest deadline at index 0. It keeps the
// heapIndex of each entry up to date.
type entryHeap[K comparable] []*entry[K]

func (h *entryHeap[K]) Len() int {
	return len(*h)
}

func (h *entryHeap[K]) Less(i, j int) bool {
	entries := *h
	return entries[i].deadline.Before(entries[j].deadline)
}

func (h *entryHeap[K]) Swap(i, j int) {
	entries := *h
	entries[i], entries[j] = entries[j], entries[i]
	entries[i].heapIndex = i
	entries[j].heapIndex = j
}

func (h *entryHeap[K]) Push(value any) {
	added := value.(*entry[K])
	added.heapIndex = len(*h)
	*h = append(*h, added)
}

func (h *entryHeap[K]) Pop() any {
	entries := *h
	last := len(entries) - 1
	removed := entries[last]
	entries[last] = nil // Otherwise the slice's array would keep the entry alive.
	*h = entries[:last]
	return removed
}
