package environs_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/oci"
	"github.com/croftworks/croft/environs/plugin"
	"github.com/croftworks/croft/environs/process"
	"github.com/croftworks/croft/testing/brokertest"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestEveryBrokerKeepsTheContract(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds croft, and starts real instances")
	}
	croft := parts.Croft(t)
	controller := parts.ServeAgent(t, croft, nil)
	localParams := environs.OpenParams{AgentBinary: func(launch.Platform) (string, error) { return croft, nil }}

	t.Run("oci", func(t *testing.T) {
		parts.Need(t, "oci")
		brokertest.Run(t, brokertest.Config{Provider: oci.Provider{}, Open: localParams, Controller: controller})
	})
	t.Run("oci on a new runc", func(t *testing.T) {
		parts.Need(t, "oci")
		t.Setenv("PATH", parts.NewRunc(t)+":"+parts.Path())
		brokertest.Run(t, brokertest.Config{Provider: oci.Provider{}, Open: localParams, Controller: controller})
	})
	t.Run("process", func(t *testing.T) {
		brokertest.Run(t, brokertest.Config{Provider: process.Provider{}, Open: localParams, Controller: controller})
	})
	t.Run("plugin", func(t *testing.T) {
		parts.Need(t, "jq", "curl")
		settings := model.Settings{
			"program":    filepath.Join(parts.Root(), "examples", "plugin", "dircloud"),
			"dir":        t.TempDir(),
			"zones":      "a,b",
			"idempotent": "true",
		}
		brokertest.Run(t, brokertest.Config{
			Provider:   plugin.Provider{},
			Open:       environs.OpenParams{Config: environs.Config{Settings: settings}},
			Controller: controller,
		})
	})
}

func TestTheSimulatedCloudKeepsTheContract(t *testing.T) {
	config := simcloud.Config{
		Zones:         []string{"a", "b"},
		Latency:       5 * time.Millisecond,
		Lag:           20 * time.Millisecond,
		HonoursTokens: true,
	}
	brokertest.Run(t, brokertest.Config{Provider: simcloud.Provider{Cloud: simcloud.New(config)}, Lag: config.Lag})
}
