package local

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/durable"
)

const (
	// An instance's id is idPrefix followed by its token.
	idPrefix = "croft-"

	// The path of an instance's record is that of its directory, followed by recordSuffix.
	recordSuffix = ".json"
)

// Instance is the record of an instance. It is stored as JSON, which later releases must read.
type Instance struct {
	// ID and Dir, the instance's own directory, follow from the path of the record.
	ID  instance.ID `json:"-"`
	Dir string      `json:"-"`

	// Name, Tags, Constraints, Base and Settings come from the instance's first start.
	Name        string            `json:"name"`
	Tags        instance.Tags     `json:"tags"`
	Constraints constraints.Value `json:"constraints"`
	Base        string            `json:"base"`
	Settings    machine.Overrides `json:"settings,omitempty"`

	// Volumes come from the first start too.
	Volumes []Volume `json:"volumes,omitempty"`

	// Addresses is set by the runtime at each boot.
	Addresses []string `json:"addresses,omitempty"`

	Stage stage `json:"stage"`

	// Note is set by the runtime at each boot. It tells the user what could not be enforced.
	Note string `json:"note,omitempty"`
}

// A Volume is one that an instance has, and the path at which it has it.
type Volume struct {
	ID   instance.VolumeID `json:"id"`
	Path string            `json:"path"`
}

// A stage says how far the start of an instance has come.
type stage string

const (
	// reserved means that the record exists. The directory may be missing or half filled.
	reserved stage = "reserved"

	// prepared means that the directory is complete, and that the latest boot has not finished.
	prepared stage = "prepared"

	// booted means that the latest boot has finished. The instance may have stopped since.
	booted stage = "booted"
)

// blankRecord returns a record that has only its ID and its Dir. The error for an id that no
// instance can have is fs.ErrNotExist, so no id leads to a path outside the broker's directory.
func (b *Broker) blankRecord(id instance.ID) (Instance, error) {
	token, hasPrefix := strings.CutPrefix(string(id), idPrefix)
	if !hasPrefix || !instance.Token(token).Valid() {
		return Instance{}, errors.Annotatef(fs.ErrNotExist, "instance %q", id)
	}
	return Instance{ID: id, Dir: filepath.Join(b.dir, string(id))}, nil
}

// readRecord returns an instance's record. If there is none, the error is fs.ErrNotExist.
func (b *Broker) readRecord(id instance.ID) (Instance, error) {
	inst, err := b.blankRecord(id)
	if err != nil {
		return Instance{}, err
	}
	data, err := os.ReadFile(inst.recordPath())
	if err != nil {
		return Instance{}, errors.Trace(err)
	}
	if err := json.Unmarshal(data, &inst); err != nil {
		return Instance{}, errors.Annotatef(err, "cannot read %s", inst.recordPath())
	}
	return inst, nil
}

// Records returns the records of all instances.
func (b *Broker) Records() ([]Instance, error) {
	files, err := os.ReadDir(b.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Trace(err)
	}

	var all []Instance
	for _, file := range files {
		id, isRecord := strings.CutSuffix(file.Name(), recordSuffix)
		if !isRecord {
			continue
		}
		inst, err := b.readRecord(instance.ID(id))
		if errors.Is(err, fs.ErrNotExist) {
			// The instance has just been destroyed, or the file is not named after an instance.
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, inst)
	}
	return all, nil
}

// MayExist reports whether an instance has a record, even one that cannot be read.
func (b *Broker) MayExist(id instance.ID) bool {
	_, err := b.readRecord(id)
	return !errors.Is(err, fs.ErrNotExist)
}

func (inst Instance) recordPath() string { return inst.Dir + recordSuffix }

// saveStage sets the instance's stage, and writes the whole record to disk.
func (inst *Instance) saveStage(reached stage) error {
	inst.Stage = reached
	return durable.WriteJSON(inst.recordPath(), inst)
}

// power finds out whether the instance is unfinished, running or stopped.
func (inst Instance) power() instance.Power {
	switch {
	case inst.Stage != booted:
		return instance.Unfinished
	case inst.isRunning():
		return instance.On
	default:
		return instance.Off
	}
}

// describe returns the instance in the form in which a broker reports it.
func (inst Instance) describe(power instance.Power) instance.Instance {
	return instance.Instance{ID: inst.ID, Tags: inst.Tags, Power: power, Note: inst.Note, Addresses: inst.Addresses}
}
