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
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/controller"
	"github.com/croftworks/croft/worker/executoragent"
)

// doctorCommand is croft doctor. It chooses which checks of package doctor to run.
type doctorCommand struct {
	*session
	listen string
}

func newDoctorCommand(s *session) *cobra.Command {
	c := &doctorCommand{session: s}
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check what this host and each cloud need, and say how to mend it",
		Long: `Check what this host needs: runc, user namespaces, cgroups, the sandbox for jobs,
an engine, an address and disk space. If a controller runs, also check each of its
clouds. It runs short containers: from the host, from an image, and one inside
another. It needs no network for that, and changes nothing.

It exits 1 if a check has failed. A warning is about what only some uses need.`,
		Example: "  croft doctor",
		Args:    exactArgs(0),
		RunE:    s.withHome(c.run),
	}
	command.Flags().StringVar(&c.listen, "listen", "",
		"the address that a controller is to have (default: the remembered one, or "+controller.DefaultListen+")")
	s.addFormatFlag(command)
	return command
}

func (c *doctorCommand) run(ctx context.Context, _ []string) error {
	findings, err := c.diagnose(ctx)
	if err != nil {
		return err
	}
	if err := c.print(output.Object{"checks": findings}, func() { view.Findings(c.stdout, findings) }); err != nil {
		return err
	}

	failed := 0
	for _, finding := range findings {
		if finding.Verdict == diagnosis.Failed {
			failed++
		}
	}
	if failed > 0 {
		return errors.Errorf("%s failed", text.Count(failed, "check"))
	}
	return nil
}

func (c *doctorCommand) diagnose(ctx context.Context) ([]diagnosis.Finding, error) {
	// A host that uses another controller needs to run neither machines nor jobs.
	isOnlyClient := os.Getenv(tokenVariable) != "" || c.home.HasRemoteLogin()
	if isOnlyClient {
		return c.checkController(ctx)
	}

	findings, err := c.checkHost(ctx)
	if err != nil {
		return nil, err
	}
	if !c.home.ControllerRuns() {
		return append(findings, c.checkControllerCouldStart(ctx)...), nil
	}
	controllerFindings, err := c.checkController(ctx)
	if err != nil {
		return nil, err
	}
	return append(findings, controllerFindings...), nil
}

// checkHost checks what machines and jobs need of this host.
func (c *doctorCommand) checkHost(ctx context.Context) ([]diagnosis.Finding, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, errors.Trace(err)
	}
	homeDir := string(c.home)

	ociFindings := c.DiagnoseOCI(ctx, doctor.ScratchDir(homeDir), executable)
	findings := []diagnosis.Finding{doctor.CheckProgram(executable), doctor.CheckDisk(homeDir)}
	findings = append(findings, ociFindings...)

	// The type of the cloud "local" is chosen only once, so mending runc does not bring isolation.
	containersWork := slices.ContainsFunc(ociFindings, func(finding diagnosis.Finding) bool {
		return finding.Check == "container" && finding.Verdict == diagnosis.OK
	})
	if containersWork && c.home.FallbackReason() != "" {
		findings = append(findings, diagnosis.Finding{
			Check:   "isolation",
			Verdict: diagnosis.Warning,
			Message: `the cloud "local" is of processes, since runc did not work at the first start`,
			Fix:     "croft cloud add oci --type oci; and then: croft model add NAME --cloud oci",
		})
	}

	return append(findings, doctor.SandboxFinding(executoragent.ProbeSandbox(ctx))), nil
}

// checkController checks the controller that other commands would use.
func (c *doctorCommand) checkController(ctx context.Context) ([]diagnosis.Finding, error) {
	if err := c.connect(); err != nil {
		return nil, err
	}
	checker := doctor.ControllerChecker{Client: c.client, ClientVersion: version, Explain: c.explain}
	return checker.Check(ctx), nil
}

// checkControllerCouldStart checks what the home's controller, which does not run, would need.
func (c *doctorCommand) checkControllerCouldStart(ctx context.Context) []diagnosis.Finding {
	var findings []diagnosis.Finding
	rememberedAddress, err := c.home.ControllerDir().Listen()
	if err != nil {
		findings = append(findings, diagnosis.Finding{
			Check:   "home",
			Verdict: diagnosis.Failed,
			Message: err.Error(),
			Fix:     "mend that file, or set CROFT_HOME elsewhere",
		})
	}

	address := cmp.Or(c.listen, rememberedAddress, controller.DefaultListen)
	return append(findings, doctor.CheckAddress(ctx, address), doctor.CheckEngines())
}
