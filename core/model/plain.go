package model

import "slices"

// plainKeys are kept in credentials because programs read them from the environment, and are no secrets.
// Their values turn up in names and ids, where a mask would make those wrong. No key is here that
// names a user, since that is half of a login.
var plainKeys = []string{
	"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_DEFAULT_OUTPUT", "AWS_EC2_METADATA_DISABLED",
	"GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GOOGLE_REGION", "GOOGLE_ZONE",
	"CLOUDSDK_CORE_PROJECT", "CLOUDSDK_COMPUTE_REGION", "CLOUDSDK_COMPUTE_ZONE",
	"ARM_ENVIRONMENT", "ARM_SUBSCRIPTION_ID", "ARM_TENANT_ID", "ARM_USE_MSI", "ARM_USE_OIDC", "AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID",
	"OS_REGION_NAME", "OS_PROJECT_NAME", "OS_PROJECT_DOMAIN_NAME", "OS_USER_DOMAIN_NAME", "OS_INTERFACE", "OS_AUTH_URL",
	"SCW_DEFAULT_REGION", "SCW_DEFAULT_ZONE", "ALICLOUD_REGION", "VAULT_ADDR", "VAULT_NAMESPACE", "GITHUB_OWNER", "REGISTRY",
}

// Split returns the values that must be masked, and those that are no secrets: of the keys
// that are well known to be none, such as AWS_REGION, and of the keys in marked.
func (s Secrets) Split(marked []string) (secret, plain []string) {
	for key, value := range s {
		if IsPlainKey(key, marked) {
			plain = append(plain, value)
		} else {
			secret = append(secret, value)
		}
	}
	return secret, plain
}

// IsPlainKey reports whether the value of a key is no secret, by common knowledge or because the key is in marked.
func IsPlainKey(key string, marked []string) bool {
	return slices.Contains(plainKeys, key) || slices.Contains(marked, key)
}
