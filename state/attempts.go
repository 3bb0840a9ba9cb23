package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

func (c *commit) begin(r *record, change provision.Begin, result *provision.Result) error {
	if a := change.Attempt; !a.Token.Valid() || text.Line(a.Zone) != a.Zone || text.Line(a.InstanceType) != a.InstanceType {
		return refuse(errors.NotValid, "an attempt needs a token, and a zone and an instance type that can be printed")
	}
	if r.Life != machine.Alive || r.Instance.ID != "" || r.Instance.Status == instance.Failed {
		return nil
	}
	result.Held = c.Paused
	if result.Held {
		return nil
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
	if !r.Uncertain() {
		if result.Held, err = c.full(); result.Held || err != nil {
			return err
		}
	}
	minted, err := c.changed(`INSERT INTO attempts (token, model, owner, machine) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		change.Attempt.Token, c.UUID, c.owner, r.ID)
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

// full reports whether max-instances leaves no room, and otherwise takes room
// for one.
func (c *commit) full() (bool, error) {
	if c.owner != machine.CloudOwner || c.Config.MaxInstances == config.Unlimited {
		return false, nil
	}
	if c.instances == nil {
		n, err := c.countInstances()
		if err != nil {
			return false, err
		}
		c.instances = &n
	}
	if *c.instances >= c.Config.MaxInstances {
		return true, nil
	}
	*c.instances++
	return false, nil
}

// countInstances counts those that Croft started on the cloud, or may have.
func (t *modelTx) countInstances() (int, error) {
	return one[int](t.tx, `SELECT
		(SELECT COUNT(*) FROM attempts WHERE model = $1 AND owner = $2 AND retired IS NULL) +
		(SELECT COUNT(*) FROM ledger WHERE model = $1 AND owner = $2 AND kind <> $3 AND hidden IS NULL)`,
		t.UUID, machine.CloudOwner, harvest.Stray)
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
	if r.Attempt.Token == "" {
		return nil
	}
	err := t.exec(`UPDATE attempts SET spared = $2, retired = (SELECT swept FROM owners WHERE model = $3 AND owner = $4) WHERE token = $1`,
		r.Attempt.Token, r.Removal.Keep, t.UUID, r.Owner())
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
	if err := got.ID.Validate(); err != nil {
		return invalid(err)
	}
	if change.Token == "" || r.Attempt.Token != change.Token || r.Instance.ID != change.Replaces || r.Instance.Status == instance.Destroying {
		return nil
	}
	holder, err := c.holder(got.ID)
	if err != nil {
		return err
	}
	if holder != "" && change.Replaces != "" {
		return nil
	}
	if holder != "" {
		r.setInstance(instance.Failed, fmt.Sprintf("the cloud returned instance %s, which belongs to %s", got.ID, holder))
		if err := c.retire(r); err != nil {
			return err
		}
		return c.save(r)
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
	if r.Attempt.Token != change.Token || r.Instance.ID != "" || r.Instance.Status == instance.Failed {
		return nil
	}
	if change.Failed > r.Tries.Failed {
		r.Tries = inventory.Tries{Failed: change.Failed, Last: c.now}
	}
	if change.Cause != "" {
		r.setInstance(instance.Allocating, text.Line(change.Cause))
	}
	// An agent that joined outweighs a cloud that says it made nothing.
	if change.Void && !r.Agent.Joined {
		if err := c.retire(r); err != nil {
			return err
		}
		if r.Instance.Message == "" {
			r.Instance.Status = instance.Pending
		}
	}
	if change.Final {
		r.Instance.Status = instance.Failed
	}
	return c.save(r)
}
