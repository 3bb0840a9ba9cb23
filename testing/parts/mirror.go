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
)

// Mirror is a site on loopback with one signed release of an engine.
type Mirror struct {
	URL string

	// Key is the armoured public key that signed it.
	Key []byte

	// Zip and Checksums may be tampered with before they are fetched.
	Zip, Checksums *fstest.MapFile
}

// ServeEngine serves a program as a release, laid out as the engine's makers do.
func ServeEngine(t *testing.T, engine, version, program string) Mirror {
	t.Helper()
	var zipped, signature, key bytes.Buffer
	files := zip.NewWriter(&zipped)
	entry, err := files.Create(engine)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(entry, program); err != nil {
		t.Fatal(err)
	}
	if err := files.Close(); err != nil {
		t.Fatal(err)
	}
	signer, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	armoured, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := signer.Serialize(armoured); err != nil {
		t.Fatal(err)
	}
	if err := armoured.Close(); err != nil {
		t.Fatal(err)
	}

	prefix := engine + "_" + version + "_"
	name := prefix + runtime.GOOS + "_" + runtime.GOARCH + ".zip"
	sums := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(zipped.Bytes()), name)
	if err := openpgp.DetachSign(&signature, signer, bytes.NewReader(sums), nil); err != nil {
		t.Fatal(err)
	}
	dir, extension := version+"/", ".sig"
	if engine == "tofu" {
		dir, extension = "v"+dir, ".gpgsig"
	}
	m := Mirror{Key: key.Bytes(), Zip: &fstest.MapFile{Data: zipped.Bytes()}, Checksums: &fstest.MapFile{Data: sums}}
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		dir + name: m.Zip, dir + prefix + "SHA256SUMS": m.Checksums, dir + prefix + "SHA256SUMS" + extension: {Data: signature.Bytes()},
	}))
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}
