package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// A checkedModule is a stored module, and whether CheckSensitive has been through it.
type checkedModule struct {
	template.Module
	Checked bool `json:"sensitive_checked"`
}

// CheckSensitive has inspect read each template that it has not read before, and makes sensitive
// the variables that are so in what it returns. The executors of release 0.1.0 did not take an
// ephemeral variable for a secret, so the templates that they imported would go on showing its value.
func (st *State) CheckSensitive(ctx context.Context, inspect func(template.Source) (template.Module, error)) error {
	all, err := reads(ctx, st, func(t *tx) ([]templateRow, error) { return t.templates(`ORDER BY id`) })
	if err != nil {
		return err
	}
	for _, row := range all {
		var module checkedModule
		if err := st.keys.unsealJSON(modulePlace(row.id), row.sealed, &module); err != nil {
			return err
		}
		if module.Checked || !slices.ContainsFunc(module.Parameters, func(p template.Parameter) bool { return !p.Sensitive }) {
			continue
		}
		archive, err := reads(ctx, st, func(t *tx) ([]byte, error) { return t.archive(row.id) })
		if err != nil {
			return err
		}
		found, err := inspect(template.Source{Archive: archive, Workdir: row.Workdir, Engine: row.Engine})
		if err != nil {
			return err
		}
		for i, p := range module.Parameters {
			module.Parameters[i].Sensitive = p.Sensitive || isSensitive(found, p.Name)
		}
		module.Checked = true
		if err := st.saveModule(ctx, row.id, module); err != nil {
			return err
		}
	}
	return nil
}

func (st *State) saveModule(ctx context.Context, id job.ID, module checkedModule) error {
	return st.write(ctx, func(t *tx) error {
		return t.exec(`UPDATE templates SET module = $2 WHERE id = $1`, id, st.keys.sealJSON(modulePlace(id), module))
	})
}
