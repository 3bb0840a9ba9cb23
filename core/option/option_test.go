package option_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/option"
)

type policy struct {
	Timeout time.Duration
	Surge   option.Share
	Idle    time.Duration
}

// earlierTable is the table of some release, and laterTable that of the next, with one more key.
var (
	earlierTable = option.Table[policy]{
		{
			Name: "timeout", Default: "5m", AlwaysEncoded: true,
			Field: func(p *policy) option.Value { return option.Duration{Of: &p.Timeout} },
		},
		{
			Name: "surge", Default: "1", AlwaysEncoded: true,
			Field: func(p *policy) option.Value { return &p.Surge },
		},
	}
	laterTable = append(slices.Clone(earlierTable), option.Option[policy]{
		Name: "idle", Default: "60s",
		Field: func(p *policy) option.Value { return option.Duration{Of: &p.Idle} },
	})
)

func TestOptionsThatAreLeftOutHaveTheirDefaults(t *testing.T) {
	want := policy{Timeout: 5 * time.Minute, Surge: option.Share{N: 1}, Idle: time.Minute}
	assert.Equal(t, want, laterTable.Defaults())

	parsed, err := laterTable.Parse(map[string]string{"surge": "10%"})
	require.NoError(t, err)
	want.Surge = option.Share{N: 10, Percent: true}
	assert.Equal(t, want, parsed)
}

func TestANewKeyWithItsDefaultIsNotEncoded(t *testing.T) {
	encoded := laterTable.Encode(laterTable.Defaults())
	assert.Equal(t, map[string]string{"timeout": "5m", "surge": "1"}, encoded)

	_, err := earlierTable.Parse(encoded)
	assert.NoError(t, err, "an earlier controller must accept a request that does not use the new key")
}

func TestANewKeyThatIsUsedSurvivesEncoding(t *testing.T) {
	for _, idle := range []time.Duration{0, time.Minute, time.Hour} {
		used := laterTable.Defaults()
		used.Idle = idle

		decoded, err := laterTable.Decode(laterTable.Encode(used))
		require.NoError(t, err)
		assert.Equal(t, used, decoded)
	}
}

func TestDecodeSkipsAKeyOfALaterRelease(t *testing.T) {
	stored := laterTable.Encode(policy{Timeout: time.Hour, Surge: option.Share{N: 3}, Idle: time.Second})
	require.Contains(t, stored, "idle")

	decoded, err := earlierTable.Decode(stored)
	require.NoError(t, err)
	assert.Equal(t, policy{Timeout: time.Hour, Surge: option.Share{N: 3}}, decoded)
}

func TestParseRefusesTheFirstUnknownKey(t *testing.T) {
	_, err := earlierTable.Parse(map[string]string{"timeout": "1m", "idle": "1s", "zzz": "1"})
	assert.EqualError(t, err, `unknown key "idle"; choose from timeout, surge`)

	_, err = earlierTable.Parse(map[string]string{"timeot": "1m"})
	assert.EqualError(t, err, `unknown key "timeot"; did you mean "timeout"?`)
}

func TestABadValueOfAKnownKeyIsAlwaysRefused(t *testing.T) {
	values := map[string]string{"surge": "", "unknown": "1"}

	_, err := earlierTable.Decode(values)
	assert.ErrorContains(t, err, "bad value for surge: ")

	_, err = earlierTable.Parse(values)
	assert.ErrorContains(t, err, "bad value for surge: ")
}
