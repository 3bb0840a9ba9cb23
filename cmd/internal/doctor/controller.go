package doctor

import (
	"context"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
)

// Controller checks a controller, its executors and each of its clouds. Explain words an error of the API.
func Controller(ctx context.Context, client *api.Client, version string, explain func(error) string) []diagnosis.Finding {
	controller, err := client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return []diagnosis.Finding{{
			Check: "controller", Verdict: diagnosis.Failed, Message: explain(err),
			Fix: "start it on its host, with systemctl or croft up; or get a new token there, for: croft login",
		}}
	}
	self := fine("controller", "%s answers at %s, and is version %s", controller.GetName(), client.Answered(), controller.GetVersion())
	if controller.GetVersion() != version {
		self.Verdict, self.Fix = diagnosis.Warning, "this croft is "+version+"; after an upgrade, restart the controller on its host, with systemctl if it is a service, or else with: croft down && croft up"
	}
	return slices.Concat([]diagnosis.Finding{
		self, fine("address", "agents dial %s", text.Join(controller.GetAddresses())), executors(ctx, client, explain),
	}, sandboxes(ctx, client), clouds(ctx, client, explain))
}

// sandboxes has a finding for each executor that cannot make its sandbox.
func sandboxes(ctx context.Context, client *api.Client) (findings []diagnosis.Finding) {
	response, _ := client.ListExecutors(ctx, &croftv1.ListExecutorsRequest{}) // The check of the engines reports a failure.
	for _, e := range response.GetExecutors() {
		if cause, fix, broken := strings.Cut(e.GetOffer().GetSandboxError(), "; "); broken {
			findings = append(findings, diagnosis.Finding{
				Check: "sandbox", Verdict: diagnosis.Warning, Message: "executor " + e.GetId() + " refuses plans and applies: " + cause, Fix: fix,
			})
		}
	}
	return findings
}

func executors(ctx context.Context, client *api.Client, explain func(error) string) diagnosis.Finding {
	response, err := client.ListExecutors(ctx, &croftv1.ListExecutorsRequest{})
	var engines []string
	downloads := false
	for _, e := range response.GetExecutors() {
		downloads = downloads || e.GetOffer().GetDownloads()
		for _, engine := range e.GetOffer().GetEngines() {
			engines = append(engines, engine.GetName()+" "+engine.GetVersion())
		}
	}
	f := diagnosis.Finding{Check: "engines", Verdict: diagnosis.Warning, Fix: "for stacks, put tofu or terraform on an executor's PATH"}
	switch slices.Sort(engines); {
	case err != nil:
		f.Message, f.Fix = explain(err), "use the token of an admin"
	case len(response.GetExecutors()) == 0:
		f.Message = "no executor is connected, so jobs would wait"
		f.Fix = "start the controller with --no-executor=false, or run: croft executor run"
	case len(engines) > 0:
		return fine(f.Check, "the executors have %s", text.Join(slices.Compact(engines)))
	case downloads:
		f.Message = "no executor has one, so the first job would download tofu"
	default:
		f.Message = "no executor has one, or may download one"
	}
	return f
}

func clouds(ctx context.Context, client *api.Client, explain func(error) string) []diagnosis.Finding {
	response, err := client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
	if err != nil {
		f := diagnosis.Finding{Check: "clouds", Verdict: diagnosis.Failed, Message: explain(err), Fix: "see the controller's log"}
		if connect.CodeOf(err) == connect.CodePermissionDenied {
			f.Verdict, f.Fix = diagnosis.Warning, "to check them, use the token of an admin"
		}
		return []diagnosis.Finding{f}
	}
	found := make([]diagnosis.Finding, len(response.GetClouds()))
	var group errgroup.Group
	group.SetLimit(8)
	for i, c := range response.GetClouds() {
		group.Go(func() error {
			found[i] = cloud(ctx, client, c, explain)
			return nil
		})
	}
	_ = group.Wait() // each has its own finding
	return found
}

func cloud(ctx context.Context, client *api.Client, c *croftv1.Cloud, explain func(error) string) diagnosis.Finding {
	f := fine("cloud "+c.GetName(), "the type %s works", c.GetType())
	switch found, err := client.DiagnoseCloud(ctx, &croftv1.DiagnoseCloudRequest{Name: c.GetName()}); {
	case err != nil:
		f.Verdict, f.Message, f.Fix = diagnosis.Failed, explain(err), "see: croft controller list"
	case found.GetError() != "":
		f.Verdict, f.Message, f.Fix = diagnosis.Failed, found.GetError(), "mend the cause, or change its settings with: croft cloud set "+c.GetName()+" KEY=VALUE"
		if c.GetCredential() != "" {
			f.Fix += "; or its credential with: croft credential set " + c.GetCredential()
		}
	case len(found.GetWarnings()) > 0:
		var causes, fixes []string
		for _, warning := range found.GetWarnings() {
			cause, fix, _ := strings.Cut(warning, "; ")
			causes, fixes = append(causes, cause), append(fixes, fix)
		}
		f.Verdict, f.Message, f.Fix = diagnosis.Warning, strings.Join(causes, "; "), strings.Join(fixes, "; ")
	}
	return f
}
