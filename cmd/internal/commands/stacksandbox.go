package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

func newStackSandbox(s *session) *cobra.Command {
	return group("sandbox", "Choose, as an admin, whether a stack's jobs may run in a sandbox",
		newSandboxChoice(s, job.SandboxOn, "Let executors with a sandbox take the jobs of stacks", "may run in a sandbox"),
		newSandboxChoice(s, job.SandboxOff, "Keep the jobs of stacks for executors without a sandbox", "wait for an executor without a sandbox"))
}

func newSandboxChoice(s *session, choice job.SandboxChoice, short, outcome string) *cobra.Command {
	request := &croftv1.SetStackSandboxRequest{Sandbox: string(choice)}
	command := &cobra.Command{
		Use: string(choice) + " [NAME...]", Short: short,
		Long: short + `.

From a sandbox, a job cannot reach what an earlier one made on its executor's host.
A destroy there could do nothing and still succeed. So a stack that was last applied
without a sandbox takes no sandboxed job until an admin has chosen.`,
		Example:           "  croft stack sandbox " + string(choice) + " lab\n  croft stack sandbox " + string(choice) + " --undecided",
		Args:              takes(0, -1),
		ValidArgsFunction: s.completer(s.stackNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if len(args) == 0 && !request.GetUndecided() {
				return usagef("name the stacks, or add --undecided for all that wait for a choice")
			}
			request.Model = s.model()
			request.Stacks = args
			response, err := s.client.SetStackSandbox(ctx, request)
			if err != nil {
				return err
			}
			return s.print(response, func() {
				if len(response.GetStacks()) == 0 {
					s.notef("No stack waits for a choice.")
					return
				}
				s.notef("The jobs of %s %s.", text.Join(response.GetStacks()), outcome)
			})
		}),
	}
	command.Flags().BoolVar(&request.Undecided, "undecided", false, "every stack of the model that waits for a choice")
	return s.prints(command)
}
