package fleet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// describePool sums up a pool that is added or removed, as in
// "3 machines, each with 2 containers (oci)".
func describePool(pool inventory.Pool) string {
	machines := text.Count(pool.Count, "machine")
	if pool.Scale != nil {
		machines = fmt.Sprintf("from %d to %s", pool.Scale.Min, text.Count(pool.Scale.Max, "machine"))
	}
	if pool.Forge != nil {
		machines += fmt.Sprintf(" for the jobs of %s that ask for %s", pool.Forge.URL, text.Join(pool.Forge.Labels))
	}
	if pool.Claims != nil {
		machines += " for users to claim"
	}
	if len(pool.Volumes) > 0 {
		machines += ", with " + nameVolumes(pool.VolumePaths())
	}
	if taken := pool.OutputsTaken(); len(taken) > 0 {
		machines += ", with the outputs " + text.Join(slices.Sorted(slices.Values(taken)))
	}
	if len(pool.Containers) == 0 {
		return machines
	}

	var items []string
	for _, containers := range pool.Containers {
		items = append(items, describeContainers(containers))
	}
	return machines + ", each with " + strings.Join(items, " and ")
}

// nameVolumes names all of some volumes, as in "the volumes /cache, /data".
func nameVolumes(paths []string) string {
	if len(paths) == 1 {
		return "the volume " + paths[0]
	}
	return "the volumes " + strings.Join(paths, ", ")
}

// describeScale returns a scale with all its keys, and a line for each entry of its schedule. For nil it
// returns "".
func describeScale(policy *scale.Policy) string {
	if policy == nil {
		return ""
	}
	lines := []string{describeOptions(scale.Options, policy)}
	for _, entry := range policy.Schedule {
		lines = append(lines, entry.String())
	}
	return strings.Join(lines, "\n")
}

// describeClaims returns the limits on a pool's claims. For nil it returns "".
func describeClaims(policy *inventory.ClaimPolicy) string {
	if policy == nil {
		return ""
	}
	return describeOptions(inventory.ClaimOptions, policy)
}

// describeOptions returns all the options of a table as a map in YAML.
func describeOptions[T any](options option.Table[T], values *T) string {
	var pairs []string
	for _, o := range options {
		pairs = append(pairs, o.Name+": "+o.Field(values).String())
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// describeVolumes returns each of a pool's volumes as a fleet file would have it.
func describeVolumes(pool inventory.Pool) []string {
	var volumes []string
	for _, volume := range pool.Volumes {
		volumes = append(volumes, fmt.Sprintf("%s: {scope: %s}", volume.Path, volume.Scope))
	}
	return volumes
}

// describeForge returns a forge with those of its keys that are set. For nil it returns "".
func describeForge(forge *ci.Forge) string {
	if forge == nil {
		return ""
	}
	set := ci.Options.Encode(*forge)
	set["labels"] = "[" + strings.Join(forge.Labels, ", ") + "]"
	var pairs []string
	for _, o := range ci.Options {
		if value, isSet := set[o.Name]; isSet {
			pairs = append(pairs, o.Name+": "+value)
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// A Key is one key of a pool's definition, with its value.
type Key struct{ Name, Value string }

// Keys returns those keys of a pool that have a value, in the order of the manual. It leaves out the pool's
// scripts and files, which not everybody may read. A key with several lines comes once for each.
func Keys(pool inventory.Pool) []Key {
	var keys []Key
	add := func(name, value string) {
		for line := range strings.Lines(value) {
			keys = append(keys, Key{Name: name, Value: strings.TrimSuffix(line, "\n")})
		}
	}

	if pool.Scale == nil {
		add("count", strconv.Itoa(pool.Count))
	}
	limits, schedule, _ := strings.Cut(describeScale(pool.Scale), "\n")
	add("scale", limits)
	add("schedule", schedule)
	add("forge", describeForge(pool.Forge))
	add("claims", describeClaims(pool.Claims))
	add("constraints", pool.Constraints.String())
	add("base", pool.Base)
	add("settings", pool.Settings.String())
	add("env-from", pool.EnvFrom.String())
	add("settings-from", pool.SettingsFrom.String())
	add("volumes", strings.Join(describeVolumes(pool), "\n"))
	add("price", pool.Price.String())
	for _, o := range work.RunPolicyOptions {
		if o.Name != "teardown" {
			add(o.Name, o.Field(&pool.RunPolicy).String())
		}
	}
	for _, o := range inventory.ReplacementOptions {
		add(o.Name, o.Field(&pool.ReplacementPolicy).String())
	}
	for _, containers := range pool.Containers {
		containers.Recipe = work.Recipe{}
		add("containers", describeContainers(containers))
	}
	return keys
}

// describeContainers sums up one item of a pool's containers, with enough of its keys to tell it
// from the others, as in "2 containers (oci mem=1G run: ./job.sh)".
func describeContainers(containers inventory.Containers) string {
	traits := []string{string(containers.Type), containers.Constraints.String(), containers.Settings.String()}
	if containers.Base != "" {
		traits = append(traits, "base="+containers.Base)
	}
	firstLineOfRun, _, _ := strings.Cut(string(containers.Recipe.Run), "\n")
	if firstLineOfRun != "" {
		traits = append(traits, "run: "+text.Line(firstLineOfRun))
	}

	count := text.Count(containers.Count, "container")
	words := strings.Fields(strings.Join(traits, " "))
	if len(words) == 0 {
		return count
	}
	return count + " (" + strings.Join(words, " ") + ")"
}

// describeExpiry explains why a pool that has expired gets no machines, whatever its count.
func describeExpiry(pool inventory.Pool) string {
	expiry := pool.Expires.From(pool.Created)
	return "it has no machines, since it expires at " + expiry.UTC().Format(time.RFC3339)
}
