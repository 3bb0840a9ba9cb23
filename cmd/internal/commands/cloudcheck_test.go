package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
)

func TestCloudMustPassSomeRuleAndFailNone(t *testing.T) {
	check := func(results ...string) error {
		rules := mapSlice(results, func(result string) *croftv1.CheckCloudResponse {
			return &croftv1.CheckCloudResponse{Result: result}
		})
		return cloudCheckError("lab", rules)
	}

	assert.NoError(t, check("passed", "skipped"))
	assert.EqualError(t, check("passed", "failed"), "cloud lab breaks 1 rule")
	assert.EqualError(t, check("failed", "failed"), "cloud lab breaks 2 rules")
	assert.EqualError(t, check("skipped"), "cloud lab has no room for an instance, so nothing was tested")
}
