package config

import (
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Key names one setting.
type Key string

// The keys that other packages refer to. Keys returns all of them.
const (
	AgentStartTimeoutKey    Key = "agent-start-timeout"
	DefaultBaseKey          Key = "default-base"
	DefaultContainerTypeKey Key = "default-container-type"
	ProvisionTimeoutKey     Key = "provision-timeout"
)

// ParseKey reads a key in any letter case, with hyphens or underscores.
func ParseKey(s string) (Key, error) {
	key := Key(text.CanonicalKey(s))
	if key.definition().key == "" {
		return "", errors.Errorf("unknown model config key %q; %s", s, text.Suggest(string(key), Keys()))
	}
	return key, nil
}

// Keys returns every key, in the order of the manual.
func Keys() []Key {
	keys := make([]Key, len(keyDefinitions))
	for i, definition := range keyDefinitions {
		keys[i] = definition.key
	}
	return keys
}

// Default returns the value that the key has until it is set.
func (k Key) Default() string {
	return k.definition().defaultValue
}

// Doc says in a few words what the key means.
func (k Key) Doc() string {
	return k.definition().doc
}

// Numeric reports whether the key's value is a count.
func (k Key) Numeric() bool {
	return k.definition().numeric
}

// definition returns the key's entry in keyDefinitions, or the zero value for an unknown key.
func (k Key) definition() keyDefinition {
	for _, definition := range keyDefinitions {
		if definition.key == k {
			return definition
		}
	}
	return keyDefinition{}
}

// A keyDefinition has all that is known about one key.
type keyDefinition struct {
	key          Key
	defaultValue string
	doc          string
	numeric      bool
	set          setter
}

// asCount completes the definition of a key whose value is a whole number from least to most.
// The function field says where in a Config the number goes.
func (d keyDefinition) asCount(least, most int, field func(*Config) *int) keyDefinition {
	d.doc += fmt.Sprintf("; from %d to %d", least, most)
	d.numeric = true
	d.set = countSetter(least, most, field)
	return d
}

// asDuration completes the definition of a key whose value is a duration of least or more.
// The function field says where in a Config the duration goes.
func (d keyDefinition) asDuration(least time.Duration, field func(*Config) *time.Duration) keyDefinition {
	// A minimum below a second only rules out zero, and is not worth a mention in the manual.
	if least >= time.Second {
		d.doc += "; at least " + least.String()
	}
	d.set = durationSetter(least, field)
	return d
}

// keyDefinitions defines every key, in the order of the manual, which is generated from it.
var keyDefinitions = []keyDefinition{
	{
		key:          "provisioner-harvest-mode",
		defaultValue: "destroyed",
		doc:          "which instances may be destroyed: destroyed, all, unknown or none",
		set:          setHarvestMode,
	},

	keyDefinition{
		key:          "num-provision-workers",
		defaultValue: "16",
		doc:          "starts in flight for the model",
	}.asCount(1, 1000, func(c *Config) *int { return &c.Workers }),

	keyDefinition{
		key:          "num-container-provision-workers",
		defaultValue: "4",
		doc:          "starts in flight on each host, for each type of container",
	}.asCount(1, 100, func(c *Config) *int { return &c.ContainerWorkers }),

	keyDefinition{
		key:          "provision-retry-count",
		defaultValue: "10",
		doc:          "retries after the first try",
	}.asCount(0, 1_000_000, func(c *Config) *int { return &c.RetryCount }),

	keyDefinition{
		key:          "provision-retry-delay",
		defaultValue: "10s",
		doc:          "wait between tries",
	}.asDuration(0, func(c *Config) *time.Duration { return &c.RetryDelay }),

	keyDefinition{
		key:          ProvisionTimeoutKey,
		defaultValue: "10m",
		doc:          "limit of one cloud call",
	}.asDuration(time.Millisecond, func(c *Config) *time.Duration { return &c.ProvisionTimeout }),

	keyDefinition{
		key:          AgentStartTimeoutKey,
		defaultValue: "15m",
		doc:          "from a running instance to a joined agent",
	}.asDuration(time.Millisecond, func(c *Config) *time.Duration { return &c.AgentStartTimeout }),

	keyDefinition{
		key:          "agent-stop-timeout",
		defaultValue: "1m",
		doc:          "how long removal waits for an agent that is not connected",
	}.asDuration(0, func(c *Config) *time.Duration { return &c.AgentStopTimeout }),

	keyDefinition{
		key:          "job-lost-timeout",
		defaultValue: "5m",
		doc:          "how long a job's executor may be silent before the job is lost",
	}.asDuration(time.Second, func(c *Config) *time.Duration { return &c.JobLostTimeout }),

	keyDefinition{
		key:          "sweep-interval",
		defaultValue: "1m",
		doc:          "how often the cloud is listed",
	}.asDuration(time.Second, func(c *Config) *time.Duration { return &c.SweepInterval }),

	keyDefinition{
		key:          "harvest-grace",
		defaultValue: "5m",
		doc:          "how long a stray must have been seen before it is destroyed",
	}.asDuration(0, func(c *Config) *time.Duration { return &c.HarvestGrace }),

	keyDefinition{
		key:          "harvest-limit",
		defaultValue: "10",
		doc:          "with more strays than this, none is destroyed unasked",
	}.asCount(0, 1_000_000, func(c *Config) *int { return &c.HarvestLimit }),

	{
		key:     "max-instances",
		doc:     "no start beyond this many cloud instances, dying and kept ones included; empty or none for no limit",
		numeric: true,
		set:     setMaxInstances,
	},
	{
		key: DefaultBaseKey,
		doc: "the image to start; the cloud's own if empty",
		set: setDefaultBase,
	},
	{
		key:          "image-stream",
		defaultValue: "released",
		doc:          "the stream that images come from",
		set:          setImageStream,
	},
	{
		key:          DefaultContainerTypeKey,
		defaultValue: "oci",
		doc:          "the type of a pool's containers",
		set:          setDefaultContainerType,
	},
	{
		key: "resource-tags",
		doc: "more tags for each instance, as KEY=VALUE pairs",
		set: setResourceTags,
	},
	{
		key:          "logging-config",
		defaultValue: "<root>=INFO",
		doc:          "log levels, followed live by every agent",
		set:          setLogging,
	},
	{
		key: "notify",
		doc: "a credential whose NOTIFY_URL is the webhook that tells of drift, approvals, pools in error and claims that end",
		set: setNotify,
	},
}
