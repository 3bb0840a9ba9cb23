package apierror

import (
	"net/http"
	"strconv"

	"connectrpc.com/connect"
	"github.com/hashicorp/jsonapi"
	"github.com/juju/errors"
)

// ErrTooLarge is the kind of error for a request whose body is beyond its limit.
const ErrTooLarge = errors.ConstError("too large")

// statuses has the HTTP status for each code. The engines repeat a request after 429 and after any status from 500 on.
var statuses = map[connect.Code]int{
	connect.CodeInvalidArgument:    http.StatusUnprocessableEntity,
	connect.CodeAlreadyExists:      http.StatusUnprocessableEntity,
	connect.CodeNotFound:           http.StatusNotFound,
	connect.CodeFailedPrecondition: http.StatusConflict,
	connect.CodeAborted:            http.StatusConflict,
	connect.CodeUnauthenticated:    http.StatusUnauthorized,
	connect.CodePermissionDenied:   http.StatusForbidden,
	connect.CodeResourceExhausted:  http.StatusTooManyRequests,
	connect.CodeUnavailable:        http.StatusServiceUnavailable,
	connect.CodeDeadlineExceeded:   http.StatusServiceUnavailable,
}

// ForHTTP returns the status and the message with which a plain HTTP route answers an error.
func ForHTTP(err error) (status int, message string) {
	coded, _ := errors.AsType[*connect.Error](WithCode(err))
	if errors.Is(err, ErrTooLarge) {
		return http.StatusRequestEntityTooLarge, coded.Message()
	}
	if status, isKnown := statuses[coded.Code()]; isKnown {
		return status, coded.Message()
	}
	return http.StatusInternalServerError, coded.Message()
}

// WriteJSONAPI answers with an error in the form of the Terraform Enterprise API.
func WriteJSONAPI(w http.ResponseWriter, err error) {
	status, message := ForHTTP(err)
	w.Header().Set("Content-Type", jsonapi.MediaType)
	w.WriteHeader(status)
	// This fails only if the client has gone.
	_ = jsonapi.MarshalErrors(w, []*jsonapi.ErrorObject{{Status: strconv.Itoa(status), Title: message}})
}

// TooLarge returns the error for a request whose body is beyond a limit.
func TooLarge(maxBytes int) error {
	tooLarge := errors.Errorf("the request is larger than %d MiB", maxBytes>>20)
	return connect.NewError(connect.CodeResourceExhausted, errors.WithType(tooLarge, ErrTooLarge))
}
