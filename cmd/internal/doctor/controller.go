package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
)

// maxParallelClouds is how many clouds are checked at a time.
const maxParallelClouds = 8

// A ControllerChecker checks a running controller through its API.
type ControllerChecker struct {
	Client *api.Client

	// ClientVersion is the version of this program, which the controller should have too.
	ClientVersion string

	// Explain turns an error of the API into words for a person.
	Explain func(error) string
}

// Check checks the controller itself, its executors, and each of its clouds.
func (c ControllerChecker) Check(ctx context.Context) []diagnosis.Finding {
	controller, err := c.Client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		const fix = "start it on its host, with systemctl or croft up; or get a new token there, for: croft login"
		return []diagnosis.Finding{failed("controller", c.Explain(err), fix)}
	}

	findings := []diagnosis.Finding{
		judgeVersion(controller, c.Client.Answered(), c.ClientVersion),
		passed("address", "agents dial "+text.Join(controller.GetAddresses())),
	}
	findings = append(findings, c.checkExecutors(ctx)...)
	return append(findings, c.checkClouds(ctx)...)
}

func judgeVersion(controller *croftv1.GetControllerResponse, address, clientVersion string) diagnosis.Finding {
	message := fmt.Sprintf("%s answers at %s, and is version %s", controller.GetName(), address, controller.GetVersion())
	if controller.GetVersion() == clientVersion {
		return passed("controller", message)
	}
	return warning("controller", message,
		"this croft is "+clientVersion+"; after an upgrade, restart the controller on its host, "+
			"with systemctl if it is a service, or else with: croft down && croft up")
}

func (c ControllerChecker) checkExecutors(ctx context.Context) []diagnosis.Finding {
	response, err := c.Client.ListExecutors(ctx, &croftv1.ListExecutorsRequest{})
	if err != nil {
		return []diagnosis.Finding{warning("engines", c.Explain(err), "use the token of an admin")}
	}
	executors := response.GetExecutors()
	return append([]diagnosis.Finding{judgeEngines(executors)}, judgeSandboxes(executors)...)
}

// judgeEngines says whether any of the executors has an engine to run jobs with.
func judgeEngines(executors []*croftv1.Executor) diagnosis.Finding {
	if len(executors) == 0 {
		return warning("engines",
			"no executor is connected, so jobs would wait",
			"start the controller with --no-executor=false, or run: croft executor run")
	}

	var engines []string
	anyMayDownload := false
	for _, executor := range executors {
		if executor.GetOffer().GetDownloads() {
			anyMayDownload = true
		}
		for _, engine := range executor.GetOffer().GetEngines() {
			engines = append(engines, engine.GetName()+" "+engine.GetVersion())
		}
	}
	slices.Sort(engines)
	engines = slices.Compact(engines)

	const fix = "for stacks, put tofu or terraform on an executor's PATH"
	switch {
	case len(engines) > 0:
		return passed("engines", "the executors have "+text.Join(engines))
	case anyMayDownload:
		return warning("engines", "no executor has one, so the first job would download tofu", fix)
	default:
		return warning("engines", "no executor has one, or may download one", fix)
	}
}

// judgeSandboxes returns a warning for each executor that cannot make its sandbox.
func judgeSandboxes(executors []*croftv1.Executor) []diagnosis.Finding {
	var findings []diagnosis.Finding
	for _, executor := range executors {
		cause, fix, hasFix := splitCauseAndFix(executor.GetOffer().GetSandboxError())
		// Every error of a sandbox names a fix, so an executor without one has no error.
		if hasFix {
			message := "executor " + executor.GetId() + " refuses plans and applies: " + cause
			findings = append(findings, warning("sandbox", message, fix))
		}
	}
	return findings
}

func (c ControllerChecker) checkClouds(ctx context.Context) []diagnosis.Finding {
	response, err := c.Client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
	if connect.CodeOf(err) == connect.CodePermissionDenied {
		return []diagnosis.Finding{warning("clouds", c.Explain(err), "to check them, use the token of an admin")}
	}
	if err != nil {
		return []diagnosis.Finding{failed("clouds", c.Explain(err), "see the controller's log")}
	}

	findings := make([]diagnosis.Finding, len(response.GetClouds()))
	var group errgroup.Group
	group.SetLimit(maxParallelClouds)
	for i, cloud := range response.GetClouds() {
		group.Go(func() error {
			findings[i] = c.checkCloud(ctx, cloud)
			return nil
		})
	}
	_ = group.Wait() // A failure is a finding, and never an error of the group.
	return findings
}

func (c ControllerChecker) checkCloud(ctx context.Context, cloud *croftv1.Cloud) diagnosis.Finding {
	result, err := c.Client.DiagnoseCloud(ctx, &croftv1.DiagnoseCloudRequest{Name: cloud.GetName()})
	if err != nil {
		return failed("cloud "+cloud.GetName(), c.Explain(err), "see: croft controller list")
	}
	return judgeCloud(cloud, result)
}

// judgeCloud turns what the controller found out about a cloud into one finding.
func judgeCloud(cloud *croftv1.Cloud, result *croftv1.DiagnoseCloudResponse) diagnosis.Finding {
	check := "cloud " + cloud.GetName()

	if result.GetError() != "" {
		fix := "mend the cause, or change its settings with: croft cloud set " + cloud.GetName() + " KEY=VALUE"
		if cloud.GetCredential() != "" {
			fix += "; or its credential with: croft credential set " + cloud.GetCredential()
		}
		return failed(check, result.GetError(), fix)
	}

	if len(result.GetWarnings()) > 0 {
		var causes, fixes []string
		for _, message := range result.GetWarnings() {
			cause, fix, _ := splitCauseAndFix(message)
			causes = append(causes, cause)
			fixes = append(fixes, fix)
		}
		return warning(check, strings.Join(causes, "; "), strings.Join(fixes, "; "))
	}

	return passed(check, "the type "+cloud.GetType()+" works")
}
