// Package deadlines keeps many deadlines behind one timer. It is not offered to
// other programs.
package deadlines

import (
	"container/heap"
	"time"
)

// Queue holds at most one time for each key. The zero value is empty.
type Queue[K comparable] struct {
	order order[K]
	items map[K]*item[K]
}

type item[K comparable] struct {
	key   K
	at    time.Time
	place int
}

// Set gives a key a time, in place of any that it had.
func (a *Queue[K]) Set(key K, at time.Time) {
	a.Cancel(key)
	if a.items == nil {
		a.items = map[K]*item[K]{}
	}
	a.items[key] = &item[K]{key: key, at: at}
	heap.Push(&a.order, a.items[key])
}

// Cancel drops a key's time, if it has one.
func (a *Queue[K]) Cancel(key K) {
	if it, ok := a.items[key]; ok {
		heap.Remove(&a.order, it.place)
		delete(a.items, key)
	}
}

// Len returns how many keys have a time.
func (a *Queue[K]) Len() int { return len(a.order) }

// Next returns the earliest time, or the zero time if there is none.
func (a *Queue[K]) Next() time.Time {
	if len(a.order) == 0 {
		return time.Time{}
	}
	return a.order[0].at
}

// Due drops and returns the keys whose time is not after now, earliest first.
func (a *Queue[K]) Due(now time.Time) []K {
	var due []K
	for len(a.order) > 0 && !a.order[0].at.After(now) {
		due = append(due, a.order[0].key)
		a.Cancel(a.order[0].key)
	}
	return due
}

// Drain drops and returns every key.
func (a *Queue[K]) Drain() []K {
	keys := make([]K, len(a.order))
	for i, it := range a.order {
		keys[i] = it.key
	}
	*a = Queue[K]{}
	return keys
}

// order implements heap.Interface.
type order[K comparable] []*item[K]

func (o *order[K]) Len() int           { return len(*o) }
func (o *order[K]) Less(i, j int) bool { return (*o)[i].at.Before((*o)[j].at) }

func (o *order[K]) Swap(i, j int) {
	items := *o
	items[i], items[j] = items[j], items[i]
	items[i].place, items[j].place = i, j
}

func (o *order[K]) Push(x any) {
	it := x.(*item[K])
	it.place = len(*o)
	*o = append(*o, it)
}

func (o *order[K]) Pop() any {
	last := len(*o) - 1
	it := (*o)[last]
	(*o)[last], *o = nil, (*o)[:last]
	return it
}
