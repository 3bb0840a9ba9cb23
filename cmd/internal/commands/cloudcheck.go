package commands

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/contract"
)

// cloudCheckCommand is croft cloud check.
type cloudCheckCommand struct {
	*session
	base string
	lag  time.Duration
}

func newCloudCheckCommand(s *session) *cobra.Command {
	c := &cloudCheckCommand{session: s, lag: 10 * time.Second}
	command := &cobra.Command{
		Use:   "check NAME",
		Short: "Test whether a cloud keeps the contract that Croft relies on",
		Long: `Test whether a cloud keeps the contract that Croft relies on. The controller
starts about 20 real instances, at most 4 at a time, and destroys them again.
They belong to two models that it makes for the purpose, and their agents do
not join.`,
		Example: `  croft cloud check lab
  croft cloud check aws --base debian@12 --lag 1m`,
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.cloudNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().StringVar(&c.base, "base", "", "the image to start, if not the cloud's default")
	command.Flags().Var(newDurationValue(&c.lag), "lag", "how long its list may take to show a change")
	s.addFormatFlag(command)
	return command
}

func (c *cloudCheckCommand) run(ctx context.Context, args []string) error {
	if c.lag < 0 {
		return usageErrorf("--lag cannot be negative")
	}

	cloud := args[0]
	stream, err := c.client.CheckCloud(ctx, &croftv1.CheckCloudRequest{
		Name: cloud,
		Base: resolveBase(c.base, workingDir),
		Lag:  durationpb.New(c.lag),
	})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()

	// A check takes minutes, so each rule is shown as soon as its result is known.
	var rules []*croftv1.CheckCloudResponse
	for stream.Receive() {
		rules = append(rules, stream.Msg())
		view.RuleResult(c.humanOutput(), stream.Msg())
	}
	if err := stream.Err(); err != nil {
		return err
	}

	if err := c.printIfEncoded(output.List("rules", rules)); err != nil {
		return err
	}
	return cloudCheckError(cloud, rules)
}

// cloudCheckError returns nil only if a cloud has passed some rule, and has failed none.
func cloudCheckError(cloud string, rules []*croftv1.CheckCloudResponse) error {
	counts := map[contract.Result]int{}
	for _, rule := range rules {
		counts[contract.Result(rule.GetResult())]++
	}

	if failed := counts[contract.Failed]; failed > 0 {
		return errors.Errorf("cloud %s breaks %s", cloud, text.Count(failed, "rule"))
	}
	if counts[contract.Passed] == 0 {
		return errors.Errorf("cloud %s has no room for an instance, so nothing was tested", cloud)
	}
	return nil
}
