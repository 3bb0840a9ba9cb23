package provisioner

import (
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
)

// A progressRelay stores what a broker reports about one start. It commits one message at a time.
// Of the messages that come meanwhile, only the last is committed next.
type progressRelay struct {
	task    *task
	entry   *entry
	token   instance.Token
	secrets []string

	// Only the task's loop touches these fields.
	latest     string
	stored     string
	committing bool
}

func (t *task) newProgressRelay(e *entry, params launch.Params) *progressRelay {
	return &progressRelay{
		task:    t,
		entry:   e,
		token:   params.Token,
		secrets: append(t.settings.SecretValues(), params.Agent.JoinSecret),
	}
}

// report takes a message from the broker, on any goroutine.
func (r *progressRelay) report(message string) {
	message = launch.Scrub(message, r.secrets...)
	r.task.sendToLoop(func() {
		r.latest = message
		r.storeLatest()
	})
}

func (r *progressRelay) storeLatest() {
	stillStarting := r.entry.phase == starting && r.entry.Attempt.Token == r.token
	if !stillStarting || r.committing || r.latest == r.stored {
		return
	}

	r.committing = true
	r.stored = r.latest
	change := provision.Progress{Machine: r.entry.ID, Token: r.token, Message: r.latest}
	r.task.commit(change, func(provision.Result) {
		r.committing = false
		r.storeLatest()
	})
}
