package agent

import (
	"context"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/internal/remove"
)

// checkTemplates finds the secret variables that an earlier release has missed, before anybody can ask for them.
// If that fails, the controller starts all the same, and the next start goes on where this one stopped.
func (c *Controller) checkTemplates(ctx context.Context) error {
	if err := c.state.CompleteTemplates(ctx, c.inspectTemplate); err != nil {
		c.logs.GetLogger("croft.agent").Warningf("cannot look for secrets in the stored templates: %v", err)
	}
	return nil
}

// inspectTemplate only parses a template's files. It runs nothing of them.
func (c *Controller) inspectTemplate(source template.Source) (template.Module, error) {
	dir, err := os.MkdirTemp(string(c.config.Dir), snapshotPrefix)
	if err != nil {
		return template.Module{}, errors.Trace(err)
	}
	defer func() { _ = remove.All(dir) }()
	if err := archive.Unpack(source.Archive, dir); err != nil {
		return template.Module{}, err
	}
	module, err := template.Inspect(os.DirFS(dir), source.Workdir, source.Engine.Name)
	if err != nil {
		// No later try would read it either, and it must not keep the other templates from being checked.
		c.logs.GetLogger("croft.agent").Warningf("a template cannot be read again, and stays as it was imported: %v", err)
		return template.Module{}, nil
	}
	return module, nil
}
