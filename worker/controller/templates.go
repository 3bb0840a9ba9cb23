package controller

import (
	"context"
	"io/fs"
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

// withUnpacked unpacks an archive in a scratch directory, for as long as use runs.
func (c *Controller) withUnpacked(packed []byte, use func(fs.FS) error) error {
	scratch, err := c.config.Dir.newScratchDir()
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = remove.All(string(scratch)) }()

	if err := archive.Unpack(packed, string(scratch)); err != nil {
		return err
	}
	return use(os.DirFS(string(scratch)))
}

// inspectTemplate unpacks a template and parses its files. It runs nothing of the template.
func (c *Controller) inspectTemplate(source template.Source) (template.Module, error) {
	var module template.Module
	err := c.withUnpacked(source.Archive, func(files fs.FS) error {
		var err error
		module, err = template.Inspect(files, source.Workdir, source.Engine.Name)
		if err != nil {
			// No later try would parse this template either, and an error would keep the other
			// templates from being inspected.
			c.logger().Warningf("a template cannot be read again, and stays as it was imported: %v", err)
		}
		return nil
	})
	return module, err
}
