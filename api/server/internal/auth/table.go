package auth

import (
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
)

// routeRules has the rule of every route. A key is the pattern of a plain HTTP route, the path of
// one call, or the path of a service, whose rule is then that of all its calls that have none.
var routeRules = map[string]rule{
	// The dashboard's files hold no data.
	"GET /{$}":           public(),
	"GET /assets/{name}": public(),

	// A new machine has no credential yet. Only its user data has the checksum.
	"GET " + launch.BinaryPath + "{sha256}": public(),

	// A cloud fetches these to verify a job's identity token.
	"GET " + identity.ConfigurationPath: public(),
	"GET " + identity.KeySetPath:        public(),

	// A plain engine finds the services here, and prints links to the two pages. Its other routes are in engineRules.
	"GET /.well-known/terraform.json":     public(),
	"GET /app/settings/tokens":            public(),
	"GET /app/{model}/{stack}/runs/{run}": public(),

	// Signing in. Each step checks what the one before has handed out.
	"GET " + transport.AuthorizePath: public(),
	"GET /sso/login":                 public(),
	"GET /sso/begin":                 public(),
	"GET /sso/callback":              public(),
	"POST " + transport.TokenPath:    public(),

	"GET /healthz": public(),
	"GET /readyz":  public(),
	"GET /metrics": viewers(wholeController),

	"GET /debug/pprof/":        admins(wholeController),
	"GET /debug/pprof/profile": admins(wholeController),
	"GET /debug/pprof/trace":   admins(wholeController),

	// Controllers.
	croftv1.ControllerServiceGetControllerProcedure:       viewers(anyModel).andMembers(),
	croftv1.ControllerServiceGetControllerReportProcedure: viewers(wholeController),
	croftv1.ControllerServiceListControllersProcedure:     viewers(anyModel),
	croftv1.ControllerServiceRemoveControllerProcedure:    admins(wholeController).audited("controller remove"),
	croftv1.ControllerServiceBackupProcedure:              admins(wholeController).audited("controller backup"),
	croftv1.ControllerServiceListBinariesProcedure:        viewers(anyModel),
	croftv1.ControllerServiceAddBinaryProcedure: admins(wholeController).audited("controller add-binary").
		upTo(uploadMaxBytes).refusedOnFullDisk(),

	// Clouds and credentials.
	croftv1.ControllerServiceListCloudTypesProcedure:   viewers(anyModel),
	croftv1.ControllerServiceAddCloudProcedure:         admins(wholeController).audited("cloud add"),
	croftv1.ControllerServiceListCloudsProcedure:       admins(wholeController),
	croftv1.ControllerServiceGetCloudProcedure:         admins(wholeController),
	croftv1.ControllerServiceSetCloudProcedure:         admins(wholeController).audited("cloud set"),
	croftv1.ControllerServiceRemoveCloudProcedure:      admins(wholeController).audited("cloud remove"),
	croftv1.ControllerServiceDiagnoseCloudProcedure:    admins(wholeController),
	croftv1.ControllerServiceCheckCloudProcedure:       admins(wholeController).audited("cloud check"),
	croftv1.ControllerServiceSetCredentialProcedure:    admins(wholeController).audited("credential set"),
	croftv1.ControllerServiceGrantCredentialProcedure:  admins(wholeController).audited("credential grant"),
	croftv1.ControllerServiceRevokeCredentialProcedure: admins(wholeController).audited("credential revoke"),
	croftv1.ControllerServiceListCredentialsProcedure:  admins(wholeController),
	croftv1.ControllerServiceRemoveCredentialProcedure: admins(wholeController).audited("credential remove"),
	croftv1.ControllerServiceGetIssuerProcedure:        admins(wholeController),
	croftv1.ControllerServiceSetIssuerProcedure:        admins(wholeController).audited("identity set"),
	croftv1.ControllerServiceRotateIssuerKeysProcedure: admins(wholeController).audited("identity rotate"),

	// Tokens, dashboards and the audit log. The request of OpenSession has a code in place of a login.
	croftv1.ControllerServiceCreateTokenProcedure:       admins(wholeController).audited("token create"),
	croftv1.ControllerServiceListTokensProcedure:        admins(wholeController),
	croftv1.ControllerServiceRevokeTokenProcedure:       admins(wholeController).audited("token revoke"),
	croftv1.ControllerServiceListAuditProcedure:         admins(namedModel),
	croftv1.ControllerServiceInviteToDashboardProcedure: viewers(anyModel).andMembers(),
	croftv1.ControllerServiceOpenSessionProcedure:       public(),
	croftv1.ControllerServiceCloseSessionProcedure:      viewers(anyModel).andMembers(),

	// Single sign-on.
	croftv1.ControllerServiceGetSSOProcedure:    admins(wholeController),
	croftv1.ControllerServiceSetSSOProcedure:    admins(wholeController).audited("sso set"),
	croftv1.ControllerServiceRemoveSSOProcedure: admins(wholeController).audited("sso remove"),

	// Models. A request that pauses is logged as "model pause".
	croftv1.ControllerServiceAddModelProcedure:    operators(wholeController).audited("model add"),
	croftv1.ControllerServiceListModelsProcedure:  viewers(anyModel).andMembers(),
	croftv1.ControllerServiceRemoveModelProcedure: operators(wholeController).audited("model remove"),
	croftv1.ControllerServiceApplyProcedure:       operators(namedModel).audited("apply").upTo(uploadMaxBytes),
	croftv1.ModelServiceGetStatusProcedure:        viewers(namedModel).andMembers(),
	croftv1.ModelServiceStreamStatusProcedure:     viewers(namedModel).andMembers(),
	croftv1.ModelServiceWatchStatusProcedure:      viewers(namedModel).andMembers(),
	croftv1.ModelServiceGetModelConfigProcedure:   viewers(namedModel),
	croftv1.ModelServiceSetModelConfigProcedure:   operators(namedModel).audited("model config"),
	croftv1.ModelServiceSetModelPausedProcedure:   operators(namedModel).audited("model pause or resume"),
	croftv1.ModelServiceEmptyModelProcedure:       operators(namedModel).audited("model empty"),

	// Machines, pools and loose instances.
	croftv1.ModelServiceAddMachinesProcedure:         operators(namedModel).audited("machine add").refusedOnFullDisk(),
	croftv1.ModelServiceEnlistMachineProcedure:       operators(namedModel).audited("machine add").refusedOnFullDisk(),
	croftv1.ModelServiceRemoveMachinesProcedure:      operators(namedModel).andMembers().audited("machine remove"),
	croftv1.ModelServiceRetryMachinesProcedure:       operators(namedModel).audited("machine retry"),
	croftv1.ModelServiceUpgradeMachinesProcedure:     operators(namedModel).audited("machine upgrade"),
	croftv1.ModelServiceGetMachineProcedure:          viewers(namedModel).andMembers(),
	croftv1.ModelServiceGetMachineHistoryProcedure:   viewers(namedModel).andMembers(),
	croftv1.ModelServiceListRemovedMachinesProcedure: viewers(namedModel).andMembers(),
	croftv1.ModelServiceGetUsageProcedure:            viewers(namedModel),
	croftv1.ModelServiceListPoolSamplesProcedure:     viewers(namedModel),
	croftv1.ModelServiceListStartsProcedure:          viewers(namedModel),
	croftv1.ModelServiceGetMachineReportProcedure:    viewers(namedModel),
	croftv1.ModelServiceGetMachineLogsProcedure:      viewers(namedModel).andMembers(),
	croftv1.ModelServiceExecProcedure:                operators(namedModel).andMembers().audited("exec"),
	croftv1.ModelServiceGetPoolProcedure:             viewers(namedModel),
	croftv1.ModelServiceSetPoolDemandProcedure:       operators(namedModel).audited("pool demand"),
	croftv1.ModelServiceRollPoolProcedure:            operators(namedModel).audited("pool roll"),
	croftv1.ModelServicePreviewScalePoolProcedure:    viewers(namedModel),
	croftv1.ModelServiceScalePoolProcedure:           operators(namedModel).audited("pool scale"),
	croftv1.ModelServiceRemovePoolProcedure:          operators(namedModel).audited("pool remove"),
	croftv1.ModelServiceHarvestProcedure:             viewers(namedModel),
	croftv1.ModelServiceDestroyInstancesProcedure:    operators(namedModel).audited("harvest destroy"),
	croftv1.ModelServiceForgetInstancesProcedure:     operators(namedModel).audited("harvest forget"),

	// Claims. A request of SetPower is logged under its action, and one of Exec may be "ssh" or "run".
	croftv1.ModelServiceClaimMachineProcedure:    members().audited("machine claim").refusedOnFullDisk(),
	croftv1.ModelServiceClaimForUsersProcedure:   admins(wholeController).audited("machine claim --users").refusedOnFullDisk(),
	croftv1.ModelServiceRunCommandProcedure:      members().audited("run").refusedOnFullDisk(),
	croftv1.ModelServiceExtendClaimProcedure:     members().audited("machine extend"),
	croftv1.ModelServiceRebuildMachineProcedure:  members().audited("machine rebuild"),
	croftv1.ModelServiceSetPowerProcedure:        members().audited("machine stop, start or restart"),
	croftv1.ModelServiceGetSSHAuthorityProcedure: members(),

	// Templates.
	croftv1.StackServiceListTemplatesProcedure:  viewers(anyModel),
	croftv1.StackServiceGetTemplateProcedure:    viewers(anyModel),
	croftv1.StackServiceRemoveTemplateProcedure: operators(wholeController).audited("template remove"),
	croftv1.StackServicePushTemplateProcedure: operators(wholeController).audited("template push").
		upTo(uploadMaxBytes).refusedOnFullDisk(),

	// Stacks. A request of ApplyStack that destroys is logged as "stack destroy".
	croftv1.StackServiceAddStackProcedure:         operators(namedModel).audited("stack add").upTo(uploadMaxBytes),
	croftv1.StackServiceSetStackProcedure:         operators(namedModel).audited("stack set").upTo(uploadMaxBytes),
	croftv1.StackServiceListStacksProcedure:       viewers(namedModel),
	croftv1.StackServiceGetStackProcedure:         viewers(namedModel),
	croftv1.StackServiceGetStackOutputsProcedure:  viewers(namedModel).audited("stack output"),
	croftv1.StackServiceRemoveStackProcedure:      operators(namedModel).audited("stack remove"),
	croftv1.StackServicePlanStackProcedure:        planners(namedModel).audited("stack plan").upTo(uploadMaxBytes).refusedOnFullDisk(),
	croftv1.StackServiceApplyPlanProcedure:        operators(namedModel).audited("stack apply"),
	croftv1.StackServiceApplyStackProcedure:       operators(namedModel).audited("stack apply"),
	croftv1.StackServiceListStatesProcedure:       viewers(namedModel),
	croftv1.StackServicePullStateProcedure:        operators(namedModel).audited("stack state pull"),
	croftv1.StackServicePushStateProcedure:        operators(namedModel).audited("stack state push").upTo(uploadMaxBytes),
	croftv1.StackServiceRollbackStateProcedure:    operators(namedModel).audited("stack state rollback"),
	croftv1.StackServiceSetStackSandboxProcedure:  admins(namedModel).audited("stack sandbox"),
	croftv1.StackServiceUnlockStackProcedure:      operators(namedModel).audited("stack unlock"),
	croftv1.StackServiceForgetUnrecordedProcedure: operators(namedModel).audited("stack forget"),

	// Jobs. A planner cancels and discards only its own plans.
	croftv1.JobServiceListJobsProcedure:      viewers(namedModel),
	croftv1.JobServiceGetJobProcedure:        viewers(namedJob),
	croftv1.JobServiceGetJobPlanProcedure:    operators(namedJob).audited("job show --plan-json"),
	croftv1.JobServiceWatchJobProcedure:      viewers(namedJob),
	croftv1.JobServiceCancelJobProcedure:     planners(namedJob).audited("job cancel"),
	croftv1.JobServiceApproveJobProcedure:    operators(namedJob).audited("job approve"),
	croftv1.JobServiceDiscardJobProcedure:    planners(namedJob).audited("job discard"),
	croftv1.JobServiceListExecutorsProcedure: viewers(anyModel),

	// The services of executors and agents.
	"/" + croftv1.ExecutorServiceName + "/": executors(),
	"/" + croftv1.DeliveryServiceName + "/": only(jobHolder),
	croftv1.DeliveryServiceReportProcedure:  only(jobHolder).upTo(job.MaxReport),
	"/" + croftv1.AgentServiceName + "/":    only(machineAgent),
	croftv1.AgentServiceJoinProcedure:       only(joiningAgent).upTo(strangerMaxBytes),
}
