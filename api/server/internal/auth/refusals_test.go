package auth

import (
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/state"
)

func TestRefusalsOfOneTokenAreBoundedAndCounted(t *testing.T) {
	log := newRefusalLog(nil, loggo.Logger{})
	now := time.Unix(1, 0)
	logged := 0
	for range 100 {
		if _, allowed := log.spendBudget("noisy", now); allowed {
			logged++
		}
	}
	assert.Equal(t, 20, logged)

	_, allowed := log.spendBudget("other", now)
	assert.True(t, allowed, "each token has a budget of its own")

	skipped, allowed := log.spendBudget("noisy", now.Add(time.Minute))
	assert.True(t, allowed)
	assert.Equal(t, 80, skipped)
	skipped, _ = log.spendBudget("noisy", now.Add(2*time.Minute))
	assert.Zero(t, skipped, "skipped refusals are reported once")
}

func TestABudgetIsForgottenOnlyWhenItHasNothingToTell(t *testing.T) {
	log := newRefusalLog(nil, loggo.Logger{})
	now := time.Unix(1, 0)
	log.spendBudget("quiet", now)
	for range 21 {
		log.spendBudget("noisy", now)
	}

	log.spendBudget("new", now.Add(time.Hour))
	assert.NotContains(t, log.budgets, "quiet")
	assert.Contains(t, log.budgets, "noisy")
}

func TestARefusalIsNamedByItsActionOrElseByItsRoute(t *testing.T) {
	refusal := errors.New("no")
	c := &call{path: "/croft.v1.ControllerService/ListClouds", actor: &state.Actor{}}
	assert.Equal(t, "ListClouds (refused)", refusalEntry(c, refusal, 0).Action)

	c.rule.action = "model resume"
	assert.Equal(t, "model resume (refused)", refusalEntry(c, refusal, 0).Action)

	c.actor.Entry.Action = "model pause"
	c.actor.Entry.Detail = "paused=true"
	entry := refusalEntry(c, refusal, 1)
	assert.Equal(t, "model pause (refused)", entry.Action)
	assert.Equal(t, "after 1 refusal not logged: no; paused=true", entry.Detail)
}

func TestTwentyFailedLoginsASecondAreToldTheirReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newFailedLoginLimiter(loggo.NewContext(loggo.ERROR).GetLogger("api"))
		failure := errors.Unauthorizedf("wrong secret")
		for range 2 {
			for range 20 {
				assert.Equal(t, failure, limiter.limit(&call{}, failure))
			}
			assert.Equal(t, connect.CodeResourceExhausted, connect.CodeOf(limiter.limit(&call{}, failure)))
			assert.Equal(t, assert.AnError, limiter.limit(&call{}, assert.AnError), "other errors are not limited")
			assert.NoError(t, limiter.limit(&call{}, nil))
			time.Sleep(time.Second)
		}
	})
}
