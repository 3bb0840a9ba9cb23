package tfe

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/text"
)

func TestARedactedPlanHasNoSecretAndStillShowsWhatChanges(t *testing.T) {
	const planJSON = `{"format_version": "1.2", "variables": {"key": {"value": "in-a-variable"}},
		"resource_changes": [{"address": "vm.a[\"known-secret\"]", "index": "known-secret", "type": "vm", "provider_name": "p", "change": {
			"actions": ["update"],
			"before": {"same": "marked-same", "list": [{"key": "marked-old"}], "note": "a known-secret", "id": 12345678901234567890},
			"after":  {"same": "marked-same", "list": [{"key": "marked-new"}]},
			"before_sensitive": {"same": true, "list": [{"key": true}]}, "after_sensitive": {"same": true}}}],
		"output_changes": {"o": {"actions": ["create"], "after": "marked-output", "after_sensitive": true}}}`

	redacted, err := redactPlan([]byte(planJSON), text.NewMasker("known-secret"))
	require.NoError(t, err)
	assert.NotRegexp(t, "marked-|known-secret|in-a-variable", string(redacted))
	assert.Contains(t, string(redacted), "12345678901234567890")

	var plan redactedPlan
	require.NoError(t, json.Unmarshal(redacted, &plan))
	changed := plan.ResourceChanges[0].Change
	assert.Equal(t, fieldOf(changed.Before, "same"), fieldOf(changed.After, "same"))
	assert.NotEqual(t, fieldOf(changed.Before, "list"), fieldOf(changed.After, "list"))
	assert.Len(t, plan.Providers["p"].ResourceSchemas["vm"].Block.Attributes, 4)
}
