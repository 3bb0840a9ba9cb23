package server

import (
	"context"
	"crypto/rand"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/contract"
)

func (s controllerService) CheckCloud(ctx context.Context, r *croftv1.CheckCloudRequest, stream *connect.ServerStream[croftv1.CheckCloudResponse]) (err error) {
	if err := (machine.Spec{Base: r.GetBase()}).Validate(); err != nil {
		return invalid(err)
	}
	cloud, err := s.config.State.Cloud(ctx, r.GetName())
	if err != nil {
		return err
	}
	if s.elsewhere(cloud.Controller) {
		return s.forwardCheck(ctx, cloud.Controller, r, stream)
	}
	secrets, err := s.config.State.Secrets(ctx, cloud.Credential)
	if err != nil {
		return err
	}
	trial := contract.Config{Base: r.GetBase(), Lag: max(0, r.GetLag().AsDuration()), Open: func(owner instance.Tags) (environs.Environ, error) {
		m := inventory.Model{UUID: model.UUID(owner[instance.TagModel]), Config: config.Default()}
		return s.open(cloud, secrets, s.plainKeys(ctx, cloud), m)
	}}
	reach, err := s.config.State.Reach()
	if trial.Controller = reach.Controller; err != nil {
		return err
	}
	for i := range trial.Owners {
		if trial.Owners[i], err = s.addTrialModel(ctx, cloud); err != nil {
			return err
		}
		defer s.removeTrialModel(context.WithoutCancel(ctx), trial, trial.Owners[i])
	}
	for _, rule := range contract.Rules() {
		result, err := rule.Try(ctx, trial)
		response := &croftv1.CheckCloudResponse{Rule: rule.Name, Result: string(result)}
		if err != nil {
			response.Message = launch.Scrub(err.Error(), s.toMask(ctx, cloud, secrets)...)
		}
		if err := stream.Send(response); err != nil || ctx.Err() != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

// addTrialModel makes an owner for the instances of a check. To its provisioner they are
// strays, so it destroys, after an hour, any that a check which was cut short has left.
func (s *Server) addTrialModel(ctx context.Context, cloud inventory.Cloud) (instance.Tags, error) {
	values := config.Values{"provisioner-harvest-mode": string(config.HarvestAll), "harvest-grace": "1h"}
	uuid, err := s.config.State.AddModel(ctx, "", "check-"+strings.ToLower(rand.Text()[:8]), cloud.Name, values)
	return provision.OwnerTags(s.config.State.ControllerUUID(), uuid, machine.CloudOwner), err
}

// removeTrialModel removes the model of a check, unless it may still have instances.
func (s *Server) removeTrialModel(ctx context.Context, trial contract.Config, owner instance.Tags) {
	m := s.config.State.Model(model.UUID(owner[instance.TagModel]))
	environ, err := trial.Open(owner)
	var listed []instance.Instance
	if err == nil {
		listed, err = ask(ctx, cloudPatience, environ.Instances)
	}
	if err != nil && !errors.HasType[*environs.Unlisted](err) {
		return
	}
	for _, in := range listed {
		if in.Tags.Has(owner) {
			return
		}
	}
	if m.Remove(ctx, true) == nil && s.tomb.Alive() {
		_ = s.await(s.tomb.Context(ctx), m, func() (bool, error) { // its removal goes on without this
			info, err := m.Info(ctx)
			return info.Life == machine.Dead, err
		})
	}
}
