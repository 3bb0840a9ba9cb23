package fleet

import (
	"slices"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// A kindBuilder reads into the kind of a pool's machines, or of some of its containers. A kind says
// what they are, and what they run.
type kindBuilder struct {
	kind  *inventory.Kind
	files *fileLoader
}

// kindKeys are the keys that a pool and each item of its "containers" have in common.
var kindKeys = slices.Concat(
	definitionKeys,
	keysOfPart(keysOfOptions(work.RunPolicyOptions), (*kindBuilder).runPolicy),
)

// definitionKeys are the keys of a kind's definition. To change one of them replaces machines.
var definitionKeys = []key[kindBuilder]{
	{
		name:   "constraints",
		doc:    "The hardware, as in cores=2 mem=4G.",
		schema: anyOf(scalarOrListSchema, mapOf(scalarOrListSchema)),
		read:   (*kindBuilder).readConstraints,
	},
	{
		name:   "base",
		doc:    "The image to start.",
		schema: stringSchema,
		read:   (*kindBuilder).readBase,
	},
	{
		name:   "settings",
		doc:    "Those of the cloud's settings that it overrides.",
		schema: mapOf(scalarOrListSchema),
		read:   (*kindBuilder).readSettings,
	},
	{
		name:   "files",
		doc:    "Each destination, and the file or directory beside the fleet file that goes there.",
		schema: mapOf(anyOf(stringSchema, objectOf(fileKeys))),
		read:   (*kindBuilder).readFiles,
	},
	{
		name:   "setup",
		doc:    "A script that runs once, as root.",
		schema: scalarSchema,
		read:   (*kindBuilder).readSetup,
	},
	{
		name:   "run",
		doc:    "A script that is kept running.",
		schema: scalarSchema,
		read:   (*kindBuilder).readRun,
	},
	{
		name:   "user",
		doc:    "Who runs run, if not root.",
		schema: scalarSchema,
		read:   (*kindBuilder).readUser,
	},
	{
		name:   "env",
		doc:    "Variables for all three scripts.",
		schema: mapOf(scalarSchema),
		read:   (*kindBuilder).readEnv,
	},
	{
		name:   "credentials",
		doc:    "Credentials whose keys join the environment of run.",
		schema: anyOf(stringSchema, listOf(nameSchema)),
		read:   (*kindBuilder).readCredentials,
	},
	{
		name:   "setup-credentials",
		doc:    "Credentials whose keys join the environment of setup and teardown.",
		schema: anyOf(stringSchema, listOf(nameSchema)),
		read:   (*kindBuilder).readSetupCredentials,
	},
}

func (b *kindBuilder) runPolicy() *work.RunPolicy {
	return &b.kind.RunPolicy
}

func (b *kindBuilder) readConstraints(value *node) error {
	typed, err := value.asFlatText("constraints")
	if err != nil {
		return err
	}
	parsed, err := constraints.Parse(typed)
	if err != nil {
		return value.locate(err)
	}
	b.kind.Constraints = parsed
	return nil
}

func (b *kindBuilder) readBase(value *node) error {
	base, err := value.asText("base")
	if err != nil {
		return err
	}
	b.kind.Base = base
	return value.locate(machine.ValidateBase(base))
}

func (b *kindBuilder) readSettings(value *node) error {
	settings, err := value.asSettings()
	if err != nil {
		return err
	}
	b.kind.Settings = settings
	return nil
}

// readFiles reads a map from each destination on the machine to the local path that goes there.
func (b *kindBuilder) readFiles(value *node) error {
	if value.shape != mapShape {
		return value.errorf("files must be a map of destination to local path, as in {job.sh: ./job.sh}, not %s",
			value.shape)
	}
	for _, p := range value.pairs {
		destination := p.key.scalar
		if err := work.CheckDestination(destination); err != nil {
			return p.key.locate(err)
		}
		entry, err := readFileEntry(destination, p.value)
		if err != nil {
			return err
		}
		files, err := b.files.load(entry.source, destination)
		if err != nil {
			return p.value.locate(err)
		}
		for _, file := range files {
			file.Owner = entry.owner
			b.kind.Recipe.Files = append(b.kind.Recipe.Files, file)
		}
	}
	return nil
}

func (b *kindBuilder) readSetup(value *node) error {
	script, err := value.asText("setup")
	if err != nil {
		return err
	}
	return value.locate(b.kind.Recipe.Setup.Set(script))
}

func (b *kindBuilder) readRun(value *node) error {
	script, err := value.asText("run")
	if err != nil {
		return err
	}
	return value.locate(b.kind.Recipe.Run.Set(script))
}

func (b *kindBuilder) readUser(value *node) error {
	user, err := value.asText("user")
	if err != nil {
		return err
	}
	b.kind.Recipe.User = user
	return value.locate(work.CheckUser(user))
}

func (b *kindBuilder) readEnv(value *node) error {
	env, err := value.asEnvironment(work.CheckVariable)
	b.kind.Recipe.Env = env
	return err
}

func (b *kindBuilder) readCredentials(value *node) error {
	names, err := value.asCredentialNames()
	if err != nil {
		return err
	}
	b.kind.Recipe.Credentials = names
	return nil
}

func (b *kindBuilder) readSetupCredentials(value *node) error {
	names, err := value.asCredentialNames()
	if err != nil {
		return err
	}
	b.kind.Recipe.SetupCredentials = names
	return nil
}
