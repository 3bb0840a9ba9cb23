package state

import (
	"database/sql/driver"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// A detail is the column of that name. Its keys are part of the stored format.
type detail struct {
	Name        string            `json:"name"`
	Generation  int64             `json:"generation,omitzero"`
	Index       int               `json:"index,omitzero"`
	Stack       string            `json:"stack,omitzero"`
	Enlisted    bool              `json:"enlisted,omitzero"`
	Constraints string            `json:"constraints,omitzero"`
	Base        string            `json:"base,omitzero"`
	Settings    machine.Overrides `json:"settings,omitempty"`
	Zone        string            `json:"placement,omitzero"`
	Created     moment            `json:"created"`
	Revision    int64             `json:"rev,omitzero"`
	Events      int64             `json:"events,omitzero"`

	RemovalSince moment `json:"removal,omitzero"`
	Force        bool   `json:"force,omitzero"`
	Keep         bool   `json:"keep,omitzero"`
	Replace      bool   `json:"replace,omitzero"`

	AttemptZone string `json:"try_zone,omitzero"`
	AttemptType string `json:"try_type,omitzero"`
	Digest      string `json:"digest,omitzero"`
	Failed      int    `json:"failed,omitzero"`
	LastFailed  moment `json:"last_failed,omitzero"`

	Message      string   `json:"message,omitzero"`
	Since        moment   `json:"since,omitzero"`
	InstanceZone string   `json:"zone,omitzero"`
	Addresses    []string `json:"addresses,omitempty"`
	Progress     string   `json:"progress,omitzero"`
	Listed       bool     `json:"listed,omitzero"`
	Absences     int      `json:"absences,omitzero"`
	Wake         bool     `json:"wake,omitzero"`

	AgentMessage string `json:"agent_message,omitzero"`
	AgentSince   moment `json:"agent_since,omitzero"`
	Version      string `json:"version,omitzero"`
	AgentHash    string `json:"agent_hash,omitzero"`

	Upgrade      machine.UpgradeStatus `json:"upgrade,omitzero"`
	UpgradeError string                `json:"upgrade_error,omitzero"`

	Run        machine.RunStatus `json:"run,omitzero"`
	Restarts   int               `json:"restarts,omitzero"`
	RunMessage string            `json:"run_message,omitzero"`
	RunFinal   bool              `json:"run_final,omitzero"`
	RunSince   moment            `json:"run_since,omitzero"`
	Busy       bool              `json:"busy,omitzero"`

	Attempted moment `json:"attempted,omitzero"`
	Joined    moment `json:"joined,omitzero"`
	Timed     bool   `json:"timed,omitzero"`
}

// asDetail fits a record to that column. Version 2 of the JSON package reads it in half the time.
type asDetail struct{ r *record }

func (c asDetail) Value() (driver.Value, error) {
	r, in, w := c.r, &c.r.Instance, &c.r.stopwatch
	data, err := json.Marshal(&detail{
		r.Name, r.Place.Generation, r.Place.Index, r.Stack, r.Enlisted, r.Constraints.String(), r.Base, r.Settings, r.Zone, momentOf(r.Created), r.Revision, r.events,
		momentOf(r.Removal.Since), r.Removal.Force, r.Removal.Keep, r.Removal.Replace,
		r.Attempt.Zone, r.Attempt.InstanceType, r.digest, r.Tries.Failed, momentOf(r.Tries.Last),
		in.Message, momentOf(in.Since), in.Zone, in.Addresses, in.Progress, in.Listed, in.Absences, in.Wake,
		r.Agent.Message, momentOf(r.Agent.Since), r.Agent.Version, r.agentHash, r.Agent.Upgrade, r.Agent.UpgradeError,
		r.Run.Status, r.Run.Restarts, r.Run.Message, r.Run.Final, momentOf(r.RunSince), r.Busy,
		momentOf(w.attempted), momentOf(w.joined), w.stopped,
	}, jsontext.AllowInvalidUTF8(true))
	return string(data), errors.Trace(err)
}

func (c asDetail) Scan(src any) error {
	var d detail
	encoded, _ := src.(string)
	if err := json.Unmarshal([]byte(encoded), &d); err != nil {
		return errors.Trace(err)
	}
	r, in := c.r, &c.r.Instance
	r.Name, r.Place.Generation, r.Place.Index, r.Stack, r.Enlisted, r.Base, r.Settings, r.Zone = d.Name, d.Generation, d.Index, d.Stack, d.Enlisted, d.Base, d.Settings, d.Zone
	r.Created, r.Revision, r.events = d.Created.time(), d.Revision, d.Events
	r.Removal = inventory.Removal{Since: d.RemovalSince.time(), Force: d.Force, Keep: d.Keep, Replace: d.Replace}
	r.Attempt.Zone, r.Attempt.InstanceType, r.digest, r.Tries = d.AttemptZone, d.AttemptType, d.Digest, inventory.Tries{Failed: d.Failed, Last: d.LastFailed.time()}
	in.Message, in.Since, in.Zone, in.Addresses = d.Message, d.Since.time(), d.InstanceZone, d.Addresses
	in.Progress, in.Listed, in.Absences, in.Wake = d.Progress, d.Listed, d.Absences, d.Wake
	r.Agent.Message, r.Agent.Since, r.Agent.Version, r.Agent.Joined, r.agentHash = d.AgentMessage, d.AgentSince.time(), d.Version, d.AgentHash != "", d.AgentHash
	r.Agent.Upgrade, r.Agent.UpgradeError = d.Upgrade, d.UpgradeError
	r.Run, r.RunSince, r.Busy = inventory.Run{Status: d.Run, Restarts: d.Restarts, Message: d.RunMessage, Final: d.RunFinal}, d.RunSince.time(), d.Busy
	r.stopwatch = stopwatch{d.Attempted.time(), d.Joined.time(), d.Timed}
	if d.Constraints == "" {
		return nil
	}
	return r.Constraints.UnmarshalText([]byte(d.Constraints))
}
