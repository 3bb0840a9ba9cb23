package tfe

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/state"
)

const uploadPrefix = "cv-"

// An upload is the configuration version that a request is about.
type upload struct {
	state.Upload
	of workspace
}

func (u upload) Subject() auth.Subject { return u.of.Subject() }

func (a *adapter) findUpload(r *http.Request) (upload, error) {
	found, err := a.State.Upload(r.Context(), strings.TrimPrefix(r.PathValue("upload"), uploadPrefix))
	if err != nil {
		return upload{}, err
	}
	ws, err := a.workspaceWithID(r.Context(), found.StackID)
	return upload{Upload: found, of: ws}, err
}

type uploadResource struct {
	ID          string `jsonapi:"primary,configuration-versions"`
	Status      string `jsonapi:"attr,status"`
	Speculative bool   `jsonapi:"attr,speculative"`
	UploadURL   string `jsonapi:"attr,upload-url,omitempty"`
}

func encodeUpload(u state.Upload) *uploadResource {
	resource := &uploadResource{ID: uploadPrefix + u.ID, Status: "pending", Speculative: u.Speculative}
	if u.Received {
		resource.Status = "uploaded"
	}
	return resource
}

type uploadAttributes struct {
	Speculative   bool `json:"speculative"`
	AutoQueueRuns bool `json:"auto-queue-runs"`
}

func (a *adapter) announceUpload(w http.ResponseWriter, r *http.Request, ws workspace) error {
	sent, err := readData[sentResource[uploadAttributes]](r)
	if err != nil {
		return err
	}
	if sent.Attributes.AutoQueueRuns {
		return apierror.Invalidf("an upload queues no run by itself; leave auto-queue-runs out, and create the run")
	}
	announced, err := ws.Backend().AnnounceUpload(r.Context(), sent.Attributes.Speculative)
	if err != nil {
		return err
	}

	resource := encodeUpload(announced)
	resource.UploadURL, err = a.signedURL(r, basePath+"configuration-versions/"+resource.ID+"/content", state.UploadLifetime)
	if err != nil {
		return err
	}
	return writeResource(w, http.StatusCreated, resource)
}

func showUpload(w http.ResponseWriter, _ *http.Request, u upload) error {
	return writeResource(w, http.StatusOK, encodeUpload(u.Upload))
}

// receiveUpload only stores the archive. The engines show no reason for a refused upload, so what is wrong
// with the files is said when their run is asked for.
func (a *adapter) receiveUpload(w http.ResponseWriter, r *http.Request, u upload) error {
	packed, err := readBody(r)
	if err != nil {
		return err
	}
	if err := a.State.ReceiveUpload(r.Context(), u.ID, packed); err != nil {
		return err
	}
	w.WriteHeader(http.StatusOK)
	return nil
}

// sourceOf reads the files of an upload. It returns nil if they have not come, or if a run has taken them.
func (a *adapter) sourceOf(r *http.Request, ws workspace, uploadID string) (*template.Upload, error) {
	packed, err := ws.Backend().UploadedArchive(r.Context(), uploadID)
	if err != nil || packed == nil {
		return nil, err
	}
	cleaned, err := archive.CleanModule(packed)
	if err != nil {
		return nil, apierror.Invalid(errors.Annotate(err, "the upload"))
	}

	source := &template.Upload{Source: template.Source{Archive: cleaned, Workdir: ws.Workdir, Engine: ws.PinnedEngine}}
	if err := a.Inspect(source); err != nil {
		return nil, err
	}
	// If nothing else says which engine runs the code, it is the one that has sent it.
	source.Module.LockEngine = cmp.Or(source.Module.LockEngine, callingEngine(r))
	return source, nil
}

// callingEngine returns "" for a client that is no engine.
func callingEngine(r *http.Request) template.EngineName {
	switch {
	case strings.HasPrefix(r.UserAgent(), "OpenTofu/"):
		return template.Tofu
	case r.Header.Get("Terraform-Version") != "":
		return template.Terraform
	default:
		return ""
	}
}
