package state

import (
	"context"
	"crypto/ed25519"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/watcher"
)

// Destination is what must be known of a machine to let a user connect to it.
type Destination struct {
	Machine inventory.Machine

	// Holder has claimed the machine or its host, and ClaimEnds is when that ends, if ever.
	Holder    inventory.Holder
	ClaimEnds time.Time

	// User is the key "user" that the machine's pool had when it made the machine. It is empty for root.
	User string

	// HostsUser is the same of a container's host.
	HostsUser string
}

// Destination returns a machine as a place to connect to.
func (m *Model) Destination(ctx context.Context, id machine.ID) (Destination, error) {
	return withResult(ctx, m.read, func(t *modelTx) (Destination, error) {
		row, err := t.requireMachine(id)
		if err != nil {
			return Destination{}, err
		}
		destination := Destination{Machine: row.Machine}
		destination.Holder, err = t.claimHolderOf(row)
		if err != nil {
			return Destination{}, err
		}
		destination.User, err = t.poolsUserOf(row)
		if err != nil {
			return Destination{}, err
		}
		if id.Host() != "" {
			host, err := t.requireMachine(id.Host())
			if err != nil {
				return Destination{}, err
			}
			destination.HostsUser, err = t.poolsUserOf(host)
			return destination, err
		}
		if !row.IsClaimed() {
			return destination, nil
		}

		pool, err := t.requirePool(row.Pool)
		destination.ClaimEnds = row.Holder.EndsIn(pool)
		return destination, err
	})
}

func (t *modelTx) poolsUserOf(m *machineRow) (string, error) {
	if m.Pool == "" {
		return "", nil
	}
	recipe, err := t.recipeOf(m.Pool, m.Membership.Definition)
	if err != nil {
		return "", err
	}
	return recipe.User, nil
}

// WatchMachine watches one machine.
func (m *Model) WatchMachine(id machine.ID) watcher.Notify {
	return m.st.db.Watch(scopedTopicOf(m.uuid, selfTopic, id))
}

// BeginConnection audits that the caller connects to a machine, as one of its users. The machine's idle-stop begins
// anew and, if that has already stopped the machine, it is started. One that a user has stopped is refused.
func (m *Model) BeginConnection(ctx context.Context, id machine.ID, user string) error {
	return m.write(ctx, func(t *modelTx) error {
		t.MarkChanged()
		if user != "" {
			t.actor.addAuditDetail("user=" + user)
		}
		if id.Host() != "" {
			if err := t.noteConnection(id.Host()); err != nil {
				return err
			}
		}
		return t.noteConnection(id)
	})
}

func (t *modelTx) noteConnection(id machine.ID) error {
	m, err := t.requireMachine(id)
	if err != nil {
		return err
	}
	if m.Power.KeepOff && m.Power.Cause != inventory.StoppedWhenIdle {
		return refuse(ErrConflict, "machine %s is stopped; start it with: croft machine start %[1]s -m %[2]s", m.ID, t.Name)
	}
	if !m.IsClaimed() {
		return nil
	}

	m.UsedUntil = t.Now()
	if !m.Power.KeepOff {
		return t.saveMachine(m)
	}
	if err := t.checkResumed(); err != nil {
		return err
	}
	return t.startMachine(m)
}

// SSHAuthority returns the key that signs the host keys of all machines. Like those, it is derived and not stored.
func (st *State) SSHAuthority() (ed25519.PrivateKey, error) {
	key, err := st.keys.sshKey("the authority")
	return key, errors.Trace(err)
}

// SSHHostKey returns the key with which a machine answers SSH clients.
func (m *Model) SSHHostKey(id machine.ID) (ed25519.PrivateKey, error) {
	key, err := m.st.keys.sshKey("the host " + string(m.uuid) + " " + string(id))
	return key, errors.Trace(err)
}
