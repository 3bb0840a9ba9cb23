package parts

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/stretchr/testify/require"
)

// Mirror is a site on loopback with one signed release of an engine.
type Mirror struct {
	URL string

	// Key is the armoured public key that signed the release.
	Key []byte

	// Zip and Checksums are the files that are served. A test may change them before they are fetched.
	Zip       *fstest.MapFile
	Checksums *fstest.MapFile
}

// ServeEngine serves a release of "tofu" or "terraform", laid out as the engine's makers do. Program
// is the content of the release's one file.
func ServeEngine(t *testing.T, engine, version, program string) Mirror {
	t.Helper()
	dir := version + "/"
	signatureExtension := ".sig"
	if engine == "tofu" {
		dir = "v" + dir
		signatureExtension = ".gpgsig"
	}
	prefix := engine + "_" + version + "_"
	zipName := prefix + runtime.GOOS + "_" + runtime.GOARCH + ".zip"
	checksumsName := prefix + "SHA256SUMS"

	zipped := zipOneFile(t, engine, program)
	checksums := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(zipped), zipName)
	signature, publicKey := signWithNewKey(t, checksums)

	mirror := Mirror{Key: publicKey, Zip: &fstest.MapFile{Data: zipped}, Checksums: &fstest.MapFile{Data: checksums}}
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		dir + zipName:                            mirror.Zip,
		dir + checksumsName:                      mirror.Checksums,
		dir + checksumsName + signatureExtension: {Data: signature},
	}))
	t.Cleanup(server.Close)
	mirror.URL = server.URL
	return mirror
}

func zipOneFile(t *testing.T, name, content string) []byte {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	file, err := archive.Create(name)
	require.NoError(t, err)
	_, err = io.WriteString(file, content)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return zipped.Bytes()
}

// signWithNewKey returns a detached OpenPGP signature of a message, and the armoured key that checks it.
func signWithNewKey(t *testing.T, message []byte) (signature, publicKey []byte) {
	signer, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	require.NoError(t, err)

	var signed bytes.Buffer
	require.NoError(t, openpgp.DetachSign(&signed, signer, bytes.NewReader(message), nil))

	var key bytes.Buffer
	armoured, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	require.NoError(t, err)
	require.NoError(t, signer.Serialize(armoured))
	require.NoError(t, armoured.Close())
	return signed.Bytes(), key.Bytes()
}
