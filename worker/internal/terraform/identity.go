package terraform

import (
	"cmp"
)

const identityTokenFile = "token"

// The variables by which AWS's libraries assume a role with a token.
const (
	awsRoleVariable      = "AWS_ROLE_ARN"
	awsTokenFileVariable = "AWS_WEB_IDENTITY_TOKEN_FILE"

	// awsPlanRoleVariable is Croft's own. Its role takes the place of the other in every step but Apply.
	awsPlanRoleVariable = "CROFT_AWS_PLAN_ROLE_ARN"
)

// WriteIdentityToken replaces the job's token, so that a provider reads either the old one or the new one.
func (w *Workspace) WriteIdentityToken(token string) error {
	return w.replaceEngineFile(identityDir, identityTokenFile, token)
}

// identityEnvironment returns the NAME=VALUE pairs by which a step finds the job's token, and the role to assume with it.
func (w *Workspace) identityEnvironment(step Step) []string {
	if !w.Order.Identity {
		return nil
	}
	tokenPath := w.workPath(identityDir, identityTokenFile)
	env := []string{"CROFT_IDENTITY_TOKEN_FILE=" + tokenPath}

	role := w.Order.Env[awsRoleVariable]
	if planRole := w.Order.Env[awsPlanRoleVariable]; planRole != "" && step != Apply {
		role = planRole
	}
	if role == "" {
		return env
	}
	awsTokenPath := cmp.Or(w.Order.Env[awsTokenFileVariable], tokenPath)
	return append(env, awsRoleVariable+"="+role, awsTokenFileVariable+"="+awsTokenPath)
}
