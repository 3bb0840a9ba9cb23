package commands

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/option"
)

func newAudit(s *session) *cobra.Command {
	var since string
	request := &croftv1.ListAuditRequest{}
	command := &cobra.Command{
		Use: "audit", Short: "List who changed what",
		Long: `List who changed what, the oldest first: in all models and in the controller, or
with -m in one model. It also has each exec, backup, and read of a secret, and
the calls that were refused for want of a right.`,
		Example: `  croft audit
  croft audit -m ci --token ada --since 7d`,
		Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			if request.Model = s.modelFlag; since != "" {
				at, err := parseMoment("--since", since, -1)
				if request.Since = at; err != nil {
					return err
				}
			}
			response, err := s.client.ListAudit(ctx, request)
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("TIME", "TOKEN", "FROM", "MODEL", "ACTION", "DETAIL")
				for _, e := range response.GetEntries() {
					table.Row(formatTime(e.GetTime()), e.GetToken(), e.GetFrom(), cmp.Or(e.GetModel(), "-"), e.GetAction(), e.GetDetail())
				}
				table.Print(s.out)
			})
		}),
	}
	command.Flags().StringVar(&request.Token, "token", "", "only what the token of this name did")
	command.Flags().StringVar(&since, "since", "", "only from a time on, or from so long ago")
	command.Flags().Int32Var(&request.Limit, "limit", 100, "how many of the latest")
	return s.prints(command)
}

// parseMoment reads a time, or a duration that leads from now in a direction.
func parseMoment(flag, value string, direction time.Duration) (*timestamppb.Timestamp, error) {
	if day, err := time.ParseInLocation(time.DateOnly, value, time.Local); err == nil {
		return timestamppb.New(day), nil
	}
	var moment option.Deadline
	if err := moment.Set(value); err != nil || moment == (option.Deadline{}) {
		return nil, usagef("%s takes a duration such as 12h or 30d, a date, or a time such as 2030-01-31T18:00:00Z, and not %q", flag, value)
	}
	moment.After *= direction
	return timestamppb.New(moment.From(time.Now())), nil
}
