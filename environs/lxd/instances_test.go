package lxd

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/canonical/lxd/shared/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/property"
)

const (
	testToken = "0123456789abcdefghijklmnop"
	testName  = "web-0-" + testToken
)

// newContainer returns a finished container of Croft's on the cluster member "m1".
func newContainer(id string, status api.StatusCode) api.InstanceFull {
	return api.InstanceFull{Instance: api.Instance{
		Name:       testName,
		StatusCode: status,
		Location:   "m1",
		Config: map[string]string{
			"user.croft.tags":      `{"team": "web"}`,
			"user.croft.id":        id,
			"user.croft.installed": "true",
		},
	}}
}

func TestAContainersNameFitsLXDAndItsIDLeadsBackToIt(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		length := 1 + random.IntN(80)
		name := containerName(launch.Params{Name: strings.Repeat("n", length), Token: testToken})
		assert.Len(t, name, min(length+len("-"+testToken), 63))
		assert.True(t, endsInToken(name))

		s := &server{name: property.Pick(random, "", "a", "rack-1.b")}
		gotServer, gotName := splitID(s.instanceID(name))
		assert.Equal(t, s.name, gotServer)
		assert.Equal(t, name, gotName)
	})
}

func TestAZoneIsTheServersNameOrTheClustersMember(t *testing.T) {
	standalone := connection{server: &server{}}
	assert.Empty(t, standalone.convertContainer(newContainer(testName, api.Running)).Zone)

	cluster := connection{server: &server{}, info: api.ServerEnvironment{ServerClustered: true}}
	assert.Equal(t, "m1", cluster.convertContainer(newContainer(testName, api.Running)).Zone)

	named := connection{server: &server{name: "a"}}
	want := instance.Instance{ID: "a:" + testName, Tags: instance.Tags{"team": "web"}, Zone: "a"}
	assert.Equal(t, want, named.convertContainer(newContainer("a:"+testName, api.Running)))
}

func TestAContainerIsUnfinishedUntilItsAgentIsInstalled(t *testing.T) {
	conn := connection{server: &server{}}
	for status, want := range map[api.StatusCode]instance.Power{
		api.Running: instance.On,
		api.Stopped: instance.Off,
		api.Frozen:  instance.Off,
	} {
		container := newContainer(testName, status)
		assert.Equal(t, want, conn.convertContainer(container).Power)
		delete(container.Config, "user.croft.installed")
		assert.Equal(t, instance.Unfinished, conn.convertContainer(container).Power)
	}
}

func TestOnlyGlobalAddressesAreReported(t *testing.T) {
	state := &api.InstanceState{Network: map[string]api.InstanceStateNetwork{
		"lo":   {Addresses: []api.InstanceStateNetworkAddress{{Address: "127.0.0.1", Scope: "local"}}},
		"eth1": {Addresses: []api.InstanceStateNetworkAddress{{Address: "10.0.0.1", Scope: "global"}}},
		"eth0": {Addresses: []api.InstanceStateNetworkAddress{
			{Address: "fe80::1", Scope: "link"},
			{Address: "192.0.2.7", Scope: "global"},
		}},
	}}
	assert.Equal(t, []string{"192.0.2.7", "10.0.0.1"}, globalAddresses(state))
}

func TestACopyAndAStrangersContainerAreNotListed(t *testing.T) {
	copied := newContainer(testName, api.Running)
	copied.Name = "backup"
	damaged := newContainer(testName, api.Running)
	damaged.Config["user.croft.tags"] = "{"
	strangers := api.InstanceFull{Instance: api.Instance{Name: "db-1", StatusCode: api.Error}}

	listed, err := connection{server: &server{}}.convertList([]api.InstanceFull{copied, damaged, strangers})
	require.NoError(t, err)
	assert.Empty(t, listed)
}

func TestAContainerThatLXDCannotReadLeavesItsZoneUnlisted(t *testing.T) {
	conn := connection{server: &server{}, info: api.ServerEnvironment{ServerClustered: true}}
	unreadable := api.InstanceFull{Instance: api.Instance{Name: "db-" + testToken, StatusCode: api.Error, Location: "m2"}}

	listed, err := conn.convertList([]api.InstanceFull{unreadable, newContainer(testName, api.Error)})
	assert.Len(t, listed, 1)
	var unlisted *environs.Unlisted
	require.ErrorAs(t, err, &unlisted)
	assert.Equal(t, []string{"m2"}, unlisted.Zones)
}

func TestAServerThatFailsIsAnUnlistedZoneUnlessAllFail(t *testing.T) {
	up := serverListing{server: &server{name: "a"}, instances: []instance.Instance{{ID: "a:web"}}}
	down := serverListing{server: &server{name: "b"}, err: errors.New("refused")}
	var unlisted *environs.Unlisted

	listed, err := mergeListings([]serverListing{up, up})
	require.NoError(t, err)
	assert.Len(t, listed, 2)

	listed, err = mergeListings([]serverListing{up, down})
	assert.Equal(t, up.instances, listed)
	assert.EqualError(t, err, "server b: refused")
	require.ErrorAs(t, err, &unlisted)
	assert.Equal(t, []string{"b"}, unlisted.Zones)

	_, err = mergeListings([]serverListing{down, down})
	assert.EqualError(t, err, "server b: refused")
	assert.NotErrorAs(t, err, &unlisted)
}

func TestOneServersPartialListDoesNotPassForTheWholeClouds(t *testing.T) {
	down := serverListing{server: &server{name: "a"}, err: errors.New("refused")}
	partial := serverListing{
		server:    &server{name: "b"},
		instances: []instance.Instance{{ID: "b:web"}},
		err:       &environs.Unlisted{Zones: []string{"b"}},
	}

	listed, err := mergeListings([]serverListing{down, partial})
	assert.Equal(t, partial.instances, listed)
	var unlisted *environs.Unlisted
	require.ErrorAs(t, err, &unlisted)
	assert.Equal(t, []string{"a", "b"}, unlisted.Zones)
}

func TestAnAbandonedCreationIsListedUntilLXDListsIt(t *testing.T) {
	var abandoned abandonedCreations
	unfinished := instance.Instance{ID: "web", Power: instance.Unfinished}
	abandoned.add(unfinished)
	abandoned.add(instance.Instance{ID: "destroyed"})
	abandoned.forget("destroyed")
	assert.Equal(t, []instance.Instance{unfinished}, abandoned.addUnlisted(nil))

	fromLXD := []instance.Instance{{ID: "web"}}
	assert.Equal(t, fromLXD, abandoned.addUnlisted(fromLXD))
	assert.Empty(t, abandoned.addUnlisted(nil))
}

func TestOnlyAnUnfinishedTaskOnTheSameContainerIsChangingIt(t *testing.T) {
	for _, test := range []struct {
		class  string
		status api.StatusCode
		url    string
		want   bool
	}{
		{class: "task", status: api.Running, url: "/1.0/instances/web", want: true},
		{class: "task", status: api.Pending, url: "/1.0/instances/web?project=lab", want: true},
		{class: "task", status: api.Running, url: "/1.0/instances/web-2"},
		{class: "task", status: api.Success, url: "/1.0/instances/web"},
		{class: "websocket", status: api.Running, url: "/1.0/instances/web"},
	} {
		resources := map[string][]string{"instances": {test.url}}
		op := api.Operation{Class: test.class, StatusCode: test.status, Resources: resources}
		assert.Equal(t, test.want, isChanging(op, "web"), "%+v", test)
	}
}

func TestEachReleaseOfLXDNamesAnOperationsContainerInItsOwnWay(t *testing.T) {
	const web = "/1.0/instances/web?project=lab"
	for name, op := range map[string]api.Operation{
		"a start in 6.7": {Resources: map[string][]string{"instance": {web}}},
		"a creation in 6.7": {
			Resources: map[string][]string{"project": {"/1.0/projects/other"}},
			Metadata:  map[string]any{"entity_url": web},
		},
		"anything in 6.8":   {Metadata: map[string]any{"entity_url": web}},
		"a snapshot in 6.8": {Metadata: map[string]any{"entity_url": "/1.0/instances/web/snapshots/other"}},
		"a rename in 6.8":   {Metadata: map[string]any{"entity_url": "/1.0/instances/new", "original_entity_url": web}},
	} {
		op.Class = api.OperationClassTask
		op.StatusCode = api.Running
		assert.True(t, isChanging(op, "web"), name)
		assert.False(t, isChanging(op, "other"), name)
	}
}
