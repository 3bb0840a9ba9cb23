package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionAndSchemaNeedNoHome(t *testing.T) {
	home := useNewHome(t)

	assert.Contains(t, mustRun(t, "version --format json").stdout, `"version": "`+version+`"`)
	assert.Contains(t, mustRun(t, "schema").stdout, `"$schema"`)
	assert.NoDirExists(t, string(home))
}
