package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/server/internal/dashboard"
)

func getAsset(name string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, "/assets/"+name, nil)
	request.SetPathValue("name", name)
	response := httptest.NewRecorder()
	dashboard.ServeAsset(response, request)
	return response
}

func TestThePageAndAllThatItLoadsAreServedUnderThePolicy(t *testing.T) {
	page := httptest.NewRecorder()
	dashboard.ServePage(page, httptest.NewRequest(http.MethodGet, "/", nil))
	responses := []*httptest.ResponseRecorder{page}
	for _, match := range regexp.MustCompile(`assets/([\w.]+)`).FindAllStringSubmatch(page.Body.String(), -1) {
		responses = append(responses, getAsset(match[1]))
	}

	require.Greater(t, len(responses), 1)
	for _, response := range responses {
		assert.Equal(t, http.StatusOK, response.Code)
		assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}
	assert.Equal(t, http.StatusNotFound, getAsset("missing.js").Code)
}
