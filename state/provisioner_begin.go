package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// awaitingAgentStore begins the progress message of a machine whose start waits for the store of
// agent binaries.
const awaitingAgentStore = "waiting for the controller's store of agents: "

// beginAttempt commits an attempt before the cloud is asked for its instance, so that no instance
// can exist without a token on record. The provisioner may call the cloud only if the result has
// Params. If the result is Held, it asks again later.
func (t *provisionerTx) beginAttempt(m *machineRow, change provision.Begin, result *provision.Result) error {
	hasGivenUp := m.Instance.Status == instance.Failed || m.Instance.Status == instance.Missing
	if m.Life != machine.Alive || m.Instance.ID != "" || hasGivenUp || m.Awaits != "" {
		return nil
	}
	if !isWellFormed(change.Attempt) {
		return t.failMachine(m, "an attempt needs a token, and a zone and an instance type that can be printed")
	}
	if t.brakesHold(false) {
		result.Held = true
		return nil
	}
	if t.discoveryErr != nil {
		result.Held = true
		return t.setProgress(m, text.Line(awaitingAgentStore+t.discoveryErr.Error()))
	}
	if strings.HasPrefix(m.Instance.Progress, awaitingAgentStore) {
		if err := t.setProgress(m, ""); err != nil {
			return err
		}
	}

	if change.Attempt.Token == m.Attempt.Token {
		return t.repeatAttempt(m, change, result)
	}

	// The provisioner may not know yet of a later attempt. And an agent that has joined proves that
	// the current attempt made an instance.
	if change.Previous != m.Attempt.Token || m.Agent.Joined {
		return nil
	}
	return t.beginNewAttempt(m, change.Attempt, result)
}

func isWellFormed(attempt inventory.Attempt) bool {
	return attempt.Token.Valid() &&
		text.Line(attempt.Zone) == attempt.Zone &&
		text.Line(attempt.InstanceType) == attempt.InstanceType
}

// repeatAttempt returns the parameters of the current attempt again, if they are still the same.
// A cloud would refuse, or ignore, other parameters under a token that it knows.
func (t *provisionerTx) repeatAttempt(m *machineRow, change provision.Begin, result *provision.Result) error {
	attempt := change.Attempt
	if attempt != m.Attempt {
		return nil
	}
	digest, err := t.currentParamsDigest()
	if err != nil {
		return err
	}
	if digest != m.paramsDigest {
		// An instance that is a stack takes new parameters, where any other needs a new attempt.
		existing, err := t.findInstanceStack(stack.NameFor(attempt.Token))
		if err != nil {
			return err
		}
		if existing == nil {
			return nil
		}
	}
	if !change.EarlierCallsEnded {
		if err := t.noteCallGivenUp(m); err != nil {
			return err
		}
	}
	result.Params = t.launchParams(m)
	return nil
}

func (t *provisionerTx) beginNewAttempt(m *machineRow, attempt inventory.Attempt, result *provision.Result) error {
	allowance, err := t.reserveStart(m)
	if err != nil {
		return err
	}
	if allowance.Count == 0 {
		result.Held = true
		return t.explainHeldRetry(m, allowance)
	}

	digest, err := t.currentParamsDigest()
	if err != nil {
		return err
	}
	tokenIsNew, err := t.ExecTouched(`INSERT INTO attempts (token, model, owner, machine, pool, zone)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		attempt.Token, t.UUID, t.owner, m.ID, m.Pool, attempt.Zone)
	if err != nil {
		return err
	}
	if !tokenIsNew {
		return nil // A token that was retired is never current again.
	}
	if err := t.retireAttempt(m); err != nil {
		return err
	}

	m.Attempt = attempt
	m.paramsDigest = digest
	m.Instance.Status = instance.Allocating
	result.Params = t.launchParams(m)
	return t.saveMachine(m)
}

// explainHeldRetry has a machine's status say why its next try waits. For a first attempt, status
// works that out by itself, so that the machines of a long queue are not written to.
func (t *provisionerTx) explainHeldRetry(m *machineRow, allowance safeguard.Allowance) error {
	if !m.Uncertain() || m.Instance.Progress != "" {
		return nil
	}
	return t.setProgress(m, text.Line("the last try may have made an instance, and "+allowance.Reason))
}

// setProgress saves a machine's progress message, if that has changed.
func (t *provisionerTx) setProgress(m *machineRow, message string) error {
	if m.Instance.Progress == message {
		return nil
	}
	m.Instance.Progress = message
	return t.saveMachine(m)
}

// failMachine puts a machine in error for a change that makes no sense. Refusing the change would
// also undo the other changes of its transaction, each time that they are sent.
func (t *provisionerTx) failMachine(m *machineRow, cause string) error {
	m.setInstanceStatus(instance.Failed, text.Line(cause))
	return t.saveMachine(m)
}

// launchParams returns what a cloud needs to start the instance of a machine's current attempt.
func (t *provisionerTx) launchParams(m *machineRow) *launch.Params {
	tags := provision.OwnerTags(t.st.controllerUUID, t.UUID, t.owner)
	maps.Copy(tags, t.Config.ResourceTags)
	tags[instance.TagMachine] = string(m.ID)
	tags[instance.TagToken] = string(m.Attempt.Token)

	var reaches []string
	if m.HasRunner() {
		reaches = append(reaches, m.Runner.Address)
	}

	return &launch.Params{
		Machine:      m.ID,
		Name:         m.Name,
		Pool:         m.Pool,
		Token:        m.Attempt.Token,
		Tags:         tags,
		Zone:         m.Attempt.Zone,
		InstanceType: m.Attempt.InstanceType,
		Constraints:  m.Constraints,
		Base:         cmp.Or(m.Base, t.defaultBase()),
		ImageStream:  t.Config.ImageStream,
		Settings:     m.Settings,
		Volumes:      launchVolumes(m.volumes),
		Reaches:      reaches,
		Agent: launch.Agent{
			Controller: t.discovery.For(m.ID),
			Model:      t.UUID,
			Machine:    m.ID,
			JoinSecret: t.st.keys.joinSecret(t.UUID, m.ID, m.Attempt.Token),
		},
	}
}

// defaultBase returns the base of a machine that names none. The model's default-base names an
// image of the model's cloud, so containers do not take it.
func (t *provisionerTx) defaultBase() string {
	if t.owner != machine.CloudOwner {
		return ""
	}
	return t.Config.DefaultBase
}

// currentParamsDigest sums up all that goes into a start and can change between two calls. The rest
// is fixed in the machine or in its attempt. Digests are stored, so the list and its order must stay.
func (t *provisionerTx) currentParamsDigest() (string, error) {
	if t.cachedDigest != "" {
		return t.cachedDigest, nil
	}
	var cloudSettings model.Settings
	if t.owner == machine.CloudOwner {
		cloud, err := t.cloudNamed(t.Cloud)
		if err != nil {
			return "", err
		}
		cloudSettings = cloud.Settings
	}

	encoded, err := json.Marshal([]any{
		t.defaultBase(),
		t.Config.ImageStream,
		t.Config.ResourceTags,
		cloudSettings,
		t.discovery.Controller,
		t.discovery.Binaries,
	})
	if err != nil {
		return "", errors.Trace(err)
	}
	sum := sha256.Sum256(encoded)
	t.cachedDigest = base64.RawURLEncoding.EncodeToString(sum[:12])
	return t.cachedDigest, nil
}
