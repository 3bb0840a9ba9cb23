package guarantees_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/testing/cluster"
)

// This file has helpers for the pool "web", which most tests declare.

// webPool returns a fleet file whose only pool is "web", with the given YAML keys.
func webPool(keys string) string {
	return "pools: {web: {" + keys + "}}"
}

// withReadyPool runs a subtest on a cloud of three zones, once the pool "web" has been ready
// for a minute.
func withReadyPool(t *testing.T, keys string, test func(*testing.T, *cluster.Harness)) {
	t.Run(keys, func(t *testing.T) {
		cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
			h.Apply(webPool(keys))
			awaitPool(h, time.Minute, status.PoolReady, "")
			h.Pass(time.Minute)
			test(t, h)
		})
	})
}

// awaitPool waits until the pool has the wanted status, and a message that contains words.
// With a limit of 0, the pool must be so already.
func awaitPool(h *cluster.Harness, limit time.Duration, want status.PoolStatus, words string) {
	h.Await(limit, fmt.Sprintf("a pool that is %s and says %q", want, words), func() bool {
		pool := h.Pool("web")
		return pool.Status == want && strings.Contains(pool.Message, words)
	})
}

// scalePool sets the pool's count, and gives the pool a second to act on it.
func scalePool(h *cluster.Harness, count int) {
	h.Must(h.Model().ScalePool(context.Background(), "web", count, nil))
	h.Pass(time.Second)
}
