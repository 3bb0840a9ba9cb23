package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"

	"github.com/croftworks/croft/core/config"
)

// Action is what a change does.
type Action string

// The actions of a change.
const (
	Add    Action = "add"
	Update Action = "change"
	Remove Action = "remove"
)

// Kind is what a change is made to.
type Kind string

// The kinds of thing that a fleet file changes.
const (
	KindCloud  Kind = "cloud"
	KindModel  Kind = "model"
	KindConfig Kind = "config"
	KindPool   Kind = "pool"
)

// Change is one difference between a fleet file and what exists.
type Change struct {
	Action Action
	Kind   Kind
	Name   string

	// Details say for a person what differs, a line each.
	Details []string

	// Replaces is set if machines or containers are replaced, and Destroys if
	// any go, replaced or not.
	Replaces bool
	Destroys bool
}

// Losses returns a digest of the changes that remove machines, or "" if none does. It tells
// whether an apply would still remove just what a user was shown.
func Losses(changes []Change) string {
	var losses []string
	for _, c := range changes {
		if c.Destroys {
			losses = append(losses, fmt.Sprintf("%s %s %q %q", c.Action, c.Kind, c.Name, c.Details))
		}
	}
	if len(losses) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(losses, "\n")))
	return hex.EncodeToString(sum[:])
}

// DiffConfig returns a model's values after the file is applied. Applied are the
// keys that the previous file set; those that this one drops are reset.
func (f Fleet) DiffConfig(live config.Values, applied []config.Key) (config.Values, []Change) {
	next := config.Values{}
	maps.Copy(next, live)
	for _, key := range applied {
		delete(next, key)
	}
	maps.Copy(next, f.Config)

	var changes []Change
	for _, key := range config.Keys() {
		if before, after := live.Get(key), next.Get(key); before != after {
			action := Update
			if _, ok := next[key]; !ok {
				action = Remove
			}
			changes = append(changes, Change{Action: action, Kind: KindConfig, Name: string(key), Details: []string{arrow(before, after)}})
		}
	}
	return next, changes
}

func arrow(before, after string) string {
	return cmp.Or(before, "(none)") + " -> " + cmp.Or(after, "(none)")
}
