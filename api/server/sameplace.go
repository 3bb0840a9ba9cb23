package server

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

const forceItThrough = "if that is as it should be, repeat it with --force"

// checkSamePlace refuses settings or secrets with which the cloud shows none of the
// instances that Croft has recorded there, or loses one that it shows now.
func (s *Server) checkSamePlace(ctx context.Context, cloud inventory.Cloud, secrets model.Secrets) error {
	if s.elsewhere(cloud.Controller) {
		return conflictf("only controller %s can try it on cloud %q; repeat it on that one's host, or with --force", cloud.Controller, cloud.Name)
	}
	models, err := s.config.State.Models(ctx)
	if err != nil {
		return err
	}
	var refusal error
	found := false
	for _, m := range slices.DeleteFunc(models, func(m inventory.Model) bool { return m.Cloud != cloud.Name }) {
		expected, err := s.config.State.Model(m.UUID).ExpectedInstances(ctx)
		if err != nil {
			return err
		}
		if len(expected) == 0 {
			continue
		}
		shown, err := s.countShown(ctx, m, cloud, secrets, expected)
		if err != nil {
			return err
		}
		found = found || shown > 0
		refusal = conflictf("with it, the cloud shows none of the %s of model %q; %s", text.Count(len(expected), "instance"), m.Name, forceItThrough)
	}
	if found {
		return nil
	}
	return refusal
}

// countShown counts the expected instances that a model's cloud shows after a change.
func (s *Server) countShown(ctx context.Context, m inventory.Model, cloud inventory.Cloud, secrets model.Secrets, expected []instance.ID) (int, error) {
	live, err := s.config.State.Cloud(ctx, cloud.Name)
	if err != nil {
		return 0, err
	}
	liveSecrets, err := s.config.State.Secrets(ctx, live.Credential)
	if err != nil {
		return 0, err
	}
	if provider, err := s.config.Providers.Cloud(cloud.Type); err == nil && provider.Describe().Blind && !maps.Equal(secrets, liveSecrets) {
		return 0, conflictf("the cloud cannot tell whether that credential is for the account that has the instances of model %q, "+
			"and with another a destroy would leave them; if it is, repeat it with --force", m.Name)
	}
	slices.Sort(expected)
	after, err := s.listExpected(ctx, m, cloud, secrets, expected)
	gap, partial := errors.AsType[*environs.Unlisted](err)
	if err != nil && !partial {
		return 0, conflictf("with it, the cloud cannot list the instances of model %q: %s; %s",
			m.Name, launch.Scrub(err.Error(), s.toMask(ctx, cloud, secrets)...), forceItThrough)
	}
	if len(after) == 0 || len(after) == len(expected) {
		return len(after), nil
	}
	before, _ := s.listExpected(ctx, m, live, liveSecrets, expected) // the change may be what mends it
	for id, in := range before {
		if _, shown := after[id]; !shown && (!partial || !slices.Contains(gap.Zones, in.Zone)) {
			return 0, conflictf("with it, the cloud no longer shows instance %s of model %q; %s", id, m.Name, forceItThrough)
		}
	}
	return len(after), nil
}

// listExpected returns those of some sorted ids that a cloud shows.
func (s *Server) listExpected(ctx context.Context, m inventory.Model, cloud inventory.Cloud, secrets model.Secrets, ids []instance.ID) (map[instance.ID]instance.Instance, error) {
	environ, err := s.open(cloud, secrets, s.plainKeys(ctx, cloud), m)
	if err != nil {
		return nil, err
	}
	listed, err := ask(ctx, cloudPatience, environ.Instances)
	shown := map[instance.ID]instance.Instance{}
	for _, in := range listed {
		if _, expected := slices.BinarySearch(ids, in.ID); expected {
			shown[in.ID] = in
		}
	}
	return shown, err
}
