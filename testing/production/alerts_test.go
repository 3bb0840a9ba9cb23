package production_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestEachAlertRuleIsValidAndFires(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"check", "rules", "alerts.yaml"}, {"test", "rules", "alerts_test.yaml"}} {
		promtool := parts.Command(t, "promtool", args...)
		promtool.Dir = filepath.Join(parts.Root(), "examples/monitoring")
		output, err := promtool.CombinedOutput()
		require.NoErrorf(t, err, "promtool %v:\n%s", args, output)
	}

	rules := readRepositoryFile(t, "examples/monitoring/alerts.yaml")
	tests := readRepositoryFile(t, "examples/monitoring/alerts_test.yaml")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Containsf(t, tests, `alertname="`+alert[1]+`"`, "no test has %s fire", alert[1])
	}
}
