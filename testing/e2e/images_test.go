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

// images offers one image as ./layout, as ./saved.tar, and as $REGISTRY/small:1 to the user
// "reader" with the password "let-me-in". Each fetch of a blob is a line in ./pulls.
func images(ts *testscript.TestScript, _ bool, _ []string) {
	need(ts, false, []string{"busybox"})
	small, err := parts.SmallImage(context.Background(), ts.Getenv("WORK"))
	ts.Check(err)
	pulls, err := os.Create(ts.MkAbs("pulls"))
	ts.Check(err)
	ts.Defer(func() { _ = pulls.Close() })

	login, store := &authn.Basic{Username: "reader", Password: "let-me-in"}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			_, _ = fmt.Fprintln(pulls, r.URL.Path)
		}
		store.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("REGISTRY", server.Listener.Addr().String())

	tag, err := name.NewTag(ts.Getenv("REGISTRY") + "/small:1")
	ts.Check(err)
	ts.Check(remote.Write(tag, small, remote.WithAuth(login)))
	ts.Check(tarball.WriteToFile(ts.MkAbs("saved.tar"), tag, small))
	dir, err := layout.Write(ts.MkAbs("layout"), empty.Index)
	ts.Check(err)
	ts.Check(dir.AppendImage(small))
}
