package provisioner

import (
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
)

// hearProgress returns what takes a broker's reports on a start, from any goroutine.
func (t *task) hearProgress(e *entry, params launch.Params) func(string) {
	secrets := append(t.settings.SecretValues(), params.Agent.JoinSecret)

	// Only the loop touches these. One report at a time is committed, and of those
	// that come meanwhile only the last.
	var latest, stored string
	var busy bool
	var store func()
	store = func() {
		if busy || latest == stored || e.phase != starting || e.Attempt.Token != params.Token {
			return
		}
		busy, stored = true, latest
		t.commit(provision.Progress{Machine: e.ID, Token: params.Token, Message: latest}, func(provision.Result) {
			busy = false
			store()
		})
	}
	return func(message string) {
		message = launch.Scrub(message, secrets...)
		select {
		case t.inbox <- func() { latest = message; store() }:
		case <-t.ctx.Done():
		}
	}
}
