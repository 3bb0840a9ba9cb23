package state

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// The API checks a cloud against its template before the transaction. These rules are checked again
// inside it, so that a template cannot go, or be replaced by an operator, while a cloud takes it.

// cloudTemplate returns the version of a template that a cloud makes its next instance of. It is
// the zero row for a cloud whose instances are no stacks.
func (t *tx) cloudTemplate(cloud inventory.Cloud) (templateRow, error) {
	if cloud.Type != stack.CloudType {
		return templateRow{}, nil
	}
	ref, err := template.ParseRef(cloud.Settings[stack.TemplateSetting])
	if err != nil {
		return templateRow{}, invalid(err)
	}
	return t.template(ref)
}

// cloudUsing returns the name of a cloud that uses a version of a template or, if ref has none, any version.
func (t *tx) cloudUsing(ref template.Ref) (string, error) {
	clouds, err := rows(t, cloudColumns, selectClouds+`WHERE type = $1 ORDER BY name`, stack.CloudType)
	if err != nil {
		return "", err
	}
	for _, cloud := range clouds {
		used, err := t.cloudTemplate(cloud)
		if errors.Is(err, errDatabase) {
			return "", err
		}
		if used.Name == ref.Name && (ref.Version == 0 || ref.Version == used.Version) {
			return cloud.Name, nil
		}
	}
	return "", nil
}
