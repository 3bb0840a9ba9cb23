package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/work"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return now.Add(-d) }

// A scene is all that status reads: the controller's only model, a pool, and some machines.
type scene struct {
	summary status.Summary
	pool    inventory.Pool
	members []*status.Member
}

// newScene returns a model without trouble, with a pool that wants count machines and has none.
func newScene(count int) *scene {
	return &scene{
		summary: status.Summary{
			Model: inventory.Model{Name: "ci", Cloud: "aws", Life: machine.Alive, Config: config.Default()},
			Alone: true,
		},
		pool: inventory.Pool{
			Name:              "web",
			Count:             count,
			Kind:              inventory.Kind{RunPolicy: work.RunPolicyOptions.Defaults()},
			ReplacementPolicy: inventory.ReplacementOptions.Defaults(),
			Created:           ago(time.Hour),
		},
	}
}

// A change makes a machine differ from one that has worked for an hour.
type change func(*status.Member)

// with adds a machine to the scene.
func (s *scene) with(id machine.ID, changes ...change) *scene {
	made := ago(time.Hour)
	m := &status.Member{
		Connected: true,
		Machine: inventory.Machine{
			ID:       id,
			Life:     machine.Alive,
			Created:  made,
			Attempt:  inventory.Attempt{Token: "token"},
			Instance: inventory.Instance{ID: "i-1", Status: instance.Running, Since: made},
			Agent:    inventory.Agent{Status: machine.AgentStarted, Since: made, Joined: true},
		},
	}
	for _, change := range changes {
		change(m)
	}
	s.members = append(s.members, m)
	return s
}

// and makes other changes to the scene.
func (s *scene) and(changes ...func(*scene)) *scene {
	for _, change := range changes {
		change(s)
	}
	return s
}

func paused(s *scene)    { s.summary.Model.Paused = true }
func restored(s *scene)  { s.summary.Model.Restored = true }
func suspended(s *scene) { s.summary.Model.Suspension = "denied" }
func full(s *scene)      { s.summary.Full = true }
func listsFail(s *scene) { s.summary.SweepError = "timeout" }

func TestAModelsMessageNamesWhatHoldsItUpAndTheWayOut(t *testing.T) {
	closing := func(s *scene) { s.summary.Model.Life = machine.Dying }
	keptStacks := func(s *scene) { s.summary.KeptStacks = 1 }

	for _, test := range []struct {
		given *scene
		want  string
	}{
		{given: newScene(0).and(keptStacks)},
		{
			given: newScene(0).and(suspended, func(s *scene) { s.summary.Absent = "b" }),
			want: "its cloud is on the host of controller b, which is not running; " +
				"start it, or give it up with: croft controller remove b",
		},
		{
			given: newScene(0).and(suspended, func(s *scene) { s.summary.Credential = "key" }),
			want:  "the cloud refuses the credential: denied; replace it with: croft credential set key",
		},
		{
			given: newScene(0).and(suspended, paused),
			want:  "the cloud refuses access: denied; give it a credential with: croft cloud set aws --credential NAME",
		},
		{
			given: newScene(0).and(closing, listsFail),
			want:  "its removal needs a list of the cloud: timeout; end it with: croft model remove --force ci",
		},
		{
			given: newScene(0).and(closing, keptStacks),
			want: "its removal would lose the state of 1 kept stack; destroy each with: croft harvest destroy -m ci STACK; " +
				"or give it up with: croft stack remove --force -m ci STACK",
		},
		{given: newScene(0).and(closing, paused), want: "it is being removed"},
		{
			given: newScene(0).and(closing, restored),
			want: "it was restored from a backup, and changes nothing in its cloud; " +
				"once the original has stopped: croft model resume",
		},
		{
			given: newScene(0).and(paused, listsFail),
			want:  "nothing starts, and nothing is removed unless by hand; go on with: croft model resume",
		},
		{given: newScene(0).and(listsFail), want: "cannot list the cloud's instances: timeout"},
	} {
		assert.Equal(t, test.want, test.given.summary.Message())
	}
}

func TestASuggestedCommandNamesTheModelIfThereAreOthers(t *testing.T) {
	s := newScene(0).and(paused)
	s.summary.Alone = false
	assert.Regexp(t, "croft model resume -m ci$", s.summary.Message())
}

func TestSummariesExplainAlikeUnlessAFactAboutMachinesDiffers(t *testing.T) {
	plain := newScene(0).summary
	reconfigured := func(s *scene) { s.summary.Model.Values = config.Values{"max-instances": "1"} }
	for i, change := range []func(*scene){paused, suspended, full, listsFail, reconfigured} {
		assert.False(t, plain.ExplainsLike(newScene(0).and(change).summary), i)
	}

	withStrays := plain
	withStrays.Strays = 3
	assert.True(t, plain.ExplainsLike(withStrays))
}
