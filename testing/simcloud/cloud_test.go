package simcloud_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/simcloud"
)

func open(t *testing.T, provider simcloud.Provider) environs.Environ {
	environ, err := provider.Open(environs.OpenParams{})
	require.NoError(t, err)
	return environ
}

func start(t *testing.T, environ environs.Environ, token instance.Token) instance.ID {
	params := launch.Params{Token: token, Tags: instance.Tags{instance.TagToken: string(token)}}
	started, err := environ.StartInstance(t.Context(), params)
	require.NoError(t, err)
	return started.ID
}

func TestAListShowsWhatExistedOneLagAgo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := simcloud.New(simcloud.Config{Lag: time.Minute})
		environ := open(t, simcloud.Provider{Cloud: cloud})
		listedAfter := func(wait time.Duration) []instance.Instance {
			time.Sleep(wait)
			listed, err := environ.Instances(t.Context())
			require.NoError(t, err)
			return listed
		}

		id := start(t, environ, "a")
		assert.Empty(t, listedAfter(time.Minute-time.Nanosecond))
		assert.Len(t, listedAfter(time.Nanosecond), 1)

		cloud.Vanish(id)
		assert.Len(t, listedAfter(time.Minute-time.Nanosecond), 1)
		assert.Empty(t, listedAfter(time.Nanosecond))
	})
}

func TestARepeatedStartReturnsTheSameInstanceOnlyIfTokensAreHonoured(t *testing.T) {
	for _, honoured := range []bool{false, true} {
		environ := open(t, simcloud.Provider{Cloud: simcloud.New(simcloud.Config{HonoursTokens: honoured})})
		first := start(t, environ, "a")
		second := start(t, environ, "a")
		assert.Equal(t, honoured, first == second)
	}
}

func TestContainersEndWithTheirHostAndDoNotPassToOneWithItsID(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{ReusesIDs: true})
	environ := open(t, simcloud.Provider{Cloud: cloud})
	host := start(t, environ, "old host")
	onOldHost := open(t, simcloud.Provider{Cloud: cloud, Host: host})
	start(t, onOldHost, "container")
	require.Len(t, cloud.Instances(), 2)

	cloud.Vanish(host)
	assert.Empty(t, cloud.Instances())

	assert.Equal(t, host, start(t, environ, "new host"))
	start(t, onOldHost, "late container")
	assert.Len(t, cloud.Instances(), 1)
	assert.True(t, cloud.Had(host, "old host"))
	assert.False(t, cloud.Had(host, "container"))
}

func TestARefusedCallIsCountedAndHasNoEffect(t *testing.T) {
	refusal := errors.New("full")
	cloud := simcloud.New(simcloud.Config{})
	cloud.SetFault(simcloud.Refuse(simcloud.Start, func(simcloud.Call) error { return refusal }))

	_, err := open(t, simcloud.Provider{Cloud: cloud}).StartInstance(t.Context(), launch.Params{})
	assert.ErrorIs(t, err, refusal)
	assert.Empty(t, cloud.Instances())
	assert.Equal(t, 1, cloud.Calls(simcloud.Start))
	assert.Zero(t, cloud.Starting())
}

func TestAnUnlistedZoneIsLeftOutOfTheList(t *testing.T) {
	unlisted := &environs.Unlisted{Zones: []string{"a"}}
	zoneAIsDown := simcloud.On(simcloud.List, func(_ context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		return unlisted
	})
	environ := open(t, simcloud.Provider{Cloud: simcloud.New(simcloud.Config{Fault: zoneAIsDown})})
	for _, zone := range []string{"a", "b"} {
		_, err := environ.StartInstance(t.Context(), launch.Params{Zone: zone})
		require.NoError(t, err)
	}

	listed, err := environ.Instances(t.Context())
	assert.ErrorIs(t, err, unlisted)
	assert.Equal(t, []instance.Instance{{ID: simcloud.FirstID(2), Zone: "b"}}, listed)
}

func TestOnlyACloudThatBootsRevivesInstances(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{})
	assert.NotImplements(t, (*environs.Reviver)(nil), open(t, simcloud.Provider{Cloud: cloud}))

	cloud.Configure(func(config *simcloud.Config) { config.Boots = true })
	id := cloud.Plant(nil)
	cloud.SetPower(id, instance.Off)
	require.NoError(t, open(t, simcloud.Provider{Cloud: cloud}).(environs.Reviver).Revive(t.Context(), id))
	assert.Equal(t, instance.On, cloud.Instances()[0].Power)
}
