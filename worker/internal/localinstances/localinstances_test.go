package localinstances_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/internal/localinstances"
)

func TestOnlyTheOwnersInstancesOfATypeInUseAreDestroyed(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{})
	provider := simcloud.Provider{Cloud: cloud}
	owner := instance.Tags{instance.TagOwner: "0/sim"}
	cloud.Plant(owner)
	anothers := cloud.Plant(instance.Tags{instance.TagOwner: "1/sim"})
	host := localinstances.Host{Dir: t.TempDir()}

	require.NoError(t, host.Destroy(t.Context(), provider, owner))
	require.Len(t, cloud.Instances(), 2, "a type that has no directory is not asked")

	require.NoError(t, os.Mkdir(provider.Describe().Dir(host.Dir), 0o700))
	require.NoError(t, host.Destroy(t.Context(), provider, owner))
	require.Len(t, cloud.Instances(), 1)
	assert.Equal(t, anothers, cloud.Instances()[0].ID)
}

func TestAHostHasAnAgentOnlyForItsOwnPlatform(t *testing.T) {
	host := localinstances.Host{Executable: "/opt/croft"}
	path, err := host.AgentBinary(launch.Here())
	require.NoError(t, err)
	assert.Equal(t, "/opt/croft", path)

	_, err = host.AgentBinary(launch.Platform{OS: "plan9", Arch: "mips"})
	assert.ErrorContains(t, err, "and not for plan9/mips")
}
