package tfe

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/api/server/internal/signin"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// This file has the calls with which every command of an engine begins.

// apiVersion is the first that has all which the engines use, up to saved plans and import blocks.
const apiVersion = "2.6"

// services is what an engine discovers of a host.
type services struct {
	Cloud  string `json:"tfe.v2"`
	Remote string `json:"tfe.v2.1"`

	// State is what the backend remote looks for under TF_FORCE_LOCAL_BACKEND.
	State string `json:"state.v2"`

	// Login is nil without single sign-on. The engine then asks for a token.
	Login *signin.EngineService `json:"login.v1,omitempty"`
}

func (a *adapter) discover(w http.ResponseWriter, r *http.Request) error {
	found := services{Cloud: basePath, Remote: basePath, State: basePath}
	sso, err := a.State.SSO(r.Context())
	if err != nil {
		return err
	}
	if sso != nil {
		found.Login = signin.DescribeForEngines(r)
	}
	return writeJSON(w, http.StatusOK, "application/json", found)
}

func ping(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("TFP-API-Version", apiVersion)
	w.Header().Set("TFP-AppName", "Croft")
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// explainTokens serves the page that an engine's login opens where there is no single sign-on.
func explainTokens(w http.ResponseWriter, _ *http.Request) error {
	const page = "Paste a token of Croft's at the engine's prompt. An admin makes one with:\n\n" +
		"    croft token create NAME --role operator\n\n" +
		"If croft is logged in already, this saves its token for the engine:\n\n" +
		"    croft stack connect STACK\n"
	writeFile(w, "text/plain; charset=utf-8", []byte(page))
	return nil
}

// redirectToJob leads from the link that an engine prints for a run to the dashboard.
func redirectToJob(w http.ResponseWriter, r *http.Request) error {
	id := strings.TrimPrefix(r.PathValue("run"), runPrefix)
	http.Redirect(w, r, "/#/"+url.PathEscape(r.PathValue("model"))+"/jobs/"+url.PathEscape(id), http.StatusFound)
	return nil
}

func refuseUnknownCall(_ http.ResponseWriter, r *http.Request) error {
	return notFoundf("Croft has no %s %s: it serves only the part of this API that tofu and terraform use", r.Method, text.Line(r.URL.Path))
}

func notFoundf(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errors.NotFound)
}

type userResource struct {
	ID       string `jsonapi:"primary,users"`
	Username string `jsonapi:"attr,username"`
}

func encodeUser(name string) *userResource {
	return &userResource{ID: "user-" + name, Username: name}
}

func showAccount(w http.ResponseWriter, r *http.Request) error {
	return writeResource(w, http.StatusOK, encodeUser(auth.Token(r.Context()).Name))
}

// named is a model, and perhaps a stack, as a path names them. Neither need exist.
type named struct {
	model string
	stack string
}

func (n named) Subject() auth.Subject {
	return auth.Subject{Model: n.model, Detail: "stack=" + n.stack}
}

func findNamed(r *http.Request) (named, error) {
	return named{model: r.PathValue("organization"), stack: r.PathValue("name")}, nil
}

func (a *adapter) model(ctx context.Context, name string) (*state.Model, error) {
	found, err := a.State.FindModel(ctx, name)
	if err != nil {
		return nil, err
	}
	if found.Name != name {
		// The caller's grants and the audit log go by the name that the path has.
		return nil, notFoundf("an organization is the name of a model, and not its UUID")
	}
	return a.State.Model(found.UUID), nil
}

type organizationResource struct {
	Name string `jsonapi:"primary,organizations"`
}

func (a *adapter) showOrganization(w http.ResponseWriter, r *http.Request, about named) error {
	if _, err := a.model(r.Context(), about.model); err != nil {
		return err
	}
	return writeResource(w, http.StatusOK, &organizationResource{Name: about.model})
}

type entitlementsResource struct {
	ID           string `jsonapi:"primary,entitlement-sets"`
	Operations   bool   `jsonapi:"attr,operations"`
	StateStorage bool   `jsonapi:"attr,state-storage"`
}

func (a *adapter) showEntitlements(w http.ResponseWriter, r *http.Request, about named) error {
	if _, err := a.model(r.Context(), about.model); err != nil {
		return err
	}
	return writeResource(w, http.StatusOK, &entitlementsResource{ID: about.model, Operations: true, StateStorage: true})
}

// refuseProjects does not answer that there is no such call, since the engines crash on that.
func refuseProjects(http.ResponseWriter, *http.Request, named) error {
	return apierror.Invalidf("Croft has no projects; take project out of the block workspaces")
}
