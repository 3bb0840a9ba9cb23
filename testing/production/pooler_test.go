package production_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestControllersWorkBehindPgBouncerAsTheManualSetsItUp(t *testing.T) {
	t.Parallel()
	postgres := parts.NewPostgres(t)
	settings := strings.TrimPrefix(manualExample(t, "docs/how-to/controllers.md", "ini"), "[pgbouncer]\n")
	c := newClusterOn(t, postgres, postgres.NewPooledDatabase(t, settings), "--no-executor")
	first := c.homes[0]
	second := c.homes[1]
	third := c.homes[2]

	// The third controller's workers must hear of what the second writes, and the other way round.
	first.croft("cloud", "add", "there", "--type=process", "--controller", third.controllerName())
	first.croft("model", "add", "lab", "--cloud=there")
	second.croft("machine", "add", "-m", "lab", "--wait")
	assert.Equal(t, "hello", first.croft("exec", "-m", "lab", "0", "--", "echo", "hello"))

	// A controller that comes back is given sessions that others have used.
	second.killController()
	second.up()
	second.croft("machine", "remove", "-m", "lab", "0", "--yes", "--wait")
}

func TestAControllerRefusesPgBouncerInAModeThatCannotWork(t *testing.T) {
	t.Parallel()
	postgres := parts.NewPostgres(t)
	h := newHome(t)
	for _, mode := range []string{"transaction", "statement"} {
		databaseURL := postgres.NewPooledDatabase(t, "pool_mode = "+mode)
		port, err := parts.FreePort()
		require.NoError(t, err)

		up := h.command("up", "--no-executor", "--listen=127.0.0.1:"+port, "--database", databaseURL)
		output, err := up.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "its pooler is in transaction or statement mode")
		assert.Contains(t, string(output), "pool_mode=session")
	}
}
