package home

import (
	"encoding/json"
	"io/fs"
	"os"

	"github.com/juju/errors"
)

// Flags are the values of the flags that a controller remembers, by the flags' names.
type Flags map[string][]string

func (h Home) flagsFile() string { return h.path("controller", "flags.json") }

// Flags returns those that the local controller last started with, but for its network's and its database's.
func (h Home) Flags() (Flags, error) {
	data, err := os.ReadFile(h.flagsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return Flags{}, nil
	}
	if err != nil {
		return nil, errors.Trace(err)
	}
	var flags Flags
	if err := json.Unmarshal(data, &flags); err != nil {
		return nil, errors.Errorf("cannot read %s: %v; delete it, and give the controller's flags again", h.flagsFile(), err)
	}
	return flags, nil
}

// SaveFlags stores the flags for the controller's later starts.
func (h Home) SaveFlags(flags Flags) error {
	data, err := json.Marshal(flags)
	if err != nil {
		return errors.Trace(err)
	}
	if len(flags) == 0 && load(h.flagsFile()) == "" {
		return nil
	}
	return save(h.flagsFile(), string(data))
}
