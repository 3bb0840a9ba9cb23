package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
)

func newTemplateCommand(s *session) *cobra.Command {
	return newGroup("template", "Manage the Terraform and OpenTofu modules that stacks use",
		newTemplatePushCommand(s),
		newTemplateListCommand(s),
		newTemplateShowCommand(s),
		newTemplateRemoveCommand(s),
	)
}

func newTemplateListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the newest version of each template",
		Example: "  croft template list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listTemplates),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listTemplates(ctx context.Context, _ []string) error {
	response, err := s.client.ListTemplates(ctx, &croftv1.ListTemplatesRequest{})
	if err != nil {
		return err
	}
	templates := response.GetTemplates()
	return s.print(view.TemplatesData(templates), func() { view.Templates(s.stdout, templates) })
}

func newTemplateShowCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "show NAME[@VERSION]",
		Short:             "Show a template and its variables",
		Example:           "  croft template show network",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.templateNames),
		RunE:              s.withController(s.showTemplate),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showTemplate(ctx context.Context, args []string) error {
	response, err := s.client.GetTemplate(ctx, &croftv1.GetTemplateRequest{Template: args[0]})
	if err != nil {
		return err
	}
	template := response.GetTemplate()
	versions := response.GetVersions()
	data := view.TemplateData(template).With("versions", versions)
	return s.print(data, func() { view.Template(s.stdout, template, versions) })
}

func newTemplateRemoveCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME[@VERSION]",
		Short:             "Remove a template, or one version, that no stack uses",
		Example:           "  croft template remove network",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.templateNames),
		RunE:              s.withController(s.removeTemplate),
	}
}

func (s *session) removeTemplate(ctx context.Context, args []string) error {
	_, err := s.client.RemoveTemplate(ctx, &croftv1.RemoveTemplateRequest{Template: args[0]})
	return err
}
