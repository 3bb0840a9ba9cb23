package cluster

import (
	"fmt"
	"strings"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/core/machine"
)

// Pass lets virtual time pass, and the workers do all that they can by then.
func (h *Harness) Pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// Await lets virtual time pass until a condition holds, and fails the test if that takes longer than
// limit. What names the condition in that failure.
func (h *Harness) Await(limit time.Duration, what string, holds func() bool) {
	h.t.Helper()
	synctest.Wait()
	began := time.Now()
	for !holds() {
		waited := time.Since(began)
		if waited >= limit {
			h.t.Fatalf("%s did not happen within %v\n%s", what, limit, h.Describe())
		}

		// The steps grow with the wait, so that a long one takes few looks. The last ends at the limit.
		step := max(limit/200, waited/4)
		h.Pass(min(step, limit-waited))
	}
}

// AwaitReady waits until there are that many machines, all ready, and the cloud has their instances
// and no others.
func (h *Harness) AwaitReady(limit time.Duration, count int) {
	h.t.Helper()
	h.Await(limit, fmt.Sprintf("%d ready machines with one instance each", count), func() bool {
		machines := h.Machines()
		if len(machines) != count || len(h.Cloud.Instances()) != count {
			return false
		}
		for _, m := range machines {
			if !m.Ready() || !h.Exists(m.Instance.ID) {
				return false
			}
		}
		return true
	})
}

// AwaitSaying waits until what status says about a machine has all of some phrases in it.
func (h *Harness) AwaitSaying(limit time.Duration, id machine.ID, phrases ...string) {
	h.t.Helper()
	h.Await(limit, fmt.Sprintf("machine %s saying %q", id, phrases), func() bool {
		says := h.Says(id)
		for _, phrase := range phrases {
			if !strings.Contains(says, phrase) {
				return false
			}
		}
		return true
	})
}
