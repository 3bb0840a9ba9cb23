package ec2

import (
	"context"
	"sync"
	"time"
)

// memory is how long a look-up is good for. A new image is used after at most this.
const memory = time.Hour

// A memo has many starts share one look-up. It does not remember a failure.
type memo[K comparable, V any] struct {
	once    sync.Once
	turn    chan struct{}
	answers map[K]answer[V]
}

type answer[V any] struct {
	value V
	until time.Time
}

func (m *memo[K, V]) get(ctx context.Context, key K, find func(context.Context) (V, error)) (value V, err error) {
	m.once.Do(func() { m.turn, m.answers = make(chan struct{}, 1), map[K]answer[V]{} })
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if known := m.answers[key]; time.Now().Before(known.until) {
		return known.value, nil
	}
	if value, err = find(ctx); err == nil {
		m.answers[key] = answer[V]{value: value, until: time.Now().Add(memory)}
	}
	return value, err
}
