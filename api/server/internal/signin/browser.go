package signin

import (
	"crypto/rand"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/juju/errors"
	"golang.org/x/oauth2"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

const (
	// signInLifetime is how long a person has to sign in at the provider.
	signInLifetime = 15 * time.Minute

	// The purposes of the two tickets.
	destinationPurpose = "the destination of a sign-in"
	attemptPurpose     = "the sign-in "

	// cookiePrefix is followed by the attempt's state, so that two sign-ins in one browser do not meet.
	cookiePrefix = "croft-sign-in-"

	// maxParameter keeps a cookie within what browsers store.
	maxParameter = 256
)

// A destination says where a browser goes once its person has signed in. It is zero for the dashboard.
type destination struct {
	ClientID    string          `json:"client_id,omitempty"`
	RedirectURI string          `json:"redirect_uri,omitempty"`
	State       string          `json:"state,omitempty"`
	Challenge   state.Challenge `json:"challenge,omitempty"`
}

// An attempt is one visit to the provider. Only the cookie of the browser that has begun it holds it.
type attempt struct {
	Destination destination `json:"destination"`
	Nonce       string      `json:"nonce"`
	Verifier    string      `json:"verifier"`
}

// parseDestination reads a program's request. A code is sent only to the browser's own host, and is good
// only with the secret behind the challenge.
func parseDestination(query url.Values) (destination, error) {
	for _, values := range query {
		if len(values[0]) > maxParameter {
			return destination{}, apierror.Invalidf("a parameter has more than %d bytes", maxParameter)
		}
	}
	redirect, err := url.Parse(query.Get("redirect_uri"))
	if err != nil || redirect.Scheme != "http" || redirect.User != nil || !transport.IsLoopback(redirect.Hostname()) {
		return destination{}, apierror.Invalidf("redirect_uri is not an http URL on loopback")
	}
	if query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" || query.Get("code_challenge") == "" {
		return destination{}, apierror.Invalidf("a program must ask for a code, with a challenge of the method S256")
	}
	return destination{
		ClientID:    query.Get("client_id"),
		RedirectURI: redirect.String(),
		State:       query.Get("state"),
		Challenge:   state.Challenge(query.Get("code_challenge")),
	}, nil
}

// withAnswer returns the URL at which a program gets some parameter.
func (d destination) withAnswer(name, value string) string {
	redirect, _ := url.Parse(d.RedirectURI) // It has been parsed before.
	redirect.RawQuery = url.Values{name: {value}, "state": {d.State}}.Encode()
	return redirect.String()
}

func (s *Service) authorize(w http.ResponseWriter, r *http.Request) error {
	to, err := parseDestination(r.URL.Query())
	if err != nil {
		return err
	}
	return s.redirectToBegin(w, r, to)
}

func (s *Service) logInToDashboard(w http.ResponseWriter, r *http.Request) error {
	return s.redirectToBegin(w, r, destination{})
}

// redirectToBegin leads to the address that the provider sends browsers back to, since the cookie must be set there.
func (s *Service) redirectToBegin(w http.ResponseWriter, r *http.Request, to destination) error {
	settings, err := s.settings(r.Context())
	if err != nil {
		return err
	}
	ticket, err := state.IssueTicket(s.State, destinationPurpose, to, signInLifetime)
	if err != nil {
		return err
	}
	http.Redirect(w, r, s.URL(settings)+"/sso/begin?to="+ticket, http.StatusFound)
	return nil
}

func (s *Service) begin(w http.ResponseWriter, r *http.Request) error {
	to, err := state.OpenTicket[destination](s.State, destinationPurpose, r.URL.Query().Get("to"))
	if err != nil {
		return apierror.Invalidf("%v; begin again", err)
	}
	client, err := s.connect(r.Context())
	if err != nil {
		return refuse(w, r, to, err)
	}

	id := rand.Text()
	begun := attempt{Destination: to, Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	ticket, err := state.IssueTicket(s.State, attemptPurpose+id, begun, signInLifetime)
	if err != nil {
		return err
	}
	http.SetCookie(w, newCookie(r, id, ticket, int(signInLifetime.Seconds())))
	http.Redirect(w, r, client.authorizationURL(id, begun), http.StatusFound)
	return nil
}

func newCookie(r *http.Request, attemptID, ticket string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name:     cookiePrefix + attemptID,
		Value:    ticket,
		Path:     CallbackPath,
		MaxAge:   maxAge,
		Secure:   r.TLS != nil,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	}
}

func (s *Service) callback(w http.ResponseWriter, r *http.Request) error {
	id := r.URL.Query().Get("state")
	cookie, err := r.Cookie(cookiePrefix + id)
	if err != nil {
		return apierror.Invalidf("this browser has not begun this sign-in, or has taken too long over it; begin again")
	}
	begun, err := state.OpenTicket[attempt](s.State, attemptPurpose+id, cookie.Value)
	if err != nil {
		return err
	}
	http.SetCookie(w, newCookie(r, id, "", -1))

	to := begun.Destination
	code, err := s.signIn(r, begun)
	switch {
	case err != nil:
		return refuse(w, r, to, err)
	case to.RedirectURI == "":
		// A browser never sends the part after #, so the code reaches no proxy's log.
		http.Redirect(w, r, "/#login="+code, http.StatusFound)
	default:
		http.Redirect(w, r, to.withAnswer("code", code), http.StatusFound)
	}
	return nil
}

// signIn returns the code of a login for the person whom the provider has sent back.
func (s *Service) signIn(r *http.Request, begun attempt) (string, error) {
	query := r.URL.Query()
	if refusal := query.Get("error"); refusal != "" {
		return "", apierror.Forbiddenf("the provider says: %s", text.Line(refusal+" "+query.Get("error_description")))
	}
	client, err := s.connect(r.Context())
	if err != nil {
		return "", err
	}
	person, err := client.identify(r.Context(), query.Get("code"), begun)
	if err != nil {
		return "", err
	}

	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	code, err := s.State.SignIn(r.Context(), person, begun.Destination.Challenge, from)
	if errors.Is(err, errors.Forbidden) {
		// The person has no name here, and must not be logged under one that may be another's.
		refusal := access.AuditEntry{Action: "login (refused)", From: from, Detail: text.Line(err.Error())}
		if logErr := s.State.LogRefusal(r.Context(), access.Token{Name: "-"}, refusal); logErr != nil {
			s.Logger.Warningf("cannot log that a person was refused: %v", logErr)
		}
	}
	return code, err
}

// refuse tells "croft login" why it gets no code, and that tells the browser. An engine would show the reason
// to nobody, so for any other destination the error is returned.
func refuse(w http.ResponseWriter, r *http.Request, to destination, reason error) error {
	if to.ClientID != transport.CommandClientID {
		return reason
	}
	_, message := apierror.ForHTTP(reason)
	http.Redirect(w, r, to.withAnswer("error", message), http.StatusFound)
	return nil
}
