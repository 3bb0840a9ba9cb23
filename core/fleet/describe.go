package fleet

import (
	"strings"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/text"
)

// describePool sums up a pool that is added or removed, as in
// "3 machines, each with 2 containers (oci)".
func describePool(pool inventory.Pool) string {
	machines := text.Count(pool.Count, "machine")
	if len(pool.Containers) == 0 {
		return machines
	}

	var items []string
	for _, containers := range pool.Containers {
		items = append(items, describeContainers(containers))
	}
	return machines + ", each with " + strings.Join(items, " and ")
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
