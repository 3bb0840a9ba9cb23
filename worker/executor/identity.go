package executor

import (
	"context"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/job"
)

// identityCallTimeout bounds one request for a token, since the start of an apply may be waiting behind it.
const identityCallTimeout = 30 * time.Second

// fetchIdentity gives the engine a new identity token, if its job is to have one.
func (r *jobRunner) fetchIdentity(ctx context.Context) error {
	if !r.order.Identity {
		return nil
	}
	err := retryWhileAway(ctx, r.replaceIdentityToken)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Annotate(err, "cannot get an identity token")
}

// replaceIdentityToken holds a lock from its request on, so that a plan's token never replaces an apply's.
func (r *jobRunner) replaceIdentityToken(ctx context.Context) error {
	r.identityLock.Lock()
	defer r.identityLock.Unlock()

	ctx, cancel := context.WithTimeout(ctx, identityCallTimeout)
	defer cancel()
	token, err := r.config.Backend.IdentityToken(ctx, r.order.Pass)
	if err != nil {
		return err
	}
	return r.workspace.WriteIdentityToken(token)
}

// renewIdentity keeps the job's token from expiring until stop is called. It goes on through an
// interrupt, since an engine that is stopping still has calls to finish.
func (r *jobRunner) renewIdentity() (stop func()) {
	if !r.order.Identity {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		// The token of a job that is resumed may be old already.
		pause := identity.RenewalInterval
		if r.resumed {
			pause = 0
		}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if err := r.fetchIdentity(ctx); err != nil && ctx.Err() == nil {
				r.log.addf(job.Warning, "%v", err)
			}
			pause = identity.RenewalInterval
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}
