package server

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state"
)

func (s controllerService) SetCredential(
	ctx context.Context, r *croftv1.SetCredentialRequest,
) (*croftv1.SetCredentialResponse, error) {
	change, err := decodeCredentialChange(r)
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	if change.Secrets != nil && !r.GetForce() {
		if err := s.preflight.CheckCredentialChange(ctx, r.GetName(), change.Secrets); err != nil {
			return nil, errors.Annotatef(err, "cannot set credential %q", r.GetName())
		}
	}
	if err := s.state.SetCredential(ctx, r.GetName(), change); err != nil {
		return nil, err
	}
	return &croftv1.SetCredentialResponse{}, nil
}

// decodeCredentialChange leaves nil each part of the credential that is to stay as it is.
func decodeCredentialChange(r *croftv1.SetCredentialRequest) (state.CredentialChange, error) {
	change := state.CredentialChange{
		Grants: decodeListChange(r.GetGrants(), r.GetClearGrants()),
		Plain:  decodeListChange(r.GetPlain(), r.GetClearPlain()),
	}
	// A request may change only which keys are marked as not secret. Any other must have values.
	onlyChangesPlainKeys := len(r.GetSecrets()) == 0 && change.Plain != nil
	if onlyChangesPlainKeys {
		return change, nil
	}
	change.Secrets = r.GetSecrets()
	if err := change.Secrets.Validate(); err != nil {
		return state.CredentialChange{}, err
	}
	return change, nil
}

// decodeListChange returns the new content of a list, or nil if the list is to stay as it is.
// Protobuf cannot tell an empty list from none, so a request has a flag for emptying one.
func decodeListChange(items []string, emptied bool) []string {
	if len(items) > 0 {
		return items
	}
	if emptied {
		return []string{}
	}
	return nil
}

func (s controllerService) GrantCredential(
	ctx context.Context, r *croftv1.GrantCredentialRequest,
) (*croftv1.GrantCredentialResponse, error) {
	if err := s.state.GrantCredential(ctx, r.GetName(), r.GetModels()); err != nil {
		return nil, err
	}
	return &croftv1.GrantCredentialResponse{}, nil
}

func (s controllerService) RevokeCredential(
	ctx context.Context, r *croftv1.RevokeCredentialRequest,
) (*croftv1.RevokeCredentialResponse, error) {
	if err := s.state.RevokeCredential(ctx, r.GetName(), r.GetModels()); err != nil {
		return nil, err
	}
	return &croftv1.RevokeCredentialResponse{}, nil
}

func (s controllerService) ListCredentials(
	ctx context.Context, _ *croftv1.ListCredentialsRequest,
) (*croftv1.ListCredentialsResponse, error) {
	credentials, err := s.state.Credentials(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListCredentialsResponse{Credentials: wire.Each(credentials, encodeCredential)}, nil
}

func encodeCredential(credential inventory.Credential) *croftv1.Credential {
	return &croftv1.Credential{
		Name:   credential.Name,
		Keys:   credential.Keys,
		Grants: credential.Grants,
		Plain:  credential.Plain,
	}
}

func (s controllerService) RemoveCredential(
	ctx context.Context, r *croftv1.RemoveCredentialRequest,
) (*croftv1.RemoveCredentialResponse, error) {
	if err := s.state.RemoveCredential(ctx, r.GetName()); err != nil {
		return nil, err
	}
	return &croftv1.RemoveCredentialResponse{}, nil
}
