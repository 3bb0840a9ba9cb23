package hardware_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs/internal/hardware"
)

func TestAConstraintThatIsNotSetIsNull(t *testing.T) {
	data, err := json.Marshal(hardware.RequestFor(launch.Params{}))
	require.NoError(t, err)
	want := `{"arch": null, "cores": null, "mem_mib": null, "root_disk_mib": null, "instance_type": null}`
	assert.JSONEq(t, want, string(data))
}

func TestARequestHasSizesInMiBAndTheChosenInstanceType(t *testing.T) {
	wanted, err := constraints.Parse("arch=arm64 cores=2 mem=4G root-disk=10G instance-type=small,big")
	require.NoError(t, err)

	data, err := json.Marshal(hardware.RequestFor(launch.Params{Constraints: wanted, InstanceType: "big"}))
	require.NoError(t, err)
	want := `{"arch": "arm64", "cores": 2, "mem_mib": 4096, "root_disk_mib": 10240, "instance_type": "big"}`
	assert.JSONEq(t, want, string(data))
}
