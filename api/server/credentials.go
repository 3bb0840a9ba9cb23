package server

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

func (s controllerService) SetCredential(ctx context.Context, r *croftv1.SetCredentialRequest) (*croftv1.SetCredentialResponse, error) {
	change := state.CredentialChange{
		Grants: replacement(r.GetGrants(), r.GetClearGrants()),
		Plain:  replacement(r.GetPlain(), r.GetClearPlain()),
	}
	if onlyMarks := len(r.GetSecrets()) == 0 && change.Plain != nil; !onlyMarks {
		change.Secrets = r.GetSecrets()
		if err := change.Secrets.Validate(); err != nil {
			return nil, invalid(err)
		}
	}
	if change.Secrets != nil && !r.GetForce() {
		if err := s.checkNewValues(ctx, r.GetName(), change.Secrets); err != nil {
			return nil, errors.Annotatef(err, "cannot set credential %q", r.GetName())
		}
	}
	return &croftv1.SetCredentialResponse{}, s.config.State.SetCredential(ctx, r.GetName(), change)
}

// replacement returns nil for a list that is to stay as it is.
func replacement(list []string, cleared bool) []string {
	if len(list) > 0 {
		return list
	}
	if cleared {
		return []string{}
	}
	return nil
}

// checkNewValues refuses values with which a cloud that uses the credential would not see its instances.
func (s *Server) checkNewValues(ctx context.Context, credential string, secrets model.Secrets) error {
	clouds, err := s.config.State.Clouds(ctx)
	if err != nil {
		return err
	}
	for _, cloud := range clouds {
		if cloud.Credential == "" || cloud.Credential != credential {
			continue
		}
		if err := s.checkSamePlace(ctx, cloud, secrets); err != nil {
			return err
		}
	}
	return nil
}

func (s controllerService) GrantCredential(
	ctx context.Context, r *croftv1.GrantCredentialRequest,
) (*croftv1.GrantCredentialResponse, error) {
	return &croftv1.GrantCredentialResponse{}, s.config.State.GrantCredential(ctx, r.GetName(), r.GetModels())
}

func (s controllerService) RevokeCredential(
	ctx context.Context, r *croftv1.RevokeCredentialRequest,
) (*croftv1.RevokeCredentialResponse, error) {
	return &croftv1.RevokeCredentialResponse{}, s.config.State.RevokeCredential(ctx, r.GetName(), r.GetModels())
}

func (s controllerService) ListCredentials(
	ctx context.Context, _ *croftv1.ListCredentialsRequest,
) (*croftv1.ListCredentialsResponse, error) {
	all, err := s.config.State.Credentials(ctx)
	return &croftv1.ListCredentialsResponse{Credentials: wire.Each(all, func(c inventory.Credential) *croftv1.Credential {
		return &croftv1.Credential{Name: c.Name, Keys: c.Keys, Grants: c.Grants, Plain: c.Plain}
	})}, err
}

func (s controllerService) RemoveCredential(
	ctx context.Context, r *croftv1.RemoveCredentialRequest,
) (*croftv1.RemoveCredentialResponse, error) {
	return &croftv1.RemoveCredentialResponse{}, s.config.State.RemoveCredential(ctx, r.GetName())
}
