package tfe

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAJobsTextCanNeitherEndItsLogNorHideFromAnEngine(t *testing.T) {
	assert.Equal(t, "a b [2J\tc\n", asText("a\x03b\x1b[2J\tc"))

	for line := range strings.Lines(asText("  {\"type\": \"planned_change\"}\nnull")) {
		assert.False(t, json.Valid([]byte(line)), line)
	}
}
