package signin

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

// signInTimeout is as long as the controller gives a person.
const signInTimeout = 15 * time.Minute

// awaitCode serves the page to which the controller sends the browser back, and returns the code that it
// brings. It closes the listener.
func awaitCode(ctx context.Context, listener net.Listener, state string) (string, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: callbackPage(state, answers)}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // It returns only once it is closed.
	defer serving.Wait()
	defer func() { _ = server.Close() }()

	select {
	case answer := <-answers:
		if refusal := answer.Get("error"); refusal != "" {
			return "", errors.New(text.Line(refusal))
		}
		return answer.Get("code"), nil
	case <-time.After(signInTimeout):
		return "", errors.Errorf("nobody has signed in within %s", option.FormatDuration(signInTimeout))
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// callbackPage passes on the first answer that has the right state, once the browser has its page.
func callbackPage(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := r.URL.Query()
		if answer.Get("state") != state {
			http.NotFound(w, r)
			return
		}

		page := "You are signed in to Croft, and can close this page.\n"
		if refusal := answer.Get("error"); refusal != "" {
			page = "You are not signed in to Croft: " + refusal + "\n"
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		_, _ = io.WriteString(w, page) // The answer counts even if the browser has gone.
		_ = http.NewResponseController(w).Flush()

		select {
		case answers <- answer:
		default:
		}
	}
}
