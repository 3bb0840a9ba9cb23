package fleet_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/fleet"
)

func TestThePublishedSchemaIsThatOfTheCode(t *testing.T) {
	published, err := os.ReadFile("../../docs/fleet.schema.json")
	require.NoError(t, err)
	generated, err := json.Marshal(fleet.JSONSchema())
	require.NoError(t, err)

	assert.JSONEq(t, string(published), string(generated), "docs/fleet.schema.json differs; run make generate")
}
