package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/core/work"
)

// readPool reads one entry of the map "pools", and works out the pool's definitions.
func readPool(nameNode, body *node, files *fileLoader) (Pool, error) {
	name, err := nameNode.asName("pool")
	if err != nil {
		return Pool{}, err
	}

	builder := poolBuilder{files: files}
	builder.pool.Name = name
	builder.pool.RunPolicy = work.RunPolicyOptions.Defaults()
	builder.pool.ReplacementPolicy = inventory.ReplacementOptions.Defaults()
	if err := readKeys(body, fmt.Sprintf("pool %q", name), poolKeys, &builder); err != nil {
		return Pool{}, err
	}

	// What is wrong here concerns several keys at once, so the error points at the pool's name.
	if err := builder.pool.Normalize(); err != nil {
		return Pool{}, nameNode.locate(err)
	}
	return builder.pool, nil
}

// A poolBuilder is a Pool while its keys are read into it.
type poolBuilder struct {
	pool  Pool
	files *fileLoader
}

// poolKeys are the keys of a pool. The key "containers" must come after the pool's time-outs, which
// the containers inherit. The key "forge" must come before "on-exit", whose default it changes.
var poolKeys = slices.Concat(
	[]key[poolBuilder]{{
		name:   "count",
		doc:    "How many machines. Left out, it belongs to croft pool scale.",
		schema: countSchema,
		read:   (*poolBuilder).readCount,
	}, {
		name:   "scale",
		doc:    "How the pool follows demand, in the place of count.",
		schema: objectOf(scaleKeys),
		read:   (*poolBuilder).readScale,
	}, {
		name:   "forge",
		doc:    "The forge whose jobs the machines run, one each.",
		schema: objectOf(forgeKeys),
		read:   (*poolBuilder).readForge,
	}, {
		name:   "claims",
		doc:    "Lets users claim the machines, within these limits.",
		schema: objectOf(claimKeys),
		read:   (*poolBuilder).readClaims,
	}},
	keysOfPart(kindKeys, (*poolBuilder).kind),
	keysOfPart(keysOfOptions(inventory.ReplacementOptions), (*poolBuilder).replacementPolicy),
	keysOfPart(keysOfOptions(inventory.PriceOptions), (*poolBuilder).price),
	[]key[poolBuilder]{{
		name:   "volumes",
		doc:    "Each path at which the machines have a directory that outlives them.",
		schema: mapOf(objectOf(volumeKeys)),
		read:   (*poolBuilder).readVolumes,
	}, {
		name:   "env-from",
		doc:    "Variables for all three scripts that take outputs of stacks, each as STACK.OUTPUT.",
		schema: mapOf(stringSchema),
		read:   (*poolBuilder).readEnvFrom,
	}, {
		name:   "settings-from",
		doc:    "Settings that take outputs of stacks, each as STACK.OUTPUT.",
		schema: mapOf(stringSchema),
		read:   (*poolBuilder).readSettingsFrom,
	}, {
		name:   "containers",
		doc:    "The containers on each machine.",
		schema: listOf(objectOf(containersKeys)),
		read:   (*poolBuilder).readContainers,
	}},
)

func (b *poolBuilder) kind() *kindBuilder {
	return &kindBuilder{kind: &b.pool.Kind, files: b.files}
}

func (b *poolBuilder) replacementPolicy() *inventory.ReplacementPolicy {
	return &b.pool.ReplacementPolicy
}

func (b *poolBuilder) price() *usage.Price {
	return &b.pool.Price
}

// claimKeys are the keys of a pool's "claims".
var claimKeys = keysOfOptions(inventory.ClaimOptions)

func (b *poolBuilder) readClaims(value *node) error {
	b.pool.Claims = new(inventory.ClaimOptions.Defaults())
	return readKeys(value, fmt.Sprintf("the claims of pool %q", b.pool.Name), claimKeys, b.pool.Claims)
}

func (b *poolBuilder) readEnvFrom(value *node) error {
	refs, err := value.asOutputRefs("env-from")
	b.pool.EnvFrom = refs
	return err
}

func (b *poolBuilder) readSettingsFrom(value *node) error {
	refs, err := value.asOutputRefs("settings-from")
	b.pool.SettingsFrom = refs
	return err
}

func (b *poolBuilder) readCount(value *node) error {
	count, err := value.asCount(inventory.MaxPoolCount)
	if err != nil {
		return err
	}
	b.pool.Count = count
	b.pool.Counted = true
	return nil
}

func (b *poolBuilder) readContainers(value *node) error {
	what := fmt.Sprintf("the containers of pool %q", b.pool.Name)
	if value.shape != listShape {
		return value.errorf("%s must be a list, as in [{count: 2}], not %s", what, value.shape)
	}
	for _, item := range value.items {
		builder := containersBuilder{containers: b.defaultContainers(), files: b.files}
		if err := readKeys(item, what, containersKeys, &builder); err != nil {
			return err
		}
		b.pool.Containers = append(b.pool.Containers, builder.containers)
	}
	return nil
}

// defaultContainers returns what an item of "containers" is if it has no keys. An item inherits the
// pool's three time-outs, and nothing else.
func (b *poolBuilder) defaultContainers() inventory.Containers {
	containers := inventory.Containers{Count: 1}
	containers.RunPolicy = work.RunPolicy{
		OnExit:       work.Restart,
		SetupTimeout: b.pool.SetupTimeout,
		BusyTimeout:  b.pool.BusyTimeout,
		DrainTimeout: b.pool.DrainTimeout,
	}
	return containers
}

// A containersBuilder is one item of a pool's "containers" while its keys are read into it.
type containersBuilder struct {
	containers inventory.Containers
	files      *fileLoader
}

// containersKeys are the keys of one item of a pool's "containers".
var containersKeys = slices.Concat(
	[]key[containersBuilder]{
		{
			name:   "count",
			doc:    "How many on each machine.",
			schema: countSchema,
			read:   (*containersBuilder).readCount,
		},
		{
			name:   "type",
			doc:    "The type of container, if not the model's default-container-type.",
			schema: stringSchema,
			read:   (*containersBuilder).readType,
		},
	},
	keysOfPart(kindKeys, (*containersBuilder).kind),
)

func (b *containersBuilder) kind() *kindBuilder {
	return &kindBuilder{kind: &b.containers.Kind, files: b.files}
}

func (b *containersBuilder) readCount(value *node) error {
	count, err := value.asCount(inventory.MaxContainers)
	if err != nil {
		return err
	}
	b.containers.Count = count
	return nil
}

func (b *containersBuilder) readType(value *node) error {
	typeName, err := value.asText("type")
	if err != nil {
		return err
	}
	b.containers.Type = machine.ContainerType(strings.ToLower(typeName))
	return value.locate(b.containers.Type.Validate())
}
