package auth

import (
	"maps"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// engineRules has the rules of the part of the Terraform Enterprise API that the plain engines use. Each is
// the rule of the call that does the same in Croft's own API. A planner's limits depend on the run, and are in state.
var engineRules = map[string]rule{
	"GET /api/v2/ping":            public(),
	"GET /api/v2/account/details": viewers(anyModel),
	"/api/v2/":                    viewers(anyModel).andJobs(),

	"GET /api/v2/organizations/{organization}":                 viewers(namedModel),
	"GET /api/v2/organizations/{organization}/entitlement-set": viewers(namedModel).andJobs(),
	"GET /api/v2/organizations/{organization}/projects":        viewers(namedModel),

	// Workspaces.
	"GET /api/v2/organizations/{organization}/workspaces":                             viewers(namedModel),
	"POST /api/v2/organizations/{organization}/workspaces":                            operators(namedModel).audited("stack add"),
	"GET /api/v2/organizations/{organization}/workspaces/{name}":                      viewers(namedModel).andJobs(),
	"PATCH /api/v2/organizations/{organization}/workspaces/{name}":                    operators(namedModel).audited("stack set"),
	"DELETE /api/v2/organizations/{organization}/workspaces/{name}":                   operators(namedModel).audited("stack remove"),
	"POST /api/v2/organizations/{organization}/workspaces/{name}/actions/safe-delete": operators(namedModel).audited("stack remove"),

	"GET /api/v2/workspaces/{workspace}":                       viewers(namedModel),
	"PATCH /api/v2/workspaces/{workspace}":                     operators(namedModel).audited("stack set"),
	"GET /api/v2/workspaces/{workspace}/vars":                  viewers(namedModel),
	"GET /api/v2/workspaces/{workspace}/all-vars":              viewers(namedModel),
	"POST /api/v2/workspaces/{workspace}/relationships/tags":   operators(namedModel).audited("stack set"),
	"POST /api/v2/workspaces/{workspace}/actions/lock":         operators(namedModel).audited("stack lock"),
	"POST /api/v2/workspaces/{workspace}/actions/unlock":       operators(namedModel).audited("stack release"),
	"POST /api/v2/workspaces/{workspace}/actions/force-unlock": operators(namedModel).audited("stack unlock"),

	// States. Only an operator's download has more than the outputs, and only that is in the audit log.
	"GET /api/v2/workspaces/{workspace}/current-state-version":         viewers(namedModel).andJobs(),
	"GET /api/v2/workspaces/{workspace}/current-state-version-outputs": viewers(namedModel),
	"GET /api/v2/state-versions/{version}":                             viewers(namedModel),
	"GET /api/v2/state-versions/{version}/download":                    viewers(namedModel).andJobs().audited("stack state pull"),
	"GET /api/v2/state-version-outputs/{output}":                       viewers(namedModel).audited("stack output"),
	"POST /api/v2/workspaces/{workspace}/state-versions": operators(namedModel).audited("stack state push").
		upTo(uploadMaxBytes),
	"PUT /api/v2/state-versions/{version}/content/{md5}/{mode}/{ticket}": operators(namedModel).audited("stack state push").
		upTo(stack.MaxState).signed(),
	"PUT /api/v2/state-versions/{version}/json/{ticket}": operators(namedModel).upTo(job.MaxPlanJSON).signed(),

	// Uploads and runs.
	"POST /api/v2/workspaces/{workspace}/configuration-versions": planners(namedModel).refusedOnFullDisk(),
	"GET /api/v2/configuration-versions/{upload}":                planners(namedModel),
	"PUT /api/v2/configuration-versions/{upload}/content/{ticket}": planners(namedModel).
		upTo(template.MaxArchive).refusedOnFullDisk().signed(),

	"POST /api/v2/runs":                            planners(namedModel).audited("stack plan").refusedOnFullDisk(),
	"GET /api/v2/runs/{run}":                       viewers(namedModel),
	"GET /api/v2/runs/{run}/run-events":            viewers(namedModel),
	"POST /api/v2/runs/{run}/actions/apply":        operators(namedModel).audited("stack apply"),
	"POST /api/v2/runs/{run}/actions/discard":      planners(namedModel).audited("job discard"),
	"POST /api/v2/runs/{run}/actions/cancel":       planners(namedModel).audited("job cancel"),
	"POST /api/v2/runs/{run}/actions/force-cancel": planners(namedModel).audited("job cancel"),
	"GET /api/v2/plans/{run}":                      viewers(namedModel),
	"GET /api/v2/plans/{run}/log/{ticket}":         viewers(namedModel).signed(),
	"GET /api/v2/plans/{run}/json-output":          operators(namedModel).audited("job show --plan-json"),
	"GET /api/v2/plans/{run}/json-output-redacted": operators(namedModel).audited("job show --plan-json"),
	"GET /api/v2/applies/{run}":                    viewers(namedModel),
	"GET /api/v2/applies/{run}/log/{ticket}":       viewers(namedModel).signed(),
}

// allRules returns the rules of Croft's own routes, and those of the engines' routes.
func allRules() map[string]rule {
	all := maps.Clone(routeRules)
	for pattern, engineRule := range engineRules {
		engineRule.forEngines = true
		all[pattern] = engineRule
	}
	return all
}
