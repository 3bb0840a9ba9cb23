package fleet

import (
	"maps"

	"github.com/croftworks/croft/core/config"
)

// DiffConfig compares the file's config with a model's live values. It returns the values that the
// model has once the file is applied, and the changes, in the order of the manual.
//
// The argument applied lists the keys that the previous file set. If this file drops such a key,
// the key goes back to its default. A key that no file has set keeps its live value.
func (f Fleet) DiffConfig(live config.Values, applied []config.Key) (config.Values, []Change) {
	next := config.Values{}
	maps.Copy(next, live)
	for _, key := range applied {
		delete(next, key)
	}
	maps.Copy(next, f.Config)

	var changes []Change
	for _, key := range config.Keys() {
		before, after := live.Get(key), next.Get(key)
		if before == after {
			continue
		}
		action := Update
		if _, stillSet := next[key]; !stillSet {
			action = Remove
		}
		changes = append(changes, Change{
			Action:  action,
			Kind:    KindConfig,
			Name:    string(key),
			Details: []string{beforeAndAfter(before, after)},
		})
	}
	return next, changes
}
