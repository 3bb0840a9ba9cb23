package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/archive"
)

// templatePushCommand is croft template push.
type templatePushCommand struct {
	*session
	workdir       string
	engineName    string
	engineVersion string
	executorTags  []string
}

func newTemplatePushCommand(s *session) *cobra.Command {
	c := &templatePushCommand{session: s}
	command := &cobra.Command{
		Use:   "push NAME DIR",
		Short: "Upload a directory as a template's next version",
		Long: fmt.Sprintf(`Upload a directory as a template's next version, and wait until an executor has
read its variables. Stacks stay with the version that they have.

What .terraformignore names is left out, and so are .git, .terraform and state
files. A template has at most %d files, of %d MiB in all and %d MiB compressed.`,
			archive.MaxEntries, archive.MaxUnpacked>>20, template.MaxArchive>>20),
		Example: `  croft template push network ./network
  croft template push app . --workdir envs/prod --engine terraform --engine-version 1.15.5`,
		Args: exactArgs(2),
		RunE: s.withController(c.run),
	}
	flags := command.Flags()
	flags.StringVar(&c.workdir, "workdir", ".", "where the root module is, inside DIR")
	flags.StringVar(&c.engineName, "engine", "",
		"tofu, terraform or any; else the engine and version that the template has had")
	flags.StringVar(&c.engineVersion, "engine-version", "", "the exact version of that engine")
	flags.StringArrayVar(&c.executorTags, "executor-tag", nil, "KEY=VALUE: have an executor with this tag read it")
	completeFlag(command, "engine", completeFrom(template.EngineNames()))
	s.addTimeoutFlag(command)
	s.addFormatFlag(command)
	return command
}

func (c *templatePushCommand) run(ctx context.Context, args []string) error {
	name, dir := args[0], args[1]
	request, err := c.newRequest(name, dir)
	if err != nil {
		return err
	}
	queued, err := c.client.PushTemplate(ctx, request)
	if err != nil {
		return err
	}

	// The new version exists only once a job has imported it.
	importJob, err := c.awaitJob(ctx, queued.GetJob())
	if err != nil {
		return err
	}
	if job.Status(importJob.GetStatus()) != job.Succeeded {
		return errors.Errorf("cannot import template %s: %s", name, importJob.GetError())
	}
	return c.reportImport(ctx, importJob)
}

// newRequest checks the flags, and packs the directory.
func (c *templatePushCommand) newRequest(name, dir string) (*croftv1.PushTemplateRequest, error) {
	executorTags, err := parsePairs(c.executorTags)
	if err != nil {
		return nil, err
	}
	if err := inventory.ValidateName("template", name); err != nil {
		return nil, asUsageError(err)
	}
	engine := template.Engine{Name: template.EngineName(c.engineName), Version: c.engineVersion}
	// In a request, "any" drops the engine that the template has had. A template has no name for it.
	if engine.Name == template.AnyEngine {
		engine.Name = ""
	}
	if err := engine.Validate(); err != nil {
		return nil, asUsageError(err)
	}

	workdir := filepath.ToSlash(filepath.Clean(c.workdir))
	packed, err := packModule(dir, workdir)
	if err != nil {
		return nil, err
	}
	c.reportPacked(packed)
	return &croftv1.PushTemplateRequest{
		RequestId:    rand.Text(),
		Name:         name,
		Archive:      packed.Archive,
		Workdir:      workdir,
		Engine:       &croftv1.Engine{Name: c.engineName, Version: c.engineVersion},
		ExecutorTags: executorTags,
	}, nil
}

// reportImport prints the version of the template that a job has imported.
func (c *templatePushCommand) reportImport(ctx context.Context, importJob *croftv1.Job) error {
	nameAndVersion := importJob.GetTemplate()
	response, err := c.client.GetTemplate(ctx, &croftv1.GetTemplateRequest{Template: nameAndVersion})
	if err != nil {
		return err
	}
	imported := response.GetTemplate()

	// Without --engine, a version inherits the engine of the one before, which may be a surprise.
	engine := view.EngineText(imported.GetEngine())
	if engine != "" && c.engineName == "" {
		c.notef("Its engine is %s.", engine)
	}
	if imported.GetUsesWorkspace() {
		c.notef("It reads terraform.workspace, which a stack sets with --workspace.")
	}

	data := view.TemplateData(imported).With("job", importJob.GetId())
	return c.print(data, func() {
		variables := text.Count(len(imported.GetParameters()), "variable")
		c.linef("%s", nameAndVersion)
		c.notef("Template %s has version %d, with %s.", imported.GetName(), imported.GetVersion(), variables)
	})
}
