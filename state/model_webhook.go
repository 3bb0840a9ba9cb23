package state

import (
	"context"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/alert"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state/internal/store"
)

// This file has what a model's webhook is told of, and remembers what it has been told.

// webhook returns the address of the model's webhook, or "" if it has none.
func (t *modelTx) webhook() (string, error) {
	name := t.Config.Notify
	if name == "" {
		return "", nil
	}
	secrets, err := t.secretsOfCredential(name)
	if err != nil {
		return "", err
	}
	if err := t.checkGranted(name); err != nil {
		return "", err
	}
	address := strings.TrimSpace(secrets[alert.URLKey])
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return "", refuse(errors.NotValid, "credential %q needs the key %s, with an address that begins with https://", name, alert.URLKey)
	}
	return address, nil
}

func (t *tx) checkNoWebhookUsesCredential(name string) error {
	models, err := t.modelsWhere(notDead)
	if err != nil {
		return err
	}
	for _, m := range models {
		if m.Config.Notify == name {
			return refuse(ErrConflict, "credential %q is the webhook of model %s; first run: croft model config --reset notify -m %[2]s",
				name, m.Name)
		}
	}
	return nil
}

// AlertFacts returns all that the model's webhook is to know, but for the health of pools. It returns
// the zero value if the model has no webhook, or is a restored copy whose original may be calling the same one.
func (m *Model) AlertFacts(ctx context.Context) (alert.Facts, error) {
	return withResult(ctx, m.read, func(t *modelTx) (alert.Facts, error) {
		if t.Config.Notify == "" || t.Restored {
			return alert.Facts{}, nil
		}
		var facts alert.Facts
		var err error
		facts.Webhook, err = t.webhook()
		if isDatabaseError(err) {
			return alert.Facts{}, err
		}
		if err != nil {
			return alert.Facts{Trouble: err.Error()}, nil //nolint:nilerr // the refusal is part of the answer
		}

		facts.Summary, err = t.summary()
		if err != nil {
			return alert.Facts{}, err
		}
		facts.Claims, err = t.claimsWhere(`machine <> ''`)
		if err != nil {
			return alert.Facts{}, err
		}
		facts.Plans, err = t.plansThatMayAwaitApproval()
		if err != nil {
			return alert.Facts{}, err
		}
		facts.Sent, err = t.sentAlerts()
		return facts, err
	})
}

func (t *modelTx) plansThatMayAwaitApproval() ([]job.Job, error) {
	rows, err := t.jobsWhere(`stack IN (SELECT id FROM stacks WHERE stacks.model = $1 AND (approvals > 0 OR auto_apply))
		AND kind = $2 AND purpose IN ('', $3) AND status = $4 AND discarded_by = ''
		AND revision = (SELECT revision FROM stacks WHERE stacks.id = jobs.stack) ORDER BY id`,
		t.UUID, job.Plan, job.AutoApply, job.Succeeded)
	if err != nil {
		return nil, err
	}
	return t.withReviews(rows)
}

func (t *modelTx) sentAlerts() (map[alert.Subject]time.Time, error) {
	type entry struct {
		subject string
		time    time.Time
	}
	targets := func(e *entry) []any { return []any{&e.subject, store.Time(&e.time)} }
	entries, err := store.Rows(t, targets, `SELECT subject, time FROM sent_alerts WHERE model = $1`, t.UUID)

	sent := map[alert.Subject]time.Time{}
	for _, e := range entries {
		sent[alert.Subject(e.subject)] = e.time
	}
	return sent, err
}

// RecordSentAlert records that the webhook has been told of a subject.
func (m *Model) RecordSentAlert(ctx context.Context, subject alert.Subject) error {
	return m.write(ctx, func(t *modelTx) error {
		return t.Exec(`INSERT INTO sent_alerts (model, subject, time) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			t.UUID, subject, t.timestamp())
	})
}

// ForgetSentAlerts lets the webhook be told of some subjects again.
func (m *Model) ForgetSentAlerts(ctx context.Context, subjects []alert.Subject) error {
	return m.write(ctx, func(t *modelTx) error {
		for _, subject := range subjects {
			if err := t.Exec(`DELETE FROM sent_alerts WHERE model = $1 AND subject = $2`, t.UUID, subject); err != nil {
				return err
			}
		}
		return nil
	})
}
