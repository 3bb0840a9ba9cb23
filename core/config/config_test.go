package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
)

func TestTheDefaultsAreThoseOfTheManual(t *testing.T) {
	want := config.Config{
		HarvestMode:          config.HarvestDestroyed,
		Workers:              16,
		ContainerWorkers:     4,
		RetryCount:           10,
		RetryDelay:           10 * time.Second,
		ProvisionTimeout:     10 * time.Minute,
		AgentStartTimeout:    15 * time.Minute,
		AgentStopTimeout:     time.Minute,
		JobLostTimeout:       5 * time.Minute,
		SweepInterval:        time.Minute,
		HarvestGrace:         5 * time.Minute,
		HarvestLimit:         10,
		MaxInstances:         config.Unlimited,
		ImageStream:          "released",
		DefaultContainerType: "oci",
		ResourceTags:         instance.Tags{},
		Logging:              "<root>=INFO",
	}
	assert.Equal(t, want, config.Default())
}

func TestEachKeySetsItsOwnField(t *testing.T) {
	values := config.Values{
		"provisioner-harvest-mode":        "none",
		"num-provision-workers":           "1",
		"num-container-provision-workers": "2",
		"provision-retry-count":           "3",
		"provision-retry-delay":           "4s",
		"provision-timeout":               "5s",
		"agent-start-timeout":             "6s",
		"agent-stop-timeout":              "7s",
		"job-lost-timeout":                "8s",
		"sweep-interval":                  "9s",
		"harvest-grace":                   "10s",
		"harvest-limit":                   "11",
		"max-instances":                   "12",
		"default-base":                    "debian:12",
		"image-stream":                    "daily",
		"default-container-type":          "lxd",
		"resource-tags":                   "team=ci",
		"logging-config":                  "<root>=DEBUG",
		"notify":                          "slack",
	}
	require.Len(t, values, len(config.Keys()), "this test must set every key")

	got, err := values.Parse()
	require.NoError(t, err)
	assert.Equal(t, config.Config{
		HarvestMode:          config.HarvestNone,
		Workers:              1,
		ContainerWorkers:     2,
		RetryCount:           3,
		RetryDelay:           4 * time.Second,
		ProvisionTimeout:     5 * time.Second,
		AgentStartTimeout:    6 * time.Second,
		AgentStopTimeout:     7 * time.Second,
		JobLostTimeout:       8 * time.Second,
		SweepInterval:        9 * time.Second,
		HarvestGrace:         10 * time.Second,
		HarvestLimit:         11,
		MaxInstances:         12,
		DefaultBase:          "debian:12",
		ImageStream:          "daily",
		DefaultContainerType: "lxd",
		ResourceTags:         instance.Tags{"team": "ci"},
		Logging:              "<root>=DEBUG",
		Notify:               "slack",
	}, got)
}

func TestParseRefusesABadValueAndIgnoresAnUnknownKey(t *testing.T) {
	_, err := config.Values{"harvest-limit": "many"}.Parse()
	assert.ErrorContains(t, err, "bad value for harvest-limit")

	got, err := config.Values{"of-a-later-release": "1"}.Parse()
	require.NoError(t, err)
	assert.Equal(t, config.Default(), got)
}

// parsePair gives one typed KEY=VALUE to ParseValues.
func parsePair(pair string) (config.Values, error) {
	key, value, _ := strings.Cut(pair, "=")
	return config.ParseValues(map[string]string{key: value})
}

func TestTypedPairsGetTheirCanonicalSpelling(t *testing.T) {
	valuesByPair := map[string]config.Values{
		"Provisioner_Harvest_Mode= ALL ": {"provisioner-harvest-mode": "all"},
		"harvest-limit=+007":             {"harvest-limit": "7"},
		"harvest-grace=2D":               {"harvest-grace": "2d"},
		"max-instances=None":             {"max-instances": ""},
		"max-instances=00":               {"max-instances": "0"},
		"default-base=":                  {"default-base": ""},
		"default-container-type=LXD":     {"default-container-type": "lxd"},
		"resource-tags=b=,  a=x=y":       {"resource-tags": "a=x=y b="},
	}
	for pair, want := range valuesByPair {
		got, err := parsePair(pair)
		require.NoError(t, err, pair)
		assert.Equal(t, want, got, pair)
	}
}

func TestEachLimitIsInclusive(t *testing.T) {
	tags := func(count int) string {
		var pairs []string
		for i := range count {
			pairs = append(pairs, fmt.Sprintf("k%d=v", i))
		}
		return strings.Join(pairs, " ")
	}
	tests := []struct{ key, atLimit, beyond string }{
		{key: "num-provision-workers", atLimit: "1", beyond: "0"},
		{key: "num-provision-workers", atLimit: "1000", beyond: "1001"},
		{key: "num-container-provision-workers", atLimit: "1", beyond: "0"},
		{key: "num-container-provision-workers", atLimit: "100", beyond: "101"},
		{key: "provision-retry-count", atLimit: "0", beyond: "-1"},
		{key: "provision-retry-count", atLimit: "1000000", beyond: "1000001"},
		{key: "harvest-limit", atLimit: "0", beyond: "-1"},
		{key: "harvest-limit", atLimit: "1000000", beyond: "1000001"},
		{key: "provision-retry-delay", atLimit: "0s", beyond: "-1ns"},
		{key: "provision-retry-delay", atLimit: "365d", beyond: "365d1ns"},
		{key: "provision-timeout", atLimit: "1ms", beyond: "999us"},
		{key: "agent-start-timeout", atLimit: "1ms", beyond: "999us"},
		{key: "job-lost-timeout", atLimit: "1s", beyond: "999ms"},
		{key: "sweep-interval", atLimit: "1s", beyond: "999ms"},
		{key: "max-instances", atLimit: "2147483647", beyond: "2147483648"},
		{key: "resource-tags", atLimit: tags(40), beyond: tags(41)},
		{key: "resource-tags", atLimit: "k=" + strings.Repeat("v", 254), beyond: "k=" + strings.Repeat("v", 255)},
	}
	for _, test := range tests {
		_, err := parsePair(test.key + "=" + test.atLimit)
		assert.NoError(t, err)

		_, err = parsePair(test.key + "=" + test.beyond)
		assert.ErrorContains(t, err, "bad value for "+test.key)
	}
}

func TestBadPairsAreRefusedWithWhatIsAllowed(t *testing.T) {
	errorsByPair := map[string]string{
		"num-provision-worker=1":            `did you mean "num-provision-workers"`,
		"harvest-mode=all":                  `did you mean "provisioner-harvest-mode"`,
		"=1":                                `unknown model config key ""`,
		"num-provision-workers=1001":        "from 1 to 1000",
		"provisioner-harvest-mode=some":     "destroyed, all, unknown, none",
		"sweep-interval=999ms":              "between 1s and 365d",
		"provision-retry-delay=10":          "with a unit",
		"max-instances=-1":                  "from 0 up",
		"default-base=-x":                   "not a valid base",
		"image-stream=":                     "not a valid image stream",
		"default-container-type=a/b":        "not a container type",
		"resource-tags=team":                "not KEY=VALUE",
		"resource-tags==ci":                 "not KEY=VALUE",
		"resource-tags=a=\x07":              "printable",
		"resource-tags=Croft-Owner=me":      "reserved",
		"resource-tags=a=1 a=2":             `tag "a" is given twice`,
		"logging-config=<root>=LOUD":        "TRACE, DEBUG",
		"logging-config=a=INFO;\nb=WARNING": "not a list of levels",
	}
	for pair, want := range errorsByPair {
		_, err := parsePair(pair)
		assert.ErrorContains(t, err, want, pair)
	}
}

func TestAKeyCannotBeGivenInTwoSpellings(t *testing.T) {
	_, err := config.ParseValues(map[string]string{"harvest-limit": "1", "HARVEST_LIMIT": "1"})
	assert.EqualError(t, err, `model config key "harvest-limit" is given twice`)
}
