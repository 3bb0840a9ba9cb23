// Package tfe serves the part of the Terraform Enterprise API that tofu and terraform use with a cloud
// block, or with the backend remote. It only translates, and has no rules of its own:
//
//   - An organization is a model, and a workspace is a stack.
//   - A run is a plan job, with the job that applies that plan.
//   - A state version is a version of the stack's state, and a configuration version is an upload.
//
// Begin with Register, and with runstatus.go, which decides what an engine exits with. Who may use each
// route is in package auth.
package tfe

import (
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

// basePath is that of every call. It is also the default of the API's own client.
const basePath = "/api/v2/"

// Config is what the adapter needs.
type Config struct {
	State     *state.State
	Executors *presence.Executors

	// Inspect sets the Digest and the Module of an upload.
	Inspect func(*template.Upload) error
}

type adapter struct {
	Config
	cursors logCursors
}

// Register gives a router the API's routes.
func Register(router *auth.Router, config Config) {
	a := &adapter{Config: config}
	a.registerService(router)
	a.registerWorkspaces(router)
	a.registerStates(router)
	a.registerRuns(router)
}

func (a *adapter) registerService(r *auth.Router) {
	r.Handle("GET /.well-known/terraform.json", a.discover)
	r.Handle("GET /app/settings/tokens", explainTokens)
	r.Handle("GET /app/{model}/{stack}/runs/{run}", redirectToJob)
	r.Handle("GET /api/v2/ping", ping)
	r.Handle("GET /api/v2/account/details", showAccount)
	r.Handle("/api/v2/", refuseUnknownCall)

	const ofOrganization = "/api/v2/organizations/{organization}"
	auth.HandleAbout(r, "GET "+ofOrganization, findNamed, a.showOrganization)
	auth.HandleAbout(r, "GET "+ofOrganization+"/entitlement-set", findNamed, a.showEntitlements)
	auth.HandleAbout(r, "GET "+ofOrganization+"/projects", findNamed, refuseProjects)
}

func (a *adapter) registerWorkspaces(r *auth.Router) {
	const all = "/api/v2/organizations/{organization}/workspaces"
	auth.HandleAbout(r, "GET "+all, findNamed, a.listWorkspaces)
	auth.HandleAbout(r, "POST "+all, readNewWorkspace, a.createWorkspace)
	auth.HandleAbout(r, "GET "+all+"/{name}", findNamed, a.byName(a.showWorkspace))
	auth.HandleAbout(r, "PATCH "+all+"/{name}", findNamed, a.byName(a.updateWorkspace))
	auth.HandleAbout(r, "DELETE "+all+"/{name}", findNamed, a.byName(forceDeleteWorkspace))
	auth.HandleAbout(r, "POST "+all+"/{name}/actions/safe-delete", findNamed, a.byName(deleteWorkspace))

	const one = "/api/v2/workspaces/{workspace}"
	auth.HandleAbout(r, "GET "+one, a.findWorkspace, a.showWorkspace)
	auth.HandleAbout(r, "PATCH "+one, a.findWorkspace, a.updateWorkspace)
	auth.HandleAbout(r, "GET "+one+"/vars", a.findWorkspace, listVariables)
	auth.HandleAbout(r, "GET "+one+"/all-vars", a.findWorkspace, listVariables)
	auth.HandleAbout(r, "POST "+one+"/relationships/tags", a.findWorkspace, addTags)
	auth.HandleAbout(r, "POST "+one+"/actions/lock", a.findWorkspace, a.lock)
	auth.HandleAbout(r, "POST "+one+"/actions/unlock", a.findWorkspace, a.unlock)
	auth.HandleAbout(r, "POST "+one+"/actions/force-unlock", a.findWorkspace, a.forceUnlock)
}

func (a *adapter) registerStates(r *auth.Router) {
	const ofWorkspace = "/api/v2/workspaces/{workspace}"
	auth.HandleAbout(r, "GET "+ofWorkspace+"/current-state-version", a.findWorkspace, showCurrentVersion)
	auth.HandleAbout(r, "GET "+ofWorkspace+"/current-state-version-outputs", a.findWorkspace, listOutputs)
	auth.HandleAbout(r, "POST "+ofWorkspace+"/state-versions", a.findWorkspace, a.createVersion)
	auth.HandleAbout(r, "GET /api/v2/state-version-outputs/{output}", a.findOutput, a.showOutput)

	const one = "/api/v2/state-versions/{version}"
	auth.HandleAbout(r, "GET "+one, a.findVersion, showVersion)
	auth.HandleAbout(r, "GET "+one+"/download", a.findVersion, a.downloadState)
	auth.HandleAbout(r, "PUT "+one+"/content/{md5}/{mode}/{ticket}", a.findVersion, receiveState)
	auth.HandleAbout(r, "PUT "+one+"/json/{ticket}", a.findVersion, dropJSONState)
}

func (a *adapter) registerRuns(r *auth.Router) {
	auth.HandleAbout(r, "POST /api/v2/workspaces/{workspace}/configuration-versions", a.findWorkspace, a.announceUpload)
	auth.HandleAbout(r, "GET /api/v2/configuration-versions/{upload}", a.findUpload, showUpload)
	auth.HandleAbout(r, "PUT /api/v2/configuration-versions/{upload}/content/{ticket}", a.findUpload, a.receiveUpload)

	const one = "/api/v2/runs/{run}"
	auth.HandleAbout(r, "POST /api/v2/runs", a.readNewRun, a.createRun)
	auth.HandleAbout(r, "GET "+one, a.findRun, showRun)
	auth.HandleAbout(r, "GET "+one+"/run-events", a.findRun, listRunEvents)
	auth.HandleAbout(r, "POST "+one+"/actions/apply", a.findRun, a.applyRun)
	auth.HandleAbout(r, "POST "+one+"/actions/discard", a.findRun, a.discardRun)
	auth.HandleAbout(r, "POST "+one+"/actions/cancel", a.findRun, cancelRun(job.Interrupt))
	auth.HandleAbout(r, "POST "+one+"/actions/force-cancel", a.findRun, cancelRun(job.Kill))

	auth.HandleAbout(r, "GET /api/v2/plans/{run}", a.findRun, a.showPlan)
	auth.HandleAbout(r, "GET /api/v2/plans/{run}/log/{ticket}", a.findRun, a.servePlanLog)
	auth.HandleAbout(r, "GET /api/v2/plans/{run}/json-output", a.findRun, a.servePlanJSON)
	auth.HandleAbout(r, "GET /api/v2/plans/{run}/json-output-redacted", a.findRun, a.serveRedactedPlan)
	auth.HandleAbout(r, "GET /api/v2/applies/{run}", a.findRun, a.showApply)
	auth.HandleAbout(r, "GET /api/v2/applies/{run}/log/{ticket}", a.findRun, a.serveApplyLog)
}
