package tfe

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"io"
	"net/http"
	"path"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// An engine announces a state, and then sends the file to a signed URL. Only that second request changes
// anything, in one transaction, so an engine may repeat either at any controller.

// stateUploadLifetime has room for all of an engine's repeats while no controller answers.
const stateUploadLifetime = time.Hour

// The modes in the path of an upload.
const (
	forcedMode  = "forced"
	checkedMode = "checked"
)

// errSendInline has the very words at which an engine sends its state inside the announcement.
var errSendInline = apierror.Invalidf("param is missing or the value is empty: state")

type versionAttributes struct {
	Serial  int64  `json:"serial"`
	Lineage string `json:"lineage"`
	MD5     string `json:"md5"`
	Force   bool   `json:"force"`

	// File is empty if it is to come by itself.
	File []byte `json:"state"`
}

var checksumPattern = text.Pattern(`^[0-9a-f]{32}$`)

func (a *adapter) createVersion(w http.ResponseWriter, r *http.Request, ws workspace) error {
	sent, err := readData[sentResource[versionAttributes]](r)
	if err != nil {
		return err
	}
	announced := sent.Attributes
	if !checksumPattern().MatchString(announced.MD5) {
		return apierror.Invalidf("md5 is not the checksum of a state, in hexadecimal")
	}

	if len(announced.File) > 0 {
		stored, err := storeState(r.Context(), ws, "", announced)
		if err != nil {
			return err
		}
		return writeVersion(w, r, http.StatusCreated, ws, stored)
	}

	write := state.EngineWrite{TokenSecret: auth.TokenSecret(r.Context()), Force: announced.Force}
	forecast, err := ws.Backend().ForecastWrite(r.Context(), write, announced.Lineage, announced.Serial)
	if err != nil {
		return err
	}
	if forecast.InDoubt {
		// The engines show no reason for a refused upload. This way the file is kept, and its user is told why.
		return errSendInline
	}
	return a.inviteUpload(w, r, version{workspace: ws, number: forecast.Number}, announced)
}

func (a *adapter) inviteUpload(w http.ResponseWriter, r *http.Request, v version, announced versionAttributes) error {
	mode := checkedMode
	if announced.Force {
		mode = forcedMode
	}
	uploadURL, err := a.signedURL(r, path.Join(v.path(), "content", announced.MD5, mode), stateUploadLifetime)
	if err != nil {
		return err
	}
	jsonUploadURL, err := a.signedURL(r, path.Join(v.path(), "json"), stateUploadLifetime)
	if err != nil {
		return err
	}

	pending := &versionResource{ID: v.id(), Status: "pending", Serial: announced.Serial, UploadURL: uploadURL, JSONUploadURL: jsonUploadURL}
	return writeResource(w, http.StatusCreated, pending)
}

func receiveState(w http.ResponseWriter, r *http.Request, v version) error {
	file, err := readBody(r)
	if err != nil {
		return err
	}
	sent := versionAttributes{MD5: r.PathValue("md5"), Force: r.PathValue("mode") == forcedMode, File: file}

	// So a URL writes once, and cannot put its state back after later ones.
	request := state.RequestID(v.id() + " " + sent.MD5)
	if _, err := storeState(r.Context(), v.workspace, request, sent); err != nil {
		return err
	}
	w.WriteHeader(http.StatusOK)
	return nil
}

func storeState(ctx context.Context, ws workspace, request state.RequestID, sent versionAttributes) (stack.Version, error) {
	checksum := md5.Sum(sent.File)
	if hex.EncodeToString(checksum[:]) != sent.MD5 {
		return stack.Version{}, apierror.Invalidf("the state does not have the checksum that was announced")
	}
	written, err := stack.ParseState(sent.File)
	if err != nil {
		return stack.Version{}, apierror.Invalid(err)
	}
	write := state.EngineWrite{TokenSecret: auth.TokenSecret(ctx), Force: sent.Force}
	return ws.Backend().WriteFromEngine(ctx, request, write, written)
}

// dropJSONState takes the second form in which an engine sends each state. Croft has no use for it.
func dropJSONState(w http.ResponseWriter, r *http.Request, _ version) error {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return errors.Annotate(err, "cannot read the request")
	}
	w.WriteHeader(http.StatusOK)
	return nil
}
