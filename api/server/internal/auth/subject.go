package auth

import (
	"cmp"
	"context"
	"net/http"

	"github.com/croftworks/croft/core/text"
)

// A Subject is what a request is about, on a route whose path does not name the model.
type Subject struct {
	// Model is the model's name.
	Model string

	// Detail is for the audit log, and must have no secret. Action, if set, takes the place of the rule's.
	Detail string
	Action string
}

func (s Subject) target() target { return target{kind: knownModelTarget, name: s.Model} }

func (s Subject) auditDetail() string { return text.Line(text.Mask(s.Detail)) }

func (s Subject) auditAction(ruleAction string) string { return cmp.Or(s.Action, ruleAction) }

// HandleAbout adds a plain HTTP route that is served in two steps. First, find reads what the request is
// about, and must change nothing. Then serve gets that, if the caller may use its model.
func HandleAbout[Found interface{ Subject() Subject }](
	r *Router,
	pattern string,
	find func(*http.Request) (Found, error),
	serve func(http.ResponseWriter, *http.Request, Found) error,
) {
	r.addHTTPRoute(pattern, func(w http.ResponseWriter, request *http.Request) error {
		found, err := find(request)
		if err != nil {
			return err
		}
		return r.serveRequest(request.Context(), found.Subject(), func(ctx context.Context) error {
			return serve(w, request.WithContext(ctx), found)
		})
	})
}
