package notifier

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/alert"
	"github.com/croftworks/croft/core/text"
)

const callTimeout = 10 * time.Second

// A message is the body of a call. Slack reads its text, and other receivers can use the rest.
type message struct {
	Text  string      `json:"text"`
	Event alert.Event `json:"event"`
	Model string      `json:"model"`
	Name  string      `json:"name"`
}

// slackEscaper escapes the characters with which a text could mention a channel, or hide a link.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// post makes one call. Its error never has the address, which is a secret.
func post(ctx context.Context, address, model string, due alert.Alert) error {
	body, err := json.Marshal(message{Text: slackEscaper.Replace(due.Text), Event: due.Event, Model: model, Name: due.Name})
	if err != nil {
		return errors.Trace(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.Errorf("%s is not an address", alert.URLKey)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true

	// A redirect would turn the call into a GET, whose success would mean nothing.
	client := http.Client{
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if urlErr, hasAddress := errors.AsType[*url.Error](err); hasAddress {
		return urlErr.Err
	}
	if err != nil {
		return errors.Trace(err)
	}
	_ = response.Body.Close()

	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return errors.Errorf("the receiver answers %s", text.Line(response.Status))
	}
	return nil
}
