package commands

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
)

// auditCommand is croft audit.
type auditCommand struct {
	*session
	token string
	since string
	limit int32
}

func newAuditCommand(s *session) *cobra.Command {
	c := &auditCommand{session: s}
	command := &cobra.Command{
		Use:   "audit",
		Short: "List who changed what",
		Long: `List who changed what, the oldest first: in all models and in the controller, or
with -m in one model. It also has each exec, backup, and read of a secret, and
the calls that were refused for want of a right.`,
		Example: `  croft audit
  croft audit -m ci --token ada --since 7d`,
		Args: exactArgs(0),
		RunE: s.withController(c.run),
	}
	flags := command.Flags()
	flags.StringVar(&c.token, "token", "", "only what the token of this name did")
	flags.StringVar(&c.since, "since", "", "only from a time on, or from so long ago")
	flags.Int32Var(&c.limit, "limit", 100, "how many of the latest")
	s.addFormatFlag(command)
	return command
}

func (c *auditCommand) run(ctx context.Context, _ []string) error {
	// Only -m narrows the list to one model. The model that the user has switched to does not.
	request := &croftv1.ListAuditRequest{Model: c.modelFlag, Token: c.token, Limit: c.limit}
	if c.since != "" {
		since, err := parseTimeFlag("--since", c.since, time.Now(), intoThePast)
		if err != nil {
			return err
		}
		request.Since = timestamppb.New(since)
	}

	response, err := c.client.ListAudit(ctx, request)
	if err != nil {
		return err
	}
	return c.print(response, func() { view.Audit(c.stdout, response.GetEntries()) })
}
