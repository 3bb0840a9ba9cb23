package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/template"
)

func TestAConstraintAllowsOnlyAVersionThatIsKnownToMeetIt(t *testing.T) {
	assert.True(t, template.Constraint("").Allows(tofu("")))
	assert.True(t, template.Constraint(">= 1.9").Allows(tofu("1.9.0-rc1")))
	assert.False(t, template.Constraint(">= 1.9").Allows(tofu("1.8.9")))
	assert.False(t, template.Constraint(">= 1.9").Allows(tofu("")))
	assert.False(t, template.Constraint("newest").Allows(tofu("1.9.0")))
}

func TestTheEngineOfAJobMeetsItsRequiredVersion(t *testing.T) {
	installed := []template.Engine{tofu("1.8.2"), terraform("1.9.8")}
	tests := map[string]struct {
		required    template.Constraint
		wanted      template.Engine
		canDownload bool

		want     template.Engine
		wantNone bool
	}{
		"no constraint leaves the choice open":  {},
		"so does one that allows every pick":    {required: ">= 1.6", canDownload: true},
		"an installed engine beats a download":  {required: ">= 1.9", canDownload: true, want: terraform("1.9.8")},
		"the first installed one that fits":     {required: "~> 1.8.0", canDownload: true, want: tofu("1.8.2")},
		"the wanted engine is too old":          {required: ">= 1.9", wanted: tofu(""), wantNone: true},
		"the wanted version is not installed":   {wanted: tofu("1.7.0"), wantNone: true},
		"the wanted version can be downloaded":  {wanted: tofu("1.7.0"), canDownload: true, want: tofu("1.7.0")},
		"a version that the constraint names":   {required: "= 1.7.5", canDownload: true, want: terraform("1.7.5")},
		"the newest first release that fits":    {required: "< 1.7", canDownload: true, want: terraform("1.6.0")},
		"only versions that Croft does not run": {required: "< 1.0", canDownload: true, wantNone: true},
		"the wanted version is not allowed": {
			required: "> 1.7", wanted: tofu("1.7.0"), canDownload: true,
			wantNone: true,
		},
		"the tested version of the wanted engine": {
			required: ">= 1.9", wanted: tofu(""), canDownload: true,
			want: tofu(template.Tofu.Tested()),
		},
		"the tested version of the other engine": {
			required: ">= 1.14", canDownload: true,
			want: terraform(template.Terraform.Tested()),
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			chosen, ok := test.required.Choose(test.wanted, installed, test.canDownload)
			assert.Equal(t, !test.wantNone, ok)
			if ok {
				assert.Equal(t, test.want, chosen)
			}
		})
	}
}
