package state

import (
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// A cloud of the type terraform makes each instance as a stack, from the template that its
// settings name. So that template must not go, or be replaced by an operator, while the cloud
// uses it.

// templateOfCloud returns the version of a template that a cloud makes its next instance from. It
// returns the zero row for a cloud of any other type.
func (t *tx) templateOfCloud(cloud inventory.Cloud) (templateRow, error) {
	if cloud.Type != stack.CloudType {
		return templateRow{}, nil
	}
	ref, err := template.ParseRef(cloud.Settings[stack.TemplateSetting])
	if err != nil {
		return templateRow{}, invalid(err)
	}
	return t.templateAt(ref)
}

// cloudUsingTemplate returns the name of a cloud that uses a version of a template, or "". A ref
// without a version stands for every version.
func (t *tx) cloudUsingTemplate(ref template.Ref) (string, error) {
	clouds, err := cloudColumns.All(t, `FROM clouds WHERE type = $1 ORDER BY name`, stack.CloudType)
	if err != nil {
		return "", err
	}
	for _, cloud := range clouds {
		used, err := t.templateOfCloud(cloud)
		if isDatabaseError(err) {
			return "", err
		}
		if err != nil {
			continue // A cloud whose template cannot be found uses none.
		}
		if used.Name == ref.Name && (ref.Version == 0 || ref.Version == used.Version) {
			return cloud.Name, nil
		}
	}
	return "", nil
}
