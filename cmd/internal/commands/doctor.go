package commands

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/doctor"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/controller"
	"github.com/croftworks/croft/worker/executoragent"
)

func newDoctor(s *session) *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use: "doctor", Short: "Check what this host and each cloud need, and say how to mend it",
		Long: `Check what this host needs: runc, user namespaces, cgroups, the sandbox for jobs,
an engine, an address and disk space. If a controller runs, also check each of its
clouds. It runs short containers: from the host, from an image, and one inside
another. It needs no network for that, and changes nothing.

It exits 1 if a check has failed. A warning is about what only some uses need.`,
		Example: "  croft doctor", Args: takes(0, 0),
		RunE: s.local(func(ctx context.Context, _ []string) error {
			findings, err := s.diagnose(ctx, listen)
			if err == nil {
				err = s.print(output.Object{"checks": findings}, func() { s.printFindings(findings) })
			}
			if failed := slices.DeleteFunc(findings, func(f diagnosis.Finding) bool { return f.Verdict != diagnosis.Failed }); len(failed) > 0 {
				return errors.Errorf("%s failed", text.Count(len(failed), "check"))
			}
			return err
		}),
	}
	command.Flags().StringVar(&listen, "listen", "", "the address that a controller is to have (default: the remembered one, or "+controller.DefaultListen+")")
	return s.prints(command)
}

func (s *session) diagnose(ctx context.Context, listen string) ([]diagnosis.Finding, error) {
	connectErr := s.connect()
	if _, err := s.home.Login(); os.Getenv(tokenVariable) != "" || err == nil {
		// This host is only a client.
		if connectErr != nil {
			return nil, connectErr
		}
		return doctor.Controller(ctx, s.client, version, s.explain), nil
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, errors.Trace(err)
	}
	local := s.DiagnoseLocal(ctx, doctor.ScratchDir(string(s.home)), executable)
	works := slices.ContainsFunc(local, func(f diagnosis.Finding) bool { return f.Check == "container" && f.Verdict == diagnosis.OK })
	if reason := s.home.Fallback(); reason != "" && works {
		local = append(local, diagnosis.Finding{
			Check: "isolation", Verdict: diagnosis.Warning, Message: `the cloud "local" is of processes, since runc did not work at the first start`,
			Fix: "croft cloud add oci --type oci; and then: croft model add NAME --cloud oci",
		})
	}
	findings := slices.Concat([]diagnosis.Finding{doctor.Program(executable), doctor.Disk(string(s.home))}, local)
	findings = append(findings, doctor.Sandbox(executoragent.ProbeSandbox(ctx)))
	if pid, _ := s.home.ControllerPID(); pid != 0 {
		if connectErr != nil {
			return nil, connectErr
		}
		return append(findings, doctor.Controller(ctx, s.client, version, s.explain)...), nil
	}
	address, err := s.home.ControllerDir().Listen()
	if err != nil {
		findings = append(findings, diagnosis.Finding{Check: "home", Verdict: diagnosis.Failed, Message: err.Error(), Fix: "mend that file, or set CROFT_HOME elsewhere"})
	}
	return append(findings, doctor.Address(ctx, cmp.Or(listen, address, controller.DefaultListen)), doctor.Engines()), nil
}

func (s *session) printFindings(findings []diagnosis.Finding) {
	table := output.NewTable("CHECK", "STATUS", "MESSAGE")
	for _, f := range findings {
		if table.Row(f.Check, f.Verdict, f.Message); f.Fix != "" {
			table.Row("", "", "to mend it: "+f.Fix)
		}
	}
	table.Print(s.out)
}
