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

// Instance is the record of an instance.
type Instance struct {
	ID  instance.ID `json:"-"`
	Dir string      `json:"-"`

	Name        string            `json:"name"`
	Tags        instance.Tags     `json:"tags"`
	Constraints constraints.Value `json:"constraints"`
	Base        string            `json:"base"`
	Settings    machine.Overrides `json:"settings,omitempty"`
	Addresses   []string          `json:"addresses,omitempty"`
	Stage       stage             `json:"stage"`
	Note        string            `json:"note,omitempty"`
}

// A stage says how far the making of an instance came.
type stage string

const (
	reserved stage = "reserved"
	prepared stage = "prepared"
	booted   stage = "booted"
)

// read returns an instance's record. If there is none, the error is ErrNotExist.
func (b *Broker) read(id instance.ID) (Instance, error) {
	if token, ok := strings.CutPrefix(string(id), idPrefix); !ok || !instance.Token(token).Valid() {
		return Instance{}, errors.Annotatef(fs.ErrNotExist, "instance %q", id)
	}
	in := Instance{ID: id, Dir: filepath.Join(b.dir, string(id))}
	data, err := os.ReadFile(in.Dir + ".json")
	if err != nil {
		return in, errors.Trace(err)
	}
	return in, errors.Annotatef(json.Unmarshal(data, &in), "cannot read %s.json", in.Dir)
}

// Has reports whether an instance may exist.
func (b *Broker) Has(id instance.ID) bool {
	_, err := b.read(id)
	return !errors.Is(err, fs.ErrNotExist)
}

func (b *Broker) write(in *Instance, reached stage) error {
	in.Stage = reached
	return durable.WriteJSON(in.Dir+".json", in)
}
