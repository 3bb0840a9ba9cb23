package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
)

func TestAFileSetsItsKeysResetsThoseItDroppedAndKeepsTheRest(t *testing.T) {
	live := config.Values{"harvest-limit": "1", "max-instances": "5", "sweep-interval": "5s", "harvest-grace": "1s"}
	setByPreviousFile := []config.Key{"max-instances", "harvest-grace"}
	file := mustParse(t, "config: {default-base: debian, harvest-limit: 2, harvest-grace: 1s, image-stream: released}")

	next, changes := file.DiffConfig(live, setByPreviousFile)

	assert.Equal(t, config.Values{
		"default-base":   "debian",
		"harvest-grace":  "1s",
		"harvest-limit":  "2",
		"image-stream":   "released",
		"sweep-interval": "5s",
	}, next)
	assert.Equal(t, []fleet.Change{
		{Action: fleet.Update, Kind: fleet.KindConfig, Name: "harvest-limit", Details: []string{"1 -> 2"}},
		{Action: fleet.Remove, Kind: fleet.KindConfig, Name: "max-instances", Details: []string{"5 -> (none)"}},
		{Action: fleet.Update, Kind: fleet.KindConfig, Name: "default-base", Details: []string{"(none) -> debian"}},
	}, changes)
	assert.Equal(t, "5", live["max-instances"], "the live values are not changed")
}
