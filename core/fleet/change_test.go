package fleet_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/fleet"
)

func TestLossesIsADigestOfJustTheChangesThatDestroy(t *testing.T) {
	harmless := fleet.Change{Action: fleet.Add, Kind: fleet.KindPool, Name: "new"}
	shrink := fleet.Change{Action: fleet.Update, Kind: fleet.KindPool, Name: "a", Details: []string{"x"}, Destroys: true}
	prune := fleet.Change{Action: fleet.Remove, Kind: fleet.KindPool, Name: "b", Destroys: true}

	assert.Empty(t, fleet.Losses([]fleet.Change{harmless}))

	// The form is fixed, since one controller may ask the question and another may get the answer.
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(`change pool "a" ["x"]`+"\n"+`remove pool "b" []`)))
	assert.Equal(t, want, fleet.Losses([]fleet.Change{shrink, harmless, prune}))
}
