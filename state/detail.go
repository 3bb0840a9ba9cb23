package state

import (
	"database/sql/driver"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// A detail is the column of that name. Its keys are part of the stored format.
type detail struct {
	Name        string            `json:"name"`
	Generation  int64             `json:"generation,omitzero"`
	Index       int               `json:"index,omitzero"`
	PoolSize    int               `json:"pool_size,omitzero"`
	Stack       string            `json:"stack,omitzero"`
	Enlisted    bool              `json:"enlisted,omitzero"`
	Constraints string            `json:"constraints,omitzero"`
	Base        string            `json:"base,omitzero"`
	Settings    machine.Overrides `json:"settings,omitempty"`
	Zone        string            `json:"placement,omitzero"`
	Created     store.Timestamp   `json:"created"`
	Revision    int64             `json:"rev,omitzero"`
	Events      int64             `json:"events,omitzero"`

	RemovalSince store.Timestamp `json:"removal,omitzero"`
	Force        bool            `json:"force,omitzero"`
	Keep         bool            `json:"keep,omitzero"`
	Replace      bool            `json:"replace,omitzero"`
	Unasked      bool            `json:"unasked,omitzero"`
	WrittenOff   bool            `json:"written_off,omitzero"`
	Ends         []instance.ID   `json:"ends,omitempty"`
	Review       *storedReview   `json:"review,omitzero"`

	AttemptZone string          `json:"try_zone,omitzero"`
	AttemptType string          `json:"try_type,omitzero"`
	Digest      string          `json:"digest,omitzero"`
	Failed      int             `json:"failed,omitzero"`
	LastFailed  store.Timestamp `json:"last_failed,omitzero"`

	Message      string          `json:"message,omitzero"`
	Since        store.Timestamp `json:"since,omitzero"`
	InstanceZone string          `json:"zone,omitzero"`
	Addresses    []string        `json:"addresses,omitempty"`
	Progress     string          `json:"progress,omitzero"`
	Listed       bool            `json:"listed,omitzero"`
	Absences     int             `json:"absences,omitzero"`
	Wake         bool            `json:"wake,omitzero"`
	WakeAsked    bool            `json:"wake_asked,omitzero"`
	Booted       store.Timestamp `json:"booted,omitzero"`

	AgentMessage string          `json:"agent_message,omitzero"`
	AgentSince   store.Timestamp `json:"agent_since,omitzero"`
	Version      string          `json:"version,omitzero"`
	AgentHash    string          `json:"agent_hash,omitzero"`

	Upgrade      machine.UpgradeStatus `json:"upgrade,omitzero"`
	UpgradeError string                `json:"upgrade_error,omitzero"`

	Run        machine.RunStatus `json:"run,omitzero"`
	Restarts   int               `json:"restarts,omitzero"`
	RunMessage string            `json:"run_message,omitzero"`
	RunFinal   bool              `json:"run_final,omitzero"`
	RunSince   store.Timestamp   `json:"run_since,omitzero"`
	RunLasted  int64             `json:"run_lasted_ms,omitzero"`
	Busy       bool              `json:"busy,omitzero"`
	WasBusy    bool              `json:"was_busy,omitzero"`

	Attempted store.Timestamp `json:"attempted,omitzero"`
	Joined    store.Timestamp `json:"joined,omitzero"`
	Timed     bool            `json:"timed,omitzero"`
}

type storedReview struct {
	Waited int64           `json:"waited_ms"`
	At     store.Timestamp `json:"at"`
	Next   store.Timestamp `json:"next"`
	Reason string          `json:"reason"`
}

func storeReview(r *inventory.Review) *storedReview {
	if r == nil {
		return nil
	}
	return &storedReview{Waited: r.Waited.Milliseconds(), At: store.NewTimestamp(r.At), Next: store.NewTimestamp(r.Next), Reason: r.Reason}
}

func (s *storedReview) review() *inventory.Review {
	if s == nil {
		return nil
	}
	return &inventory.Review{Waited: time.Duration(s.Waited) * time.Millisecond, At: s.At.Time(), Next: s.Next.Time(), Reason: s.Reason}
}

// asDetail fits a record to that column. Version 2 of the JSON package reads it in half the time.
type asDetail struct{ r *record }

func (c asDetail) Value() (driver.Value, error) {
	r := c.r
	data, err := json.Marshal(&detail{
		Name:        r.Name,
		Generation:  r.Place.Generation,
		Index:       r.Place.Index,
		PoolSize:    r.Place.PoolSize,
		Stack:       r.Stack,
		Enlisted:    r.Enlisted,
		Constraints: r.Constraints.String(),
		Base:        r.Base,
		Settings:    r.Settings,
		Zone:        r.Zone,
		Created:     store.NewTimestamp(r.Created),
		Revision:    r.Revision,
		Events:      r.events,

		RemovalSince: store.NewTimestamp(r.Removal.Since),
		Force:        r.Removal.Force,
		Keep:         r.Removal.Keep,
		Replace:      r.Removal.Replace,
		Unasked:      r.Removal.Unasked,
		WrittenOff:   r.Removal.WrittenOff,
		Ends:         r.Removal.Ends,
		Review:       storeReview(r.Removal.Review),

		AttemptZone: r.Attempt.Zone,
		AttemptType: r.Attempt.InstanceType,
		Digest:      r.digest,
		Failed:      r.Tries.Failed,
		LastFailed:  store.NewTimestamp(r.Tries.Last),

		Message:      r.Instance.Message,
		Since:        store.NewTimestamp(r.Instance.Since),
		InstanceZone: r.Instance.Zone,
		Addresses:    r.Instance.Addresses,
		Progress:     r.Instance.Progress,
		Listed:       r.Instance.Listed,
		Absences:     r.Instance.Absences,
		Wake:         r.Instance.Wake,
		WakeAsked:    r.Instance.WakeAsked,
		Booted:       store.NewTimestamp(r.Instance.Booted),

		AgentMessage: r.Agent.Message,
		AgentSince:   store.NewTimestamp(r.Agent.Since),
		Version:      r.Agent.Version,
		AgentHash:    r.agentHash,
		Upgrade:      r.Agent.Upgrade,
		UpgradeError: r.Agent.UpgradeError,

		Run:        r.Run.Status,
		Restarts:   r.Run.Restarts,
		RunMessage: r.Run.Message,
		RunFinal:   r.Run.Final,
		RunSince:   store.NewTimestamp(r.RunSince),
		RunLasted:  r.RunLasted.Milliseconds(),
		Busy:       r.Busy,
		WasBusy:    r.WasBusy,

		Attempted: store.NewTimestamp(r.stopwatch.attempted),
		Joined:    store.NewTimestamp(r.stopwatch.joined),
		Timed:     r.stopwatch.stopped,
	}, jsontext.AllowInvalidUTF8(true))
	return string(data), errors.Trace(err)
}

func (c asDetail) Scan(src any) error {
	var d detail
	encoded, _ := src.(string)
	if err := json.Unmarshal([]byte(encoded), &d); err != nil {
		return errors.Trace(err)
	}
	r := c.r
	r.Name = d.Name
	r.Place.Generation = d.Generation
	r.Place.Index = d.Index
	r.Place.PoolSize = d.PoolSize
	r.Stack = d.Stack
	r.Enlisted = d.Enlisted
	r.Base = d.Base
	r.Settings = d.Settings
	r.Zone = d.Zone
	r.Created = d.Created.Time()
	r.Revision = d.Revision
	r.events = d.Events

	r.Removal = inventory.Removal{
		Since:      d.RemovalSince.Time(),
		Force:      d.Force,
		Keep:       d.Keep,
		Replace:    d.Replace,
		Unasked:    d.Unasked,
		WrittenOff: d.WrittenOff,
		Ends:       d.Ends,
		Review:     d.Review.review(),
	}

	r.Attempt.Zone = d.AttemptZone
	r.Attempt.InstanceType = d.AttemptType
	r.digest = d.Digest
	r.Tries = inventory.Tries{Failed: d.Failed, Last: d.LastFailed.Time()}

	r.Instance.Message = d.Message
	r.Instance.Since = d.Since.Time()
	r.Instance.Zone = d.InstanceZone
	r.Instance.Addresses = d.Addresses
	r.Instance.Progress = d.Progress
	r.Instance.Listed = d.Listed
	r.Instance.Absences = d.Absences
	r.Instance.Wake = d.Wake
	r.Instance.WakeAsked = d.WakeAsked
	r.Instance.Booted = d.Booted.Time()

	r.Agent.Message = d.AgentMessage
	r.Agent.Since = d.AgentSince.Time()
	r.Agent.Version = d.Version
	r.Agent.Joined = d.AgentHash != ""
	r.agentHash = d.AgentHash
	r.Agent.Upgrade = d.Upgrade
	r.Agent.UpgradeError = d.UpgradeError

	r.Run = inventory.Run{Status: d.Run, Restarts: d.Restarts, Message: d.RunMessage, Final: d.RunFinal}
	r.RunSince = d.RunSince.Time()
	r.RunLasted = time.Duration(d.RunLasted) * time.Millisecond
	r.Busy = d.Busy
	r.WasBusy = d.WasBusy

	r.stopwatch = stopwatch{attempted: d.Attempted.Time(), joined: d.Joined.Time(), stopped: d.Timed}
	if d.Constraints == "" {
		return nil
	}
	return r.Constraints.UnmarshalText([]byte(d.Constraints))
}
