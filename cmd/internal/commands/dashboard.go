package commands

import (
	"context"
	"net"
	"net/url"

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
	link := origin + invitation.GetPath() + "&model=" + url.QueryEscape(s.modelName())
	return s.print(output.Object{"url": link}, func() { s.linef("%s", link) })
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
