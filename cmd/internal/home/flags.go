package home

import (
	"encoding/json"
	"io/fs"
	"os"

	"github.com/juju/errors"
)

// Flags has the values of the flags that a controller remembers, by the flags' names. A flag that
// takes a list has one value for each item.
type Flags map[string][]string

func (h Home) flagsFile() string { return h.path("controller", "flags.json") }

// Flags returns the flags that the local controller last started with. The flags for its network
// and its database are not among them, since the controller stores those itself.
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
		return nil, errors.Errorf("cannot read %s: %v; delete it, and give the controller's flags again",
			h.flagsFile(), err)
	}
	return flags, nil
}

// SaveFlags stores the flags for the controller's later starts.
func (h Home) SaveFlags(flags Flags) error {
	// A controller that has never had a flag needs no file.
	if len(flags) == 0 && readLine(h.flagsFile()) == "" {
		return nil
	}

	data, err := json.Marshal(flags)
	if err != nil {
		return errors.Trace(err)
	}
	return writeLine(h.flagsFile(), string(data))
}
