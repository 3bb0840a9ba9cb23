package access_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
)

func TestATokenSeesEveryModelUnlessItNamesSome(t *testing.T) {
	assert.True(t, access.Token{}.Sees("prod"))

	limited := access.Token{Models: []string{"ci"}}
	assert.True(t, limited.Sees("ci"))
	assert.False(t, limited.Sees("prod"))
}

func TestAUserMayCreateOnlyATokenThatMakesSense(t *testing.T) {
	models := func(count int) []string { return slices.Repeat([]string{"ci"}, count) }
	tags := job.Tags{"site": "lab"}

	assert.NoError(t, access.Token{Name: "ada", Role: access.Viewer, Models: models(100)}.Validate())
	assert.NoError(t, access.Token{Name: "lab", Role: access.Executor, Tags: tags}.Validate())

	tokensByError := map[string]access.Token{
		"choose from admin, operator, planner, viewer, member, executor": {Name: "ada", Role: "root"},
		"only an executor's token has tags":                              {Name: "ada", Role: access.Admin, Tags: tags},
		"limited by its tags":                                            {Name: "lab", Role: access.Executor, Models: models(1)},
		"at most 100 models":                                             {Name: "ada", Role: access.Viewer, Models: models(101)},
		`"admin" is the controller's own`:                                {Name: "admin", Role: access.Admin},
		`"built-in" is the controller's own`:                             {Name: "built-in", Role: access.Executor},
		"not a valid model name":                                         {Name: "ada", Role: access.Viewer, Models: []string{"9"}},
		"not a valid token name":                                         {Name: "a b", Role: access.Viewer},
		"is not a tag":                                                   {Name: "lab", Role: access.Executor, Tags: job.Tags{"a": ""}},
	}
	for want, token := range tokensByError {
		assert.ErrorContains(t, token.Validate(), want)
	}
}
