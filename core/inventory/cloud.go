package inventory

import (
	"maps"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
)

// FallbackCloudType is the type of the local cloud on a host that cannot run containers. It is
// also the default container type of the models on such a cloud.
const FallbackCloudType model.CloudType = "process"

// Cloud is a place where instances run.
type Cloud struct {
	Name     string
	Type     model.CloudType
	Settings model.Settings

	// Credential names the credential that the cloud uses, if any.
	Credential string

	// Controller names the only controller that can reach the cloud. It is empty if all can.
	Controller peer.Name

	// Revision rises when the cloud or its credential changes.
	Revision int64
}

// SameAs reports whether both clouds have the same settings, and name the same credential.
func (c Cloud) SameAs(other Cloud) bool {
	return c.Credential == other.Credential && maps.Equal(c.Settings, other.Settings)
}

// Credential is all that may be shown of a credential: its keys, and none of their values.
type Credential struct {
	Name string
	Keys []string

	// Plain lists the keys whose values are not secret, and so are never masked.
	Plain []string

	// Grants names the models whose pools may use the credential.
	Grants []string
}
