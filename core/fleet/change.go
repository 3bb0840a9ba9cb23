package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Action is what a change does.
type Action string

// The actions of a change.
const (
	Add    Action = "add"
	Update Action = "change"
	Remove Action = "remove"
)

// Kind is the kind of thing that a change is made to.
type Kind string

// The kinds of thing that a fleet file changes.
const (
	KindCloud  Kind = "cloud"
	KindModel  Kind = "model"
	KindConfig Kind = "config"
	KindStack  Kind = "stack"
	KindPool   Kind = "pool"
)

// UsersLossPrefix begins each of a change's Details that names a claim which ends, or a volume that users lose.
const UsersLossPrefix = "so it ends "

// Change is one difference between a fleet file and what exists.
type Change struct {
	Action Action
	Kind   Kind

	// Name is the name of the cloud, the model, the stack or the pool, or the config key.
	Name string

	// Details tell a person what differs, in one line each.
	Details []string

	// Replaces is set if the change replaces any machine or container.
	Replaces bool

	// Destroys is set if the change removes any machine or container, with or without a
	// replacement, or any volume.
	Destroys bool

	// DeletedVolumes has the paths of the pool's volumes that the change deletes.
	DeletedVolumes []string
}

// Losses returns a digest of the changes that remove machines or containers, or "" if none does.
//
// A user is asked before such changes are applied, and the model may change while the question is
// open. Equal digests show that an apply would still remove just what the user has agreed to.
func Losses(changes []Change) string {
	var losses []string
	for _, change := range changes {
		if change.Destroys {
			losses = append(losses, fmt.Sprintf("%s %s %q %q", change.Action, change.Kind, change.Name, change.Details))
		}
	}
	if len(losses) == 0 {
		return ""
	}
	digest := sha256.Sum256([]byte(strings.Join(losses, "\n")))
	return hex.EncodeToString(digest[:])
}
