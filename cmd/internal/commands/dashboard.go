package commands

import (
	"cmp"
	"context"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

func newDashboard(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "dashboard", Short: "Print a link that logs one browser in to the dashboard",
		Long: `Print a link that logs one browser in to the dashboard, in your name, for 12 hours.
It works once, within 5 minutes.`,
		Example: `  croft dashboard
  xdg-open "$(croft dashboard)"`,
		Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			invitation, err := s.client.InviteToDashboard(ctx, &croftv1.InviteToDashboardRequest{})
			if err != nil {
				return err
			}
			address := s.client.Answered()
			link := "https://" + cmp.Or(invitation.GetPublicAddress(), address)
			if host, _, _ := net.SplitHostPort(address); host == "localhost" || net.ParseIP(host).IsLoopback() {
				link = "http://" + address
			} else if invitation.GetPublicAddress() == "" {
				s.notef("A browser warns of this controller's certificate, unless it trusts controller/ca.crt from that one's home, or the controller has --tls-cert.")
			}
			link += invitation.GetPath() + "&model=" + url.QueryEscape(s.model())
			return s.print(output.Object{"url": link}, func() { s.linef("%s", link) })
		}),
	})
}
