package terraform

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/text"
)

func TestASecretThatTheEngineTakesApartIsMaskedInEachPart(t *testing.T) {
	const inPlan, elsewhere = `{"key":"first-secret"}`, `{"project":"public-name"}`
	secrets := []string{inPlan, elsewhere}
	planJSON, err := json.Marshal(map[string]string{"input": inPlan})
	require.NoError(t, err)
	rendered := "\n  + key  = \"first-secret\"\n  + name = \"public-name\"\n"

	shown := PlanText([]byte(rendered), planJSON, secrets, text.NewMasker(secrets...).Mask)

	assert.Equal(t, "  + key  = \"***\"\n  + name = \"public-name\"\n", shown)
}

func TestOneLargeValueLeavesRoomForTheRestOfAPlansText(t *testing.T) {
	rendered := strings.Repeat("a", 2*maxDiffSize) + "\nthe rest\n"

	shown := PlanText([]byte(rendered), nil, nil, text.NewMasker().Mask)

	assert.Contains(t, shown, "more bytes are cut)\nthe rest\n")
}
