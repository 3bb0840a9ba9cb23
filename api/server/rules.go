package server

import (
	"context"
	"path"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

// A caller is a kind of client.
type caller string

const (
	bearer caller = "a token"
	holder caller = "a job"
	agent  caller = "an agent"
	joiner caller = "an agent that is joining"
	guest  caller = "anybody"
)

// A scope is what a call is about, for a token that is limited to models.
type scope int

const (
	// wholeController is closed to it.
	wholeController scope = iota

	// anyModel is open to it, and the handler leaves out the other models.
	anyModel

	// itsModel and itsJob are what the request names.
	itsModel
	itsJob
)

// A rule says who may make a call.
type rule struct {
	caller caller

	// role is the least that a bearer needs.
	role  access.Role
	scope scope

	// action is the call's name in the audit log, if it belongs there.
	action string
}

func admins(s scope, action string) rule {
	return rule{caller: bearer, role: access.Admin, scope: s, action: action}
}
func operators(s scope, action string) rule {
	return rule{caller: bearer, role: access.Operator, scope: s, action: action}
}
func viewers(s scope) rule { return rule{caller: bearer, role: access.Viewer, scope: s, action: ""} }

const (
	metricsPath = "/metrics"
	pprofPath   = "/debug/pprof"
)

// rules has one for each call, or for all those of a service. What has none is refused to everybody.
var rules = map[string]rule{
	croftv1.ControllerServiceGetControllerProcedure:       viewers(anyModel),
	croftv1.ControllerServiceGetControllerReportProcedure: viewers(wholeController),
	croftv1.ControllerServiceListControllersProcedure:     viewers(anyModel),
	croftv1.ControllerServiceRemoveControllerProcedure:    admins(wholeController, "controller remove"),
	croftv1.ControllerServiceBackupProcedure:              admins(wholeController, "controller backup"),
	croftv1.ControllerServiceAddBinaryProcedure:           admins(wholeController, "controller add-binary"),
	croftv1.ControllerServiceListBinariesProcedure:        viewers(anyModel),
	croftv1.ControllerServiceListCloudTypesProcedure:      viewers(anyModel),
	croftv1.ControllerServiceAddCloudProcedure:            admins(wholeController, "cloud add"),
	croftv1.ControllerServiceListCloudsProcedure:          admins(wholeController, ""),
	croftv1.ControllerServiceGetCloudProcedure:            admins(wholeController, ""),
	croftv1.ControllerServiceSetCloudProcedure:            admins(wholeController, "cloud set"),
	croftv1.ControllerServiceRemoveCloudProcedure:         admins(wholeController, "cloud remove"),
	croftv1.ControllerServiceDiagnoseCloudProcedure:       admins(wholeController, ""),
	croftv1.ControllerServiceCheckCloudProcedure:          admins(wholeController, "cloud check"),
	croftv1.ControllerServiceSetCredentialProcedure:       admins(wholeController, "credential set"),
	croftv1.ControllerServiceGrantCredentialProcedure:     admins(wholeController, "credential grant"),
	croftv1.ControllerServiceRevokeCredentialProcedure:    admins(wholeController, "credential revoke"),
	croftv1.ControllerServiceListCredentialsProcedure:     admins(wholeController, ""),
	croftv1.ControllerServiceRemoveCredentialProcedure:    admins(wholeController, "credential remove"),
	croftv1.ControllerServiceAddModelProcedure:            operators(wholeController, "model add"),
	croftv1.ControllerServiceListModelsProcedure:          viewers(anyModel),
	croftv1.ControllerServiceRemoveModelProcedure:         operators(wholeController, "model remove"),
	croftv1.ControllerServiceApplyProcedure:               operators(itsModel, "apply"),
	croftv1.ControllerServiceCreateTokenProcedure:         admins(wholeController, "token create"),
	croftv1.ControllerServiceListTokensProcedure:          admins(wholeController, ""),
	croftv1.ControllerServiceRevokeTokenProcedure:         admins(wholeController, "token revoke"),
	croftv1.ControllerServiceListAuditProcedure:           admins(itsModel, ""),
	croftv1.ControllerServiceInviteToDashboardProcedure:   viewers(anyModel),
	croftv1.ControllerServiceOpenSessionProcedure:         {caller: guest},
	croftv1.ControllerServiceCloseSessionProcedure:        viewers(anyModel),

	croftv1.ModelServiceGetStatusProcedure:         viewers(itsModel),
	croftv1.ModelServiceWatchStatusProcedure:       viewers(itsModel),
	croftv1.ModelServiceGetModelConfigProcedure:    viewers(itsModel),
	croftv1.ModelServiceSetModelConfigProcedure:    operators(itsModel, "model config"),
	croftv1.ModelServiceSetModelPausedProcedure:    operators(itsModel, "model resume"),
	croftv1.ModelServiceEmptyModelProcedure:        operators(itsModel, "model empty"),
	croftv1.ModelServiceAddMachinesProcedure:       operators(itsModel, "machine add"),
	croftv1.ModelServiceEnlistMachineProcedure:     operators(itsModel, "machine add"),
	croftv1.ModelServiceRemoveMachinesProcedure:    operators(itsModel, "machine remove"),
	croftv1.ModelServiceRetryMachinesProcedure:     operators(itsModel, "machine retry"),
	croftv1.ModelServiceUpgradeMachinesProcedure:   operators(itsModel, "machine upgrade"),
	croftv1.ModelServiceGetMachineProcedure:        viewers(itsModel),
	croftv1.ModelServiceGetMachineHistoryProcedure: viewers(itsModel),
	croftv1.ModelServiceListStartsProcedure:        viewers(itsModel),
	croftv1.ModelServiceGetMachineReportProcedure:  viewers(itsModel),
	croftv1.ModelServiceGetMachineLogsProcedure:    viewers(itsModel),
	croftv1.ModelServiceExecProcedure:              operators(itsModel, "exec"),
	croftv1.ModelServiceRollPoolProcedure:          operators(itsModel, "pool roll"),
	croftv1.ModelServiceScalePoolProcedure:         operators(itsModel, "pool scale"),
	croftv1.ModelServiceRemovePoolProcedure:        operators(itsModel, "pool remove"),
	croftv1.ModelServiceHarvestProcedure:           viewers(itsModel),
	croftv1.ModelServiceDestroyInstancesProcedure:  operators(itsModel, "harvest destroy"),
	croftv1.ModelServiceForgetInstancesProcedure:   operators(itsModel, "harvest forget"),

	croftv1.StackServicePushTemplateProcedure:     operators(wholeController, "template push"),
	croftv1.StackServiceListTemplatesProcedure:    viewers(anyModel),
	croftv1.StackServiceGetTemplateProcedure:      viewers(anyModel),
	croftv1.StackServiceRemoveTemplateProcedure:   operators(wholeController, "template remove"),
	croftv1.StackServiceAddStackProcedure:         operators(itsModel, "stack add"),
	croftv1.StackServiceSetStackProcedure:         operators(itsModel, "stack set"),
	croftv1.StackServiceListStacksProcedure:       viewers(itsModel),
	croftv1.StackServiceGetStackProcedure:         viewers(itsModel),
	croftv1.StackServiceGetStackOutputsProcedure:  {caller: bearer, role: access.Viewer, scope: itsModel, action: "stack output"},
	croftv1.StackServiceRemoveStackProcedure:      operators(itsModel, "stack remove"),
	croftv1.StackServicePlanStackProcedure:        operators(itsModel, "stack plan"),
	croftv1.StackServiceApplyPlanProcedure:        operators(itsModel, "stack apply"),
	croftv1.StackServiceApplyStackProcedure:       operators(itsModel, "stack apply"),
	croftv1.StackServiceListStatesProcedure:       viewers(itsModel),
	croftv1.StackServicePullStateProcedure:        operators(itsModel, "stack state pull"),
	croftv1.StackServicePushStateProcedure:        operators(itsModel, "stack state push"),
	croftv1.StackServiceRollbackStateProcedure:    operators(itsModel, "stack state rollback"),
	croftv1.StackServiceSetStackSandboxProcedure:  admins(itsModel, "stack sandbox"),
	croftv1.StackServiceUnlockStackProcedure:      operators(itsModel, "stack unlock"),
	croftv1.StackServiceForgetUnrecordedProcedure: operators(itsModel, "stack forget"),

	croftv1.JobServiceListJobsProcedure:      viewers(itsModel),
	croftv1.JobServiceGetJobProcedure:        viewers(itsJob),
	croftv1.JobServiceGetJobPlanProcedure:    operators(itsJob, "job show --plan-json"),
	croftv1.JobServiceWatchJobProcedure:      viewers(itsJob),
	croftv1.JobServiceCancelJobProcedure:     operators(itsJob, "job cancel"),
	croftv1.JobServiceListExecutorsProcedure: viewers(anyModel),

	"/" + croftv1.ExecutorServiceName: {caller: bearer, role: access.Executor},
	"/" + croftv1.DeliveryServiceName: {caller: holder},
	"/" + croftv1.AgentServiceName:    {caller: agent},
	croftv1.AgentServiceJoinProcedure: {caller: joiner},

	metricsPath: viewers(wholeController),
	pprofPath:   admins(wholeController, ""),
}

func ruleFor(procedure string) rule {
	if rule, ok := rules[procedure]; ok {
		return rule
	}
	return rules[path.Dir(procedure)]
}

// admits refuses a token by what is known before its request has been read.
func (r rule) admits(token access.Token) error {
	switch {
	case !token.Role.Covers(r.role):
		return forbiddenf("this needs the role %s, and token %q has the role %s", r.role, token.Name, token.Role)
	case token.Limited() && r.scope == wholeController:
		return forbiddenf("this is about the whole controller, and token %q is limited to %s", token.Name, limits(token))
	}
	return nil
}

// require refuses the caller a part of a call that has a stricter rule.
func require(ctx context.Context, r rule, what string) error {
	return errors.Annotatef(r.admits(callingToken(ctx)), "cannot %s", what)
}

func limits(token access.Token) string {
	if len(token.Models) == 1 {
		return "model " + token.Models[0]
	}
	return "the models " + text.Join(token.Models)
}

func sizeLimit(procedure string) int {
	switch procedure {
	case croftv1.StackServicePushTemplateProcedure, croftv1.StackServicePushStateProcedure,
		croftv1.ControllerServiceAddBinaryProcedure, croftv1.ControllerServiceApplyProcedure:
		return maxUpload
	case croftv1.DeliveryServiceReportProcedure:
		return job.MaxReport
	case croftv1.ControllerServiceOpenSessionProcedure:
		return 1 << 10
	}
	return maxRequest
}
