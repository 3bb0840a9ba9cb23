package template_test

import (
	"testing"

	"github.com/croftworks/croft/core/template"
)

func TestTheEngineOfAJobMeetsItsRequiredVersion(t *testing.T) {
	installed := []template.Engine{{Name: template.Tofu, Version: "1.8.2"}, {Name: template.Terraform, Version: "1.9.8"}}
	const asItWas, none = "tofu or terraform", "none"
	for _, c := range []struct {
		required  template.Constraint
		engine    template.EngineName
		downloads bool
		want      string
	}{
		{want: asItWas},
		{required: ">= 1.6", downloads: true, want: asItWas},
		{required: ">= 1.9", downloads: true, want: "terraform 1.9.8"},
		{required: "~> 1.8.0", downloads: true, want: "tofu 1.8.2"},
		{required: ">= 1.9", engine: template.Tofu, want: none},
		{required: ">= 1.9", engine: template.Tofu, downloads: true, want: "tofu " + template.Tofu.Tested()},
		{required: ">= 1.14", downloads: true, want: "terraform " + template.Terraform.Tested()},
		{required: "= 1.7.5", downloads: true, want: "terraform 1.7.5"},
		{required: "< 1.7", downloads: true, want: "terraform 1.6.0"},
		{required: "< 1.0", downloads: true, want: none},
	} {
		chosen, ok := c.required.Choose(template.Engine{Name: c.engine}, installed, c.downloads)
		got := chosen.String()
		if !ok {
			got = none
		}
		if got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
