// Package config defines model config: its keys, their defaults and their limits.
package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// Config is a model's config, with every key at its value or its default.
type Config struct {
	HarvestMode      HarvestMode   // provisioner-harvest-mode
	Workers          int           // num-provision-workers
	ContainerWorkers int           // num-container-provision-workers
	RetryCount       int           // provision-retry-count
	RetryDelay       time.Duration // provision-retry-delay

	ProvisionTimeout  time.Duration // provision-timeout
	AgentStartTimeout time.Duration // agent-start-timeout
	AgentStopTimeout  time.Duration // agent-stop-timeout
	JobLostTimeout    time.Duration // job-lost-timeout

	SweepInterval time.Duration // sweep-interval
	HarvestGrace  time.Duration // harvest-grace
	HarvestLimit  int           // harvest-limit
	MaxInstances  int           // max-instances, or Unlimited

	DefaultBase          string                // default-base
	ImageStream          string                // image-stream
	DefaultContainerType machine.ContainerType // default-container-type
	ResourceTags         instance.Tags         // resource-tags
	Logging              string                // logging-config
}

// Unlimited is the value of MaxInstances that sets no limit.
const Unlimited = -1

// Key names one setting.
type Key string

// Values are the settings that a user gave, as text.
type Values map[Key]string

// Default returns the config of a model that sets nothing.
func Default() Config {
	c, err := Values{}.Parse()
	if err != nil {
		panic(errors.Annotate(err, "a default is out of its own range"))
	}
	return c
}

// Parse checks the values, and fills in the defaults.
func (v Values) Parse() (Config, error) {
	var c Config
	for _, f := range fields {
		if _, err := f.set(&c, v.Get(f.key)); err != nil {
			return Config{}, errors.Annotatef(err, "bad value for %s", f.key)
		}
	}
	return c, nil
}

// Get returns a key's value, or its default.
func (v Values) Get(key Key) string {
	if value, ok := v[key]; ok {
		return value
	}
	return key.Default()
}

// ParseKey reads a key in any letter case, with hyphens or underscores.
func ParseKey(s string) (Key, error) {
	key := Key(strings.ReplaceAll(strings.ToLower(s), "_", "-"))
	if key.field().key == "" {
		return "", errors.Errorf("unknown model config key %q; %s", s, text.Suggest(string(key), Keys()))
	}
	return key, nil
}

// ParseValues checks pairs that a user typed, and tidies their spelling.
func ParseValues(pairs map[string]string) (Values, error) {
	values := make(Values, len(pairs))
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		key, err := ParseKey(name)
		if err != nil {
			return nil, err
		}
		if _, ok := values[key]; ok {
			return nil, errors.Errorf("model config key %q is given twice", key)
		}
		if values[key], err = key.field().set(new(Config), strings.TrimSpace(pairs[name])); err != nil {
			return nil, errors.Annotatef(err, "bad value for %s", key)
		}
	}
	return values, nil
}

// Keys returns every key, in the order of the manual.
func Keys() []Key {
	keys := make([]Key, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

// Default returns the value that the key has until it is set.
func (k Key) Default() string { return k.field().fallback }

// Doc says in a few words what the key means.
func (k Key) Doc() string { return k.field().doc }

// Numeric reports whether the key's value is a count.
func (k Key) Numeric() bool { return k.field().numeric }

func (k Key) field() field {
	for _, f := range fields {
		if f.key == k {
			return f
		}
	}
	return field{}
}
