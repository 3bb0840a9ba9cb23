package provisioner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
)

// endReasonsTimeout is how long a sweep waits to be told why instances have ended.
const endReasonsTimeout = 10 * time.Second

// expectedInstances returns the recorded instances whose end would be news to a listing. It
// returns none if the cloud cannot say why an instance has ended.
func (t *task) expectedInstances(l listing) map[instance.ID]bool {
	if _, canExplain := t.environ.(environs.EndReporter); !canExplain || !l.isSweep() {
		return nil
	}
	expected := map[instance.ID]bool{}
	for id, e := range t.byInstance {
		if e.Life == machine.Alive && e.Instance.Absences < inventory.AbsencesForMissing {
			expected[id] = true
		}
	}
	return expected
}

// fetchEndReasons asks the cloud about those of the expected instances that a list lacks. It runs in
// the background, and takes the set for its own. A failure is only logged, since the list holds
// without the reasons.
func (t *task) fetchEndReasons(
	ctx context.Context, expected map[instance.ID]bool, listed []instance.Instance,
) map[instance.ID]string {
	reporter, canExplain := t.environ.(environs.EndReporter)
	if !canExplain {
		return nil
	}
	for _, present := range listed {
		delete(expected, present.ID)
	}
	if len(expected) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, endReasonsTimeout)
	defer cancel()
	reasons, err := reporter.EndReasons(ctx, slices.Sorted(maps.Keys(expected)))
	if err != nil {
		// The error is left out, since it may quote a secret.
		t.logger.Debugf("the cloud did not say why %d instances are absent", len(expected))
		return nil
	}
	return reasons
}
