package machine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
)

func TestAPlacementReadsBackAsItWasTyped(t *testing.T) {
	placementsByTyped := map[string]machine.Placement{
		"":           {},
		"zone=a:1":   {Zone: "a:1"},
		"oci":        {Type: "oci"},
		"process:12": {Type: "process", Host: "12"},
	}
	for typed, want := range placementsByTyped {
		got, err := machine.ParsePlacement(typed)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, typed, got.String())
	}
}

func TestPlacementsThatMakeNoSenseAreRefused(t *testing.T) {
	errorsByTyped := map[string]string{
		"3":           `bad placement "3": use zone=NAME`,
		"OCI":         "use zone=NAME",
		"a/0/b":       "use zone=NAME",
		"region=a":    "use zone=NAME",
		"zone=":       "not a valid zone",
		"zone=a b":    "not a valid zone",
		"oci:":        "not a machine id",
		"oci:03":      "not a machine id",
		"oci:0/oci/1": "a container cannot host containers",
		"ssh:me@edge": "a client enlists a host",
	}
	for typed, want := range errorsByTyped {
		_, err := machine.ParsePlacement(typed)
		assert.ErrorContains(t, err, want, typed)
	}
}

func FuzzPlacement(f *testing.F) {
	for _, seed := range []string{"", "zone=a", "oci", "process:12"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		placement, err := machine.ParsePlacement(typed)
		if err != nil {
			return
		}
		assert.Equal(t, typed, placement.String())
		if placement.Host == "" {
			return
		}

		container, err := machine.ParseID(string(placement.Host.Container(placement.Type, 7)))
		require.NoError(t, err)
		assert.Equal(t, placement.Host, container.Host())
		assert.Equal(t, placement.Type, container.Owner().ContainerType())
	})
}
