// Package status says in words what a model, a pool or a machine waits for, and what a user can do
// about it.
//
// The messages are worked out when they are read, so a pause or a new retry delay rewrites no row.
// Begin with [Summary], which has the facts about the model. [Summary.Message] explains the model,
// [Summary.Explain] a machine, and [Summary.Assess] a pool.
//
// It is not offered to other programs.
package status

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
)

// Summary is all that status shows of a model, except its machines.
type Summary struct {
	Model inventory.Model
	Pools []inventory.Pool

	// Credential names the credential of the model's cloud, if it has one.
	Credential string

	// Absent names the only controller that could run the model, if that controller is not running.
	Absent peer.Name

	// Strays and Kept count the model's instances that no machine holds.
	Strays, Kept int

	// KeptStacks counts the stacks that no machine holds, in a model that is being removed.
	KeptStacks int

	// Alone is set if the controller has no other model.
	Alone bool

	// Full is set while max-instances leaves no room.
	Full bool

	// Abandoned has, by pool name, the attempts that were given up and may be costing money.
	Abandoned map[string]inventory.AbandonedAttempts

	// SweepError says why the latest listing of the cloud failed. It is empty if that succeeded.
	SweepError string

	CleanUps []CleanUp

	// DriftedStacks names the stacks whose resources differ from what was last applied.
	DriftedStacks []string
}

// A CleanUp is the removal of something that a pool has left behind.
type CleanUp struct {
	// Task says what is to be done, as in "delete the volume /cache of pool ci".
	Task string

	// Trouble says why the latest try has failed, or is empty.
	Trouble string
}

// CleanUpTrouble says why a clean-up keeps failing, or returns "" if none does.
func (s Summary) CleanUpTrouble() string {
	for _, cleanUp := range s.CleanUps {
		if cleanUp.Trouble != "" {
			return fmt.Sprintf("cannot %s yet: %s", cleanUp.Task, cleanUp.Trouble)
		}
	}
	return ""
}

// ForMembers returns the summary without what its cloud has said, and without what is left of others' machines.
func (s Summary) ForMembers() Summary {
	model := s.Model
	if model.Suspension != "" {
		model.Suspension = "an operator can see why"
	}
	return Summary{Model: model, Alone: s.Alone}
}

// Message says what holds the model up. It is empty if nothing does.
func (s Summary) Message() string {
	model := s.Model
	dying := model.Life == machine.Dying

	switch {
	case s.Absent != "":
		return fmt.Sprintf("its cloud is on the host of controller %[1]s, which is not running; "+
			"start it, or give it up with: croft controller remove %[1]s", s.Absent)

	case model.Suspension != "" && s.Credential != "":
		return fmt.Sprintf("the cloud refuses the credential: %s; replace it with: croft credential set %s",
			model.Suspension, s.Credential)

	case model.Suspension != "":
		return fmt.Sprintf("the cloud refuses access: %s; give it a credential with: croft cloud set %s --credential NAME",
			model.Suspension, model.Cloud)

	case dying && s.SweepError != "":
		return fmt.Sprintf("its removal needs a list of the cloud: %s; end it with: croft model remove --force %s",
			s.SweepError, model.Name)

	case dying && s.CleanUpTrouble() != "":
		return fmt.Sprintf("%s; end its removal with: croft model remove --force %s", s.CleanUpTrouble(), model.Name)
	case dying && s.KeptStacks > 0:
		return fmt.Sprintf("its removal would lose the state of %[1]s; "+
			"destroy each with: croft harvest destroy -m %[2]s STACK; "+
			"or give it up with: croft stack remove --force -m %[2]s STACK",
			text.Count(s.KeptStacks, "kept stack"), model.Name)

	case model.Restored:
		return "it was restored from a backup, and changes nothing in its cloud; once the original has stopped: " +
			s.command("model resume")

	case dying:
		return "it is being removed"

	case model.Paused:
		return "nothing starts, and nothing is removed unless by hand; go on with: " + s.command("model resume")

	case s.SweepError != "":
		return "cannot list the cloud's instances: " + s.SweepError
	}
	return s.CleanUpTrouble()
}

// ExplainsLike reports whether both summaries explain any machine in the same words. If they do,
// a client that watches the model need not be sent its machines again.
func (s Summary) ExplainsLike(other Summary) bool {
	return s.Model.Paused == other.Model.Paused &&
		s.Model.Suspension == other.Model.Suspension &&
		maps.Equal(s.Model.Values, other.Model.Values) &&
		s.Full == other.Full &&
		s.SweepError == other.SweepError &&
		slices.EqualFunc(s.Pools, other.Pools, treatsClaimsAlike)
}

// treatsClaimsAlike reports whether two versions of a pool give claims the same end, and find the same outdated.
func treatsClaimsAlike(a, b inventory.Pool) bool {
	return a.Definition == b.Definition && a.Generation == b.Generation && a.Expires == b.Expires
}

// Pool returns one of the model's pools, or nil if it has none of that name.
func (s Summary) Pool(name string) *inventory.Pool {
	index := slices.IndexFunc(s.Pools, func(pool inventory.Pool) bool { return pool.Name == name })
	if index < 0 {
		return nil
	}
	return &s.Pools[index]
}

// command returns the croft command with the given arguments, for a message to suggest. It names
// the model if there are others, because ids repeat between models.
func (s Summary) command(arguments string) string {
	if s.Alone {
		return "croft " + arguments
	}
	return "croft " + arguments + " -m " + s.Model.Name
}

// machineCommand returns a command that acts on one machine, such as "croft machine retry 3".
func (s Summary) machineCommand(verb string, id machine.ID) string {
	return s.command("machine " + verb + " " + string(id))
}

func formatTime(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}
