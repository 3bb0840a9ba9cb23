package terraform

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAJobsTokenIsSetForEachSpellingOfItsControllers(t *testing.T) {
	names := tokenVariables([]string{"127.0.0.1:17170", "my-croft.example.com:443", "127.0.0.1:17170"})
	assert.Equal(t, []string{"TF_TOKEN_127_0_0_1:17170", "TF_TOKEN_localhost:17170", "TF_TOKEN_my__croft_example_com"}, names)
}
