package tfe

import (
	"encoding/json"
	"net/http"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/stack"
)

var errKeyValueTags = apierror.Invalidf(`Croft has no tags with values; give tags as a list, such as ["env:prod"]`)

// workspaceAttributes are those that a client may send. The engines also send their version, which Croft
// does not pin. The others are read only to be refused, since ignoring one would mislead.
type workspaceAttributes struct {
	Name          string `json:"name"`
	ExecutionMode string `json:"execution-mode"`

	AutoApply        bool            `json:"auto-apply"`
	WorkingDirectory string          `json:"working-directory"`
	Repository       json.RawMessage `json:"vcs-repo"`
}

// execution returns the execution that the attributes ask for, or else the present one.
func (sent workspaceAttributes) execution(present stack.Execution) (stack.Execution, error) {
	hasRepository := len(sent.Repository) > 0 && string(sent.Repository) != "null"
	if sent.AutoApply || sent.WorkingDirectory != "" || hasRepository {
		return present, apierror.Invalidf("this API sets only a workspace's execution-mode and tags; for the rest, use: croft stack set")
	}
	if sent.ExecutionMode == "" {
		return present, nil
	}
	err := present.Set(sent.ExecutionMode)
	return present, apierror.Invalid(errors.Annotate(err, "execution-mode"))
}

type sentTag struct {
	Attributes struct {
		Name string `json:"name"`
	} `json:"attributes"`
}

func labelsOf(tags []sentTag) stack.Labels {
	var labels stack.Labels
	for _, tag := range tags {
		labels = append(labels, tag.Attributes.Name)
	}
	return labels
}

// A newWorkspace is a request to create a stack.
type newWorkspace struct {
	named
	execution stack.Execution
	labels    stack.Labels
}

func readNewWorkspace(r *http.Request) (newWorkspace, error) {
	sent, err := readData[sentResource[workspaceAttributes]](r)
	if err != nil {
		return newWorkspace{}, err
	}
	if len(sent.Relationships.TagBindings.Data) > 0 {
		return newWorkspace{}, errKeyValueTags
	}
	execution, err := sent.Attributes.execution(stack.Remote)
	return newWorkspace{
		named:     named{model: r.PathValue("organization"), stack: sent.Attributes.Name},
		execution: execution,
		labels:    labelsOf(sent.Relationships.Tags.Data),
	}, err
}

func (a *adapter) createWorkspace(w http.ResponseWriter, r *http.Request, wanted newWorkspace) error {
	m, err := a.model(r.Context(), wanted.model)
	if err != nil {
		return err
	}
	added := m.Stack(wanted.stack)
	if err := added.AddWorkspace(r.Context(), wanted.execution, wanted.labels); err != nil {
		return err
	}
	return showAfterChange(w, r, http.StatusCreated, added)
}

func (*adapter) updateWorkspace(w http.ResponseWriter, r *http.Request, ws workspace) error {
	sent, err := readData[sentResource[workspaceAttributes]](r)
	if err != nil {
		return err
	}
	if name := sent.Attributes.Name; name != "" && name != ws.Name {
		return apierror.Invalidf("a stack cannot be renamed")
	}
	execution, err := sent.Attributes.execution(ws.Policy.Execution)
	if err != nil {
		return err
	}

	if execution != ws.Policy.Execution {
		if err := ws.Backend().SetExecution(r.Context(), execution); err != nil {
			return err
		}
	}
	return showAfterChange(w, r, http.StatusOK, ws.Backend())
}

func addTags(w http.ResponseWriter, r *http.Request, ws workspace) error {
	tags, err := readData[[]sentTag](r)
	if err != nil {
		return err
	}
	if err := ws.Backend().AddLabels(r.Context(), labelsOf(tags)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func deleteWorkspace(w http.ResponseWriter, r *http.Request, ws workspace) error {
	if err := ws.Backend().Remove(r.Context(), false); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// forceDeleteWorkspace removes a stack even if it has resources. The engines ask for this only under -force,
// or once they have seen that the state is empty.
func forceDeleteWorkspace(w http.ResponseWriter, r *http.Request, ws workspace) error {
	abandonsResources := ws.State.Resources > 0
	if err := ws.Backend().Remove(r.Context(), abandonsResources); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
