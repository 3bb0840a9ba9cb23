package tfe

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state"
)

const workspacePrefix = "ws-"

// A workspace is the stack that a request is about.
type workspace struct{ state.Workspace }

func (ws workspace) Subject() auth.Subject {
	return auth.Subject{Model: ws.Model, Detail: "stack=" + ws.Name}
}

type workspaceHandler func(http.ResponseWriter, *http.Request, workspace) error

func (a *adapter) findWorkspace(r *http.Request) (workspace, error) {
	return a.workspaceWithID(r.Context(), r.PathValue("workspace"))
}

// workspaceWithID takes the API's id of a workspace, or the stack's own.
func (a *adapter) workspaceWithID(ctx context.Context, id string) (workspace, error) {
	found, err := a.State.WorkspaceWithID(ctx, strings.TrimPrefix(id, workspacePrefix))
	return workspace{Workspace: found}, err
}

// byName adapts a handler to a route that names its stack. That is looked up only once the caller is known to
// have its model, so nobody learns which stacks another model has.
func (a *adapter) byName(serve workspaceHandler) func(http.ResponseWriter, *http.Request, named) error {
	return func(w http.ResponseWriter, r *http.Request, about named) error {
		m, err := a.model(r.Context(), about.model)
		if err != nil {
			return err
		}
		found, err := m.Stack(about.stack).Workspace(r.Context())
		if errors.Is(err, errors.NotFound) && auth.OutputReader(r.Context()) != nil {
			// After a 404 the engine would try to create the stack, and would show only that failure.
			return apierror.Invalid(errors.New(err.Error()))
		}
		if err != nil {
			return err
		}
		return serve(w, r, workspace{Workspace: found})
	}
}

type workspaceResource struct {
	ID               string               `jsonapi:"primary,workspaces"`
	Name             string               `jsonapi:"attr,name"`
	Created          time.Time            `jsonapi:"attr,created-at,iso8601"`
	ExecutionMode    string               `jsonapi:"attr,execution-mode"`
	Operations       bool                 `jsonapi:"attr,operations"`
	Locked           bool                 `jsonapi:"attr,locked"`
	ResourceCount    int                  `jsonapi:"attr,resource-count"`
	TagNames         []string             `jsonapi:"attr,tag-names,omitempty"`
	EngineVersion    string               `jsonapi:"attr,terraform-version"`
	WorkingDirectory string               `jsonapi:"attr,working-directory"`
	Permissions      workspacePermissions `jsonapi:"attr,permissions"`

	Organization *organizationResource `jsonapi:"relation,organization"`
	LockedBy     *userResource         `jsonapi:"relation,locked-by,omitempty"`
}

// workspacePermissions let an engine refuse early. They decide nothing.
type workspacePermissions struct {
	CanQueueRun     bool `json:"can-queue-run"`
	CanQueueApply   bool `json:"can-queue-apply"`
	CanQueueDestroy bool `json:"can-queue-destroy"`
	CanUpdate       bool `json:"can-update"`
	CanLock         bool `json:"can-lock"`
	CanUnlock       bool `json:"can-unlock"`
	CanForceUnlock  bool `json:"can-force-unlock"`
	CanForceDelete  bool `json:"can-force-delete"`
}

// anyEngineVersion is the only answer that both engines accept, since they number their versions apart.
const anyEngineVersion = "latest"

func encodeWorkspace(ctx context.Context, ws state.Workspace) *workspaceResource {
	isOperator := auth.HasRole(ctx, access.Operator)
	resource := &workspaceResource{
		ID:            workspacePrefix + ws.ID,
		Name:          ws.Name,
		Created:       ws.Created,
		ExecutionMode: ws.Policy.Execution.String(),
		Operations:    ws.Policy.Execution == stack.Remote,
		Locked:        ws.Lock.Held() || ws.Job != 0,
		ResourceCount: ws.State.Resources,
		TagNames:      ws.Labels,
		EngineVersion: anyEngineVersion,
		Organization:  &organizationResource{Name: ws.Model},
		Permissions: workspacePermissions{
			CanQueueRun:     auth.HasRole(ctx, access.Planner),
			CanQueueApply:   isOperator,
			CanQueueDestroy: isOperator,
			CanUpdate:       isOperator,
			CanLock:         isOperator,
			CanUnlock:       isOperator,
			CanForceUnlock:  isOperator,
			CanForceDelete:  isOperator,
		},
	}
	if ws.Workdir != "." {
		resource.WorkingDirectory = ws.Workdir
	}
	if ws.Lock.Held() {
		resource.LockedBy = encodeUser(ws.Lock.By)
	}
	return resource
}

func (*adapter) showWorkspace(w http.ResponseWriter, r *http.Request, ws workspace) error {
	return writeResource(w, http.StatusOK, encodeWorkspace(r.Context(), ws.Workspace))
}

// showAfterChange answers with a stack as it is now.
func showAfterChange(w http.ResponseWriter, r *http.Request, status int, changed *state.Stack) error {
	found, err := changed.Workspace(r.Context())
	if err != nil {
		return err
	}
	return writeResource(w, status, encodeWorkspace(r.Context(), found))
}

func (a *adapter) listWorkspaces(w http.ResponseWriter, r *http.Request, about named) error {
	query := r.URL.Query()
	if strings.Contains(r.URL.RawQuery, "tagged") {
		return errKeyValueTags
	}
	m, err := a.model(r.Context(), about.model)
	if err != nil {
		return err
	}
	wanted := strings.FieldsFunc(query.Get("search[tags]"), func(c rune) bool { return c == ',' })
	found, err := m.Workspaces(r.Context(), wanted)
	if err != nil {
		return err
	}

	var resources []*workspaceResource
	for _, ws := range found {
		if strings.Contains(ws.Name, query.Get("search[name]")) {
			resources = append(resources, encodeWorkspace(r.Context(), ws))
		}
	}
	return writeList(w, resources)
}

type variableResource struct {
	ID       string `jsonapi:"primary,vars"`
	Key      string `jsonapi:"attr,key"`
	Value    string `jsonapi:"attr,value"`
	Category string `jsonapi:"attr,category"`
	IsHCL    bool   `jsonapi:"attr,hcl"`
}

// templateEscapes turns JSON into HCL of the same value.
var templateEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")

// listVariables gives the stack's variables to a command that runs on the client, such as import.
func listVariables(w http.ResponseWriter, r *http.Request, ws workspace) error {
	values, err := ws.Backend().PlainVariables(r.Context())
	if err != nil {
		return err
	}
	var resources []*variableResource
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := templateEscapes.Replace(string(values[name]))
		resources = append(resources, &variableResource{ID: "var-" + name, Key: name, Value: value, Category: "terraform", IsHCL: true})
	}
	return writeList(w, resources)
}
