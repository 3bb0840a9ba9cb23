package constraints_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/testing/property"
)

// randomValue returns valid constraints, in which any field may be unset.
func randomValue(random *rand.Rand) constraints.Value {
	randomSize := func() constraints.Size {
		unit := property.Pick(random, 0, constraints.MiB, constraints.GiB, constraints.TiB)
		return constraints.Size(1+random.IntN(1024)) * unit
	}
	return constraints.Value{
		Arch:          property.Pick(random, "", "amd64", "arm64", "arm", "386", "ppc64le", "riscv64", "s390x"),
		Cores:         property.Pick(random, 0, 1, 2, 96, 4096),
		Mem:           randomSize(),
		RootDisk:      randomSize(),
		InstanceTypes: property.Pick(random, nil, []string{"m7i.large"}, []string{"t3", "c7", "m6"}),
		Zones:         property.Pick(random, nil, []string{"a"}, []string{"eu/b:2", "eu@a+1"}),
	}
}

func TestStringHasOneSpellingAndOrder(t *testing.T) {
	value := constraints.Value{
		Arch:          "arm64",
		Cores:         1,
		Mem:           constraints.MiB,
		RootDisk:      2 * constraints.TiB,
		InstanceTypes: []string{"y", "x"},
		Zones:         []string{"b", "a"},
	}
	assert.Equal(t, "arch=arm64 cores=1 mem=1M root-disk=2T instance-type=y,x zones=b,a", value.String())
	assert.Empty(t, constraints.Value{}.String())
}

func TestConstraintsReadBackInAnyOrderAndWithAnySeparator(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		value := randomValue(random)
		pairs := strings.Fields(value.String())
		random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		separator := property.Pick(random, " ", ",", ", ", " , ", "\n\t")

		got, err := constraints.Parse(strings.Join(pairs, separator))
		require.NoError(t, err)
		assert.Equal(t, value, got)
	})
}

func TestConstraintsAreOneStringInJSON(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		value := randomValue(random)
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, `"`+value.String()+`"`, string(encoded))

		// Decoding replaces all of the earlier value, and not only the fields that are named.
		decoded := randomValue(random)
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		assert.Equal(t, value, decoded)
	})
}

func TestUnmarshalTextRefusesWhatParseRefuses(t *testing.T) {
	var value constraints.Value
	assert.ErrorContains(t, value.UnmarshalText([]byte("cores=0")), `bad constraint "cores"`)
}
