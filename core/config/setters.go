package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

const (
	maxDuration = 365 * 24 * time.Hour

	// maxTags is the most pairs that resource-tags may have, and maxTagBytes the length of one.
	maxTags     = 40
	maxTagBytes = 256
)

// A setter checks the text of one key's value, and stores its meaning in a Config. It returns
// the value's canonical spelling, which is the text that the model stores and shows.
type setter func(c *Config, value string) (canonical string, err error)

// countSetter returns a setter for a whole number from least to most.
func countSetter(least, most int, field func(*Config) *int) setter {
	return func(c *Config, value string) (string, error) {
		count, err := strconv.Atoi(value)
		if err != nil || count < least || count > most {
			return "", errors.Errorf("%q is not a whole number from %d to %d", value, least, most)
		}
		*field(c) = count
		return strconv.Itoa(count), nil
	}
}

// durationSetter returns a setter for a duration from least to maxDuration. The canonical
// spelling keeps the unit that the user chose.
func durationSetter(least time.Duration, field func(*Config) *time.Duration) setter {
	return func(c *Config, value string) (string, error) {
		canonical := strings.ToLower(value)
		duration, err := option.ParseDuration(canonical)
		if err != nil {
			return "", err
		}
		if duration < least || duration > maxDuration {
			return "", errors.Errorf("%q is not between %v and 365d", canonical, least)
		}
		*field(c) = duration
		return canonical, nil
	}
}

func setHarvestMode(c *Config, value string) (string, error) {
	modes := []HarvestMode{HarvestDestroyed, HarvestAll, HarvestUnknown, HarvestNone}
	mode := HarvestMode(strings.ToLower(value))
	if !slices.Contains(modes, mode) {
		return "", errors.Errorf("%q is not one of %s", value, text.JoinAll(modes))
	}
	c.HarvestMode = mode
	return string(mode), nil
}

func setMaxInstances(c *Config, value string) (string, error) {
	if value == "" || strings.EqualFold(value, "none") {
		c.MaxInstances = Unlimited
		return "", nil
	}

	// A number of 31 bits fits an int on every platform.
	limit, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return "", errors.Errorf("%q is not a whole number from 0 up, or none", value)
	}
	c.MaxInstances = int(limit)
	return strconv.Itoa(c.MaxInstances), nil
}

func setDefaultBase(c *Config, value string) (string, error) {
	if value != "" {
		if err := machine.ValidateBase(value); err != nil {
			return "", err
		}
	}
	c.DefaultBase = value
	return value, nil
}

func setImageStream(c *Config, value string) (string, error) {
	if err := constraints.ValidateName("image stream", value); err != nil {
		return "", err
	}
	c.ImageStream = value
	return value, nil
}

func setDefaultContainerType(c *Config, value string) (string, error) {
	containerType := machine.ContainerType(strings.ToLower(value))
	if err := containerType.Validate(); err != nil {
		return "", err
	}
	c.DefaultContainerType = containerType
	return string(containerType), nil
}

// setResourceTags spells the tags in the order of their keys, with spaces between the pairs.
func setResourceTags(c *Config, value string) (string, error) {
	tags, err := parseTags(value)
	if err != nil {
		return "", err
	}
	c.ResourceTags = tags

	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		pairs = append(pairs, key+"="+tags[key])
	}
	return strings.Join(pairs, " "), nil
}

// parseTags reads KEY=VALUE pairs that have spaces or commas between them.
func parseTags(pairs string) (instance.Tags, error) {
	tags := instance.Tags{}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(pairs, ",", " ")) {
		key, value, hasValue := strings.Cut(pair, "=")
		if !hasValue || key == "" || len(pair) > maxTagBytes || !text.IsLine(pair) {
			return nil, errors.Errorf("%q is not KEY=VALUE in at most %d printable bytes", pair, maxTagBytes)
		}
		if strings.HasPrefix(strings.ToLower(key), instance.ReservedPrefix) {
			return nil, errors.Errorf("tag %q is reserved, as are all that begin %q", key, instance.ReservedPrefix)
		}
		if _, repeated := tags[key]; repeated {
			return nil, errors.Errorf("tag %q is given twice", key)
		}
		if len(tags) == maxTags {
			return nil, errors.Errorf("there are more than %d tags", maxTags)
		}
		tags[key] = value
	}
	return tags, nil
}

func setNotify(c *Config, value string) (string, error) {
	// The message does not repeat the value, since the address of a webhook is a secret.
	if strings.Contains(value, "/") || !text.IsLine(value) {
		return "", errors.New("it takes the name of a credential; store the address there as NOTIFY_URL, with: croft credential set")
	}
	c.Notify = value
	return value, nil
}

func setLogging(c *Config, value string) (string, error) {
	_, err := loggo.ParseConfigString(value)
	if err != nil || !text.IsLine(value) {
		return "", errors.Errorf("%q is not a list of levels such as <root>=INFO;croft.provisioner=DEBUG, "+
			"with TRACE, DEBUG, INFO, WARNING, ERROR or CRITICAL", value)
	}
	c.Logging = value
	return value, nil
}
