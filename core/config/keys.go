package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

// The keys that other packages refer to.
const (
	AgentStartTimeoutKey    Key = "agent-start-timeout"
	DefaultBaseKey          Key = "default-base"
	DefaultContainerTypeKey Key = "default-container-type"
	ProvisionTimeoutKey     Key = "provision-timeout"
)

type field struct {
	key      Key
	fallback string
	doc      string
	numeric  bool

	// set stores a value in a Config, and returns its tidy spelling.
	set func(c *Config, value string) (string, error)
}

var fields = []field{
	{key: "provisioner-harvest-mode", fallback: "destroyed", set: setHarvestMode,
		doc: "which instances may be destroyed: destroyed, all, unknown or none"},
	count("num-provision-workers", "16", 1, 1000, "starts in flight for the model",
		func(c *Config) *int { return &c.Workers }),
	count("num-container-provision-workers", "4", 1, 100, "starts in flight on each host, for each type of container",
		func(c *Config) *int { return &c.ContainerWorkers }),
	count("provision-retry-count", "10", 0, 1_000_000, "retries after the first try",
		func(c *Config) *int { return &c.RetryCount }),
	duration("provision-retry-delay", "10s", 0, "wait between tries",
		func(c *Config) *time.Duration { return &c.RetryDelay }),
	duration(ProvisionTimeoutKey, "10m", time.Millisecond, "limit of one cloud call",
		func(c *Config) *time.Duration { return &c.ProvisionTimeout }),
	duration(AgentStartTimeoutKey, "15m", time.Millisecond, "from a running instance to a joined agent",
		func(c *Config) *time.Duration { return &c.AgentStartTimeout }),
	duration("agent-stop-timeout", "1m", 0, "how long removal waits for an agent that is not connected",
		func(c *Config) *time.Duration { return &c.AgentStopTimeout }),
	duration("job-lost-timeout", "5m", time.Second, "how long a job's executor may be silent before the job is lost",
		func(c *Config) *time.Duration { return &c.JobLostTimeout }),
	duration("sweep-interval", "1m", time.Second, "how often the cloud is listed",
		func(c *Config) *time.Duration { return &c.SweepInterval }),
	duration("harvest-grace", "5m", 0, "how long a stray must have been seen before it is destroyed",
		func(c *Config) *time.Duration { return &c.HarvestGrace }),
	count("harvest-limit", "10", 0, 1_000_000, "with more strays than this, none is destroyed unasked",
		func(c *Config) *int { return &c.HarvestLimit }),
	{key: "max-instances", numeric: true, set: setMaxInstances,
		doc: "no start beyond this many cloud instances, dying and kept ones included; empty or none for no limit"},
	{key: DefaultBaseKey, set: setDefaultBase, doc: "the image to start; the cloud's own if empty"},
	{key: "image-stream", fallback: "released", set: setImageStream, doc: "the stream that images come from"},
	{key: DefaultContainerTypeKey, fallback: "oci", set: setContainerType, doc: "the type of a pool's containers"},
	{key: "resource-tags", set: setResourceTags, doc: "more tags for each instance, as KEY=VALUE pairs"},
	{key: "logging-config", fallback: "<root>=INFO", set: setLogging, doc: "log levels, followed live by every agent"},
}

func count(key Key, fallback string, least, most int, doc string, at func(*Config) *int) field {
	set := func(c *Config, value string) (string, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return "", errors.Errorf("%q is not a whole number from %d to %d", value, least, most)
		}
		*at(c) = n
		return strconv.Itoa(n), nil
	}
	return field{key: key, fallback: fallback, doc: fmt.Sprintf("%s; from %d to %d", doc, least, most), numeric: true, set: set}
}

func duration(key Key, fallback string, least time.Duration, doc string, at func(*Config) *time.Duration) field {
	const most = 365 * 24 * time.Hour
	set := func(c *Config, value string) (string, error) {
		value = strings.ToLower(value)
		d, err := option.ParseDuration(value)
		if err != nil {
			return "", err
		}
		if d < least || d > most {
			return "", errors.Errorf("%q is not between %v and 365d", value, least)
		}
		*at(c) = d
		return value, nil
	}
	if least >= time.Second {
		doc += "; at least " + least.String()
	}
	return field{key: key, fallback: fallback, doc: doc, set: set}
}

func setHarvestMode(c *Config, value string) (string, error) {
	modes := []HarvestMode{HarvestDestroyed, HarvestAll, HarvestUnknown, HarvestNone}
	c.HarvestMode = HarvestMode(strings.ToLower(value))
	if !slices.Contains(modes, c.HarvestMode) {
		return "", errors.Errorf("%q is not one of %s", value, text.Join(modes))
	}
	return string(c.HarvestMode), nil
}

func setMaxInstances(c *Config, value string) (string, error) {
	if value == "" || strings.EqualFold(value, "none") {
		c.MaxInstances = Unlimited
		return "", nil
	}
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return "", errors.Errorf("%q is not a whole number from 0 up, or none", value)
	}
	c.MaxInstances = int(n)
	return strconv.Itoa(c.MaxInstances), nil
}

func setDefaultBase(c *Config, value string) (string, error) {
	c.DefaultBase = value
	if value == "" {
		return "", nil
	}
	return value, machine.ValidateBase(value)
}

func setImageStream(c *Config, value string) (string, error) {
	c.ImageStream = value
	return value, constraints.ValidateName("image stream", value)
}

func setContainerType(c *Config, value string) (string, error) {
	c.DefaultContainerType = machine.ContainerType(strings.ToLower(value))
	return string(c.DefaultContainerType), c.DefaultContainerType.Validate()
}

func setResourceTags(c *Config, value string) (string, error) {
	const maxTags, maxPair = 40, 256
	tags := instance.Tags{}
	for _, pair := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		key, tag, ok := strings.Cut(pair, "=")
		_, repeated := tags[key]
		switch {
		case !ok || key == "" || len(pair) > maxPair || text.Line(pair) != pair:
			return "", errors.Errorf("%q is not KEY=VALUE in at most %d printable bytes", pair, maxPair)
		case strings.HasPrefix(strings.ToLower(key), instance.ReservedPrefix):
			return "", errors.Errorf("tag %q is reserved, as are all that begin %q", key, instance.ReservedPrefix)
		case repeated:
			return "", errors.Errorf("tag %q is given twice", key)
		case len(tags) == maxTags:
			return "", errors.Errorf("there are more than %d tags", maxTags)
		}
		tags[key] = tag
	}
	c.ResourceTags = tags
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		pairs = append(pairs, key+"="+tags[key])
	}
	return strings.Join(pairs, " "), nil
}

func setLogging(c *Config, value string) (string, error) {
	if _, err := loggo.ParseConfigString(value); err != nil || text.Line(value) != value {
		return "", errors.Errorf("%q is not a list of levels such as <root>=INFO;croft.provisioner=DEBUG, "+
			"with TRACE, DEBUG, INFO, WARNING, ERROR or CRITICAL", value)
	}
	c.Logging = value
	return value, nil
}
