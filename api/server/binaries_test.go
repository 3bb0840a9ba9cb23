package server_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/launch"
)

func TestAnAgentGetsItsUpgradeCompressedAtThePathThatEveryReleaseServes(t *testing.T) {
	f := newFixture(t)
	program, err := os.ReadFile("/bin/sh")
	require.NoError(t, err)
	address := fmt.Sprintf("%s%s%x", transport.BaseURL, launch.BinaryPath, sha256.Sum256(program))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)

	response, err := f.rawClient(nil).Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	downloaded, err := io.ReadAll(response.Body)
	require.NoError(t, err)

	assert.True(t, response.Uncompressed, "it did not come compressed")
	assert.Equal(t, sha256.Sum256(program), sha256.Sum256(downloaded))
}
