package lxd

import (
	"crypto/tls"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

// The error of a failed operation has no status code, so its kind must be read from its message.
var (
	untrustedPhrases    = []string{"not authorized", "untrusted"}
	missingImagePhrases = []string{"image couldn't be found", "image could not be found", "image not found"}
	noCapacityPhrases   = []string{
		"reached maximum", "no space left", "quota exceeded", "is offline", "is evacuated", "no suitable cluster member",
	}
)

// classify gives an error of LXD's client its kind and, where that helps, says how to mend it. It
// returns nil, and an error that it does not recognise, unchanged.
func classify(err error) error {
	if err == nil {
		return nil
	}

	// Unwrapping an error of the connection drops the request's URL, which tells a user nothing.
	isRefused := api.StatusErrorCheck(err, http.StatusUnauthorized, http.StatusForbidden)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errorOfKindf(environs.Permanent, "LXD is not installed, or does not run (%v); "+
			"install it, as with snap install lxd, or for a cloud name its socket with endpoint=PATH", errors.Unwrap(err))
	case errors.Is(err, fs.ErrPermission):
		return errorOfKindf(environs.Permanent,
			"this user may not use LXD (%v); add it to the group lxd", errors.Unwrap(err))
	case errors.HasType[*tls.CertificateVerificationError](err):
		return errorOfKindf(environs.Credential,
			"%v; put the server's own certificate in the credential's %s", errors.Unwrap(err), serverCertKey)
	case isRefused && mentionsAny(err, untrustedPhrases):
		// LXD uses the same status codes for what a project forbids, where the credential is good.
		return &environs.Error{Kind: environs.Credential, Err: err}
	case api.StatusErrorCheck(err, http.StatusTooManyRequests):
		return &environs.Error{Kind: environs.Throttled, Err: err}
	case mentionsAny(err, noCapacityPhrases):
		return &environs.Error{Kind: environs.Capacity, Err: err}
	case mentionsAny(err, missingImagePhrases):
		return &environs.Error{Kind: environs.Permanent, Err: err}
	default:
		return err
	}
}

// mentionsAny reports whether an error's message, in lower case, has any of the phrases.
func mentionsAny(err error, phrases []string) bool {
	message := strings.ToLower(err.Error())
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// isNotFound reports whether LXD has answered that the thing asked for does not exist.
func isNotFound(err error) bool { return api.StatusErrorCheck(err, http.StatusNotFound) }

// errorOfKindf returns a new error of the given kind.
func errorOfKindf(kind environs.ErrorKind, format string, args ...any) error {
	return &environs.Error{Kind: kind, Err: errors.Errorf(format, args...)}
}

// withNothingCreated adds the promise that nothing was created to an error, and keeps its kind.
func withNothingCreated(err error) error {
	return &environs.Error{Kind: environs.Classify(err).Kind, NothingCreated: true, Err: err}
}
