package commands

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

func newDashboardCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that logs one browser in to the dashboard",
		Long: `Print a link that logs one browser in to the dashboard, in your name, for 12 hours.
It works once, within 5 minutes.`,
		Example: `  croft dashboard
  xdg-open "$(croft dashboard)"`,
		Args: exactArgs(0),
		RunE: s.withController(s.printDashboardLink),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) printDashboardLink(ctx context.Context, _ []string) error {
	modelName, err := s.dashboardModel(ctx)
	if err != nil {
		return err
	}
	invitation, err := s.client.InviteToDashboard(ctx, &croftv1.InviteToDashboardRequest{})
	if err != nil {
		return err
	}

	origin, browserWarns := dashboardOrigin(s.client.Answered(), invitation.GetPublicAddress())
	if browserWarns {
		s.notef("A browser warns of this controller's certificate, unless it trusts controller/ca.crt " +
			"from that one's home, or the controller has --tls-cert.")
	}
	// The invitation's path already ends in a parameter, so the model follows an ampersand.
	link := origin + invitation.GetPath() + "&model=" + url.QueryEscape(modelName)
	return s.print(output.Object{"url": link}, func() { s.linef("%s", link) })
}

// dashboardModel returns the model that the dashboard opens on. Unless the user has named one, it is
// one that the token can see.
func (s *session) dashboardModel(ctx context.Context) (string, error) {
	if named := cmp.Or(s.modelFlag, os.Getenv(modelVariable)); named != "" {
		return named, nil
	}
	response, err := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	if err != nil {
		return "", err
	}
	return currentOrFirstModel(s.modelName(), mapSlice(response.GetModels(), (*croftv1.Model).GetName)), nil
}

// currentOrFirstModel returns the current model, unless only other models are visible.
func currentOrFirstModel(current string, visible []string) string {
	if len(visible) == 0 || slices.Contains(visible, current) {
		return current
	}
	return visible[0]
}

// dashboardOrigin returns the scheme and the address at which a browser finds the dashboard, and
// whether the browser will warn of the certificate there. The controller has answered at address.
// It has a publicAddress only if it has a certificate that browsers trust.
func dashboardOrigin(address, publicAddress string) (origin string, browserWarns bool) {
	host, _, _ := net.SplitHostPort(address)
	isLoopback := host == "localhost" || net.ParseIP(host).IsLoopback()

	switch {
	case isLoopback:
		return "http://" + address, false
	case publicAddress != "":
		return "https://" + publicAddress, false
	default:
		return "https://" + address, true
	}
}
