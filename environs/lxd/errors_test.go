package lxd

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"testing"

	"github.com/canonical/lxd/shared/api"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/environs"
)

func TestAnErrorsKindComesFromItsStatusOrItsMessage(t *testing.T) {
	for err, want := range map[error]environs.ErrorKind{
		api.StatusErrorf(http.StatusForbidden, "Not authorized"):          environs.Credential,
		api.StatusErrorf(http.StatusUnauthorized, "Untrusted client"):     environs.Credential,
		api.StatusErrorf(http.StatusForbidden, "Nesting is forbidden"):    environs.Unclassified,
		api.StatusErrorf(http.StatusInternalServerError, "Untrusted CA"):  environs.Unclassified,
		api.StatusErrorf(http.StatusTooManyRequests, "Slow down"):         environs.Throttled,
		errors.New("Reached maximum number of instances in project"):      environs.Capacity,
		errors.New("write rootfs: no space left on device"):               environs.Capacity,
		errors.New("Cluster member is offline"):                           environs.Capacity,
		errors.New("The requested image couldn't be found"):               environs.Permanent,
		errors.New("The requested image could not be found"):              environs.Permanent,
		errors.New("Failed to run: forkstart, for a reason that is rare"): environs.Unclassified,
	} {
		classified := classify(err)
		assert.Equal(t, want, environs.Classify(classified).Kind, err)
		assert.EqualError(t, classified, err.Error())
	}
	assert.NoError(t, classify(nil))
}

func TestAFailedConnectionSaysHowToMendIt(t *testing.T) {
	for _, test := range []struct {
		cause    error
		wantKind environs.ErrorKind
		wantHint string
	}{
		{cause: fs.ErrNotExist, wantKind: environs.Permanent, wantHint: "snap install lxd"},
		{cause: fs.ErrPermission, wantKind: environs.Permanent, wantHint: "add it to the group lxd"},
		{cause: &tls.CertificateVerificationError{}, wantKind: environs.Credential, wantHint: "LXD_SERVER_CERT"},
	} {
		err := classify(&url.Error{Op: "Get", URL: "http://unix.socket/1.0", Err: test.cause})
		assert.Equal(t, test.wantKind, environs.Classify(err).Kind)
		assert.ErrorContains(t, err, test.wantHint)
		assert.NotContains(t, err.Error(), "http://")
	}
}

func TestOneServerOfSeveralCannotSuspendTheCloud(t *testing.T) {
	refused := errorOfKindf(environs.Credential, "untrusted")
	single := &cloud{servers: []*server{{}}}
	several := &cloud{servers: []*server{{name: "a"}, {name: "b"}}}

	assert.Same(t, refused, single.confineToServer(refused))
	assert.Same(t, refused, single.preferAnotherServer(refused))
	assert.Equal(t, environs.Unclassified, environs.Classify(several.confineToServer(refused)).Kind)
	assert.Equal(t, environs.Capacity, environs.Classify(several.preferAnotherServer(refused)).Kind)
	assert.NoError(t, several.confineToServer(nil))
}
