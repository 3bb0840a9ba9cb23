package signin

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/juju/errors"
	"golang.org/x/oauth2"

	"github.com/croftworks/croft/state"
)

// A tokenAnswer is the answer of OAuth 2 to a request for a token. It has either the token or the error.
type tokenAnswer struct {
	AccessToken string `json:"access_token,omitempty"`
	TokenType   string `json:"token_type,omitempty"`
	ExpiresIn   int    `json:"expires_in,omitempty"`

	Error            string `json:"error,omitempty"`
	ErrorDescription string `json:"error_description,omitempty"`
}

// exchange gives a program the login whose code it has. The token is a whole login, as "croft token create" prints one.
func (s *Service) exchange(w http.ResponseWriter, r *http.Request) error {
	if r.PostFormValue("grant_type") != "authorization_code" {
		answer(w, http.StatusBadRequest, tokenAnswer{Error: "unsupported_grant_type"})
		return nil
	}

	challenge := state.Challenge(oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")))
	secret, expires, err := s.State.OpenLogin(r.Context(), r.PostFormValue("code"), challenge)
	if errors.Is(err, errors.Unauthorized) {
		answer(w, http.StatusBadRequest, tokenAnswer{Error: "invalid_grant", ErrorDescription: err.Error()})
		return nil
	}
	if err != nil {
		return err
	}

	seconds := int(time.Until(expires).Seconds())
	answer(w, http.StatusOK, tokenAnswer{AccessToken: s.NewLogin(secret).Encode(), TokenType: "bearer", ExpiresIn: seconds})
	return nil
}

func answer(w http.ResponseWriter, status int, document tokenAnswer) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document)
}
