package server

import (
	"context"
	"time"

	"github.com/juju/errors"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/state"
)

// claimCheckInterval is how often a claim is renewed while its client is there, and the pool of one that waits is
// looked at. It is well below inventory.ClaimLeaseTime.
const claimCheckInterval = 2 * time.Second

// A claimRequest asks for machines of a pool.
type claimRequest interface {
	GetModel() string
	GetPool() string
	GetName() string
	GetLifetime() *durationpb.Duration
}

// modelAndNewClaim returns the model that a request names, and the claim that it wants.
func (s *Server) modelAndNewClaim(ctx context.Context, r claimRequest) (*state.Model, state.NewClaim, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, state.NewClaim{}, err
	}
	length, err := decodeLength(r.GetLifetime())
	if err != nil {
		return nil, state.NewClaim{}, err
	}
	return m, state.NewClaim{Pool: r.GetPool(), Name: r.GetName(), Length: length, Connected: s.isConnected(m)}, nil
}

func (s modelService) ClaimMachine(ctx context.Context, r *croftv1.ClaimMachineRequest) (*croftv1.ClaimMachineResponse, error) {
	m, wanted, err := s.modelAndNewClaim(ctx, r)
	if err != nil {
		return nil, err
	}
	claim, err := m.Claim(ctx, requestID(r), wanted)
	if err != nil {
		return nil, err
	}
	if claim.IsWaiting() {
		defer s.abandon(ctx, m, claim)
		claim, err = s.awaitMachine(ctx, m, claim)
		if err != nil {
			return nil, err
		}
	}

	if _, err := s.awaitArrival(ctx, m, claim.Machine); err != nil {
		return nil, err
	}
	claimed, _, err := s.describeMachine(ctx, m, claim.Machine)
	if err != nil {
		return nil, err
	}
	return &croftv1.ClaimMachineResponse{Machine: claimed}, nil
}

// decodeLength returns 0 for a duration that is unset. One that is set must be positive.
func decodeLength(duration *durationpb.Duration) (time.Duration, error) {
	if duration != nil && duration.AsDuration() <= 0 {
		return 0, apierror.Invalidf("the duration must be more than 0s")
	}
	return duration.AsDuration(), nil
}

// awaitMachine renews a claim until it has a machine. It gives up on a pool that is not going to have one soon.
func (s *Server) awaitMachine(ctx context.Context, m *state.Model, claim inventory.Claim) (inventory.Claim, error) {
	changes := m.WatchClaims(claim.By)
	defer changes.Kill()
	ticker := time.NewTicker(claimCheckInterval)
	defer ticker.Stop()

	for claim.IsWaiting() {
		select {
		case <-changes.Changes():
		case <-ticker.C:
			if err := s.checkPoolCanServe(ctx, m, claim.Pool); err != nil {
				return inventory.Claim{}, err
			}
		case <-ctx.Done():
			return inventory.Claim{}, ctx.Err()
		}

		var err error
		claim, err = m.RenewClaim(ctx, claim)
		if err != nil {
			return inventory.Claim{}, err
		}
	}
	return claim, nil
}

func (s *Server) checkPoolCanServe(ctx context.Context, m *state.Model, name string) error {
	_, assessed, err := s.assessPool(ctx, m, name)
	if errors.Is(err, errors.NotFound) {
		return apierror.Conflictf("pool %q has been removed", name)
	}
	if err != nil {
		return err
	}
	if assessed.Status != status.PoolFailed || assessed.Load.Starting+assessed.Load.Idle > 0 {
		return nil
	}

	cause := assessed.Message
	if auth.IsMember(ctx) {
		cause = assessed.MessageForMembers()
	}
	return apierror.Conflictf("pool %q has no machine to give: %s", name, cause)
}

// abandon ends a claim that needs the client of a call which is over. If that fails, the claim's lease ends it.
func (s *Server) abandon(ctx context.Context, m *state.Model, claim inventory.Claim) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handlerStopTimeout)
	defer cancel()
	if err := m.AbandonClaim(ctx, claim); err != nil {
		s.config.Logger.Warningf("cannot end the claim on %s now: %v", claim.Holder(), err)
	}
}

func (s modelService) ClaimForUsers(ctx context.Context, r *croftv1.ClaimForUsersRequest) (*croftv1.ClaimForUsersResponse, error) {
	m, wanted, err := s.modelAndNewClaim(ctx, r)
	if err != nil {
		return nil, err
	}
	enrolments, err := m.Enrol(ctx, r.GetUsers(), wanted)
	if err != nil {
		return nil, err
	}
	return &croftv1.ClaimForUsersResponse{
		Users:         wire.Each(enrolments, encodeEnrolment),
		Addresses:     s.config.Discovery().Addresses,
		CaFingerprint: s.config.CAFingerprint,
	}, nil
}

func encodeEnrolment(enrolment state.Enrolment) *croftv1.ClaimForUsersResponse_User {
	return &croftv1.ClaimForUsersResponse_User{
		Claim:  &croftv1.Claim{By: enrolment.Claim.By, Name: enrolment.Claim.Name},
		Secret: enrolment.Secret,
	}
}

func (s modelService) ExtendClaim(ctx context.Context, r *croftv1.ExtendClaimRequest) (*croftv1.ExtendClaimResponse, error) {
	m, id, err := s.modelAndMachineID(ctx, r)
	if err != nil {
		return nil, err
	}
	more, err := decodeLength(r.GetMore())
	if err != nil {
		return nil, err
	}
	if err := m.ExtendClaim(ctx, id, more); err != nil {
		return nil, err
	}

	extended, _, err := s.describeMachine(ctx, m, id)
	if err != nil {
		return nil, err
	}
	return &croftv1.ExtendClaimResponse{Machine: extended}, nil
}

func (s modelService) RebuildMachine(ctx context.Context, r *croftv1.RebuildMachineRequest) (*croftv1.RebuildMachineResponse, error) {
	m, id, err := s.modelAndMachineID(ctx, r)
	if err != nil {
		return nil, err
	}
	rebuilt, err := m.Rebuild(ctx, id, state.RebuildOptions{DryRun: r.GetDryRun(), Shown: decodeShown(r.GetShown())})
	if err != nil {
		return nil, err
	}
	return &croftv1.RebuildMachineResponse{
		Machine:  string(rebuilt.Machine),
		Removals: wire.Each(rebuilt.Removals, encodeRemoval),
		Volumes:  rebuilt.Volumes,
	}, nil
}

// encodeClaim returns nil for a machine that nobody has claimed.
func encodeClaim(holder inventory.Holder, ends time.Time) *croftv1.Claim {
	if holder.By == "" {
		return nil
	}
	return &croftv1.Claim{By: holder.By, Name: holder.Name, Expires: wire.EncodeTime(ends)}
}
