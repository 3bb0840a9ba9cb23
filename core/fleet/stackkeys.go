package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// A stackBuilder is a Stack while its keys are read into it.
type stackBuilder struct {
	stack  Stack
	source template.Source
	files  *fileLoader
}

// stackKeys are the keys of a stack. The key "vars" must come after "var-files", whose values it beats.
var stackKeys = slices.Concat(
	[]key[stackBuilder]{{
		name:   "source",
		doc:    "The directory beside the fleet file that has the module. It is pushed when it has changed.",
		schema: stringSchema,
		read:   (*stackBuilder).readSource,
	}, {
		name:   "template",
		doc:    "NAME@VERSION, or NAME for its newest version, in the place of source.",
		schema: stringSchema,
		read:   (*stackBuilder).readTemplate,
	}, {
		name:   "workdir",
		doc:    "Where the root module is, inside source.",
		schema: stringSchema,
		read:   (*stackBuilder).readWorkdir,
	}, {
		name:   "engine",
		doc:    "The engine that runs source.",
		schema: Schema{Enum: []any{template.Tofu, template.Terraform}},
		read:   (*stackBuilder).readEngine,
	}, {
		name:   "engine-version",
		doc:    "The exact version of that engine.",
		schema: stringSchema,
		read:   (*stackBuilder).readEngineVersion,
	}, {
		name:   "var-files",
		doc:    "Files of variables, of which the stack takes those that its module has. A later file wins.",
		schema: anyOf(stringSchema, listOf(stringSchema)),
		read:   (*stackBuilder).readVarFiles,
	}, {
		name:   "vars",
		doc:    "The values of variables.",
		schema: mapOf(Schema{}),
		read:   (*stackBuilder).readVars,
	}, {
		name:   "vars-from",
		doc:    "The variables that take outputs of other stacks, each as STACK.OUTPUT.",
		schema: mapOf(stringSchema),
		read:   (*stackBuilder).readVarsFrom,
	}, {
		name:   "env",
		doc:    "Environment variables for the engine.",
		schema: mapOf(scalarSchema),
		read:   (*stackBuilder).readEnv,
	}, {
		name:   "credentials",
		doc:    "Credentials whose keys join the engine's environment.",
		schema: anyOf(stringSchema, listOf(nameSchema)),
		read:   (*stackBuilder).readCredentials,
	}, {
		name:   "executor-tags",
		doc:    "The tags of the executors that may take its jobs.",
		schema: mapOf(scalarSchema),
		read:   (*stackBuilder).readExecutorTags,
	}, {
		name:   "workspace",
		doc:    "What terraform.workspace is. Left out, it stays as it is.",
		schema: scalarSchema,
		read:   (*stackBuilder).readWorkspace,
	}, {
		name:   "fresh-state",
		doc:    "Lets a module with a backend of its own start from an empty state.",
		schema: boolSchema,
		read:   (*stackBuilder).readFreshState,
	}},
	keysOfPart(keysOfOptions(stack.PolicyOptions), (*stackBuilder).policy),
)

// readStack reads one entry of the map "stacks".
func readStack(nameNode, body *node, files *fileLoader) (Stack, error) {
	name, err := nameNode.asName("stack")
	if err != nil {
		return Stack{}, err
	}
	builder := stackBuilder{files: files}
	builder.stack.Name = name
	builder.stack.Variables = template.Values{}
	builder.stack.Shared = template.Values{}

	if err := readKeys(body, fmt.Sprintf("stack %q", name), stackKeys, &builder); err != nil {
		return Stack{}, err
	}
	if err := builder.finish(); err != nil {
		return Stack{}, nameNode.locate(errors.Annotatef(err, "stack %q", name))
	}
	return builder.stack, nil
}

// finish checks the keys against each other, and gives the stack its source.
func (b *stackBuilder) finish() error {
	hasSource := b.stack.Dir != ""
	hasTemplate := b.stack.Template.Name != ""
	describesSource := b.source.Workdir != "" || b.source.Engine != template.Engine{}

	switch {
	case hasSource && hasTemplate:
		return errors.New("it has both source and template; keep one")
	case !hasSource && !hasTemplate:
		return errors.New("it needs a source, as in source: ./network, or a template")
	case hasTemplate && describesSource:
		return errors.New("workdir and engine go with source; a template has those of its push")
	case hasTemplate:
		return nil
	}

	if b.source.Workdir == "" {
		b.source.Workdir = "."
	}
	if b.source.Engine.Name == "" && b.source.Engine.Version != "" {
		return errors.New("engine-version needs engine, tofu or terraform")
	}
	b.stack.Source = &template.Upload{Source: b.source}
	return b.source.Engine.Validate()
}

func (b *stackBuilder) policy() *stack.Policy {
	return &b.stack.Policy
}

func (b *stackBuilder) readSource(value *node) error {
	dir, err := value.asText("source")
	if err != nil {
		return err
	}
	if strings.Contains(dir, "::") || strings.Contains(dir, "://") {
		return value.errorf("source is a directory beside the fleet file; call a remote module from a module there")
	}
	b.stack.Dir = dir
	return nil
}

func (b *stackBuilder) readTemplate(value *node) error {
	typed, err := value.asText("template")
	if err != nil {
		return err
	}
	b.stack.Template, err = template.ParseRef(typed)
	return value.locate(err)
}

func (b *stackBuilder) readWorkdir(value *node) error {
	typed, err := value.asText("workdir")
	if err != nil {
		return err
	}
	workdir := path.Clean(typed)
	if path.IsAbs(workdir) || workdir == ".." || strings.HasPrefix(workdir, "../") {
		return value.errorf("workdir %q is not a path inside source", typed)
	}
	b.source.Workdir = workdir
	return nil
}

func (b *stackBuilder) readEngine(value *node) error {
	typed, err := value.asText("engine")
	if err != nil {
		return err
	}
	return value.locate(option.SetChoice(&b.source.Engine.Name, typed, template.EngineNames()...))
}

func (b *stackBuilder) readEngineVersion(value *node) error {
	version, err := value.asText("engine-version")
	b.source.Engine.Version = version
	return err
}

func (b *stackBuilder) readVarFiles(value *node) error {
	items := value.items
	if value.shape != listShape {
		items = []*node{value}
	}
	for _, item := range items {
		localPath, err := item.asText("an item of var-files")
		if err != nil {
			return err
		}
		values, err := b.files.loadVariables(localPath)
		if err != nil {
			return item.locate(err)
		}
		maps.Copy(b.stack.Shared, values)
	}
	return nil
}

func (b *stackBuilder) readVars(value *node) error {
	if value.shape != mapShape {
		return value.errorf("vars must be a map, as in {size: 3}, not %s", value.shape)
	}
	for _, p := range value.pairs {
		encoded, err := json.Marshal(p.value.asJSONValue())
		if err != nil {
			return p.value.locate(err)
		}
		if p.merged {
			b.stack.Shared[p.key.scalar] = encoded
		} else {
			b.stack.Variables[p.key.scalar] = encoded
		}
	}
	return nil
}

func (b *stackBuilder) readVarsFrom(value *node) error {
	refs, err := value.asOutputRefs("vars-from")
	b.stack.VarsFrom = refs
	return err
}

func (b *stackBuilder) readEnv(value *node) error {
	env, err := value.asEnvironment(stack.CheckEnv)
	b.stack.Env = env
	return err
}

func (b *stackBuilder) readCredentials(value *node) error {
	names, err := value.asCredentialNames()
	b.stack.Credentials = names
	return err
}

func (b *stackBuilder) readExecutorTags(value *node) error {
	pairs, err := value.asPairs("executor-tags")
	if err != nil {
		return err
	}
	b.stack.Tags = job.Tags{}
	for _, p := range pairs {
		b.stack.Tags[p.key.scalar], err = p.value.asText(p.key.scalar)
		if err != nil {
			return err
		}
	}
	return value.locate(b.stack.Tags.Validate())
}

func (b *stackBuilder) readWorkspace(value *node) error {
	workspace, err := value.asText("workspace")
	b.stack.Workspace = workspace
	return err
}

func (b *stackBuilder) readFreshState(value *node) error {
	typed, err := value.asText("fresh-state")
	if err != nil {
		return err
	}
	return value.locate(option.Bool{Of: &b.stack.FreshState}.Set(typed))
}

// asOutputRefs returns a map from names to the outputs of stacks.
func (n *node) asOutputRefs(what string) (inventory.OutputRefs, error) {
	if n.shape != mapShape {
		return nil, n.errorf("%s must be a map, as in {NAME: net.vpc_id}, not %s", what, n.shape)
	}
	refs := inventory.OutputRefs{}
	for _, p := range n.pairs {
		typed, err := p.value.asText(p.key.scalar)
		if err != nil {
			return nil, err
		}
		refs[p.key.scalar], err = inventory.ParseOutputRef(typed)
		if err != nil {
			return nil, p.value.locate(err)
		}
	}
	return refs, nil
}
