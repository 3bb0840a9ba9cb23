package tfe

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

type runAttributes struct {
	IsDestroy   bool     `json:"is-destroy"`
	Refresh     *bool    `json:"refresh"`
	RefreshOnly bool     `json:"refresh-only"`
	Targets     []string `json:"target-addrs"`
	Replace     []string `json:"replace-addrs"`

	PlanOnly  bool `json:"plan-only"`
	SavePlan  bool `json:"save-plan"`
	AutoApply bool `json:"auto-apply"`

	GeneratesConfig bool `json:"allow-config-generation"`

	// Variables have their values in HCL.
	Variables []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"variables"`
}

func (sent runAttributes) mode(uploadIsSpeculative bool) job.RunMode {
	switch {
	case sent.PlanOnly || uploadIsSpeculative:
		return job.Speculative
	case sent.SavePlan:
		return job.Saved
	case sent.AutoApply:
		return job.AutoApproved
	default:
		return job.Interactive
	}
}

func (sent runAttributes) options() job.Options {
	return job.Options{
		Destroy:     sent.IsDestroy,
		RefreshOnly: sent.RefreshOnly,
		SkipRefresh: sent.Refresh != nil && !*sent.Refresh,
		Targets:     sent.Targets,
		Replace:     sent.Replace,
	}
}

func (sent runAttributes) values() (template.Values, error) {
	values := template.Values{}
	for _, variable := range sent.Variables {
		value, err := template.ParseConstant(variable.Key, variable.Value)
		if err != nil {
			return nil, apierror.Invalid(err)
		}
		values[variable.Key] = value
	}
	return values, nil
}

// A newRun is a request to create a run.
type newRun struct {
	state.NewRun
	of workspace
}

func (n newRun) Subject() auth.Subject {
	subject := n.of.Subject()
	options, _ := json.Marshal(n.Options) // Its fields always encode.
	subject.Detail += fmt.Sprintf(" run=%s options=%s variables=%s", n.Mode, options, strings.Join(slices.Sorted(maps.Keys(n.Variables)), ","))

	// No later call says that such a plan is applied.
	if n.Mode == job.AutoApproved {
		subject.Action = "stack " + n.Options.Verb()
	}
	return subject
}

func (a *adapter) readNewRun(r *http.Request) (newRun, error) {
	sent, err := readData[sentResource[runAttributes]](r)
	if err != nil {
		return newRun{}, err
	}
	if sent.Attributes.GeneratesConfig {
		return newRun{}, apierror.Invalidf("a remote run cannot generate configuration; run this command with TF_FORCE_LOCAL_BACKEND=1")
	}
	ws, err := a.workspaceWithID(r.Context(), sent.Relationships.Workspace.Data.ID)
	if err != nil {
		return newRun{}, err
	}
	values, err := sent.Attributes.values()
	if err != nil {
		return newRun{}, err
	}

	var files state.Upload
	if id := sent.Relationships.ConfigurationVersion.Data.ID; id != "" {
		files, err = a.State.Upload(r.Context(), strings.TrimPrefix(id, uploadPrefix))
		if err != nil {
			return newRun{}, err
		}
	}
	wanted := state.NewRun{
		Mode:      sent.Attributes.mode(files.Speculative),
		Options:   sent.Attributes.options(),
		Variables: values,
		UploadID:  files.ID,
	}
	return newRun{NewRun: wanted, of: ws}, nil
}

// requestID is the same for a request that an engine repeats, since each of its commands has an upload of its own.
func (n newRun) requestID() state.RequestID {
	if n.UploadID == "" {
		return ""
	}
	encoded, _ := json.Marshal(n.NewRun) // Its fields always encode.
	digest := sha256.Sum256(encoded)
	return state.RequestID(hex.EncodeToString(digest[:]))
}

func (a *adapter) createRun(w http.ResponseWriter, r *http.Request, wanted newRun) error {
	request := wanted.requestID()
	wanted.Connected = a.Executors.Connected()
	if wanted.UploadID != "" {
		var err error
		wanted.Source, err = a.sourceOf(r, wanted.of, wanted.UploadID)
		if err != nil {
			return err
		}
	}

	id, err := wanted.of.Backend().QueueRun(r.Context(), request, wanted.NewRun)
	if err != nil {
		return err
	}
	created, err := a.runWithID(r.Context(), id)
	if err != nil {
		return err
	}
	return writeResource(w, http.StatusCreated, encodeRun(r.Context(), created))
}
