package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

func TestAChangeToACloudKeepsWhatItDoesNotName(t *testing.T) {
	current := inventory.Cloud{Credential: "old", Settings: model.Settings{"kept": "1", "set": "2", "removed": "3"}}

	changed := changedCloud(current, &croftv1.SetCloudRequest{Settings: map[string]string{"set": "4", "removed": ""}})
	assert.Equal(t, inventory.Cloud{Credential: "old", Settings: model.Settings{"kept": "1", "set": "4"}}, changed)
	assert.Len(t, current.Settings, 3, "the current cloud is left as it is")

	assert.Empty(t, changedCloud(current, &croftv1.SetCloudRequest{Credential: new("")}).Credential)
}

func TestAChangeToACredentialTellsKeepingFromEmptying(t *testing.T) {
	secrets := map[string]string{"KEY": "value"}
	for name, test := range map[string]struct {
		request *croftv1.SetCredentialRequest
		want    state.CredentialChange
	}{
		"only values": {
			request: &croftv1.SetCredentialRequest{Secrets: secrets},
			want:    state.CredentialChange{Secrets: secrets},
		},
		"values and no more grants": {
			request: &croftv1.SetCredentialRequest{Secrets: secrets, ClearGrants: true},
			want:    state.CredentialChange{Secrets: secrets, Grants: []string{}},
		},
		"only plain keys": {
			request: &croftv1.SetCredentialRequest{Plain: []string{"KEY"}},
			want:    state.CredentialChange{Plain: []string{"KEY"}},
		},
	} {
		change, err := decodeCredentialChange(test.request)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, change, name)
	}

	_, err := decodeCredentialChange(&croftv1.SetCredentialRequest{Grants: []string{"lab"}})
	assert.Error(t, err, "any other change needs values")
}

func TestAPoolCannotBeGivenTwice(t *testing.T) {
	_, err := decodePools([]*croftv1.PoolSpec{{Name: "web"}, {Name: "db"}, {Name: "web"}})
	assert.EqualError(t, err, `pool "web" is given twice`)
}

func TestOnlyReadyAndExpiredPoolsAreAtRest(t *testing.T) {
	assert.True(t, allAtRest(nil))
	assert.True(t, allAtRest([]*croftv1.Pool{{Status: "ready"}, {Status: "expired"}}))
	assert.False(t, allAtRest([]*croftv1.Pool{{Status: "ready"}, {Status: "scaling"}}))
}
