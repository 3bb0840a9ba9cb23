package fleet

import (
	"fmt"
	"slices"

	"github.com/croftworks/croft/core/scale"
)

// scaleKeys are the keys of a pool's "scale".
var scaleKeys = slices.Concat(
	keysOfOptions(scale.Options),
	[]key[scale.Policy]{{
		name:   "schedule",
		doc:    "Other limits for some hours. The first entry that fits counts.",
		schema: listOf(objectOf(entryKeys)),
		read:   readSchedule,
	}},
)

// entryKeys are the keys of an entry of a schedule. Its days may be a list too.
var entryKeys = withListFor("days", keysOfOptions(scale.EntryOptions))

func withListFor[T any](name string, keys []key[T]) []key[T] {
	index := slices.IndexFunc(keys, func(k key[T]) bool { return k.name == name })
	readScalar := keys[index].read
	keys[index].schema = scalarOrListSchema
	keys[index].read = func(target *T, value *node) error {
		joined, err := value.asFlatText(name)
		if err != nil {
			return err
		}
		flat := *value
		flat.shape = scalarShape
		flat.scalar = joined
		return readScalar(target, &flat)
	}
	return keys
}

func (b *poolBuilder) readScale(value *node) error {
	policy := scale.Options.Defaults()
	if err := readKeys(value, fmt.Sprintf("the scale of pool %q", b.pool.Name), scaleKeys, &policy); err != nil {
		return err
	}
	b.pool.Scale = &policy
	return value.locate(policy.Validate())
}

func readSchedule(policy *scale.Policy, value *node) error {
	if value.shape != listShape {
		return value.errorf("a schedule must be a list, as in [{days: mon-fri, spare: 2}], not %s", value.shape)
	}
	for _, item := range value.items {
		entry := scale.EntryOptions.Defaults()
		if err := readKeys(item, "an entry of a schedule", entryKeys, &entry); err != nil {
			return err
		}
		policy.Schedule = append(policy.Schedule, entry)
	}
	return nil
}
