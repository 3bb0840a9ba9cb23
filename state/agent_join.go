package state

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// Join trades a join secret for a credential that the agent has made. Repeating that is harmless.
// No second agent can join with the same secret, unless an apply that may replace the machine's
// instance has allowed it.
func (m *Model) Join(ctx context.Context, id machine.ID, joinSecret, credential string) error {
	if len(credential) < minSecretLength {
		return errUnknownAgent
	}
	request := joinRequest{id: id, joinSecret: joinSecret, credentialHash: hashSecretAsText(credential)}

	// A stranger is refused by a read, and so cannot queue for the write lock.
	row, err := withResult(ctx, m.read, request.check)
	if err != nil {
		return hideNotFound(err)
	}
	if request.isRepeatFor(row) {
		return nil
	}

	return m.write(ctx, func(t *modelTx) error {
		row, err := request.check(t)
		if err != nil {
			return err
		}
		if request.isRepeatFor(row) {
			return nil
		}
		if err := t.useUpRejoin(row); err != nil {
			return err
		}
		row.agentHash = request.credentialHash
		return t.saveMachine(row)
	})
}

type joinRequest struct {
	id             machine.ID
	joinSecret     string
	credentialHash string
}

// isRepeatFor reports whether the same agent has already joined as the machine.
func (r joinRequest) isRepeatFor(m *machineRow) bool {
	return sameSecret(m.agentHash, r.credentialHash)
}

// check returns the machine that the agent may join as.
func (r joinRequest) check(t *modelTx) (*machineRow, error) {
	m, err := t.findMachine(r.id)
	if err != nil {
		return nil, err
	}
	if m == nil || m.Attempt.Token == "" {
		return nil, errUnknownAgent
	}
	if !sameSecret(r.joinSecret, t.st.keys.joinSecret(t.UUID, m.ID, m.Attempt.Token)) {
		return nil, errUnknownAgent
	}
	if r.isRepeatFor(m) {
		return m, nil
	}
	if m.Life != machine.Alive || m.Removal.Replace {
		return nil, errUnknownAgent
	}
	if !m.Agent.Joined {
		return m, nil
	}

	allowed, err := t.mayRejoin(m)
	if err != nil {
		return nil, err
	}
	if !allowed {
		return nil, errUnknownAgent
	}
	return m, nil
}

// mayRejoin reports whether an apply has allowed one more agent to join with a machine's secret. An
// engine that replaces a server gives the new one the same user data. The permission is in the
// column "armed": of the table "declared" for a machine that a stack declares, and of "attempts"
// for a machine whose instance is a stack.
func (t *modelTx) mayRejoin(m *machineRow) (bool, error) {
	return store.Value[bool](t, `SELECT armed FROM declared WHERE token = $1
		UNION SELECT armed FROM attempts WHERE token = $1 AND armed`, m.Attempt.Token)
}

// useUpRejoin takes in that the agent which joins is on a new instance, if an apply has allowed that.
func (t *modelTx) useUpRejoin(m *machineRow) error {
	if m.Stack != "" {
		return t.useUpRejoinOfDeclared(m)
	}
	if !m.Agent.Joined {
		return nil
	}
	if err := t.Exec(`UPDATE attempts SET armed = FALSE WHERE token = $1`, m.Attempt.Token); err != nil {
		return err
	}
	return t.expectNewAgent(m)
}

func (t *modelTx) useUpRejoinOfDeclared(m *machineRow) error {
	allowed, err := t.mayRejoin(m)
	if err != nil || !allowed {
		return err
	}
	if err := t.forbidRejoinOfDeclared(m); err != nil {
		return err
	}

	// The instance on record is no longer the machine's. The job's result will name the new one.
	m.Instance = inventory.Instance{Status: instance.Pending}
	return t.expectNewAgent(m)
}
