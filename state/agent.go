package state

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/base64"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

// Agent is the backend of one machine's agent. It works only while the agent's
// credential is that of the machine's current token.
type Agent struct {
	model *Model
	id    machine.ID
	hash  string
}

const minCredential = 26

// Agent returns the backend for whoever claims to be a machine's agent.
func (m *Model) Agent(id machine.ID, credential string) *Agent {
	return &Agent{model: m, id: id, hash: textHash(credential)}
}

// ID returns the agent's machine.
func (a *Agent) ID() machine.ID { return a.id }

// Model returns the agent's model.
func (a *Agent) Model() *Model { return a.model }

// textHash is what is stored of a credential that an agent or an executor made.
func textHash(credential string) string {
	return base64.RawURLEncoding.EncodeToString(hashSecret(credential))
}

func sameSecret(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

// unknownAgent is the one answer to every agent that is refused, so that a guess
// learns nothing.
func unknownAgent() error {
	return refuse(errors.Unauthorized, "the controller does not know this agent")
}

// Join trades a join secret for the credential that the agent made. Repeating
// that is harmless, and no second agent can join with the same secret, unless an
// apply that may replace the instance has armed it.
func (m *Model) Join(ctx context.Context, id machine.ID, joinSecret, credential string) error {
	if len(credential) < minCredential {
		return unknownAgent()
	}
	check := func(t *modelTx) (*record, error) {
		r, err := t.record(id)
		switch {
		case err != nil:
			return nil, err
		case r == nil || r.Attempt.Token == "" || !sameSecret(joinSecret, t.st.keys.joinSecret(t.UUID, id, r.Attempt.Token)):
			return nil, unknownAgent()
		case r.Agent.Joined && sameSecret(r.agentHash, textHash(credential)):
			return r, nil
		case r.Life != machine.Alive || r.Removal.Replace:
			return nil, unknownAgent()
		case r.Agent.Joined:
			if armed, err := t.armed(r); !armed {
				return nil, cmp.Or(err, unknownAgent())
			}
		}
		return r, nil
	}
	// Strangers are refused before they can queue for a write.
	r, err := returning(ctx, m.read, check)
	if errors.Is(err, errors.NotFound) {
		return unknownAgent()
	}
	if err != nil || r.agentHash == textHash(credential) {
		return err
	}
	return m.write(ctx, func(t *modelTx) error {
		r, err := check(t)
		switch {
		case err != nil || r.agentHash == textHash(credential):
		case r.Stack != "":
			err = t.admitDeclared(r)
		case r.Agent.Joined:
			err = t.admitReplacement(r)
		}
		if err != nil {
			return err
		}
		r.agentHash = textHash(credential)
		return t.save(r)
	})
}

// own reads the agent's machine, if its credential is good.
func (a *Agent) own(t *modelTx) (*record, error) {
	r, err := t.record(a.id)
	if err == nil && (r == nil || !sameSecret(r.agentHash, a.hash)) {
		return nil, unknownAgent()
	}
	return r, err
}

func (a *Agent) within(ctx context.Context, run func(context.Context, func(*modelTx) error) error, fn func(*modelTx, *record) error) error {
	err := run(ctx, func(t *modelTx) error {
		r, err := a.own(t)
		if err != nil {
			return err
		}
		return fn(t, r)
	})
	if errors.Is(err, errors.NotFound) {
		return unknownAgent()
	}
	return err
}

// Check returns an Unauthorized error unless the agent's credential is good.
func (a *Agent) Check(ctx context.Context) error {
	// Every call of an agent begins with this, so it does without the model's row.
	return a.model.st.read(ctx, func(t *tx) error {
		m := modelTx{tx: t}
		m.UUID = a.model.uuid
		_, err := a.own(&m)
		return err
	})
}

// WatchSelf watches all that Self returns.
func (a *Agent) WatchSelf() watcher.Notify {
	return a.model.st.watch(a.model.topic(selfTopic, string(a.id)))
}

// WatchSettings watches the settings of all the agent's provisioners.
func (a *Agent) WatchSettings() watcher.Notify {
	return a.model.st.watch(a.model.topic(modelTopic, ""), a.model.topic(requestsTopic, string(a.id)))
}

// WatchContainers watches the machine's containers of every type.
func (a *Agent) WatchContainers(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	return watchKeys[machine.ID](ctx, a.model.st, a.model.topic(containersTopic, string(a.id)),
		`SELECT id FROM machines WHERE model = $1 AND `+byHost, a.model.uuid, a.id)
}

// Self returns the agent's machine.
func (a *Agent) Self(ctx context.Context) (self provision.Self, err error) {
	err = a.within(ctx, a.model.read, func(t *modelTx, r *record) error {
		owners, err := column[machine.Owner](t.tx, `SELECT owner FROM owners WHERE model = $1 AND host = $2`, t.UUID, a.id)
		if err != nil {
			return err
		}
		for _, owner := range owners {
			self.ContainerTypes = append(self.ContainerTypes, owner.ContainerType())
		}
		self.Machine, self.Uninstall = r.Machine, r.Enlisted && !t.keeps(r)
		if self.Instructions, err = t.orders(r); err != nil {
			return err
		}
		self.Containers, err = t.countContainers(a.id)
		return err
	})
	return self, err
}

func (t *modelTx) countContainers(host machine.ID) (int, error) {
	return one[int](t.tx, `SELECT COUNT(*) FROM machines WHERE model = $1 AND `+byHost, t.UUID, host)
}

// Report records what the agent says of its machine.
func (a *Agent) Report(ctx context.Context, report inventory.Report) error {
	if !slices.Contains([]machine.AgentStatus{machine.AgentPending, machine.AgentStarted, machine.AgentFailed}, report.Status) {
		return refuse(errors.NotValid, "an agent cannot say that it is %q", report.Status)
	}
	report.Version, report.Message = text.Line(report.Version), text.Line(report.Message)
	report.Run.Status, report.Run.Message = machine.RunStatus(text.Line(string(report.Run.Status))), text.Line(report.Run.Message)
	return a.within(ctx, a.model.write, func(t *modelTx, r *record) error {
		if r.Run.Status == "" || report.Run.Status == "" {
			report.Run = r.Run
		}
		report.WasBusy = report.WasBusy || r.WasBusy
		if r.Life == machine.Dead || r.Report() == report {
			return nil
		}
		if r.Life == machine.Dying && r.Busy != report.Busy {
			containers, err := column[string](t.tx, `SELECT id FROM machines WHERE model = $1 AND `+byHost, t.UUID, r.ID)
			if err != nil {
				return err
			}
			for _, id := range containers {
				t.notify(selfTopic, id)
			}
		}
		if r.Instance.Status == instance.Missing || (r.Down() && r.Off()) {
			// Its agent speaks, so the last list is wrong or out of date, and is no evidence any more.
			r.setInstance(instance.Running, "")
		}
		r.setAgent(report.Status, report.Message)
		r.Agent.Version = report.Version
		r.Run = report.Run
		r.Busy = report.Busy
		r.WasBusy = report.WasBusy
		return t.saveAgent(r)
	})
}

// SetStopped marks a dying machine dead, unless it still has containers.
func (a *Agent) SetStopped(ctx context.Context) error {
	return a.within(ctx, a.model.write, func(t *modelTx, r *record) error {
		containers, err := t.countContainers(a.id)
		if err != nil || containers > 0 || r.Life != machine.Dying {
			return err
		}
		r.setAgent(machine.AgentStopped, "")
		return t.saveDead(r)
	})
}
