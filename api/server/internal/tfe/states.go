package tfe

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/stack"
)

// versionPrefix begins the id of a state version, which goes on with STACK.NUMBER.
const versionPrefix = "sv-"

// snapshotInterval is how often a local apply sends its state while it runs. Without this header it sends none until its end.
const (
	snapshotIntervalHeader = "X-Terraform-Snapshot-Interval"
	snapshotInterval       = "60"
)

// A version is the version of a state that a request is about. It need not exist.
type version struct {
	workspace
	number int
}

func (v version) id() string {
	return versionPrefix + v.ID + "." + strconv.Itoa(v.number)
}

func (v version) path() string {
	return basePath + "state-versions/" + v.id()
}

func (a *adapter) findVersion(r *http.Request) (version, error) {
	return a.versionWithID(r.Context(), r.PathValue("version"))
}

func (a *adapter) versionWithID(ctx context.Context, id string) (version, error) {
	stackID, typedNumber, _ := strings.Cut(strings.TrimPrefix(id, versionPrefix), ".")
	number, err := strconv.ParseUint(typedNumber, 10, 31)
	if err != nil || number == 0 {
		return version{}, notFoundf("there is no such version of a state")
	}
	ws, err := a.workspaceWithID(ctx, stackID)
	return version{workspace: ws, number: int(number)}, err
}

type versionResource struct {
	ID                 string    `jsonapi:"primary,state-versions"`
	Status             string    `jsonapi:"attr,status"`
	Serial             int64     `jsonapi:"attr,serial"`
	Created            time.Time `jsonapi:"attr,created-at,iso8601,omitempty"`
	ResourcesProcessed bool      `jsonapi:"attr,resources-processed"`
	DownloadURL        string    `jsonapi:"attr,hosted-state-download-url,omitempty"`
	UploadURL          string    `jsonapi:"attr,hosted-state-upload-url,omitempty"`
	JSONUploadURL      string    `jsonapi:"attr,hosted-json-state-upload-url,omitempty"`
}

func writeVersion(w http.ResponseWriter, r *http.Request, status int, ws workspace, stored stack.Version) error {
	found := version{workspace: ws, number: stored.Number}
	w.Header().Set(snapshotIntervalHeader, snapshotInterval)
	return writeResource(w, status, &versionResource{
		ID:                 found.id(),
		Status:             "finalized",
		Serial:             stored.Serial,
		Created:            stored.Created,
		ResourcesProcessed: true,
		DownloadURL:        urlOf(r, found.path()+"/download"),
	})
}

func showCurrentVersion(w http.ResponseWriter, r *http.Request, ws workspace) error {
	if ws.State.Number == 0 {
		w.Header().Set(snapshotIntervalHeader, snapshotInterval)
		return notFoundf("stack %s has no state yet", ws.Name)
	}
	return writeVersion(w, r, http.StatusOK, ws, ws.State)
}

func showVersion(w http.ResponseWriter, r *http.Request, v version) error {
	stored, err := v.Backend().Version(r.Context(), v.number)
	if err != nil {
		return err
	}
	return writeVersion(w, r, http.StatusOK, v.workspace, stored)
}

// downloadState gives only an operator the whole file.
func (a *adapter) downloadState(w http.ResponseWriter, r *http.Request, v version) error {
	if !auth.HasRole(r.Context(), access.Operator) {
		return downloadOutputs(w, r, v)
	}

	stored, err := v.Backend().OpenState(r.Context(), v.number)
	if err != nil {
		return err
	}
	if err := a.State.AuditRead(r.Context()); err != nil {
		return err
	}
	setFileHeaders(w, "application/json", stored.Size)
	if err := stored.Copy(r.Context(), w); err != nil {
		panic(http.ErrAbortHandler) // The answer has begun, so only breaking it off can tell the client.
	}
	return nil
}

// downloadOutputs answers with a state that has only outputs. An engine's init reads the state, so a planner
// could not plan after a refusal.
func downloadOutputs(w http.ResponseWriter, r *http.Request, v version) error {
	outputs, err := outputsForCaller(r.Context(), v)
	if err != nil {
		return err
	}
	file, err := stack.OutputsOnlyState(outputs)
	if err != nil {
		return err
	}
	writeFile(w, "application/json", file)
	return nil
}

func outputsForCaller(ctx context.Context, v version) (map[string]stack.Output, error) {
	if reader := auth.OutputReader(ctx); reader != nil {
		return reader.Outputs(ctx, v.Backend())
	}
	if v.Policy.Execution == stack.Local {
		// The engine would plan by itself, and would take every resource for missing.
		return nil, apierror.Forbiddenf("the runs of stack %s are local, so an engine needs the role operator there; "+
			"read its outputs with: croft stack output %[1]s -m %s", v.Name, v.Model)
	}
	outputs, err := v.Backend().OutputsAt(ctx, v.number, stack.WholeOrHidden)
	return stack.WithoutSensitive(outputs), err
}
