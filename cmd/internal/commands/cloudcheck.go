package commands

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/contract"
)

func newCloudCheck(s *session) *cobra.Command {
	var base string
	lag := 10 * time.Second
	command := &cobra.Command{
		Use: "check NAME", Short: "Test whether a cloud keeps the contract that Croft relies on",
		Long: `Test whether a cloud keeps the contract that Croft relies on. The controller
starts about 20 real instances, at most 4 at a time, and destroys them again.
They belong to two models that it makes for the purpose, and their agents do
not join.`,
		Example: `  croft cloud check lab
  croft cloud check aws --base debian@12 --lag 1m`,
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.cloudNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if lag < 0 {
				return usagef("--lag cannot be negative")
			}
			stream, err := s.client.CheckCloud(ctx, &croftv1.CheckCloudRequest{Name: args[0], Base: resolveBase(base, "."), Lag: durationpb.New(lag)})
			if err != nil {
				return err
			}
			defer func() { _ = stream.Close() }()
			var rules []*croftv1.CheckCloudResponse
			count := map[contract.Result]int{}
			for stream.Receive() {
				rule := stream.Msg()
				rules = append(rules, rule)
				count[contract.Result(rule.GetResult())]++
				s.printRule(rule)
			}
			if err := stream.Err(); err != nil {
				return err
			}
			switch err := s.print(output.List("rules", rules), func() {}); {
			case err != nil:
				return err
			case count[contract.Failed] > 0:
				return errors.Errorf("cloud %s breaks %s", args[0], text.Count(count[contract.Failed], "rule"))
			case count[contract.Passed] == 0:
				return errors.Errorf("cloud %s has no room for an instance, so nothing was tested", args[0])
			}
			return nil
		}),
	}
	command.Flags().StringVar(&base, "base", "", "the image to start, if not the cloud's default")
	command.Flags().Var(durationFlag(&lag), "lag", "how long its list may take to show a change")
	return s.prints(command)
}

func (s *session) printRule(rule *croftv1.CheckCloudResponse) {
	line := rule.GetRule()
	if rule.GetMessage() != "" {
		line += ": " + rule.GetMessage()
	}
	if s.format == output.AsTable {
		s.linef("%-7s  %s", rule.GetResult(), line)
	} else {
		s.notef("%-7s  %s", rule.GetResult(), output.Plain(line))
	}
}
