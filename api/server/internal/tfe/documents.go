package tfe

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/jsonapi"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
)

// This file reads and writes the bodies of requests. An answer that cannot be written is no error, since its client has gone.

// writeResource answers with a pointer to a struct that has the tags of package jsonapi.
func writeResource[Resource any](w http.ResponseWriter, status int, resource *Resource) error {
	payload, err := jsonapi.Marshal(resource)
	if err != nil {
		return errors.Trace(err)
	}
	return writeJSON(w, status, jsonapi.MediaType, payload)
}

// writeList answers with a whole list, as its only page.
func writeList[Resource any](w http.ResponseWriter, resources []*Resource) error {
	payload, err := jsonapi.Marshal(resources)
	if err != nil {
		return errors.Trace(err)
	}
	list := payload.(*jsonapi.ManyPayload)
	list.Meta = &jsonapi.Meta{"pagination": map[string]int{"current-page": 1, "total-pages": 1, "total-count": len(resources)}}
	return writeJSON(w, http.StatusOK, jsonapi.MediaType, list)
}

func writeJSON[Document any](w http.ResponseWriter, status int, contentType string, document Document) error {
	encoded, err := json.Marshal(document)
	if err != nil {
		return errors.Trace(err)
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(encoded)
	return nil
}

func writeFile(w http.ResponseWriter, contentType string, content []byte) {
	setFileHeaders(w, contentType, len(content))
	_, _ = w.Write(content)
}

func setFileHeaders(w http.ResponseWriter, contentType string, size int) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

// A linkage names the other end of a relationship.
type linkage struct {
	Data struct {
		ID string `json:"id"`
	} `json:"data"`
}

// A sentResource is what a request has of one resource.
type sentResource[Attributes any] struct {
	Attributes    Attributes        `json:"attributes"`
	Relationships sentRelationships `json:"relationships"`
}

type sentRelationships struct {
	Workspace            linkage `json:"workspace"`
	ConfigurationVersion linkage `json:"configuration-version"`
	Tags                 struct {
		Data []sentTag `json:"data"`
	} `json:"tags"`
	TagBindings struct {
		Data []json.RawMessage `json:"data"`
	} `json:"tag-bindings"`
}

// readData reads the field "data" of a request's document.
func readData[Data any](r *http.Request) (Data, error) {
	var document struct {
		Data Data `json:"data"`
	}
	body, err := readBody(r)
	if err != nil {
		return document.Data, err
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return document.Data, apierror.Invalid(errors.Annotate(err, "the request is not a document of this API"))
	}
	return document.Data, nil
}

// readBody reads all of a body, into one buffer of its size if the request states that.
func readBody(r *http.Request) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	if tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return nil, apierror.TooLarge(int(tooLarge.Limit))
	}
	return body.Bytes(), errors.Annotate(err, "cannot read the request")
}

// urlOf returns the URL of a path, at the address by which the client has come.
func urlOf(r *http.Request, path string) string {
	return "https://" + r.Host + path
}

// signedURL returns a URL that stands for the caller's token, for some time.
func (a *adapter) signedURL(r *http.Request, path string, lifetime time.Duration) (string, error) {
	signed, err := auth.Sign(r.Context(), a.State, path, lifetime)
	return urlOf(r, signed), err
}
