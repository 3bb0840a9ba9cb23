package wire_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
)

func TestEachChangeOfAContainerProvisionerSurvivesTheWire(t *testing.T) {
	// The controller needs no tags of an instance.
	record := filled[provision.Record](t)
	record.Instance.Tags = nil
	observe := filled[provision.Observe](t)
	observe.Instance.Tags = nil
	// These two matter only for a sweep of the model's cloud, which no agent makes.
	sweep := filled[provision.Sweep](t)
	sweep.Began = time.Time{}
	sweep.UnlistedZones = nil

	begin := filled[provision.Begin](t)
	begin.EarlierCallsEnded = false // The attempts of containers are not counted.

	for _, change := range []provision.Change{
		record,
		observe,
		begin,
		filled[provision.Progress](t),
		filled[provision.Fail](t),
		filled[provision.Release](t),
		filled[provision.Destroyed](t),
		sweep,
	} {
		encoded, err := wire.EncodeChange(change)
		require.NoError(t, err)
		decoded, err := wire.DecodeChange(overTheWire(t, encoded))
		require.NoError(t, err)
		assert.Equal(t, change, decoded)
	}

	_, err := wire.DecodeChange(&croftv1.Change{Machine: "0"})
	assert.ErrorIs(t, err, errors.NotValid)
}

func TestAResultSurvivesTheWire(t *testing.T) {
	result := filled[provision.Result](t)
	result.Machine = &inventory.Machine{ID: "0/oci/1"}
	// No container has volumes, or a forge to reach.
	result.Params.Volumes = nil
	result.Params.Reaches = nil
	agent := &result.Params.Agent
	agent.Machine = result.Params.Machine
	agent.Proxy = launch.Proxy{} // A host gives its containers its own proxy.
	agent.Controller.Binaries[0].Version = ""

	assert.Equal(t, result, wire.DecodeResult(overTheWire(t, wire.EncodeResult(result))))
	assert.Empty(t, wire.DecodeResult(wire.EncodeResult(provision.Result{})).Params)
}

func TestKitsReportsAndLogLinesSurviveTheWire(t *testing.T) {
	kit := filled[work.Kit](t)
	kit.SecretEnv = nil // An agent gets those values in Masked.
	assert.Equal(t, kit, wire.DecodeKit(overTheWire(t, wire.EncodeKit(kit))))

	report := filled[inventory.Report](t)
	assert.Equal(t, report, wire.DecodeAgentReport(overTheWire(t, wire.EncodeAgentReport(report))))

	line := filled[work.Line](t)
	assert.Equal(t, line, wire.DecodeNumberedLogLine(overTheWire(t, wire.EncodeNumberedLogLine(line))))
}

func TestAnAgentsOwnMachineSurvivesTheWire(t *testing.T) {
	runPolicy, err := work.RunPolicyOptions.Decode(map[string]string{"drain-timeout": "7s"})
	require.NoError(t, err)
	self := filled[provision.Self](t)
	self.Machine = inventory.Machine{ID: "3", Pool: "web"}
	self.Instructions.RunPolicy = runPolicy

	decoded, err := wire.DecodeSelf(overTheWire(t, wire.EncodeSelf(self)))
	require.NoError(t, err)
	assert.Equal(t, self, decoded)
}

func TestAnAgentPassesOverWhatOnlyALaterControllerKnows(t *testing.T) {
	self, err := wire.DecodeSelf(&croftv1.GetSelfResponse{
		Terms:   map[string]string{"on-exit": "hibernate", "warm-up": "1m", "drain-timeout": "7s"},
		Machine: &croftv1.Record{Machine: &croftv1.Machine{Id: "3", Constraints: "cores=2 gpus=1"}},
	})
	require.NoError(t, err)
	assert.Equal(t, 7*time.Second, self.Instructions.DrainTimeout)
	assert.EqualValues(t, 2, self.Machine.Constraints.Cores)

	settings, err := wire.DecodeSettings(&croftv1.GetSettingsResponse{
		Config: map[string]string{"num-container-provision-workers": "5000", "sweep-interval": "9s", "colour": "red"},
	})
	require.NoError(t, err)
	assert.Equal(t, 9*time.Second, settings.Model.Config.SweepInterval)
	assert.Equal(t, config.Default().ContainerWorkers, settings.Model.Config.ContainerWorkers)
}
