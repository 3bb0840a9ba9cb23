package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
)

func (c *commit) begin(r *record, change provision.Begin, result *provision.Result) error {
	if r.Life != machine.Alive || r.Instance.ID != "" || r.Instance.Status == instance.Failed || r.Instance.Status == instance.Missing {
		return nil
	}
	if a := change.Attempt; !a.Token.Valid() || text.Line(a.Zone) != a.Zone || text.Line(a.InstanceType) != a.InstanceType {
		return c.failAlone(r, "an attempt needs a token, and a zone and an instance type that can be printed")
	}
	if _, held := c.brakes().Hold(false); held {
		result.Held = true
		return nil
	}
	if c.reachErr != nil {
		result.Held = true
		return c.explainNoAgent(r)
	}
	if strings.HasPrefix(r.Instance.Progress, awaitingAgents) {
		r.Instance.Progress = ""
		if err := c.save(r); err != nil {
			return err
		}
	}
	digest, err := c.paramsDigest()
	if err != nil {
		return err
	}
	if r.Attempt.Token == change.Attempt.Token {
		repeatable := r.digest == digest
		if !repeatable {
			repeatable, err = c.hasStack(r.Attempt.Token)
		}
		if r.Attempt == change.Attempt && repeatable {
			result.Params = c.params(r)
		}
		return err
	}
	if r.Attempt.Token != change.Previous || r.Agent.Joined {
		return nil
	}
	leave, err := c.leaveToStart(r)
	if err != nil {
		return err
	}
	if leave.Count == 0 {
		result.Held = true
		return c.explainHold(r, leave)
	}
	minted, err := c.changed(`INSERT INTO attempts (token, model, owner, machine, pool, zone)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		change.Attempt.Token, c.UUID, c.owner, r.ID, r.Pool, change.Attempt.Zone)
	if err != nil || !minted {
		return err
	}
	if err := c.retire(r); err != nil {
		return err
	}
	r.Attempt, r.digest, r.Instance.Status = change.Attempt, digest, instance.Allocating
	result.Params = c.params(r)
	return c.save(r)
}

const awaitingAgents = "waiting for the controller's store of agents: "

// explainNoAgent has a machine's status say that it waits for the store of agents. Each sweep tries again.
func (c *commit) explainNoAgent(r *record) error {
	message := text.Line(awaitingAgents + c.reachErr.Error())
	if r.Instance.Progress == message {
		return nil
	}
	r.Instance.Progress = message
	return c.save(r)
}

// failAlone puts a machine in error for a change that makes no sense. Refusing the change would
// also undo the others of its transaction, each time that they are sent.
func (c *commit) failAlone(r *record, cause string) error {
	r.setInstance(instance.Failed, text.Line(cause))
	return c.save(r)
}

// explainHold has a machine's status say why its next try waits. For a first attempt, status
// works that out by itself, so that a long queue is not written to.
func (c *commit) explainHold(r *record, leave safeguard.Allowance) error {
	if !r.Uncertain() || r.Instance.Progress != "" {
		return nil
	}
	r.Instance.Progress = text.Line("the last try may have made an instance, and " + leave.Reason)
	return c.save(r)
}

func (c *commit) params(r *record) *launch.Params {
	tags := provision.OwnerTags(c.st.uuid, c.UUID, c.owner)
	maps.Copy(tags, c.Config.ResourceTags)
	tags[instance.TagMachine], tags[instance.TagToken] = string(r.ID), string(r.Attempt.Token)
	return &launch.Params{
		Machine: r.ID, Name: r.Name, Pool: r.Pool, Token: r.Attempt.Token, Tags: tags,
		Zone: r.Attempt.Zone, InstanceType: r.Attempt.InstanceType,
		Constraints: r.Constraints, Base: cmp.Or(r.Base, c.defaultBase()), ImageStream: c.Config.ImageStream, Settings: r.Settings,
		Agent: launch.Agent{
			Controller: c.reach.For(r.ID), Model: c.UUID, Machine: r.ID,
			JoinSecret: c.st.keys.joinSecret(c.UUID, r.ID, r.Attempt.Token),
		},
	}
}

// defaultBase names an image of the model's cloud, so containers do not take it.
func (c *commit) defaultBase() string {
	if c.owner != machine.CloudOwner {
		return ""
	}
	return c.Config.DefaultBase
}

// paramsDigest sums up all that goes into a start and can change between two
// calls. The rest is fixed in the machine or in its attempt.
func (c *commit) paramsDigest() (string, error) {
	if c.digest != "" {
		return c.digest, nil
	}
	var cloud inventory.Cloud
	if c.owner == machine.CloudOwner {
		var err error
		if cloud, err = c.cloud(c.Cloud); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal([]any{
		c.defaultBase(), c.Config.ImageStream, c.Config.ResourceTags, cloud.Settings, c.reach.Controller, c.reach.Binaries,
	})
	sum := sha256.Sum256(data)
	c.digest = base64.RawURLEncoding.EncodeToString(sum[:12])
	return c.digest, errors.Trace(err)
}

// retire ends the current attempt, if there is one, and its agent's credential.
// A sweep destroys any instance that turns up with its token.
func (t *modelTx) retire(r *record) error {
	if r.Uncertain() && r.Owner() == machine.CloudOwner {
		return t.retireAs(r, unknown)
	}
	return t.retireAs(r, settled)
}

func (t *modelTx) retireAs(r *record, known outcome) error {
	if r.Attempt.Token == "" {
		return nil
	}
	err := t.exec(`UPDATE attempts SET spared = $2, outcome = $5, ended = $6, claimed = '',
		retired = (SELECT swept FROM owners WHERE model = $3 AND owner = $4) WHERE token = $1`,
		r.Attempt.Token, r.Removal.Keep, t.UUID, r.Owner(), string(known), t.now.UnixMilli())
	if err != nil {
		return err
	}
	r.Attempt, r.digest, r.agentHash, r.Instance.Progress = inventory.Attempt{}, "", "", ""
	r.Agent = inventory.Agent{Status: machine.AgentPending, Since: r.Agent.Since}
	if r.Life == machine.Alive && r.ID.Host() == "" {
		return t.restartContainers(r.ID)
	}
	return nil
}

func (c *commit) recordInstance(r *record, change provision.Record) error {
	got := provision.Tidy(change.Instance)
	if change.Token == "" || r.Attempt.Token != change.Token || r.Instance.ID != change.Replaces || r.Instance.Status == instance.Destroying {
		return nil
	}
	if err := got.ID.Validate(); err != nil {
		return c.failAlone(r, err.Error())
	}
	free, err := c.acquire(r, change)
	if err != nil || !free {
		return err
	}
	if err := c.strike(c.owner, got.ID); err != nil {
		return err
	}
	if r.Instance.Status == instance.Missing {
		// Its agent and its containers were lost with the old instance.
		r.agentHash = ""
		r.setAgent(machine.AgentPending, "")
		if err := c.restartContainers(r.ID); err != nil {
			return err
		}
	}
	r.Instance.Listed, r.Instance.Absences = false, 0
	r.Instance.ID, r.Instance.Zone, r.Instance.Addresses = got.ID, cmp.Or(got.Zone, r.Attempt.Zone), got.Addresses
	r.setInstance(instance.Running, got.Note)
	if asked := r.Attempt.Zone; asked != "" && asked != r.Instance.Zone {
		r.Instance.Message = text.Line(fmt.Sprintf("it is in zone %s, though zone %s was asked for. %s", got.Zone, asked, got.Note))
	}
	if got.Power != instance.On {
		r.setInstance(instance.PoweredOff, "")
		r.Instance.Wake = got.Power == instance.Unfinished
	}
	return c.save(r)
}

func (c *commit) progress(r *record, change provision.Progress) error {
	if r.Attempt.Token != change.Token || r.Instance.Status != instance.Allocating {
		return nil
	}
	r.Instance.Progress = text.Line(change.Message)
	return c.save(r)
}

func (c *commit) fail(r *record, change provision.Fail) error {
	if r.Attempt.Token != change.Token || r.Instance.ID != "" {
		return nil
	}
	if r.Instance.Status == instance.Failed {
		// All that can still be learned is that its last attempt made nothing.
		change = provision.Fail{Void: change.Void, Final: true}
	}
	if change.Failed > r.Tries.Failed {
		r.Tries = inventory.Tries{Failed: change.Failed, Last: c.now}
	}
	if change.Cause != "" {
		r.setInstance(instance.Allocating, text.Line(change.Cause))
	}
	// An agent that joined outweighs a cloud that says it made nothing.
	if change.Void && !r.Agent.Joined {
		if err := c.retireAs(r, settled); err != nil {
			return err
		}
		c.instances = nil // there is room again
		if r.Instance.Message == "" {
			r.Instance.Status = instance.Pending
		}
	}
	if change.Final {
		r.Instance.Status = instance.Failed
	}
	return c.save(r)
}
