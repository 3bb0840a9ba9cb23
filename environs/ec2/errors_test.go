package ec2

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/environs"
)

func TestAnErrorCodeDecidesTheKindAndWhetherNothingWasCreated(t *testing.T) {
	for _, test := range []struct {
		status         int
		code           string
		kind           environs.ErrorKind
		nothingCreated bool
	}{
		{status: 503, code: "RequestLimitExceeded", kind: environs.Throttled, nothingCreated: true},
		{status: 500, code: "InsufficientInstanceCapacity", kind: environs.Capacity, nothingCreated: true},
		{status: 401, code: "AuthFailure", kind: environs.Credential, nothingCreated: true},
		{status: 403, code: "UnauthorizedOperation", kind: environs.Permanent, nothingCreated: true},
		{status: 400, code: "InvalidAMIID.NotFound", kind: environs.Permanent, nothingCreated: true},
		{status: 400, code: "InvalidParameterValue", kind: environs.Unclassified, nothingCreated: true},
		{status: 400, code: "IdempotentParameterMismatch", kind: environs.Capacity, nothingCreated: false},
		{status: 500, code: "InternalError", kind: environs.Unclassified, nothingCreated: false},
	} {
		err := &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: test.status}},
			Err:      &smithy.GenericAPIError{Code: test.code, Message: "No."},
		}
		got := environs.Classify(classify(err))
		assert.Equal(t, test.kind, got.Kind, test.code)
		assert.Equal(t, test.nothingCreated, got.NothingCreated, test.code)
		assert.EqualError(t, got, test.code+": No.")
		assert.Equal(t, test.code, errorCode(err))
	}
}

func TestAnErrorThatIsNoAnswerFromEC2GetsNoKind(t *testing.T) {
	assert.NoError(t, classify(nil))
	reset := errors.New("connection reset")
	assert.Same(t, reset, classify(reset))
	assert.Empty(t, errorCode(reset))
}

func TestAClassifiedErrorLosesTheSDKsWrapping(t *testing.T) {
	noKeys := refusalf(environs.Credential, "no keys")
	assert.Same(t, noKeys, classify(fmt.Errorf("operation error EC2: %w", noKeys)))
}

func TestAFailureBeforeTheStartKeepsItsKindAndCreatedNothing(t *testing.T) {
	cause := errors.New("slow down")
	got := withNothingCreated(&environs.Error{Kind: environs.Throttled, Err: cause})
	assert.Equal(t, &environs.Error{Kind: environs.Throttled, NothingCreated: true, Err: cause}, got)
}

func TestAnAuthFailureSuspendsTheModelOnlyIfItIsAboutTheCredential(t *testing.T) {
	for refusal, want := range map[smithy.GenericAPIError]environs.ErrorKind{
		{Code: "AuthFailure", Message: "AWS was not able to validate the provided access credentials"}: environs.Credential,
		{Code: "AuthFailure", Message: "Not authorized for images: [ami-0123456789abcdef0]"}:           environs.Permanent,
		{Code: "AuthFailure.ServiceLinkedRoleCreationNotPermitted", Message: "No."}:                    environs.Permanent,
	} {
		got := environs.Classify(classify(&refusal))
		assert.Equal(t, want, got.Kind, refusal)
		assert.True(t, got.NothingCreated, refusal)
	}
}
