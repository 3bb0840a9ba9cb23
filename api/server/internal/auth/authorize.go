package auth

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

// serveRequest runs the handler of a unary call or of a plain HTTP route, for a caller who has been
// admitted. It returns the error with which to answer.
func (r *Router) serveRequest(ctx context.Context, content requestContent, handle func(context.Context) error) error {
	c := callFrom(ctx)
	if c.credentials.kind == joiningAgent {
		// A joining agent's login is checked only by the handler, so it can fail only there.
		return r.failedLogins.limit(c, handle(ctx))
	}
	if about := content.target(); c.reader != nil && about.kind != noTarget && about.name != c.reader.Model {
		return apierror.Forbiddenf("a job reads only the stacks of its own model, %s", c.reader.Model)
	}
	if !c.hasToken() {
		return handle(ctx)
	}

	if err := r.authorize(ctx, c, content); err != nil {
		r.refusals.record(ctx, c, err)
		return err
	}
	err := handle(state.WithActor(ctx, c.actor))
	r.refusals.record(ctx, c, err)
	return err
}

// authorize checks what a token's holder asks for, and fills in the call's audit entry.
func (r *Router) authorize(ctx context.Context, c *call, content requestContent) error {
	isAudited := c.rule.action != ""
	// Finding the model costs a read, which most calls can do without.
	if isAudited || c.token.Limited() || len(c.token.Grants) > 1 {
		modelName, err := r.modelOf(ctx, content.target())
		if err != nil {
			return err
		}
		// The entry is filled in first, so that a refusal's entry says what was asked for.
		c.actor.Entry.Model = modelName
		if isAudited {
			c.actor.Entry.Action = content.auditAction(c.rule.action)
			c.actor.Entry.Detail = content.auditDetail()
		}
		maySeeModel := func(token access.Token) error { return c.rule.checkModel(token, modelName) }
		if err := c.chooseGrant(maySeeModel); err != nil {
			return err
		}
	}

	if c.rule.needsDiskSpace {
		return r.config.State.CheckRoom()
	}
	return nil
}

// modelOf returns the name of the model that a request is about, or "" if it is about none.
func (r *Router) modelOf(ctx context.Context, about target) (string, error) {
	switch about.kind {
	case knownModelTarget:
		return about.name, nil
	case modelTarget:
		// A request may name a model by its UUID, while tokens and the audit log have names.
		found, err := r.config.State.FindModel(ctx, about.name)
		if errors.Is(err, errors.NotFound) {
			// A limited token gets the same refusal whether or not another model exists.
			return about.name, nil
		}
		return found.Name, err
	case jobTarget:
		id, err := job.ParseID(about.name)
		if err != nil {
			return "", apierror.Invalid(err)
		}
		return r.config.State.JobModel(ctx, id)
	default:
		return "", nil
	}
}
