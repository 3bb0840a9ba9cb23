// Package config defines model config: its keys, their defaults and their limits.
//
// A model stores [Values], the text that a user gave for some keys. [Values.Parse] turns that
// text into a [Config], which is what workers read. Begin with those two types. The table in
// keys.go defines every key.
package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// Config is a model's config, with every key at its value or its default. The comment beside
// each field names its key, and [Key.Doc] says what the key means.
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
	Notify               string                // notify
}

// Unlimited is the value of MaxInstances that sets no limit.
const Unlimited = -1

// Default returns the config of a model that sets nothing.
func Default() Config {
	config, err := Values{}.Parse()
	if err != nil {
		panic(errors.Annotate(err, "a default is out of its own range"))
	}
	return config
}

// Values are the settings that a user gave, as text. A key that is absent has its default.
type Values map[Key]string

// ParseValues checks the pairs that a user typed, and returns them with each key and each value
// in its canonical spelling.
func ParseValues(pairs map[string]string) (Values, error) {
	values := make(Values, len(pairs))
	for _, typedKey := range slices.Sorted(maps.Keys(pairs)) {
		key, err := ParseKey(typedKey)
		if err != nil {
			return nil, err
		}
		if _, repeated := values[key]; repeated {
			return nil, errors.Errorf("model config key %q is given twice", key)
		}

		// Only the setter's check and its canonical spelling are wanted here.
		var discarded Config
		canonical, err := key.definition().set(&discarded, strings.TrimSpace(pairs[typedKey]))
		if err != nil {
			return nil, errors.Annotatef(err, "bad value for %s", key)
		}
		values[key] = canonical
	}
	return values, nil
}

// Parse checks the values, and returns their meaning with the defaults filled in. It ignores a
// key that it does not know.
func (v Values) Parse() (Config, error) {
	var config Config
	for _, definition := range keyDefinitions {
		if _, err := definition.set(&config, v.Get(definition.key)); err != nil {
			return Config{}, errors.Annotatef(err, "bad value for %s", definition.key)
		}
	}
	return config, nil
}

// Get returns the value of a key, or its default if the key is not set.
func (v Values) Get(key Key) string {
	if value, ok := v[key]; ok {
		return value
	}
	return key.Default()
}
