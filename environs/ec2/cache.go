package ec2

import (
	"context"
	"sync"
	"time"
)

// cacheLifetime is how long the result of a look-up is used. So it can take this long until
// starts use a newly published image.
const cacheLifetime = time.Hour

// A lookupCache lets many starts share the result of one look-up. It makes one look-up at a time,
// and does not remember a failure. The zero value is ready.
type lookupCache[K comparable, V any] struct {
	initOnce sync.Once

	// lock guards entries. It is a channel, so that a caller can stop waiting for it.
	lock    chan struct{}
	entries map[K]cacheEntry[V]
}

// A cacheEntry is the result of one look-up.
type cacheEntry[V any] struct {
	value   V
	expires time.Time
}

// get returns the cached value for a key. If there is none, or it has expired, get calls fetch.
func (c *lookupCache[K, V]) get(ctx context.Context, key K, fetch func(context.Context) (V, error)) (V, error) {
	c.initOnce.Do(func() {
		c.lock = make(chan struct{}, 1)
		c.entries = map[K]cacheEntry[V]{}
	})
	var zero V
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return zero, ctx.Err()
	}

	if entry, ok := c.entries[key]; ok && time.Now().Before(entry.expires) {
		return entry.value, nil
	}
	value, err := fetch(ctx)
	if err != nil {
		return zero, err
	}
	c.entries[key] = cacheEntry[V]{value: value, expires: time.Now().Add(cacheLifetime)}
	return value, nil
}
