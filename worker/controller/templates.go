package controller

import (
	"context"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/internal/remove"
)

// completeTemplates finds the secret variables of templates that were imported by a release which
// missed some. It runs before the API is served, so that nobody can ask for those values first.
// If it fails, the controller starts all the same, and the next start goes on with the rest.
func (c *Controller) completeTemplates(ctx context.Context) {
	if err := c.state.CompleteTemplates(ctx, c.inspectTemplate); err != nil {
		c.logger().Warningf("cannot look for secrets in the stored templates: %v", err)
	}
}

// inspectTemplate unpacks a template and parses its files. It runs nothing of the template.
func (c *Controller) inspectTemplate(source template.Source) (template.Module, error) {
	scratch, err := c.config.Dir.newScratchDir()
	if err != nil {
		return template.Module{}, errors.Trace(err)
	}
	defer func() { _ = remove.All(string(scratch)) }()
	if err := archive.Unpack(source.Archive, string(scratch)); err != nil {
		return template.Module{}, err
	}

	module, err := template.Inspect(os.DirFS(string(scratch)), source.Workdir, source.Engine.Name)
	if err != nil {
		// No later try would parse this template either, and an error would keep the other
		// templates from being inspected.
		c.logger().Warningf("a template cannot be read again, and stays as it was imported: %v", err)
		return template.Module{}, nil
	}
	return module, nil
}
