package preflight

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
)

// CloudUsingTemplate returns the name of a cloud that would make its next instance from a template,
// or "" if no cloud would. A reference without a version stands for every version.
func (c *Checker) CloudUsingTemplate(ctx context.Context, ref template.Ref) (string, error) {
	clouds, err := c.State.Clouds(ctx)
	if err != nil {
		return "", err
	}
	for _, cloud := range clouds {
		for _, named := range c.templatesNamedBy(cloud) {
			if named.Name == ref.Name && c.resolvesTo(ctx, named, ref) {
				return cloud.Name, nil
			}
		}
	}
	return "", nil
}

// templatesNamedBy returns the references to templates among a cloud's settings.
func (c *Checker) templatesNamedBy(cloud inventory.Cloud) []template.Ref {
	provider, err := c.Providers.Cloud(cloud.Type)
	if err != nil {
		// A cloud of a type that this program lacks starts nothing.
		return nil
	}
	var refs []template.Ref
	for _, setting := range provider.Describe().Settings {
		if setting.Refers != environs.Template {
			continue
		}
		if ref, err := template.ParseRef(cloud.Settings[setting.Name]); err == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}

// resolvesTo reports whether a cloud's reference, which without a version means the latest, now
// leads to a version that wanted stands for.
func (c *Checker) resolvesTo(ctx context.Context, named, wanted template.Ref) bool {
	used, _, err := c.State.Template(ctx, named)
	if err != nil {
		return false
	}
	return wanted.Version == 0 || wanted == used.Ref
}
