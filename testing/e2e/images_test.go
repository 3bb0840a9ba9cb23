package e2e_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// images
//
// cmdImages offers one image in three ways: as ./layout, as ./saved.tar, and as $REGISTRY/small:1
// to the user "reader" with the password "let-me-in". Each fetch of a blob adds a line to ./pulls.
func cmdImages(ts *testscript.TestScript, _ bool, _ []string) {
	needParts(ts, "busybox")
	image, err := parts.SmallImage(context.Background(), ts.Getenv("WORK"))
	ts.Check(err)

	pullLog, err := os.Create(ts.MkAbs("pulls"))
	ts.Check(err)
	ts.Defer(func() { _ = pullLog.Close() })

	login := &authn.Basic{Username: "reader", Password: "let-me-in"}
	server := httptest.NewServer(newRegistryHandler(login, pullLog))
	ts.Defer(server.Close)
	address := server.Listener.Addr().String()
	ts.Setenv("REGISTRY", address)

	tag, err := name.NewTag(address + "/small:1")
	ts.Check(err)
	ts.Check(remote.Write(tag, image, remote.WithAuth(login)))
	ts.Check(tarball.WriteToFile(ts.MkAbs("saved.tar"), tag, image))

	layoutDir, err := layout.Write(ts.MkAbs("layout"), empty.Index)
	ts.Check(err)
	ts.Check(layoutDir.AppendImage(image))
}

// archive DIR|TAR FILE
//
// cmdArchive makes an image of some files, which keep their owners, as docker save would write it.
func cmdArchive(ts *testscript.TestScript, _ bool, args []string) {
	layerFile := args[0]
	if !strings.HasSuffix(layerFile, ".tar") {
		layerFile = ts.MkAbs(args[1] + ".layer")
		ts.Check(ts.Exec("tar", "-C", args[0], "--numeric-owner", "-cf", layerFile, "."))
	}
	image, err := parts.ImageOf(layerFile)
	ts.Check(err)
	ts.Check(tarball.WriteToFile(ts.MkAbs(args[1]), name.MustParseReference("made:1"), image))
}

// newRegistryHandler returns an image registry that requires a login, and writes the path of each
// blob that is fetched to pullLog.
func newRegistryHandler(login *authn.Basic, pullLog io.Writer) http.Handler {
	silent := log.New(io.Discard, "", 0)
	store := registry.New(registry.Logger(silent))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			_, _ = fmt.Fprintln(pullLog, r.URL.Path)
		}
		store.ServeHTTP(w, r)
	})
}
