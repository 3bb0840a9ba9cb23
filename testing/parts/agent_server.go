package parts

import (
	"compress/gzip"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/launch"
)

// ServeAgent serves a file on loopback as a controller serves its agent binary, and nothing else. It
// returns what a new machine would be told of that controller. If intercept is not nil, it sees each
// download first, and returns true if it has answered in the server's place.
func ServeAgent(t *testing.T, path string, intercept func(http.ResponseWriter) bool) launch.Controller {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	digest := sha256.Sum256(content)
	checksum := hex.EncodeToString(digest[:])

	serve := func(w http.ResponseWriter, r *http.Request) {
		requested, wantsCompressed := strings.CutSuffix(r.URL.Path, launch.CompressedSuffix)
		if requested != launch.BinaryPath+checksum {
			http.NotFound(w, r)
			return
		}
		if intercept != nil && intercept(w) {
			return
		}
		if !wantsCompressed {
			_, _ = w.Write(content)
			return
		}
		compressor, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // The level is valid.
		_, _ = compressor.Write(content)
		_ = compressor.Close()
	}

	ca := NewCA(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Some tests fail the handshake on purpose.
	server.Listener = tls.NewListener(server.Listener, ca.ServerConfig("", nil))
	server.Start()
	t.Cleanup(server.Close)

	return launch.Controller{
		Addresses: []string{server.Listener.Addr().String()},
		CACert:    ca.CertPEM(),
		Binaries:  []launch.Binary{{Platform: launch.Here(), SHA256: checksum}},
	}
}

// NewCA returns a new certificate authority.
func NewCA(t *testing.T) *pki.CA {
	t.Helper()
	encoded, err := pki.NewCA()
	require.NoError(t, err)
	ca, err := pki.LoadCA(encoded)
	require.NoError(t, err)
	return ca
}
