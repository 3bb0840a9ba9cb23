package model

import "slices"

// wellKnownPlainKeys hold no secrets. People keep them in credentials only because programs read
// them from the environment. Their values turn up in names and ids, which a mask would make wrong.
//
// No key that names a user belongs in this list, since a user's name is half of a login.
var wellKnownPlainKeys = []string{
	// AWS
	"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_DEFAULT_OUTPUT", "AWS_EC2_METADATA_DISABLED",

	// Google Cloud
	"GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GOOGLE_REGION", "GOOGLE_ZONE",
	"CLOUDSDK_CORE_PROJECT", "CLOUDSDK_COMPUTE_REGION", "CLOUDSDK_COMPUTE_ZONE",

	// Azure
	"ARM_ENVIRONMENT", "ARM_SUBSCRIPTION_ID", "ARM_TENANT_ID", "ARM_USE_MSI", "ARM_USE_OIDC",
	"AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID",

	// OpenStack
	"OS_REGION_NAME", "OS_PROJECT_NAME", "OS_PROJECT_DOMAIN_NAME", "OS_USER_DOMAIN_NAME", "OS_INTERFACE", "OS_AUTH_URL",

	// Other clouds and services
	"SCW_DEFAULT_REGION", "SCW_DEFAULT_ZONE", "ALICLOUD_REGION",
	"VAULT_ADDR", "VAULT_NAMESPACE", "GITHUB_OWNER", "REGISTRY",
}

// IsPlainKey reports whether a key of a credential holds no secret. That is so if the key is well
// known to hold none, such as AWS_REGION, or is among the keys that a user has marked as plain.
func IsPlainKey(key string, marked []string) bool {
	return slices.Contains(wellKnownPlainKeys, key) || slices.Contains(marked, key)
}
