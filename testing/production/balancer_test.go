package production_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/testing/parts"
)

func TestAgentsAndClientsWorkThroughHAProxyAsTheManualSetsItUp(t *testing.T) {
	parts.Need(t, "haproxy", "jq", "curl")
	// The controllers must advertise the port long before HAProxy starts, and other tests run meanwhile.
	heldPort, err := parts.HoldPort()
	require.NoError(t, err)
	defer func() { _ = heldPort.Close() }()
	balancer := heldPort.Addr().String()
	c := newCluster(t, "--no-executor", "--advertise", balancer)
	first := c.homes[0]

	config := replaceOnce(t, manualExample(t, "docs/how-to/controllers.md", "haproxy"), "bind :443", "bind "+balancer)
	for i, h := range c.homes {
		config = replaceOnce(t, config, fmt.Sprintf("10.0.0.%d:17170", i+1), h.listenAddress)
	}
	assert.Contains(t, config, "fd-hard-limit", "a huge limit on open files would exhaust HAProxy's memory")
	require.NoError(t, heldPort.Close())
	parts.StartHAProxy(t, config, balancer)

	// The user's login has only the balancer's address, and so has each agent's user data.
	token := first.croft("token", "create", "ada", "--role=admin")
	login, err := api.ParseLogin(token)
	require.NoError(t, err)
	require.Equal(t, []string{balancer}, login.Addresses)
	user := newHome(t).withToken(token)

	instancesDir := t.TempDir()
	t.Cleanup(func() { uninstallAgents(t, instancesDir) })
	plugin := filepath.Join(parts.Root(), "examples/plugin/dircloud")
	user.croft("cloud", "add", "dirs", "--type=plugin", "program="+plugin, "dir="+instancesDir, "idempotent=true")
	user.croft("model", "add", "lab", "--cloud=dirs")
	user.croft("machine", "add", "-m", "lab", "-n", "3", "--wait")

	assertEachMachineAnswers := func() {
		t.Helper()
		for _, id := range []string{"0", "1", "2"} {
			// An agent whose controller has just gone needs a moment to connect again.
			poller.NoError(t, func() error {
				output, err := user.command("exec", "-m", "lab", id, "--", "sh", "-c", "echo $CROFT_MACHINE").CombinedOutput()
				if err != nil || strings.TrimSpace(string(output)) != id {
					return fmt.Errorf("exec on machine %s: %v: %s", id, err, output)
				}
				return nil
			})
		}
	}
	assertEachMachineAnswers()

	// One controller dies and one is stopped. The balancer must find the last.
	first.killController()
	c.homes[1].croft("down")
	assertEachMachineAnswers()
	for _, id := range []string{"0", "1", "2"} {
		assert.NotContainsf(t, user.croft("machine", "history", "-m", "lab", id), "down", "machine %s was taken for down", id)
	}
}

// replaceOnce replaces a text that must occur exactly once.
func replaceOnce(t *testing.T, text, old, replacement string) string {
	t.Helper()
	require.Equalf(t, 1, strings.Count(text, old), "how often %q is in:\n%s", old, text)
	return strings.Replace(text, old, replacement, 1)
}
