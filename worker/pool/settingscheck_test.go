package pool

import (
	"context"
	"testing"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

func TestARollGivesUpNoMachineForSettingsThatTheCloudHasNotAccepted(t *testing.T) {
	// recreating returns a pool that would remove both of its machines at once, after the cloud's answers.
	recreating := func(answers ...error) *scenario {
		s := newScenario(2).with("0", outdated).with("1", outdated).and(budget(0, 2))
		s.Pool.Strategy = inventory.Recreate
		s.Pool.SettingsFrom = inventory.OutputRefs{"network": "net.kind"}

		check := settingsCheck{definition: "earlier"}.following(s.Pool)
		for _, answer := range answers {
			check = check.asked(t.Context(), func(context.Context, machine.Spec) error { return answer }).following(s.Pool)
		}
		s.Pool = check.restrain(s.Pool)
		return s
	}
	refusal := errors.New("there is no such network")

	checkPlans(t, map[string]planCase{
		"not asked yet": {given: recreating()},
		"refused":       {given: recreating(refusal), want: outcome{Added: 1}},
		"accepted":      {given: recreating(nil), want: outcome{Removed: ids("0", "1")}},
		"mended":        {given: recreating(refusal, nil), want: outcome{Removed: ids("0", "1")}},
	})
}
