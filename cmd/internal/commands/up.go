package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/worker/controller"
)

func newUp(s *session) *cobra.Command {
	var flags *runFlags
	request := &croftv1.ApplyRequest{}
	command := &cobra.Command{
		Use: "up [FILE]", Short: "Start the controller, apply a fleet file, and wait for its machines",
		Long: `Start this home's controller in the background unless it runs. Then apply FILE,
switch to its model, wait until its machines are ready, and print the status.

After a reboot, this also brings the machines on this host back. It also takes
the --executor-* flags of: croft controller run. The controller remembers all its
flags, until one is given its default again.`,
		Example: `  croft up fleet.yaml
  croft up --listen 127.0.0.1:17171`,
		Args: takes(0, 1),
		RunE: s.local(func(ctx context.Context, args []string) error {
			config, err := flags.resolve()
			if err != nil {
				return err
			}
			if _, err := s.home.Login(); err == nil {
				return errors.New("this home is logged in to another controller, which other commands would use; use that with: croft apply; or first run: croft logout")
			}
			var declared *fleet.Fleet
			if len(args) == 1 {
				f, err := s.readFleet(args[0])
				declared = &f
				if err != nil {
					return err
				}
			}
			if err := s.bringUp(ctx, config, flags); err != nil {
				return err
			}
			return s.settle(ctx, declared, request)
		}),
	}
	unisolatedFlag(command, request)
	flags = newRunFlags(command)
	flags.options.VisitAll(func(flag *pflag.Flag) { flag.Hidden = strings.HasPrefix(flag.Name, "executor-") })
	return s.prints(s.timed(command))
}

func (s *session) bringUp(ctx context.Context, config controller.Config, flags *runFlags) error {
	started, err := s.ensureController(ctx, config.Database, slices.Concat(arguments(flags.networkFlags), arguments(flags.options))...)
	if err != nil {
		return err
	}
	remembered, err := s.home.Flags()
	if err != nil {
		return err
	}
	changed := differing(flags.options, remembered)
	login, err := s.home.AdminLogin()
	if err != nil {
		return err
	}
	address := login.Addresses[0]
	database, _ := s.home.ControllerDir().Database() // it has been read to start the controller
	switch {
	case started:
		s.notef("The controller runs at %s, and logs to %s", address, s.home.ControllerLog())
	case config.Database != "" && config.Database != database:
		return errors.New("the controller already runs on another database; first stop it with: croft down")
	case !config.Network.InUse(s.home.ControllerDir()):
		return errors.Errorf("the controller already runs at %s; to change its addresses or its certificate, first stop it with: croft down", address)
	case len(changed) > 0:
		return errors.Errorf("the controller already runs; to start it with %s, first stop it with: croft down", strings.Join(changed, " "))
	}
	if reason := s.home.Fallback(); reason != "" {
		s.notef("%s; see: croft doctor", fallbackNote(reason))
	}
	return nil
}

// settle applies the fleet, if there is one, waits, and prints the status.
func (s *session) settle(ctx context.Context, declared *fleet.Fleet, request *croftv1.ApplyRequest) error {
	var applied *croftv1.ApplyResponse
	if declared != nil {
		var err error
		if applied, err = s.apply(ctx, *declared, request); err != nil {
			return err
		}
		printChanges(s.err, applied.GetChanges())
		if err := s.home.SaveModel(declared.Model); err != nil {
			return err
		}
		s.modelFlag = declared.Model
	}
	ready := follow.Ready()
	status, err := s.wait(ctx, s.model(), func(status *follow.Status) (follow.Progress, error) {
		// Nothing comes of waiting for a model that is paused.
		if model.Status(status.Model.GetStatus()) == model.Paused {
			return follow.Progress{}, nil
		}
		return ready(status)
	})
	if status == nil {
		return err
	}
	if err == nil && declared != nil {
		err = s.checkStillApplied(ctx, request, applied.GetChanges())
	}
	if s.format == output.AsTable {
		s.notef("")
	}
	if err := s.printStatus(status.Sorted()); err != nil {
		return err
	}
	if err == nil && s.format == output.AsTable && model.Status(status.Model.GetStatus()) != model.Paused {
		s.printNextSteps(status)
	}
	return err
}

func (s *session) printNextSteps(status *follow.Status) {
	table := output.NewTable()
	if len(status.Pools) > 0 {
		pool := slices.MaxFunc(status.Pools, func(a, b *croftv1.Pool) int { return cmp.Compare(a.GetCount(), b.GetCount()) })
		table.Row(fmt.Sprintf("  croft pool scale %s %d --wait", pool.GetName(), pool.GetCount()+2), "grow a pool")
	} else {
		table.Row("  croft machine add --wait", "start a machine")
	}
	if machines := status.Sorted().GetMachines(); len(machines) > 0 {
		table.Row("  croft exec "+machines[0].GetId()+" -t -- sh", "get a shell on a machine")
	}
	table.Row("  croft dashboard", "see it all in a browser")
	table.Row("  croft stack --help", "run Terraform or OpenTofu")
	table.Row("  croft model config", "see what can be tuned, live")
	table.Row("  croft controller report", "see the workers")
	table.Row("  croft down --destroy", "remove everything")
	s.notef("\nWhat to try next:")
	table.Print(s.err)
}
