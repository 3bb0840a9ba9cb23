package notifier

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/alert"
)

func TestAnAlertsTextCanMentionNobodyInSlack(t *testing.T) {
	bodies := make(chan []byte, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer receiver.Close()

	require.NoError(t, post(t.Context(), receiver.URL, "prod", alert.Alert{Event: alert.PoolError, Name: "ci", Text: "<!channel> & co"}))

	assert.JSONEq(t, `{"text": "&lt;!channel&gt; &amp; co", "event": "pool-error", "model": "prod", "name": "ci"}`, string(<-bodies))
}

func TestAFailedCallIsAnErrorWithoutTheAddress(t *testing.T) {
	receiver := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	address := receiver.URL + "/the-secret"

	redirected := post(t.Context(), address, "prod", alert.Alert{})
	receiver.Close()
	away := post(t.Context(), address, "prod", alert.Alert{})

	assert.EqualError(t, redirected, "the receiver answers 302 Found")
	require.Error(t, away)
	assert.NotContains(t, away.Error(), "the-secret")
}
