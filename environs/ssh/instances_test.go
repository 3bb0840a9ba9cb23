package ssh

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

const testToken = "0123456789abcdefghijklmnop"

var testClaim = instance.Tags{instance.TagToken: testToken, "croft-host": "root@old-name"}

func hostNamed(name string) enlist.Host { return enlist.Host{User: "ops", Name: name} }

func TestAnInstanceKeepsTheIDUnderWhichItsHostWasClaimed(t *testing.T) {
	inst := instanceOn(hostNamed("new-name"), testClaim)
	assert.Equal(t, instance.Instance{
		ID:        "root@old-name/" + testToken,
		Tags:      testClaim,
		Zone:      "new-name",
		Addresses: []string{"new-name"},
	}, inst)

	claimedAs, token, ok := parseID(inst.ID)
	require.True(t, ok)
	assert.Equal(t, enlist.Host{User: "root", Name: "old-name"}, claimedAs)
	assert.EqualValues(t, testToken, token)
}

func TestAnIDNeedsAHostAndAToken(t *testing.T) {
	for _, id := range []instance.ID{"", "root@edge", "root@edge/short", "/" + testToken} {
		_, _, ok := parseID(id)
		assert.False(t, ok, id)
	}
}

func TestAHostIsFoundByItsNameOrByItsClaimOrAsItWasClaimed(t *testing.T) {
	c := &cloud{hosts: []enlist.Host{hostNamed("a"), hostNamed("b")}}
	reports := func() []hostReport {
		return []hostReport{{host: hostNamed("a")}, {host: hostNamed("b"), facts: enlist.Facts{Claim: testClaim}}}
	}
	gone := enlist.Host{User: "root", Name: "old-name"}

	assert.Equal(t, hostNamed("a"), c.currentHost(enlist.Host{User: "root", Name: "a"}, testToken, nil))
	assert.Equal(t, hostNamed("b"), c.currentHost(gone, testToken, reports))
	assert.Equal(t, gone, c.currentHost(gone, "another", reports))
}

func TestEachClaimIsListedOnceAndIsUnfinishedUntilInstalled(t *testing.T) {
	installed := enlist.Facts{Claim: testClaim, Installed: true}
	listed, err := listFromReports([]hostReport{
		{host: hostNamed("free")},
		{host: hostNamed("a"), facts: installed},
		{host: hostNamed("alias-of-a"), facts: installed},
		{host: hostNamed("b"), facts: enlist.Facts{Claim: instance.Tags{instance.TagToken: "other"}}},
	})
	require.NoError(t, err)
	require.Len(t, listed, 2)
	assert.Equal(t, "a", listed[0].Zone)
	assert.Equal(t, instance.On, listed[0].Power)
	assert.Equal(t, instance.ID("ops@b/other"), listed[1].ID)
	assert.Equal(t, instance.Unfinished, listed[1].Power)
}

func TestAHostThatFailsIsUnlistedUnlessAllRefuseTheLogin(t *testing.T) {
	up := hostReport{host: hostNamed("up"), facts: enlist.Facts{Claim: testClaim}}
	down := hostReport{host: hostNamed("down"), err: errUnreachable}
	refusing := hostReport{host: hostNamed("refusing"), err: errLoginRefused}
	var unlisted *environs.Unlisted

	listed, err := listFromReports([]hostReport{up, refusing})
	assert.Len(t, listed, 1)
	assert.EqualError(t, err, "the host refuses the login")
	require.ErrorAs(t, err, &unlisted)
	assert.Equal(t, []string{"refusing"}, unlisted.Zones)

	_, err = listFromReports([]hostReport{refusing, down})
	assert.EqualError(t, err, "no answer from refusing, down: the host does not answer")
	assert.ErrorAs(t, err, &unlisted)

	_, err = listFromReports([]hostReport{refusing, refusing})
	assert.Equal(t, environs.Credential, environs.Classify(err).Kind)
	assert.False(t, errors.HasType[*environs.Unlisted](err))
}
