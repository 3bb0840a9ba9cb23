package server

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/linkage"
)

func (s controllerService) DiagnoseCloud(ctx context.Context, r *croftv1.DiagnoseCloudRequest) (*croftv1.DiagnoseCloudResponse, error) {
	cloud, err := s.config.State.Cloud(ctx, r.GetName())
	if err != nil {
		return nil, err
	}
	if s.elsewhere(cloud.Controller) {
		return forward(ctx, s.Server, cloud.Controller, peerClient.DiagnoseCloud, r)
	}
	response := &croftv1.DiagnoseCloudResponse{Warnings: s.warnings(cloud)}
	if _, err = s.checkNewCloud(ctx, cloud); err == nil {
		err = s.tryList(ctx, cloud)
	}
	if err != nil {
		response.Error = err.Error()
	}
	return response, nil
}

// tryList lists the instances of one of the cloud's models, if it has any.
func (s *Server) tryList(ctx context.Context, cloud inventory.Cloud) error {
	models, err := s.config.State.Models(ctx)
	i := slices.IndexFunc(models, func(m inventory.Model) bool { return m.Cloud == cloud.Name })
	if i < 0 {
		return err
	}
	environ, secrets, err := s.look(ctx, cloud, models[i])
	if err != nil {
		return err
	}
	if _, err := ask(ctx, cloudPatience, environ.Instances); err != nil {
		return fmt.Errorf("cannot list its instances: %s", launch.Scrub(err.Error(), s.toMask(ctx, cloud, secrets)...))
	}
	return nil
}

// warnings say what could keep the agents on a cloud from joining.
func (s *Server) warnings(cloud inventory.Cloud) (all []string) {
	provider, err := s.config.Providers.Cloud(cloud.Type)
	if err != nil {
		return nil
	}
	d, addresses := provider.Describe(), s.config.Reach().Addresses
	reachable := slices.ContainsFunc(addresses, func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return !isLoopback(host)
	})
	if !reachable && d.Remote != nil && d.Remote(cloud.Settings) {
		all = append(all, fmt.Sprintf("its machines are told to dial %s, which no other host can; before you add any, restart the controller "+
			"with other addresses, as in: croft down && croft up --listen 0.0.0.0:17170 --advertise HOST", text.Join(addresses)))
	}
	if !d.Local && !s.config.Binaries.Static() {
		all = append(all, linkage.NotStatic)
	}
	return all
}

func (s *Server) warning(cloud inventory.Cloud) string {
	return strings.Join(s.warnings(cloud), ". Also, ")
}
