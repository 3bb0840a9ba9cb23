package contract_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/contract"
	"github.com/croftworks/croft/testing/simcloud"
)

// ruleNamed returns the rule whose name begins with prefix.
func ruleNamed(t *testing.T, prefix string) contract.Rule {
	for _, rule := range contract.Rules() {
		if strings.HasPrefix(rule.Name, prefix) {
			return rule
		}
	}
	require.FailNow(t, "there is no such rule", prefix)
	return contract.Rule{}
}

func configFor(cloud *simcloud.Cloud, lag time.Duration) contract.Config {
	return contract.Config{
		Open: func(owner instance.Tags) (environs.Environ, error) {
			return simcloud.Provider{Cloud: cloud}.Open(environs.OpenParams{Owner: owner})
		},
		Owners: [2]instance.Tags{{instance.TagModel: "one"}, {instance.TagModel: "two"}},
		Lag:    lag,
	}
}

func refuseAll(verb simcloud.Verb, err error) simcloud.Fault {
	return simcloud.Refuse(verb, func(simcloud.Call) error { return err })
}

func TestASoundCloudPassesEveryRuleAndIsLeftAsItWas(t *testing.T) {
	zoneAIsFull := simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
		if call.Params.Zone == "a" {
			return simcloud.Refusal(environs.Capacity, errors.New("full"))
		}
		return nil
	})
	for name, behaviour := range map[string]simcloud.Config{
		"plain":         {},
		"slow":          {Latency: 100 * time.Millisecond, Lag: time.Minute, HonoursTokens: true},
		"one zone full": {Zones: []string{"a", "b"}, Fault: zoneAIsFull},
	} {
		for _, rule := range contract.Rules() {
			synctest.Test(t, func(t *testing.T) {
				cloud := simcloud.New(behaviour)
				stranger := cloud.Plant(instance.Tags{instance.TagModel: "another"})

				result, err := rule.Try(t.Context(), configFor(cloud, behaviour.Lag))
				assert.NoError(t, err, "%s: %s", name, rule.Name)
				assert.Equal(t, contract.Passed, result)
				require.Len(t, cloud.Instances(), 1)
				assert.Equal(t, stranger, cloud.Instances()[0].ID)
			})
		}
	}
}

func TestABrokenPromiseFailsItsRule(t *testing.T) {
	ignoresCall := func(context.Context, simcloud.Call, func()) error { return nil }
	createsAndDeniesIt := func(_ context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		return simcloud.Refusal(environs.Unclassified, errors.New("timed out"))
	}
	for name, test := range map[string]struct {
		cloud   simcloud.Config
		rule    string
		wantErr string
	}{
		"the list lags too much": {
			cloud:   simcloud.Config{Lag: time.Hour},
			rule:    "a started instance is listed",
			wantErr: "the list has [] with the owner's tags, and should have [i-000001]",
		},
		"an id is empty": {
			cloud:   simcloud.Config{Amend: func(inst *instance.Instance) { inst.ID = "" }},
			rule:    "each token gets",
			wantErr: "the instance id is empty",
		},
		"a destroy does nothing": {
			cloud:   simcloud.Config{Fault: simcloud.On(simcloud.Destroy, ignoresCall)},
			rule:    "destroy ends only",
			wantErr: "; and cannot clean up: ",
		},
		"a destroy fails": {
			cloud:   simcloud.Config{Fault: refuseAll(simcloud.Destroy, errors.New("locked"))},
			rule:    "a started instance is listed",
			wantErr: "cannot clean up: instances [i-000001]: cannot destroy: locked",
		},
		"a start denies its instance": {
			cloud:   simcloud.Config{Fault: simcloud.On(simcloud.Start, createsAndDeniesIt)},
			rule:    "a start that is canceled",
			wantErr: "the start vouched that it made nothing",
		},
		"the zone is ignored": {
			cloud:   simcloud.Config{Zones: []string{"a"}, Amend: func(inst *instance.Instance) { inst.Zone = "b" }},
			rule:    "honoured tokens",
			wantErr: `it is in zone "b", and "a" was asked for`,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			result, err := ruleNamed(t, test.rule).Try(t.Context(), configFor(simcloud.New(test.cloud), time.Minute))
			assert.Equal(t, contract.Failed, result, name)
			assert.ErrorContains(t, err, test.wantErr, name)
		})
	}
}

func TestACloudWithoutRoomSkipsARule(t *testing.T) {
	full := simcloud.Refusal(environs.Capacity, errors.New("full"))
	cloud := simcloud.New(simcloud.Config{Zones: []string{"a", "b"}, Fault: refuseAll(simcloud.Start, full)})

	result, err := ruleNamed(t, "a started instance").Try(t.Context(), configFor(cloud, 0))
	assert.Equal(t, contract.Skipped, result)
	assert.ErrorContains(t, err, "full")
	assert.Equal(t, 2, cloud.Calls(simcloud.Start), "each zone is tried once")
}

func TestTheCleanUpDestroysWhatAFailingListHides(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{Fault: refuseAll(simcloud.List, errors.New("down"))})

	result, _ := ruleNamed(t, "each token gets").Try(t.Context(), configFor(cloud, 0))
	assert.Equal(t, contract.Failed, result)
	assert.Empty(t, cloud.Instances())
}

func TestTheCleanUpWaitsForTheInstanceOfAFailedStartAndOutlivesItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		losesReply := simcloud.On(simcloud.Start, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			cancel()
			return errors.New("connection reset")
		})
		cloud := simcloud.New(simcloud.Config{Lag: time.Minute, Fault: losesReply})

		_, err := ruleNamed(t, "a started instance").Try(ctx, configFor(cloud, time.Minute))
		assert.EqualError(t, err, "cannot start an instance: connection reset")
		assert.Empty(t, cloud.Instances())
	})
}

func TestAFailedReopeningStillCleansUp(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{})
	config := configFor(cloud, 0)
	open := config.Open
	config.Open = func(owner instance.Tags) (environs.Environ, error) {
		if cloud.Calls(simcloud.Start) > 0 {
			return nil, errors.New("the credential is gone")
		}
		return open(owner)
	}

	_, err := ruleNamed(t, "instances outlive").Try(t.Context(), config)
	assert.EqualError(t, err, "cannot open the cloud: the credential is gone")
	assert.Empty(t, cloud.Instances())
}
