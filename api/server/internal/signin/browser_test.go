package signin

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACodeGoesOnlyToLoopbackAndOnlyWithAChallenge(t *testing.T) {
	request := func(name, value string) url.Values {
		query := url.Values{
			"redirect_uri":          {"http://localhost:10000/login"},
			"response_type":         {"code"},
			"code_challenge":        {"challenge"},
			"code_challenge_method": {"S256"},
		}
		query.Set(name, value)
		return query
	}

	to, err := parseDestination(request("state", "a&b"))
	require.NoError(t, err)
	assert.Equal(t, "http://localhost:10000/login?code=c&state=a%26b", to.withAnswer("code", "c"))

	for _, refused := range []url.Values{
		request("redirect_uri", "http://example.com/login"),
		request("redirect_uri", "http://localhost.example.com/login"),
		request("redirect_uri", "http://localhost@example.com/login"),
		request("redirect_uri", ""),
		request("code_challenge", ""),
		request("code_challenge_method", "plain"),
		request("state", strings.Repeat("a", maxParameter+1)),
	} {
		_, err := parseDestination(refused)
		assert.Error(t, err, refused)
	}
}
