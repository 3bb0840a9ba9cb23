package commands

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/archive"
)

func newTemplate(s *session) *cobra.Command {
	return group("template", "Manage the Terraform and OpenTofu modules that stacks use",
		newTemplatePush(s), newTemplateList(s), newTemplateShow(s), newTemplateRemove(s))
}

func newTemplatePush(s *session) *cobra.Command {
	var tags []string
	request := &croftv1.PushTemplateRequest{RequestId: rand.Text(), Engine: &croftv1.Engine{}}
	command := &cobra.Command{
		Use: "push NAME DIR", Short: "Upload a directory as a template's next version",
		Long: fmt.Sprintf(`Upload a directory as a template's next version, and wait until an executor has
read its variables. Stacks stay with the version that they have.

What .terraformignore names is left out, and so are .git, .terraform and state
files. A template has at most %d files, of %d MiB in all and %d MiB compressed.`,
			archive.MaxEntries, archive.MaxUnpacked>>20, template.MaxArchive>>20),
		Example: `  croft template push network ./network
  croft template push app . --workdir envs/prod --engine terraform --engine-version 1.15.5`,
		Args: takes(2, 2),
		RunE: s.remote(func(ctx context.Context, args []string) (err error) {
			request.Name, request.Workdir = args[0], filepath.ToSlash(filepath.Clean(request.GetWorkdir()))
			if request.ExecutorTags, err = parsePairs(tags); err != nil {
				return err
			}
			engine := template.Engine{Name: template.EngineName(request.GetEngine().GetName()), Version: request.GetEngine().GetVersion()}
			if engine.Name == template.AnyEngine {
				engine.Name = ""
			}
			if err := inventory.ValidateName("template", args[0]); err != nil {
				return usage(err)
			}
			if err := engine.Validate(); err != nil {
				return usage(err)
			}
			if request.Archive, err = s.pack(args[1], request.GetWorkdir()); err != nil {
				return err
			}
			return s.push(ctx, request)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&request.Workdir, "workdir", ".", "where the root module is, inside DIR")
	flags.StringVar(&request.Engine.Name, "engine", "", "tofu, terraform or any; else the engine and version that the template has had")
	flags.StringVar(&request.Engine.Version, "engine-version", "", "the exact version of that engine")
	flags.StringArrayVar(&tags, "executor-tag", nil, "KEY=VALUE: have an executor with this tag read it")
	_ = command.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions(text.Strings(template.EngineNames()), cobra.ShellCompDirectiveNoFileComp))
	return s.prints(s.timed(command))
}

func (s *session) pack(dir, workdir string) ([]byte, error) {
	if !filepath.IsLocal(workdir) {
		return nil, usagef("--workdir %s is not a path inside %s", workdir, dir)
	}
	if info, err := os.Stat(filepath.Join(dir, workdir)); err != nil || !info.IsDir() {
		return nil, errors.Errorf("there is no directory %s", filepath.Join(dir, workdir))
	}
	packed, err := archive.PackModule(dir)
	if err != nil {
		return nil, errors.Errorf("cannot pack %s: %v; to leave something out, name it in .terraformignore", dir, err)
	}
	if len(packed.States) > 0 {
		s.notef("%s", output.Plain("Left out "+text.Join(packed.States)+". A stack takes over a state with: croft stack state push NAME FILE"))
	}
	for _, warning := range packed.Warnings {
		s.warn(warning)
	}
	return packed.Archive, nil
}

func (s *session) push(ctx context.Context, request *croftv1.PushTemplateRequest) error {
	queued, err := s.client.PushTemplate(ctx, request)
	if err != nil {
		return err
	}
	imported, err := s.awaitJob(ctx, queued.GetJob())
	if err != nil {
		return err
	}
	if err := follow.Outcome(imported); err != nil {
		return errors.Errorf("cannot import template %s: %s", request.GetName(), imported.GetError())
	}
	response, err := s.client.GetTemplate(ctx, &croftv1.GetTemplateRequest{Template: imported.GetTemplate()})
	if err != nil {
		return err
	}
	t := response.GetTemplate()
	if kept := engineText(t.GetEngine()); kept != "" && request.GetEngine().GetName() == "" {
		s.notef("Its engine is %s.", kept)
	}
	if t.GetUsesWorkspace() {
		s.notef("It reads terraform.workspace, which a stack sets with --workspace.")
	}
	return s.print(templateData(t).With("job", queued.GetJob()), func() {
		s.linef("%s", imported.GetTemplate())
		s.notef("Template %s has version %d, with %s.", t.GetName(), t.GetVersion(), text.Count(len(t.GetParameters()), "variable"))
	})
}

// templateData has each default as a value, where the API has JSON text.
func templateData(t *croftv1.Template) output.Object {
	parameters := make([]output.Object, len(t.GetParameters()))
	for i, p := range t.GetParameters() {
		parameters[i] = output.Fields(p).With("default", jsonValue(p.GetDefaultJson())).Without("default_json")
	}
	return output.Fields(t).With("parameters", parameters)
}

func jsonValue(encoded string) json.RawMessage {
	return json.RawMessage(cmp.Or(encoded, "null"))
}

func engineText(e *croftv1.Engine) string {
	return strings.TrimSpace(e.GetName() + " " + e.GetVersion())
}

func newTemplateList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the newest version of each template", Example: "  croft template list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListTemplates(ctx, &croftv1.ListTemplatesRequest{})
			if err != nil {
				return err
			}
			return s.print(output.Object{"templates": each(response.GetTemplates(), templateData)}, func() {
				table := output.NewTable("TEMPLATE", "VERSION", "ENGINE", "VARIABLES", "MACHINES", "PUSHED")
				for _, t := range response.GetTemplates() {
					table.Row(t.GetName(), t.GetVersion(), cmp.Or(engineText(t.GetEngine()), "any"), len(t.GetParameters()), len(t.GetMachines()), formatTime(t.GetCreated()))
				}
				table.Print(s.out)
			})
		}),
	})
}

func newTemplateShow(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "show NAME[@VERSION]", Short: "Show a template and its variables", Example: "  croft template show network",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.templateNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			response, err := s.client.GetTemplate(ctx, &croftv1.GetTemplateRequest{Template: args[0]})
			if err != nil {
				return err
			}
			t := response.GetTemplate()
			return s.print(templateData(t).With("versions", response.GetVersions()), func() { s.printTemplate(t, response.GetVersions()) })
		}),
	})
}

func (s *session) printTemplate(t *croftv1.Template, versions []int32) {
	s.printFacts(
		"Template", fmt.Sprintf("%s@%d", t.GetName(), t.GetVersion()), "Versions", strings.Trim(fmt.Sprint(versions), "[]"),
		"Pushed", formatTime(t.GetCreated())+" by "+t.GetCreatedBy(), "Workdir", t.GetWorkdir(), "Engine", cmp.Or(engineText(t.GetEngine()), "any"),
		"Required version", t.GetRequiredVersion(), "Machines", strings.Join(t.GetMachines(), ", "), "Own backend", t.GetBackend())
	if len(t.GetParameters()) == 0 {
		return
	}
	s.linef("")
	table := output.NewTable("VARIABLE", "TYPE", "DEFAULT", "DESCRIPTION")
	for _, p := range t.GetParameters() {
		fallback := text.Line(p.GetDefaultJson())
		switch {
		case p.GetRequired() && p.GetSensitive():
			fallback = "(required, sensitive)"
		case p.GetRequired():
			fallback = "(required)"
		case p.GetSensitive():
			fallback = hiddenValue
		}
		table.Row(p.GetName(), text.Line(p.GetType()), fallback, text.Line(p.GetDescription()))
	}
	table.Print(s.out)
}

func newTemplateRemove(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME[@VERSION]", Short: "Remove a template, or one version, that no stack uses", Example: "  croft template remove network",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.templateNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			_, err := s.client.RemoveTemplate(ctx, &croftv1.RemoveTemplateRequest{Template: args[0]})
			return err
		}),
	}
}
