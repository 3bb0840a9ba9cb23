package commands

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

func newStackSandboxCommand(s *session) *cobra.Command {
	on := &sandboxChoiceCommand{
		session: s,
		choice:  job.SandboxOn,
		short:   "Let executors with a sandbox take the jobs of stacks",
		effect:  "may run in a sandbox",
	}
	off := &sandboxChoiceCommand{
		session: s,
		choice:  job.SandboxOff,
		short:   "Keep the jobs of stacks for executors without a sandbox",
		effect:  "wait for an executor without a sandbox",
	}
	return newGroup("sandbox", "Choose, as an admin, whether a stack's jobs may run in a sandbox",
		on.declare(),
		off.declare(),
	)
}

// sandboxChoiceCommand is croft stack sandbox on, or croft stack sandbox off.
type sandboxChoiceCommand struct {
	*session
	choice job.SandboxChoice

	// short is the command's line of help, and effect ends the sentence "The jobs of lab ...".
	short  string
	effect string

	allUndecided bool // --undecided
}

func (c *sandboxChoiceCommand) declare() *cobra.Command {
	command := &cobra.Command{
		Use:   string(c.choice) + " [NAME...]",
		Short: c.short,
		Long: c.short + `.

From a sandbox, a job cannot reach what an earlier one made on its executor's host.
A destroy there could do nothing and still succeed. So a stack that was last applied
without a sandbox takes no sandboxed job until an admin has chosen.`,
		Example: fmt.Sprintf(`  croft stack sandbox %s lab
  croft stack sandbox %[1]s --undecided`, c.choice),
		Args:              rangeArgs(0, unlimited),
		ValidArgsFunction: c.completeWith(c.stackNames),
		RunE:              c.withController(c.run),
	}
	command.Flags().BoolVar(&c.allUndecided, "undecided", false, "every stack of the model that waits for a choice")
	c.addFormatFlag(command)
	return command
}

func (c *sandboxChoiceCommand) run(ctx context.Context, stacks []string) error {
	if len(stacks) == 0 && !c.allUndecided {
		return usageErrorf("name the stacks, or add --undecided for all that wait for a choice")
	}
	response, err := c.client.SetStackSandbox(ctx, &croftv1.SetStackSandboxRequest{
		Model:     c.modelName(),
		Stacks:    stacks,
		Undecided: c.allUndecided,
		Sandbox:   string(c.choice),
	})
	if err != nil {
		return err
	}

	return c.print(response, func() {
		if len(response.GetStacks()) == 0 {
			c.notef("No stack waits for a choice.")
			return
		}
		c.notef("The jobs of %s %s.", text.Join(response.GetStacks()), c.effect)
	})
}
