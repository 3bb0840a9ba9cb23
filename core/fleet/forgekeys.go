package fleet

import (
	"fmt"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/work"
)

// forgeKeys are the keys of a pool's "forge".
var forgeKeys = withListFor("labels", keysOfOptions(ci.Options))

func (b *poolBuilder) readForge(value *node) error {
	forge := ci.Options.Defaults()
	if err := readKeys(value, fmt.Sprintf("the forge of pool %q", b.pool.Name), forgeKeys, &forge); err != nil {
		return err
	}
	b.pool.Forge = &forge
	b.pool.OnExit = work.Replace
	return value.locate(forge.Normalize(b.pool.Name))
}
