package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/enlist"
)

func TestEverySurvivorButAContainerHasALine(t *testing.T) {
	harvest := &croftv1.HarvestResponse{
		Unswept: map[string]string{"cloud": "refused", "0/oci": "down"},
		Strays:  []*croftv1.LooseInstance{{Id: "i-1", Owner: "cloud"}, {Id: "inner", Owner: "0/oci"}},
		Kept:    []*croftv1.LooseInstance{{Id: "box", Owner: "enlisted"}},
	}

	assert.Equal(t, []string{
		"model ci: cannot list its cloud: refused; give it up with: croft model remove --force ci",
		"model ci: instance i-1 is still there; destroy it with: croft harvest destroy -m ci i-1",
		"model ci: box still has its agent; " + enlist.UninstallByHand + "; and then here: croft harvest forget -m ci box",
	}, describeSurvivors("ci", harvest))
	assert.Empty(t, describeSurvivors("ci", &croftv1.HarvestResponse{}))
}

func TestUnsweptHostIsANoteButAnUnsweptCloudIsAnError(t *testing.T) {
	harvest := &croftv1.HarvestResponse{Unswept: map[string]string{"0/oci": "down"}}
	assert.NoError(t, unsweptCloudError(harvest))

	harvest.Unswept["cloud"] = "refused"
	s := newTestSession(nil)
	s.noteUnsweptHosts(harvest)

	assert.Equal(t, "The containers of 0/oci are as the last sweep saw them: down\n", s.notes.String())
	assert.EqualError(t, unsweptCloudError(harvest), "cannot list the cloud, so this is what the last sweep saw: refused")
}
