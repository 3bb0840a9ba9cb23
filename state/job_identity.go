package state

import (
	"context"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/job"
)

// IdentityToken signs a token for the job, in the phase that the record has it in. So no executor can
// get the rights of an apply for a plan. If no issuer is set yet, ownIssuer becomes it for good.
func (d *Delivery) IdentityToken(ctx context.Context, ownIssuer identity.Issuer) (string, error) {
	issuer, err := d.st.settledIssuer(ctx, ownIssuer)
	if err != nil {
		return "", err
	}
	return withResult(ctx, d.st.read, func(t *tx) (string, error) {
		j, err := d.authenticate(t)
		if err != nil {
			return "", err
		}
		if j.Status != job.Running || !j.Held || !j.Identity {
			return "", refuse(ErrConflict, "job %s gets no identity token: it has ended, or was queued without an identity", j.ID)
		}
		s, err := t.stackOfJob(j)
		if err != nil {
			return "", err
		}
		if s.Policy.Identity == "" {
			return "", refuse(ErrConflict, "stack %s no longer has an identity", s.Name)
		}

		workload := identity.Workload{Model: s.model.Name, Stack: s.Name, Phase: identity.Plan, Job: j.ID.String()}
		if j.Applying {
			workload.Phase = identity.Apply
		}
		return issuer.signingKey().Sign(issuer.URL, s.Policy.Identity, workload, t.Now())
	})
}
