package fleet

import (
	"github.com/croftworks/croft/core/config"
)

// A fleetBuilder is a Fleet while the keys at the top of the file are read into it.
type fleetBuilder struct {
	fleet Fleet
	files *fileLoader
}

// fleetKeys are the keys at the top of the file.
var fleetKeys = []key[fleetBuilder]{
	{
		name:   "version",
		doc:    "The version of this format.",
		schema: Schema{Enum: []any{1, "1"}},
		read:   (*fleetBuilder).checkVersion,
	},
	{
		name:   "model",
		doc:    "The model, which is created if it does not exist.",
		schema: nameSchema,
		read:   (*fleetBuilder).readModel,
	},
	{
		name:   "cloud",
		doc:    "The name of the model's cloud, or its declaration.",
		schema: anyOf(nameSchema, objectOf(cloudKeys)),
		read:   (*fleetBuilder).readCloud,
	},
	{
		name:   "config",
		doc:    "The model's config.",
		schema: configSchema(),
		read:   (*fleetBuilder).readConfig,
	},
	{
		name:   "stacks",
		doc:    "The stacks, by name.",
		schema: mapOf(objectOf(stackKeys)),
		read:   (*fleetBuilder).readStacks,
	},
	{
		name:   "pools",
		doc:    "The pools, by name.",
		schema: mapOf(objectOf(poolKeys)),
		read:   (*fleetBuilder).readPools,
	},
}

func (*fleetBuilder) checkVersion(value *node) error {
	version, err := value.asText("version")
	if err != nil {
		return err
	}
	if version != "1" {
		return value.errorf("version %q is not known; this croft reads version 1", version)
	}
	return nil
}

func (b *fleetBuilder) readModel(value *node) error {
	name, err := value.asName("model")
	if err != nil {
		return err
	}
	b.fleet.Model = name
	return nil
}

// readCloud reads the name of a cloud that exists, or a map that declares a cloud.
func (b *fleetBuilder) readCloud(value *node) error {
	cloud := &b.fleet.Cloud
	if value.shape == scalarShape {
		return readCloudName(cloud, value)
	}

	if err := readKeys(value, "cloud", cloudKeys, cloud); err != nil {
		return err
	}
	if cloud.Name == "" || cloud.Type == "" {
		return value.errorf("a cloud that is declared here needs a name and a type")
	}
	return nil
}

// readConfig needs no table of keys, since package config defines the keys and checks the values.
func (b *fleetBuilder) readConfig(value *node) error {
	pairs, err := value.asPairs("config")
	if err != nil {
		return err
	}

	b.fleet.Config = config.Values{}
	for _, p := range pairs {
		key, err := config.ParseKey(p.key.scalar)
		if err != nil {
			return p.key.locate(err)
		}
		_, repeated := b.fleet.Config[key]
		if repeated && p.merged {
			continue
		}
		if repeated {
			return p.key.errorf("key %q is given twice in config", key)
		}

		canonical, err := readConfigValue(key, p.value)
		if err != nil {
			return err
		}
		b.fleet.Config[key] = canonical
	}
	return nil
}

// readConfigValue checks the value of one config key, and returns its canonical spelling.
func readConfigValue(key config.Key, value *node) (string, error) {
	typed, err := value.asFlatText(string(key))
	if err != nil {
		return "", err
	}
	values, err := config.ParseValues(map[string]string{string(key): typed})
	if err != nil {
		return "", value.locate(err)
	}
	return values[key], nil
}

func (b *fleetBuilder) readStacks(value *node) error {
	pairs, err := value.asPairs("stacks")
	if err != nil {
		return err
	}
	for _, p := range pairs {
		declared, err := readStack(p.key, p.value, b.files)
		if err != nil {
			return err
		}
		b.fleet.Stacks = append(b.fleet.Stacks, declared)
	}
	return nil
}

func (b *fleetBuilder) readPools(value *node) error {
	pairs, err := value.asPairs("pools")
	if err != nil {
		return err
	}
	for _, p := range pairs {
		pool, err := readPool(p.key, p.value, b.files)
		if err != nil {
			return err
		}
		b.fleet.Pools = append(b.fleet.Pools, pool)
	}
	return nil
}
