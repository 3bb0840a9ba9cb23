package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Agent is the backend of one machine's agent. Its methods work only while the agent's credential
// is the one that joined for the machine's current attempt.
type Agent struct {
	model *Model
	id    machine.ID

	credentialHash string
}

// Agent returns the backend for whoever claims to be a machine's agent. Nothing is checked yet.
func (m *Model) Agent(id machine.ID, credential string) *Agent {
	return &Agent{model: m, id: id, credentialHash: hashSecretAsText(credential)}
}

// ID returns the id of the agent's machine.
func (a *Agent) ID() machine.ID {
	return a.id
}

// Model returns the agent's model.
func (a *Agent) Model() *Model {
	return a.model
}

// errUnknownAgent is the one answer to every agent that is refused, so that a guess learns nothing.
var errUnknownAgent = refuse(errors.Unauthorized, "the controller does not know this agent")

// Check returns an Unauthorized error unless the agent's credential is good.
func (a *Agent) Check(ctx context.Context) error {
	return a.model.st.read(ctx, func(base *tx) error {
		// Every call of an agent begins with this check, so it does without the model's row.
		t := &modelTx{tx: base}
		t.UUID = a.model.uuid
		_, err := a.authenticate(t)
		return err
	})
}

// authenticate returns the agent's machine, if the agent's credential is good.
func (a *Agent) authenticate(t *modelTx) (*machineRow, error) {
	m, err := t.findMachine(a.id)
	if err != nil {
		return nil, err
	}
	if m == nil || !sameSecret(m.agentHash, a.credentialHash) {
		return nil, errUnknownAgent
	}
	return m, nil
}

func (a *Agent) read(ctx context.Context, fn func(*modelTx, *machineRow) error) error {
	return hideNotFound(a.model.read(ctx, a.authenticated(fn)))
}

func (a *Agent) write(ctx context.Context, fn func(*modelTx, *machineRow) error) error {
	return hideNotFound(a.model.write(ctx, a.authenticated(fn)))
}

// authenticated returns a transaction that hands fn the agent's machine.
func (a *Agent) authenticated(fn func(*modelTx, *machineRow) error) func(*modelTx) error {
	return func(t *modelTx) error {
		m, err := a.authenticate(t)
		if err != nil {
			return err
		}
		return fn(t, m)
	}
}

// hideNotFound keeps an agent from learning whether a model exists.
func hideNotFound(err error) error {
	if isNotFound(err) {
		return errUnknownAgent
	}
	return err
}

// WatchSelf watches all that Self returns.
func (a *Agent) WatchSelf() watcher.Notify {
	return a.model.st.db.Watch(scopedTopicOf(a.model.uuid, selfTopic, a.id))
}

// WatchSettings watches the settings of all the agent's provisioners, and what Kit returns.
func (a *Agent) WatchSettings() watcher.Notify {
	modelUUID := a.model.uuid
	return a.model.st.db.Watch(
		topicOf(modelUUID, agentSettingsTopic), scopedTopicOf(modelUUID, sweepsTopic, a.id), scopedTopicOf(modelUUID, kitTopic, a.id))
}

// WatchContainers watches the machine's containers of every type.
func (a *Agent) WatchContainers(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	return store.WatchKeys[machine.ID](ctx, a.model.st.db, scopedTopicOf(a.model.uuid, containersTopic, a.id),
		`SELECT id FROM machines WHERE model = $1 AND `+onHost, a.model.uuid, a.id)
}
