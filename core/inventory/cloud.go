package inventory

import (
	"maps"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
)

// FallbackCloudType is the type of LocalCloud on a host that cannot run
// containers. Its models default to containers of the same type.
const FallbackCloudType model.CloudType = "process"

// Cloud is a place where instances run.
type Cloud struct {
	Name     string
	Type     model.CloudType
	Settings model.Settings

	// Credential names the credential that the cloud uses, if any.
	Credential string

	// Controller is the only one that can reach the cloud, or empty if all can.
	Controller peer.Name

	// Revision rises when the cloud or its credential changes.
	Revision int64
}

// SameAs reports whether both have the same settings and credential.
func (c Cloud) SameAs(other Cloud) bool {
	return c.Credential == other.Credential && maps.Equal(c.Settings, other.Settings)
}

// Credential is all that may be shown of a credential.
type Credential struct {
	Name string
	Keys []string

	// Plain are those of the keys that are no secrets, and so are never masked.
	Plain []string

	// Grants are the models whose pools may use it.
	Grants []string
}
