package tfe

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// A run, its plan and its apply all have the number of the plan's job, each after its own prefix.
const (
	runPrefix   = "run-"
	planPrefix  = "plan-"
	applyPrefix = "apply-"
)

// logLifetime is how long an engine can follow one plan, or one apply.
const logLifetime = 24 * time.Hour

// A run is the one that a request is about.
type run struct {
	job.Run
	of workspace
}

func (r run) Subject() auth.Subject {
	subject := r.of.Subject()
	subject.Detail += " plan_job=" + r.Plan.ID.String()
	return subject
}

func (a *adapter) findRun(r *http.Request) (run, error) {
	_, number, _ := strings.Cut(r.PathValue("run"), "-")
	id, err := job.ParseID(number)
	if err != nil {
		return run{}, notFoundf("there is no such run")
	}
	return a.runWithID(r.Context(), id)
}

func (a *adapter) runWithID(ctx context.Context, id job.ID) (run, error) {
	found, ws, err := a.State.Run(ctx, id)
	return run{Run: found, of: workspace{Workspace: ws}}, err
}

type runResource struct {
	ID          string         `jsonapi:"primary,runs"`
	Status      runStatus      `jsonapi:"attr,status"`
	Created     time.Time      `jsonapi:"attr,created-at,iso8601"`
	HasChanges  bool           `jsonapi:"attr,has-changes"`
	IsDestroy   bool           `jsonapi:"attr,is-destroy"`
	Refresh     bool           `jsonapi:"attr,refresh"`
	RefreshOnly bool           `jsonapi:"attr,refresh-only"`
	Targets     []string       `jsonapi:"attr,target-addrs,omitempty"`
	Replace     []string       `jsonapi:"attr,replace-addrs,omitempty"`
	PlanOnly    bool           `jsonapi:"attr,plan-only"`
	SavePlan    bool           `jsonapi:"attr,save-plan"`
	AutoApply   bool           `jsonapi:"attr,auto-apply"`
	Actions     runActions     `jsonapi:"attr,actions"`
	Permissions runPermissions `jsonapi:"attr,permissions"`

	Workspace *workspaceResource `jsonapi:"relation,workspace"`
	Plan      *planResource      `jsonapi:"relation,plan"`
	Apply     *applyResource     `jsonapi:"relation,apply"`
	CreatedBy *userResource      `jsonapi:"relation,created-by"`
}

type runPermissions struct {
	CanApply   bool `json:"can-apply"`
	CanCancel  bool `json:"can-cancel"`
	CanDiscard bool `json:"can-discard"`
}

type planResource struct {
	ID           string      `jsonapi:"primary,plans"`
	Status       phaseStatus `jsonapi:"attr,status"`
	HasChanges   bool        `jsonapi:"attr,has-changes"`
	Additions    int         `jsonapi:"attr,resource-additions"`
	Changes      int         `jsonapi:"attr,resource-changes"`
	Destructions int         `jsonapi:"attr,resource-destructions"`
	Imports      int         `jsonapi:"attr,resource-imports"`
	LogURL       string      `jsonapi:"attr,log-read-url,omitempty"`
}

type applyResource struct {
	ID     string      `jsonapi:"primary,applies"`
	Status phaseStatus `jsonapi:"attr,status"`
	LogURL string      `jsonapi:"attr,log-read-url,omitempty"`
}

func encodeRun(ctx context.Context, found run) *runResource {
	plan := found.Plan
	isPlanner := auth.HasRole(ctx, access.Planner)
	return &runResource{
		ID:          runPrefix + plan.ID.String(),
		Status:      statusOfRun(found.Run),
		Created:     plan.Created,
		HasChanges:  plan.Changes.Any,
		IsDestroy:   plan.Options.Destroy,
		Refresh:     !plan.Options.SkipRefresh,
		RefreshOnly: plan.Options.RefreshOnly,
		Targets:     plan.Options.Targets,
		Replace:     plan.Options.Replace,
		PlanOnly:    plan.Run == job.Speculative,
		SavePlan:    plan.Run == job.Saved,
		AutoApply:   plan.Run == job.AutoApproved,
		Actions:     actionsOfRun(found.Run),
		Permissions: runPermissions{CanApply: auth.HasRole(ctx, access.Operator), CanCancel: isPlanner, CanDiscard: isPlanner},
		Workspace:   encodeWorkspace(ctx, found.of.Workspace),
		Plan:        encodePlan(plan),
		Apply:       encodeApply(found.Run),
		CreatedBy:   encodeUser(plan.CreatedBy),
	}
}

func encodePlan(plan job.Job) *planResource {
	return &planResource{
		ID:           planPrefix + plan.ID.String(),
		Status:       phaseStatuses[plan.Status],
		HasChanges:   plan.Changes.Any,
		Additions:    plan.Changes.Add,
		Changes:      plan.Changes.Change,
		Destructions: plan.Changes.Destroy,
		Imports:      plan.Changes.Import,
	}
}

func encodeApply(found job.Run) *applyResource {
	return &applyResource{ID: applyPrefix + found.Plan.ID.String(), Status: statusOfApply(found)}
}

func showRun(w http.ResponseWriter, r *http.Request, found run) error {
	resource := encodeRun(r.Context(), found)
	if callingEngine(r) != "" {
		resource.Status = statusForEngine(found.Run)
	}
	return writeResource(w, http.StatusOK, resource)
}

func (a *adapter) showPlan(w http.ResponseWriter, r *http.Request, found run) error {
	resource := encodePlan(found.Plan)
	var err error
	resource.LogURL, err = a.signedURL(r, basePath+"plans/"+resource.ID+"/log", logLifetime)
	if err != nil {
		return err
	}
	return writeResource(w, http.StatusOK, resource)
}

func (a *adapter) showApply(w http.ResponseWriter, r *http.Request, found run) error {
	// OpenTofu does not confirm a saved plan under -auto-approve, and would wait for ever.
	if found.Plan.Run == job.Saved && found.Apply == nil && callingEngine(r) == template.Tofu {
		return apierror.Conflictf("OpenTofu does not apply a saved remote plan under -auto-approve; " +
			"leave that flag out, since a saved plan is applied without a question")
	}

	if awaitsFollower(found.Run) && callingEngine(r) != "" {
		if err := a.State.NoteApplyFollowed(r.Context(), found.Plan.ID); err != nil {
			return err
		}
	}

	resource := encodeApply(found.Run)
	var err error
	resource.LogURL, err = a.signedURL(r, basePath+"applies/"+resource.ID+"/log", logLifetime)
	if err != nil {
		return err
	}
	return writeResource(w, http.StatusOK, resource)
}

type runEventResource struct {
	ID string `jsonapi:"primary,run-events"`
}

// listRunEvents has none to list. The engines look there for warnings about policies, and fail without an answer.
func listRunEvents(w http.ResponseWriter, _ *http.Request, _ run) error {
	return writeList[runEventResource](w, nil)
}

func (a *adapter) applyRun(w http.ResponseWriter, r *http.Request, found run) error {
	if err := found.of.Backend().ApplyRun(r.Context(), found.Plan.ID, a.Executors.Connected()); err != nil {
		return err
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (a *adapter) discardRun(w http.ResponseWriter, r *http.Request, found run) error {
	if _, err := a.State.DiscardJob(r.Context(), found.Plan.ID, auth.Token(r.Context()).Name); err != nil {
		return err
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func cancelRun(how job.Stop) func(http.ResponseWriter, *http.Request, run) error {
	return func(w http.ResponseWriter, r *http.Request, found run) error {
		if err := found.of.Backend().CancelRun(r.Context(), found.Plan.ID, how); err != nil {
			return err
		}
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
}

func (a *adapter) servePlanJSON(w http.ResponseWriter, r *http.Request, found run) error {
	plan, err := a.auditedPlanJSON(r.Context(), found)
	if err != nil {
		return err
	}
	writeFile(w, "application/json", plan)
	return nil
}

func (a *adapter) serveRedactedPlan(w http.ResponseWriter, r *http.Request, found run) error {
	plan, err := a.auditedPlanJSON(r.Context(), found)
	if err != nil {
		return err
	}
	masker, err := a.State.JobMasker(r.Context(), found.Plan.ID)
	if err != nil {
		return err
	}
	redacted, err := redactPlan(plan, masker)
	if err != nil {
		return err
	}
	writeFile(w, "application/json", redacted)
	return nil
}

func (a *adapter) auditedPlanJSON(ctx context.Context, found run) ([]byte, error) {
	plan, err := a.State.PlanJSON(ctx, found.Plan.ID)
	if err != nil {
		return nil, err
	}
	return plan, a.State.AuditRead(ctx)
}
